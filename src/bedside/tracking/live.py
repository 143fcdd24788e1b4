"""Logging to MLflow while a model trains."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from bedside.core.workspace import Workspace
from bedside.evaluation.results import EvaluatedExperiment
from bedside.tracking.curves import log_epoch
from bedside.tracking.runs import find_or_create_run, log_metrics
from bedside.tracking.store import open_store
from bedside.tracking.trainees import note_trainees


@contextmanager
def live_run(
    experiment: EvaluatedExperiment, fingerprint: str
) -> Iterator[Callable[[str, int, dict[str, float]], None]]:
    """Yield what to call after each epoch. It pickles, so that a cluster's worker can call it."""
    with open_store(experiment.workspace) as client:
        run_id = find_or_create_run(client, experiment, fingerprint).info.run_id
        client.update_run(run_id, "RUNNING")
    started = time.monotonic()
    try:
        yield partial(_on_epoch, experiment.workspace, experiment.name, run_id)
    except BaseException as error:
        client.set_terminated(run_id, "KILLED" if isinstance(error, KeyboardInterrupt) else "FAILED")
        raise
    note_trainees(experiment, fingerprint)
    log_metrics(client, run_id, {"train_seconds": time.monotonic() - started})
    client.set_terminated(run_id)


def _on_epoch(workspace: Workspace, name: str, run_id: str, fit: str, epoch: int, values: dict[str, float]) -> None:
    figures = ", ".join(f"{key} {value:.3f}" for key, value in values.items())
    print(f"{name}{'' if fit == 'model' else f' {fit}'} epoch {epoch}: {figures}", flush=True)
    with open_store(workspace) as client:
        log_epoch(client, run_id, fit, epoch, values)
