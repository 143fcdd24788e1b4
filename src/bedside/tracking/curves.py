"""A run's figures by epoch, and which epoch's weights were kept."""

from collections.abc import Mapping

from mlflow import MlflowClient

from bedside.tracking.runs import flatten, log_metrics
from bedside.training.record import Record

KEPT_EPOCH = "kept_epoch"
_CURVES = ("val_accuracy", "train_loss")
# MLflow has a section of charts for each prefix, in alphabetical order, and puts those with no prefix last.
_FIRST_SECTION = "0_training"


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


def _named(fit: str, values: Mapping[str, float]) -> dict[str, float]:
    """The main curves are logged twice: under their own names, and in the section that MLflow shows first."""
    own, prefix = (flatten(values, "/"), "") if fit == "model" else (flatten({fit: values}, "/"), f"{fit}_")
    return own | {f"{_FIRST_SECTION}/{prefix}{curve}": values[curve] for curve in _CURVES if curve in values}
