"""What was done to a dataset and by an experiment, as the sentences of a paper's methods. They are plain text."""

from collections.abc import Iterator, Sequence
from pathlib import PurePath

import pandas as pd

from bedside.core.intervals import REPLICATES
from bedside.dataset.split.partitions import REFIT
from bedside.dataset.stored import StoredDataset
from bedside.evaluation.results import VALIDATION_IS_TEST, Result
from bedside.models.experiment import Experiment
from bedside.readers.catalog import CATALOG
from bedside.readers.settings import Source
from bedside.report import answers
from bedside.report.answers import counted, percent, quoted
from bedside.report.datasets import DatasetFacts
from bedside.report.experiments import ExperimentFacts
from bedside.report.glossary import encoder_meaning
from bedside.training.record import Record

STATISTICS = (
    "Every labelled test sample was scored. One that got no answer, because it was unusable or the model declined it, "
    "counted as wrong in accuracy and recall, as ranked wrongly against every other in a two-class AUROC, and as the "
    "far end of a scale. Intervals are 95% and resample people, or pictures and clips where there are no subject ids: "
    f"{REPLICATES:,} bootstrap draws with expanded percentiles, widened to Wilson's interval for every figure but a "
    "mean absolute error. They leave out the variation between training runs. A group's gap is its difference from "
    "everyone else tested, with Newcombe's interval. No interval is corrected for the number of comparisons."
)
_KINDS = {
    "photos": "photographs",
    "face-crops": "cropped faces",
    "frames": "pressure-mat frames",
    "posture-photos": "photographs of posture",
}
_DETECTORS = {"dlib": "dlib", "yunet": "YuNet"}
_OPTIMIZERS = {"sgd": "SGD", "adam": "Adam", "adamw": "AdamW", "muon": "Muon"}
_NETWORKS = {
    "safe_yolo": "a face detector and classifier based on YOLO11n",
    "stock_yolo": "an Ultralytics detector that finds and classifies the face",
    "sge_efficientnet": "a classifier based on EfficientNetV2",
    "eau_cnn": "a convolutional network for each group of facial regions, with a shared head",
    "small_resnet": "a residual network",
    "posture_cnn": "a convolutional network",
    "timm_model": "a classifier from the timm library",
    "own_model": "a PyTorch module of the authors' own",
}


def on_data(facts: DatasetFacts, rows: pd.DataFrame) -> Iterator[str]:
    """`rows` are the originals that were meant for use."""
    dataset, labels = facts.dataset, facts.dataset.settings.labels
    for name, source in dataset.sources.items():
        yield from _on_source(name, source, rows[rows["source"] == name])
    names = quoted(facts.labels)
    if labels.ordered:
        yield f"The label was an ordered scale, with scores from {names[0]} to {names[-1]}."
    else:
        yield f"The classes were {_all(names)}."
    if rows["votes"].notna().any():
        yield "Some labels are the majority of several votes, whose shares served as soft labels in training a network."
    if changes := [f"'{old}' became '{new}'" if new else f"'{old}' was dropped" for old, new in labels.map.items()]:
        yield f"Of the original labels, {_all(changes)}."
    origins = [f"{origin} ({count:,})" for origin, count in rows["label_origin"].value_counts().items()]
    yield f"By the origin of their labels, the samples are recorded as {_all(origins)}."
    if dataset.kind != "frames" and dataset.settings.filter.enabled:
        yield "Images that failed automatic checks of quality were kept out of training, but not out of the test."
    yield from _on_split(facts)
    yield from facts.caveats


def on_model(facts: ExperimentFacts, data: DatasetFacts, rivals: int) -> Iterator[str]:
    """`rivals` counts the other experiments with the same test set."""
    result, record = facts.result, facts.result.experiment.record()
    settings = result.experiment.settings
    if settings.family.reads_originals:
        yield from _on_probe(settings)
    else:
        yield from _on_network(result, record, data)
    if most := settings.train.max_originals:
        yield f"It learned from at most {most:,} of the training samples."
    if settings.ordered:
        yield "It learned the levels as ordered, and its answer was the expected score."
    yield from _on_refusal(facts)
    if result.summary.folds > 1:
        final = "refitted on all the folds" if result.summary.refitted else "the first fold's"
        yield (
            f"The figures pool the held-out answers of {result.summary.folds} models, one a fold. The exported model "
            f"is {final}, and has no test of its own."
        )
    if result.summary.validation_is_test:
        yield VALIDATION_IS_TEST
    elif result.summary.folds > 1 and rivals:
        yield "One fold's validation people are another's test people, so a choice among models flatters the winner."
    yield (
        f"It was trained with seed {settings.seed}, and was "
        + (f"one of {rivals + 1} experiments" if rivals else "the only experiment")
        + " of this run on that test set."
    )


def options_of(settings: Experiment) -> str:
    """Without what the sentences give, and without paths, which may name a person or a machine."""
    options = settings.options.model_dump(
        mode="json",
        exclude={"pretrained", "encoder"},
        exclude_none=True,
        exclude_defaults=settings.family.reads_originals,  # Most of a probe's hold for only some encoders.
    )
    return "; ".join(f"{name}: {value}" for name, value in options.items())


def _on_source(name: str, source: Source, rows: pd.DataFrame) -> Iterator[str]:
    people = rows["subject"].nunique()
    whose = counted(people, "person", "people") if people else "people without subject ids"
    whose = "a different person each, as declared" if source.one_photo_per_person and not people else whose
    origin = ", all simulated by Bedside" if source.phantom else ", collected from the web" if source.web else ""
    if source.data:
        origin = f", from {CATALOG[source.data].credit or f'the public set {source.data}'}"
    yield f"The source '{name}' gave {len(rows):,} eligible {_KINDS[source.kind]} of {whose}{origin}."
    if source.kind == "frames" and source.frame_step > 1:
        yield f"One frame in {source.frame_step} of each recording was taken."
    if source.kind == "photos":
        landmarks = ", and 68 landmarks were fitted to each with dlib" * source.locate.landmarks
        yield f"Faces that the source did not mark were found with {_DETECTORS[source.locate.detector]}{landmarks}."


