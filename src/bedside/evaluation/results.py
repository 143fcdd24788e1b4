"""An experiment's results as they are stored: a summary for git, and bootstrap draws for paired comparisons."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel

from bedside.core.errors import BedsideError, named
from bedside.core.files import read_json, read_versioned
from bedside.core.intervals import Estimate
from bedside.evaluation.metrics import chief_metric
from bedside.evaluation.settings import Ablation, ExperimentEntry
from bedside.evaluation.shortcomings import Flaw, Shortcoming, plainly, shortcomings
from bedside.evaluation.views import CONSTANT, TRAINED_ON, VALIDATION, WARNING
from bedside.training.stored import StoredExperiment

FORMAT_VERSION = 2
DETAILS_FILE, PREDICTIONS_FILE, VALIDATION_FILE = "details.json", "predictions.parquet", "validation.parquet"
COLUMNS = ("experiment", "dataset", "model", "protocol", "seed", "view", "metric", "value", "low", "high")
VALIDATION_IS_TEST = (
    "Each fold had nobody to spare for validation, so validation and test are the same people. No epoch was chosen on "
    "them, but choosing a model by its validation figure would flatter its test figure."
)


@dataclass(frozen=True)
class EvaluatedExperiment(StoredExperiment):
    """With the params that say how it is scored and compared."""

    settings: ExperimentEntry
    ablation: Ablation | None = None
    """The one that it is a variant of."""

    @property
    def is_variant(self) -> bool:
        return self.settings.ablation is not None and not self.settings.ablation.baseline


class Summary(BaseModel):
    """metrics/evaluate/NAME.json."""

    protocol: str
    folds: int
    people_identified: bool
    simulated: bool
    parameters: int
    size_mb: float
    views: dict[str, dict[str, Estimate]]
    """By view, and then by metric."""
    refitted: bool = False
    """The export is not one of the folds that were tested, but a further fit on all their people."""
    commonest_class: str | None = None
    """In training. On a scale, the median level."""
    ward_photos: int = 0
    """How many were scored under each simulated ward condition."""
    warnings: list[str] = []
    """Each completes "The model", as in "never finds the class 'pain'"."""
    validation_is_test: bool = False
    """As with two people, each left out in turn."""
    scale: tuple[float, float] | None = None
    """Its ends, if the label is ordered."""

    @property
    def metric(self) -> str:
        return chief_metric(self.views["main"])

    @property
    def reported(self) -> list[str]:
        """The main view's metrics for a reader. A scale's levels are no classes to be found one by one."""
        of_scales = ("mae", "kappa", "accuracy", "answered", "auroc", "mAP")
        return [name for name in self.views["main"] if not self.scale or name.startswith(of_scales)]

    @property
    def groups(self) -> dict[str, dict[str, Estimate]]:
        """The views of groups of people, as `attribute=value`."""
        return {name: figures for name, figures in self.views.items() if "=" in name}

    @property
    def learning_curve(self) -> dict[int, Estimate]:
        """By the number of training people, from the fewest."""
        points = {name.removeprefix(TRAINED_ON): of for name, of in self.views.items() if name.startswith(TRAINED_ON)}
        return {int(size): points[size][self.metric] for size in sorted(filter(str.isdigit, points), key=int)}

    @property
    def shortcomings(self) -> list[Shortcoming]:
        """The warnings as values. Most follow from the figures, which the first release had too few of."""
        found = shortcomings(self.views, str(self.commonest_class)) if CONSTANT[VALIDATION] in self.views else []
        by_words = {str(one): one for one in found}
        return [by_words.get(words, Shortcoming(Flaw.OTHER, words)) for words in self.warnings]


class Size(BaseModel):
    samples: int
    groups: int


Draws = dict[str, list[float | None]]
"""By metric."""


class SideSummary(BaseModel):
    """What a comparison needs of the test or of validation."""

    data: str
    """A digest. Draws can be paired only where it is the same."""
    size: Size
    groups_by_metric: dict[str, int]
    draws: Draws
    constant_draws: Draws


class Details(BaseModel):
    version: int = FORMAT_VERSION
    """Version 1 left out the samples that never reached the model, and has no `answered`."""
    fingerprint: str
    """Of the training."""
    test_data: str
    """A digest. Results can be compared only where it is the same."""
    sizes: dict[str, Size]
    """By view."""
    groups_by_metric: dict[str, int] = {}
    confusion: dict[str, dict[str, int]]
    draws: Draws
    """Of the main view."""
    constant_draws: Draws = {}
    """Of always answering the commonest class. The first release stored neither these nor validation."""
    validation: SideSummary | None = None
    calibration: list[tuple[float, Estimate]] = []

    @property
    def test(self) -> SideSummary:
        return SideSummary.model_construct(
            data=self.test_data,
            size=self.sizes["main"],
            groups_by_metric=self.groups_by_metric,
            draws=self.draws,
            constant_draws=self.constant_draws,
        )


@dataclass(frozen=True)
class Result:
    experiment: EvaluatedExperiment
    summary: Summary
    details: Details

    @classmethod
    def read(cls, experiment: EvaluatedExperiment) -> Self:
        details = read_versioned(
            experiment.folder("evaluate") / DETAILS_FILE, FORMAT_VERSION, f"The evaluation of {experiment.name}"
        )
        return cls(experiment, read_summary(experiment), Details.model_validate(details))

    @property
    def name(self) -> str:
        return self.experiment.name

    @property
    def plots(self) -> Path:
        return self.experiment.workspace.plots(self.name)

    @property
    def main(self) -> dict[str, Estimate]:
        return self.summary.views["main"]

    def explain(self, found: Sequence[Shortcoming]) -> list[str]:
        groups = self.details.sizes["main"].groups
        return plainly(found, f"{self.people(groups)} {'is' if groups == 1 else 'are'}")

    @property
    def unit(self) -> str:
        """Without subject ids, a group is a picture with its near copies, or a clip."""
        return "people" if self.summary.people_identified else "pictures or clips"

    def people(self, groups: int) -> str:
        one = "person" if self.summary.people_identified else "picture or clip"
        return f"{groups:,} {one if groups == 1 else self.unit}"

    @property
    def caveat(self) -> str:
        """The protocol, in the words that go beside every figure."""
        summary = self.summary
        words = ["LEAKY" if summary.protocol == "leaky" else summary.protocol]
        words += [f"{summary.folds} folds"] if summary.folds > 1 else []
        words += ["validation and test are the same people"] * summary.validation_is_test
        words += [] if summary.people_identified else ["no subject ids, so a person may be in both training and test"]
        return ", ".join(words + ["simulated"] * summary.simulated)


def read_summary(experiment: StoredExperiment) -> Summary:
    return Summary.model_validate(read_json(experiment.workspace.summary("evaluate", experiment.name)))


def read_results(experiments: Iterable[EvaluatedExperiment], stage: str, fresh: set[str]) -> dict[str, Result]:
    """Of the experiments whose `stage` is among the fresh ones. Baselines come first."""
    ordered = sorted(experiments, key=lambda experiment: experiment.is_variant)
    return {one.name: Result.read(one) for one in ordered if f"{stage}@{one.name}" in fresh}


def result_rows(results: Iterable[Result]) -> list[dict[str, Any]]:
    """The rows of reports/results.csv."""
    rows = []
    for result in results:
        summary, settings = result.summary, result.experiment.settings
        costs = {"parameters": Estimate(summary.parameters), "size_mb": Estimate(summary.size_mb)}
        views = summary.views | {"main": result.main | costs, WARNING: dict.fromkeys(summary.warnings, Estimate(1))}
        about = {"experiment": result.name, "protocol": summary.protocol}
        rows += figure_rows(about | settings.model_dump(include={"dataset", "model", "seed"}), views)
    return rows


def figure_rows(about: dict[str, Any], views: dict[str, dict[str, Estimate]]) -> list[dict[str, Any]]:
    """With all of `COLUMNS`, of which `about` has those before the view."""
    return [
        about | {"view": view, "metric": metric} | asdict(figure)
        for view, figures in views.items()
        for metric, figure in figures.items()
    ]


def chosen_results(
    experiments: Iterable[EvaluatedExperiment], results: Mapping[str, Result], names: list[str]
) -> list[Result]:
    """The results of the named experiments and ablations, in that order."""
    members: dict[str, list[str]] = {}
    for experiment in (ordered := sorted(experiments, key=lambda experiment: experiment.is_variant)):
        if origin := experiment.settings.ablation:
            members.setdefault(origin.name, []).append(experiment.name)
    members |= {experiment.name: [experiment.name] for experiment in ordered}
    chosen = [member for name in names for member in named(members, name, "experiment")]
    if missing := [name for name in chosen if name not in results]:
        raise BedsideError(f"{missing[0]} has no up-to-date result. Run `dvc repro`.")
    return [results[name] for name in dict.fromkeys(chosen)]
