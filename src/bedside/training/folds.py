"""Training an experiment: one fit, or one a fold and a refit on everyone, resumed from where a killed run stopped."""

import math
import shutil
import statistics
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from bedside.core import manifest
from bedside.core.errors import BedsideError, suggest
from bedside.core.files import read_json, whole_folder, write_json
from bedside.core.workspace import Workspace
from bedside.dataset.labels import classes_in
from bedside.dataset.split.partitions import REFIT, Partition, exported_partition, partitions
from bedside.models.experiment import Experiment
from bedside.models.posture_cnn.doubt import Doubt
from bedside.models.pretrained import BUILTIN
from bedside.models.probe.settings import Options as ProbeOptions
from bedside.training.job import Job
from bedside.training.lineage import Parent, descend_from
from bedside.training.prediction import predict
from bedside.training.record import Fit, Measures, Record
from bedside.training.stored import StoredExperiment

OnEpoch = Callable[[str, int, Measures], None]
"""Called with the fit's name, and the epoch counted from 1."""
_STAND_INS_PER_CLASS = 4


def train(experiment: StoredExperiment, fingerprint: str, on_epoch: OnEpoch) -> None:
    table = experiment.dataset.manifest("filter")
    classes = known_classes(table, experiment.settings)
    scratch = experiment.workspace.checkpoints(experiment.name) / fingerprint
    for other in scratch.parent.glob("*"):
        if other != scratch:
            shutil.rmtree(other)
    parts = list(partitions(table, split := experiment.dataset.settings.split))
    fits = {}
    for part in parts:
        fitter = _fit if len(part.val) else _unvalidated_fit
        fits[part.name] = fitter(experiment, part, classes, scratch / part.name, on_epoch)
    if split.folds:
        everyone = exported_partition(table, split, needs_threshold=bool(experiment.settings.open_set))
        epochs = math.ceil(statistics.median(fold.best_epoch for fold in fits.values()))
        fits[REFIT] = _unvalidated_fit(experiment, everyone, classes, scratch / REFIT, on_epoch, epochs)
        parts.append(everyone)
    with whole_folder(experiment.folder("train")) as folder:
        for name in fits:
            shutil.copytree(scratch / name / "model", folder / name)
        _choose_doubts(experiment, parts, classes, folder)
        settings = experiment.settings.for_training()
        Record(fingerprint=fingerprint, experiment=settings, classes=classes, fits=fits).write(folder)
    shutil.rmtree(scratch.parent)


def known_classes(table: pd.DataFrame, experiment: Experiment) -> list[str]:
    labels = set(manifest.kept(table)["label"])
    held_back = [*experiment.open_set.unknown, *experiment.open_set.validation_unknown] if experiment.open_set else []
    for label in held_back:
        if label not in labels:
            raise BedsideError(f"open_set: no sample is labelled '{label}'. {suggest(label, labels)}")
    classes = [label for label in classes_in(table, experiment.ordered) if label not in held_back]
    if len(classes) < 2:
        raise BedsideError(f"Training needs at least two classes, and there is only {classes}. Add another.")
    return classes


def at_most(originals: int | None, rows: pd.DataFrame) -> pd.DataFrame:
    """Ids are hashes, so their order is a random one, and a smaller set lies within every larger one."""
    if originals is None:
        return rows
    chosen = rows[rows["parent"].isna()].sort_values(["group", "sample"]).head(originals)
    if missing := sorted(set(rows["label"][rows["score"].isna()]) - set(chosen["label"])):
        raise BedsideError(f"train.max_originals leaves no sample of '{missing[0]}' to learn from. Raise it.")
    return rows[rows["parent"].fillna(rows["sample"]).isin(chosen["sample"])]


def _choose_doubts(experiment: StoredExperiment, parts: list[Partition], classes: list[str], folder: Path) -> None:
    """From all the fits' answers on their validation people, less those on whom the fit in hand is tested."""
    settings = experiment.settings
    if settings.open_set or settings.ordered or not (highest := getattr(settings.options, "max_doubt", 0)):
        return
    scored = {part.name: experiment.samples(part.scored_val) for part in parts if len(part.scored_val)}
    scores = np.concatenate([predict(folder / name, settings, classes, of).scores for name, of in scored.items()])
    validated = experiment.samples(pd.concat([samples.rows for samples in scored.values()]))
    for part in parts:
        untested = ~validated.rows["sample"].isin(part.test["sample"]).to_numpy()
        Doubt.chosen(classes, scores[untested], validated.targets(classes)[untested], highest).save(folder / part.name)


def _unvalidated_fit(
    experiment: StoredExperiment, part: Partition, classes: list[str], scratch: Path, on_epoch: OnEpoch, epochs: int = 0
) -> Fit:
    """With nobody to choose an epoch by, it keeps the last. A refit runs for as many as the middle fold kept."""

    def unvalidated(measures: Measures) -> Measures:
        return {name: value for name, value in measures.items() if not name.startswith("val_")}

    settings, epochs = experiment.settings, epochs or experiment.settings.train.epochs
    fixed = settings.train.ending_after(epochs).model_copy(update={"patience": epochs, "keep": "last"})
    experiment = replace(experiment, settings=settings.model_copy(update={"train": fixed}))
    if not settings.open_set:
        part = replace(part, val=part.train[part.train["parent"].isna()].groupby("label").head(_STAND_INS_PER_CLASS))
    found = _fit(experiment, part, classes, scratch, lambda name, epoch, of: on_epoch(name, epoch, unvalidated(of)))
    return found.model_copy(update={"history": [*map(unvalidated, found.history)]})


def _fit(experiment: StoredExperiment, part: Partition, classes: list[str], scratch: Path, on_epoch: OnEpoch) -> Fit:
    finished, settings = scratch / "fit.json", experiment.settings
    if not finished.is_file():
        validated = classes + (settings.open_set.validation_unknown if settings.open_set else [])
        train = experiment.samples(at_most(settings.train.max_originals, part.train[part.train["label"].isin(classes)]))
        val = experiment.samples(part.val[part.val["label"].isin(validated)])
        for subfolder in ("state", "model"):
            (scratch / subfolder).mkdir(parents=True, exist_ok=True)
        job = Job(settings, classes, train, val, scratch / "state", scratch / "model", partial(on_epoch, part.name))
        write_json(finished, _fitted(job).model_dump())
        shutil.rmtree(job.checkpoints)
    return Fit.model_validate(read_json(finished))


def _fitted(job: Job) -> Fit:
    if isinstance(options := job.experiment.options, ProbeOptions):
        return _fit_probe(job, options)
    from bedside.training.fit import fit  # It loads PyTorch.

    return fit(job)


def _fit_probe(job: Job, options: ProbeOptions) -> Fit:
    """In one step, without PyTorch, and with no cache of inputs, since those are untouched faces."""
    job.require_samples()
    family = job.experiment.family
    if options.pretrained and options.encoder != BUILTIN:  # It carries what its encoder learned.
        encoder = family.module("encoder_files").encoder_file(options)
        descend_from(Parent.at(encoder, Workspace.around(job.train.folder)), job, "options.encoder")
    measures = family.module("fit").fit(job.experiment, job.classes, job.train, job.val, job.out)
    job.on_epoch(1, measures)
    parameters, size = family.module("fit").size_of(options, job.out)
    return Fit(parameters=parameters, history=[measures], best_epoch=1, details=None, weights_bytes=size)
