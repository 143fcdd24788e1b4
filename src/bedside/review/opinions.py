"""What a model says of samples, in the order in which they deserve a look."""

from dataclasses import dataclass

import pandas as pd

from bedside.core.files import read_json
from bedside.evaluation.outcomes import shown
from bedside.evaluation.results import DETAILS_FILE, PREDICTIONS_FILE, VALIDATION_FILE
from bedside.review.samples import Watch
from bedside.training.stored import StoredExperiment


@dataclass(frozen=True, slots=True)
class Opinion:
    answer: str | None
    """A class. None where the model found nothing, or refused the sample as unknown."""
    confidence: float
    of_label: float | None = None
    """The probability of the class that the sample is labelled as."""
    should_refuse: bool = False
    """The sample is of a class that an open-set model was not taught."""
    label: str | None = None
    """What to give an unlabelled sample, to accept the answer."""


Opinions = dict[str, Opinion]
"""By sample, in order."""


def mistakes(experiment: StoredExperiment, watch: Watch) -> Opinions:
    """On test and validation samples. The surest wrong answers come first, and samples without an answer last."""
    folder = experiment.folder("evaluate")
    files = [folder / PREDICTIONS_FILE, folder / VALIDATION_FILE]
    watch(files)
    columns = ["sample", "truth", "predicted", "confidence", "refused", "right"]
    # Under cross-validation a sample is in both, and its test answer counts.
    table = pd.concat([pd.read_parquet(file, columns=columns) for file in files if file.is_file()])
    wrong = shown(table).drop_duplicates("sample").query("not right")
    wrong = wrong.assign(silent=wrong["refused"] | (wrong["predicted"] < 0))
    # The training record may be newer than these answers, and number its classes differently.
    classes = dict(enumerate(read_json(folder / DETAILS_FILE)["confusion"]))
    return {
        row["sample"]: Opinion(
            None if row["silent"] else classes.get(row["predicted"]), row["confidence"], should_refuse=row["truth"] < 0
        )
        for row in wrong.sort_values(["silent", "confidence"], ascending=[True, False]).to_dict("records")
    }


def is_evaluated(experiment: StoredExperiment) -> bool:
    return (experiment.folder("evaluate") / PREDICTIONS_FILE).is_file()
