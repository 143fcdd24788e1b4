"""Training an experiment: one fit, or one a fold, resumed from where a killed run stopped."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pandas as pd

from bedside.config.dataset import Split
from bedside.config.experiment import Experiment
from bedside.config.workspace import Workspace
from bedside.dataset import manifest
from bedside.dataset.examples import Examples
from bedside.dataset.partitions import Partition, partitions
from bedside.errors import BedsideError, suggest
from bedside.files import read_json, whole_folder, write_json
from bedside.training.fit import fit
from bedside.training.job import Job
from bedside.training.record import Fit, Measures, Record


@dataclass(frozen=True)
class Order:
    """All that a training job needs, so that it can be sent to another machine."""

    workspace: Workspace
    name: str
    experiment: Experiment
    split: Split
    fingerprint: str
    on_epoch: Callable[[str, int, Measures], None]


def train(order: Order) -> None:
    workspace, experiment = order.workspace, order.experiment
    table = manifest.read(workspace.dataset(experiment.dataset, "filter"))
    classes = known_classes(table, experiment)
    scratch = workspace.checkpoints(order.name) / order.fingerprint
    for other in scratch.parent.glob("*"):
        if other != scratch:
            shutil.rmtree(other)
    fits = {part.name: _fit(order, part, classes, scratch / part.name) for part in partitions(table, order.split)}
    with whole_folder(workspace.experiment(order.name, "train")) as folder:
        for name in fits:
            shutil.copytree(scratch / name / "model", folder / name)
        settings = experiment.model_dump(mode="json", exclude={"ablation", "evaluate"})
        Record(fingerprint=order.fingerprint, experiment=settings, classes=classes, fits=fits).write(folder)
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


def _fit(order: Order, part: Partition, classes: list[str], scratch: Path) -> Fit:
    finished = scratch / "fit.json"
    if not finished.is_file():
        experiment = order.experiment
        folder = order.workspace.dataset_folder(experiment.dataset)
        validated = classes + (experiment.open_set.validation_unknown if experiment.open_set else [])
        train = Examples(folder, part.train[part.train["label"].isin(classes)])
        val = Examples(folder, part.val[part.val["label"].isin(validated)])
        for subfolder in ("state", "model"):
            (scratch / subfolder).mkdir(parents=True, exist_ok=True)
        job = Job(
            experiment, classes, train, val, scratch / "state", scratch / "model", partial(order.on_epoch, part.name)
        )
        write_json(finished, fit(job).model_dump())
        shutil.rmtree(job.checkpoints)
    return Fit.model_validate(read_json(finished))
