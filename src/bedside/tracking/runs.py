"""One MLflow run for each training, found again by its fingerprint, and its figures by epoch."""

import re
import time
from collections.abc import Mapping
from typing import Any

from dulwich.errors import NotGitRepository
from dulwich.repo import Repo
from mlflow import MlflowClient
from mlflow.entities import Metric, Param, Run

from bedside.core.files import digest
from bedside.core.workspace import Workspace
from bedside.dataset.settings import Dataset
from bedside.evaluation.results import EvaluatedExperiment
from bedside.models.family import ProbeFamily
from bedside.tracking.notes import note_training
from bedside.tracking.store import experiment_id, server_uri
from bedside.training.lineage import Note
from bedside.training.record import Record

FINGERPRINT_TAG = "bedside.fingerprint"
EXPERIMENT_TAG = "bedside.experiment"
FORGOTTEN_TAG = "bedside.trained_on_forgotten_person"
KEPT_EPOCH = "kept_epoch"
_CURVES = ("val_accuracy", "train_loss")
# MLflow has a section of charts for each prefix, in alphabetical order, and puts those with no prefix last.
_FIRST_SECTION = "0_training"


def is_own_training(workspace: Workspace, tags: Mapping[str, str]) -> bool:
    """By a run's or a version's tags. A server holds other workspaces' too, and each has a note of only its own."""
    return EXPERIMENT_TAG in tags and (not server_uri() or Note.path(workspace, tags.get(FINGERPRINT_TAG, "")).exists())


def runs_with(client: MlflowClient, homes: list[str], fingerprint: str) -> list[Run]:
    """`homes` are the ids of the MLflow experiments to search. A retired training that is repeated gets a new run."""
    found = client.search_runs(homes, f"tags.`{FINGERPRINT_TAG}` = '{fingerprint}'")
    return [run for run in found if FORGOTTEN_TAG not in run.data.tags]


def find_or_create_run(client: MlflowClient, experiment: EvaluatedExperiment, fingerprint: str) -> Run:
    """An ablation is one MLflow experiment; other runs are gathered by dataset."""
    dataset, origin = experiment.dataset, experiment.settings.ablation
    note_training(experiment, fingerprint)
    home = experiment_id(experiment.workspace, client, origin.name if origin else dataset.name)
    if found := runs_with(client, [home], fingerprint):
        return found[0]
    tags = {
        FINGERPRINT_TAG: fingerprint,
        EXPERIMENT_TAG: experiment.name,
        "dataset_fingerprint": experiment.data_fingerprint(),
        "mlflow.source.git.commit": _commit(experiment.workspace),
        "protocol": dataset.settings.split.protocol,
        "simulated": str(dataset.is_simulated).lower(),
    }
    title = f"{origin.variant} (seed {experiment.settings.seed})" if origin else experiment.name
    title += " LEAKY" * (dataset.settings.split.protocol == "leaky")
    run = client.create_run(home, tags={key: value for key, value in tags.items() if value}, run_name=title)
    settings = experiment.settings.for_training()
    if isinstance(experiment.settings.family, ProbeFamily):  # It is solved in one step, with no optimizer or epochs.
        settings["train"] = experiment.settings.train.model_dump(mode="json", exclude_defaults=True)
    settings["data"] = dataset.settings.model_dump(mode="json", include=set(Dataset.model_fields))
    settings["variant"] = origin.variant if origin else None
    values = [Param(key, str(value)[:6000]) for key, value in flatten(settings).items() if value is not None]
    client.log_batch(run.info.run_id, params=values)
    return run


def log_metrics(client: MlflowClient, run_id: str, values: Mapping[str, Any], step: int = 0) -> None:
    now = int(time.time() * 1000)
    numbers = {key: value for key, value in values.items() if isinstance(value, int | float)}
    client.log_batch(run_id, metrics=[Metric(key, float(value), now, step) for key, value in numbers.items()])


def log_epoch(client: MlflowClient, run_id: str, fit: str, epoch: int, values: Mapping[str, float]) -> None:
    log_metrics(client, run_id, _named(fit, values), epoch)


def complete_curves(client: MlflowClient, run_id: str, record: Record) -> None:
    """Log the epochs that the run lacks, as after a restore from DVC's cache, and which one was kept."""
    for name, fit in record.fits.items():
        epochs = {epoch: _named(name, values) for epoch, values in enumerate(fit.history, 1)}
        logged = {
            (key, metric.step) for key in epochs[fit.best_epoch] for metric in client.get_metric_history(run_id, key)
        }
        for epoch, values in epochs.items():
            if missing := {key: value for key, value in values.items() if (key, epoch) not in logged}:
                log_metrics(client, run_id, missing, epoch)
    log_metrics(client, run_id, {KEPT_EPOCH: record.fits[record.exported].best_epoch})


def flatten(nested: Mapping[str, Any], separator: str = ".") -> dict[str, Any]:
    """With keys cut down to the characters that MLflow accepts."""
    flat: dict[str, Any] = {}
    taken: set[str] = set()
    for key, value in nested.items():
        name = re.sub(r"[^\w\-]+", "_", str(key))[:60] or "_"
        name += f"_{digest(key)[:4]}" if name in taken else ""
        taken.add(name)
        if isinstance(value, Mapping):
            flat |= {f"{name}{separator}{inner}": leaf for inner, leaf in flatten(value, separator).items()}
        else:
            flat[name] = value
    return flat


def _named(fit: str, values: Mapping[str, float]) -> dict[str, float]:
    """The main curves are logged twice: under their own names, and in the section that MLflow shows first."""
    own, prefix = (flatten(values, "/"), "") if fit == "model" else (flatten({fit: values}, "/"), f"{fit}_")
    return own | {f"{_FIRST_SECTION}/{prefix}{curve}": values[curve] for curve in _CURVES if curve in values}


def _commit(workspace: Workspace) -> str | None:
    try:
        with Repo.discover(str(workspace.root)) as repository:
            return repository.head().decode()
    except (NotGitRepository, KeyError):  # No repository, or no commit yet.
        return None
