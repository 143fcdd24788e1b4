"""A run's figures by epoch, and which epoch's weights were kept."""

from collections.abc import Mapping

from mlflow import MlflowClient

from bedside.tracking.runs import flatten, log_metrics
from bedside.training.record import Record

MARKED_CURVE = "val_accuracy"
CURVES = (MARKED_CURVE, "train_loss")
KEPT_EPOCH = "kept_epoch"
# A run's page has a section of charts for each prefix, in alphabetical order, and puts those with no prefix last.
FIRST_SECTION = "0_training"


def log_epoch(client: MlflowClient, run_id: str, fit: str, epoch: int, values: Mapping[str, float]) -> None:
    log_metrics(client, run_id, _named(fit, values), epoch)


def complete_curves(client: MlflowClient, run_id: str, record: Record) -> None:
    """Log the epochs that the run lacks, as after a restore from DVC's cache, and mark the kept ones."""
    for name, fit in record.fits.items():
        epochs = {epoch: _named(name, values) for epoch, values in enumerate(fit.history, 1)}
        if MARKED_CURVE in (kept := fit.history[fit.best_epoch - 1]):  # A refit has no validation.
            epochs[fit.best_epoch][kept_point(name)] = kept[MARKED_CURVE]
        logged = {
            (key, metric.step) for key in epochs[fit.best_epoch] for metric in client.get_metric_history(run_id, key)
        }
        for epoch, values in epochs.items():
            if missing := {key: value for key, value in values.items() if (key, epoch) not in logged}:
                log_metrics(client, run_id, missing, epoch)
    log_metrics(client, run_id, {KEPT_EPOCH: record.fits[record.exported].best_epoch})


def kept_point(fit: str) -> str:
    """The name of a metric that has one point: the validation accuracy at the kept epoch."""
    return f"{_leading(fit, MARKED_CURVE)}_at_kept_epoch"


def _named(fit: str, values: Mapping[str, float]) -> dict[str, float]:
    """The main curves are logged twice: under their own names, and in the section that a run's page shows first."""
    own = flatten(values if fit == "model" else {fit: values}, "/")
    return own | {_leading(fit, curve): values[curve] for curve in CURVES if curve in values}


def _leading(fit: str, curve: str) -> str:
    return f"{FIRST_SECTION}/{curve}" if fit == "model" else f"{FIRST_SECTION}/{fit}_{curve}"
