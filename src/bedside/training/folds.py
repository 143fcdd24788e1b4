"""Training an experiment: one fit, or one a fold and a refit on everyone, resumed from where a killed run stopped."""

import math
import shutil
import statistics
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import pandas as pd

from bedside.core import manifest
from bedside.core.errors import BedsideError, suggest
from bedside.core.files import read_json, whole_folder, write_json
from bedside.dataset.split.partitions import REFIT, Partition, exported_partition, partitions
from bedside.models.experiment import Experiment
from bedside.training.fit import fit
from bedside.training.job import Job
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
    parts = partitions(table, split := experiment.dataset.settings.split)
    fits = {part.name: _fit(experiment, part, classes, scratch / part.name, on_epoch) for part in parts}
    if split.folds:
        everyone = exported_partition(table, split, needs_threshold=bool(experiment.settings.open_set))
        fits[REFIT] = _refit(experiment, everyone, classes, list(fits.values()), scratch / REFIT, on_epoch)
    with whole_folder(experiment.folder("train")) as folder:
        for name in fits:
            shutil.copytree(scratch / name / "model", folder / name)
        settings = experiment.settings.for_training()
        Record(fingerprint=fingerprint, experiment=settings, classes=classes, fits=fits).write(folder)
    shutil.rmtree(scratch.parent)


def known_classes(table: pd.DataFrame, experiment: Experiment) -> list[str]:
    labels = set(manifest.kept(table)["label"])
    held_back = [*experiment.open_set.unknown, *experiment.open_set.validation_unknown] if experiment.open_set else []
    for label in held_back:
        if label not in labels:
            raise BedsideError(f"open_set: no sample is labelled '{label}'. {suggest(label, labels)}")
    classes = sorted(labels - set(held_back))
    if len(classes) < 2:
        raise BedsideError(f"Training needs at least two classes, and there is only {classes}. Add another.")
    return classes


def at_most(originals: int | None, rows: pd.DataFrame) -> pd.DataFrame:
    """Ids are hashes, so their order is a random one, and a smaller set lies within every larger one."""
    if originals is None:
        return rows
    chosen = rows[rows["parent"].isna()].sort_values(["group", "sample"]).head(originals)
    if missing := sorted(set(rows["label"]) - set(chosen["label"])):
        raise BedsideError(f"train.max_originals leaves no sample of '{missing[0]}' to learn from. Raise it.")
    return rows[rows["parent"].fillna(rows["sample"]).isin(chosen["sample"])]


def _refit(
    experiment: StoredExperiment,
    part: Partition,
    classes: list[str],
    folds: list[Fit],
    scratch: Path,
    on_epoch: OnEpoch,
) -> Fit:
    """For as many epochs as the middle fold kept, since nobody is left to choose one by."""

    def unvalidated(measures: Measures) -> Measures:
        return {name: value for name, value in measures.items() if not name.startswith("val_")}

    settings, epochs = experiment.settings, math.ceil(statistics.median(fold.best_epoch for fold in folds))
    fixed = settings.train.model_copy(update={"epochs": epochs, "patience": epochs, "keep": "last"})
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
        write_json(finished, fit(job).model_dump())
        shutil.rmtree(job.checkpoints)
    return Fit.model_validate(read_json(finished))
