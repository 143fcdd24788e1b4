"""Logging to MLflow while a model trains."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from bedside.core.workspace import Workspace
from bedside.evaluation.results import EvaluatedExperiment
from bedside.models.family import ProbeFamily
from bedside.tracking.notes import note_training
from bedside.training.folds import OnEpoch


@contextmanager
def live_run(experiment: EvaluatedExperiment, fingerprint: str) -> Iterator[OnEpoch]:
    """Yield what to call after each epoch. It pickles, so that a cluster's worker can call it.

    A probe is fitted in less time than MLflow takes to import, so its run is left to `report`.
    """
    note_training(experiment, fingerprint)
    if isinstance(experiment.settings.family, ProbeFamily):
        yield partial(_say, experiment.name)
    else:
        yield from _logged(experiment, fingerprint)
    note_training(experiment, fingerprint)


def _logged(experiment: EvaluatedExperiment, fingerprint: str) -> Iterator[OnEpoch]:
    from bedside.tracking.runs import find_or_create_run, log_metrics
    from bedside.tracking.store import open_store

    with open_store(experiment.workspace) as client:
        run_id = find_or_create_run(client, experiment, fingerprint).info.run_id
        client.update_run(run_id, "RUNNING")
    started = time.monotonic()
    try:
        yield partial(_log, experiment.workspace, experiment.name, run_id)
    except BaseException as error:
        client.set_terminated(run_id, "KILLED" if isinstance(error, KeyboardInterrupt) else "FAILED")
        raise
    log_metrics(client, run_id, {"train_seconds": time.monotonic() - started})
    client.set_terminated(run_id)


def _say(name: str, fit: str, epoch: int, values: dict[str, float]) -> None:
    figures = ", ".join(f"{key} {value:.3f}" for key, value in values.items())
    print(f"{name}{'' if fit == 'model' else f' {fit}'} epoch {epoch}: {figures}", flush=True)


def _log(workspace: Workspace, name: str, run_id: str, fit: str, epoch: int, values: dict[str, float]) -> None:
    from bedside.tracking.runs import log_epoch
    from bedside.tracking.store import open_store

    _say(name, fit, epoch, values)
    with open_store(workspace) as client:
        log_epoch(client, run_id, fit, epoch, values)
