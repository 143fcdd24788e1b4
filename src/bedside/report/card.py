"""The model card: what an export is, how well it did, and what it must not be trusted with. Aggregate facts only."""

from collections.abc import Iterable

import pandas as pd

from bedside.core.tables import as_text, pipe_table
from bedside.evaluation.results import VALIDATION_IS_TEST, Summary, plainly
from bedside.evaluation.views import TRAINED_ON
from bedside.export.bundle import Bundle
from bedside.models.pretrained import BUILTIN
from bedside.readers.settings import FACE_KINDS
from bedside.report.glossary import encoder_meaning
from bedside.report.ward import ward_sentence
from bedside.training.export import ExportFacts

_UNIDENTIFIED = "The data has no subject ids: no picture is on both sides of the split, but a person may be."
_WEIGHTS_REVEAL = (
    "Weights can reveal something of those they were trained on; treat them as the data's licence and consent require."
)
_PROBE_REVEALS = (
    "**Anyone who has copies of the training photos can tell from these weights exactly who was in training** "
    "(16 of 16 people in a trial). Share them only with those who may know that."
)
_OF_A_SCALE = (
    " `mae` is the mean distance of the expected score from the true one, with no answer counted as the far end of the "
    "scale. `kappa` has quadratic weights, and `accuracy` asks for the exact level."
)
_PROTOCOLS = {
    "grouped": "Nobody who was tested on was trained on.",
    "official": "The split is the benchmark's own, so a person or a picture may be on both sides.",
    "leaky": "**LEAKY: the same people were trained and tested on. These figures are inflated; do not deploy it.**",
}


def model_card(exported: ExportFacts, summary: Summary) -> str:
    bundle, rows, example_input = exported.bundle, exported.originals, exported.example_input
    experiment = bundle.experiment
    outputs = (
        "`candidates`: box centre, box size and a confidence for each class, at every anchor, before NMS"
        if experiment.family.is_detector
        else " and ".join(f"`{name}`" for name in experiment.family.outputs)
    )
    credits = "".join(f"It learned from {credit}.\n" for credit in exported.credits)
    return f"""\
# {as_text(bundle.name)}

`{experiment.model}` with {summary.parameters:,} parameters, trained with seed {experiment.seed}.{_encoder(bundle)}
It is research software, not a medical device. Run it with `bedside predict THIS_FOLDER PATH`.

| | |
|---|---|
| {"Levels of its scale" if summary.scale else "Classes"}, in output order | {", ".join(map(as_text, bundle.classes))} |
| Takes | {bundle.kind} |
| Anonymization | {_anonymization(bundle)} |
| Network input | `input`: {example_input.dtype}, {" × ".join(map(str, example_input.shape))} |
| Network output | {outputs} |
| Unfamiliar input | {_open_set(bundle)} |
| Largest difference from the trained model | {exported.difference:.0e} |

## Data

`{experiment.dataset}`: {len(rows):,} samples of {rows["subject"].nunique() or "unnamed"} subjects, over all splits.
Licence: {_listed(rows["licence"])}. Consent: {_listed(rows["consent"])}. Labels: {_listed(rows["label_origin"])}.
{credits}
## Test results

{" ".join(_protocol(bundle, summary, exported.fit))} Intervals are 95%, resampled by subject, or by picture without one.
`main` is the test data as `bedside predict` would score it, `untouched` the same without anonymization, and
`commonest-class` what always giving that one answer would score. A sample that got no answer, such as a photo in which
no face was found or could be read, counts as wrong. `answered` is the share that got a class, and
`accuracy_when_answered` is of those.{_OF_A_SCALE if summary.scale else ""}

{_results(summary)}

## Limits

{_ward(summary)}\
The figures hold for data like the test set. Check the model on your own people, camera or mat before relying on it.
{_PROBE_REVEALS if experiment.family.reads_originals else _WEIGHTS_REVEAL}
"""


def _encoder(bundle: Bundle) -> str:
    match getattr(bundle.experiment.options, "encoder", None):
        case None:
            return ""
        case "none":
            return " It reads the face's landmarks alone."
        case name:
            licence = "" if name == BUILTIN else ", under that encoder's own licence"
            return f" It holds {as_text(encoder_meaning(name))}{licence}."


def _anonymization(bundle: Bundle) -> str:
    if bundle.experiment.family.reads_originals:
        return "none. It measures the untouched face in memory, so give it originals: it misreads blurred pictures"
    if bundle.kind not in FACE_KINDS or bundle.anonymize.method == "none":
        return "none"
    return f"{bundle.anonymize.method}, with the settings in bundle.json. New pictures must get the same"


def _open_set(bundle: Bundle) -> str:
    options = bundle.experiment.options.model_dump()
    if bundle.open_set:
        return "`unknown` when the {scorer} score is above {threshold:.4g}".format_map(bundle.open_set)
    if options.get("max_doubt"):
        return "`unknown` when its score is under the limit in doubt.json"
    if options.get("unknown"):
        return "`unknown` for an expression that no class showed"
    return "gets one of the classes all the same"


def _protocol(bundle: Bundle, summary: Summary, fit: str) -> Iterable[str]:
    if summary.simulated:
        yield "**The data is simulated: these figures say nothing about real people.**"
    by_picture = summary.protocol == "grouped" and not summary.people_identified
    yield _UNIDENTIFIED if by_picture else _PROTOCOLS[summary.protocol]
    if summary.folds > 1:
        yield f"The figures pool {summary.folds} folds, each with its own model."
        yield "This is the first fold's model." if fit.startswith("fold") else "This one was refitted on all the folds."
    if summary.validation_is_test:
        yield VALIDATION_IS_TEST
    if most := bundle.experiment.train.max_originals:
        yield f"It learned from at most {most:,} of the training samples, and their copies."
    yield from (f"**The model {as_text(plainly(warning))}.**" for warning in summary.warnings)
    if getattr(bundle.experiment.options, "face_window", None):
        yield "The model is shown a window around a face that dlib has found, so mAP says little about finding faces."


def _results(summary: Summary) -> str:
    """Every figure of the main view, and the chief ones of the others."""
    chief = (summary.metric, f"{summary.metric}_gap", "answered")
    rows = (
        [as_text(view), as_text(metric), figure.text()]
        for view, figures in summary.views.items()
        for metric, figure in figures.items()
        if metric in (summary.reported if view == "main" else chief) and not view.startswith(TRAINED_ON)
    )
    return pipe_table(["View", "Metric", "Value (interval)"], rows)


def _ward(summary: Summary) -> str:
    if not (sentence := ward_sentence(summary)):
        return ""
    return (
        f"**{sentence}** The `simulated-` views are those photos with a ward's light, distance or equipment drawn on "
        "them before the face is sought.\n\n"
    )


def _listed(column: pd.Series) -> str:
    """Many different values are only counted: they may well name people."""
    values = sorted(column.dropna().unique())
    return f"{len(values)} kinds" if len(values) > 5 else "; ".join(map(as_text, values)) or "not stated"