def _on_split(facts: DatasetFacts) -> Iterator[str]:
    split, unit = facts.dataset.settings.split, "person" if facts.names_people else "picture or clip"
    if split.protocol == "official":
        yield "The data's own published split was kept, with validation taken from training where it had none."
    else:
        by = "at random, without regard to people," if split.protocol == "leaky" else f"by {unit}"
        into = f"into {split.folds} folds for cross-validation" if split.folds else "into training, validation and test"
        into = f"for cross-validation, leaving out one {unit} at a time" if split.folds == "per-subject" else into
        yield f"The samples were split {by} {into} (seed {split.seed})."
    if split.folds and facts.splits["cv"].groups > 2:
        yield f"Each fold held out about {percent(split.val)} of its training side for validation."
    if split.train_only:
        yield f"{_all(quoted(split.train_only))} served only for training, and never for validation or test."


def _on_probe(settings: Experiment) -> Iterator[str]:
    options = settings.options.model_dump()
    features = "" if options["encoder"] == "none" else f" and on the features of {encoder_meaning(options['encoder'])}"
    yield (
        f"The model was a linear probe: ridge regression on measurements of the facial landmarks{features}. "
        "It read the original photographs, without anonymization or augmentation. Its penalties and probabilities were "
        "tuned by cross-validation within the training set."
    )


def _on_network(result: Result, record: Record, data: DatasetFacts) -> Iterator[str]:
    settings, dataset = result.experiment.settings, result.experiment.dataset
    train, size = settings.train, counted(result.summary.parameters, "parameter")
    name = PurePath(settings.model).name if settings.family.package == "own_model" else settings.model
    yield f"The model was {name}, {_NETWORKS.get(settings.family.package, 'a neural network')}, with {size}."
    yield _on_start(settings)
    if dataset.shows_faces:
        yield _on_anonymization(dataset)
    if data.copies:
        when = "before the split" if dataset.settings.split.protocol == "leaky" else "of training images only"
        yield f"Augmentation added {counted(data.copies.kept, 'altered copy', 'altered copies')}, {when}."
    fits = [fit for name, fit in record.fits.items() if name != REFIT]
    yield (
        f"It was trained for {_range([len(fit.history) for fit in fits])} epochs with {_OPTIMIZERS[train.optimizer]}, "
        f"in batches of {train.batch_size}, at a peak learning rate of {train.learning_rate:g} with {train.schedule} "
        f"decay, and a weight decay of {train.weight_decay:g}."
    )
    if train.steps:
        yield f"Short epochs repeated their samples, to come near {train.steps:,} steps in all."
    if train.balance:
        yield f"Rare classes were oversampled (balance {train.balance:g}, where 1 draws all equally often)."
    if train.damage:
        yield f"Simulated occlusion, poor light or noise was drawn on {percent(train.damage)} of the training faces."
    if train.samples_per_clip and dataset.kind == "frames":
        yield f"An epoch drew at most {train.samples_per_clip} frames of each recording."
    if train.keep == "last" or result.summary.validation_is_test:
        yield "The last epoch's weights were kept."
    else:
        yield f"The weights of the best epoch on validation were kept (epoch {_range([f.best_epoch for f in fits])})."


def _on_start(settings: Experiment) -> str:
    given = getattr(settings.options, "pretrained", None)
    if isinstance(given, str):
        return f"It started from the pretrained weights '{PurePath(given).name}'."
    if given or (given is None and settings.family.package == "timm_model" and "." in settings.model):
        return "It started from timm's pretrained weights."
    is_own = settings.family.package == "own_model"
    return "It started from the weights that its code sets." if is_own else "It started from random weights."


def _on_anonymization(dataset: StoredDataset) -> str:
    how = dataset.settings.anonymize
    seen = {
        "blur": f"blurred pictures (Gaussian, with a sigma of {how.strength:g} of the face's size on its features)",
        "surrogate": f"surrogate faces, each rebuilt from {counted(how.directions, 'number')} of the real one",
        "none": "pictures that were not anonymized",
    }
    return f"It was trained and tested on {seen[how.method]}, stored at {how.size} px."


def _on_refusal(facts: ExperimentFacts) -> Iterator[str]:
    settings = facts.result.experiment.settings
    options = settings.options.model_dump()
    if (open_set := settings.open_set) and facts.refusals:
        rule = f"to let {percent(open_set.known_quantile)} of known validation samples through"
        if facts.refusals.decision.validation_auroc:
            rule = f"at the equal-error rate on validation, with {_all(quoted(open_set.validation_unknown))} as unknown"
        yield f"It answered 'unknown' above a threshold on the {facts.refusals.decision.scorer} score, set {rule}."
        if open_set.unknown:
            yield f"The test had {_all(quoted(open_set.unknown))} as unknown, which the model had never been shown."
    elif options.get("max_doubt"):
        yield "It answered 'unknown' below a confidence that was set without the people on whom that fit was tested."
    elif options.get("unknown"):
        yield "It answered 'unknown' for an expression unlike those in training."
    if facts.result.experiment.dataset.shows_faces:
        yield "A face that was too small, dark, turned or covered to read got no answer."


def _all(names: Sequence[str]) -> str:
    return answers.listed(names, most=len(names))


def _range(counts: Sequence[int]) -> str:
    return str(counts[0]) if min(counts) == max(counts) else f"{min(counts)} to {max(counts)}"
