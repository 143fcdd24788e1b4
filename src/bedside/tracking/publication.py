"""Completing the MLflow runs from the stages' outputs, which is all there is of a stage restored from DVC's cache."""

import statistics
import tempfile
import timeit
from pathlib import Path
from typing import Any

from mlflow import MlflowClient
from mlflow.entities import Run

from bedside.core import manifest
from bedside.core.files import digest, file_digest, store_once
from bedside.core.workspace import Workspace
from bedside.dataset.stored import StoredDataset
from bedside.evaluation.results import Result
from bedside.evaluation.risk import Risk
from bedside.export.bundle import BUNDLE_FILE
from bedside.export.predictor import Predictor
from bedside.models.probe.onnx_encoder import FILE_NAME as ENCODER_FILE
from bedside.tracking.pyfunc import save_model
from bedside.tracking.registry import BUNDLE_PATH, MODEL_PATH
from bedside.tracking.runs import (
    FINGERPRINT_TAG,
    KEPT_EPOCH,
    complete_curves,
    find_or_create_run,
    flatten,
    log_metrics,
    runs_with,
)
from bedside.tracking.store import experiment_id
from bedside.training.stored import StoredExperiment

_PUBLISHED_TAG = "bedside.published"
_WARNINGS_TAG = "bedside.warnings"
_ENCODERS = f"*{ENCODER_FILE}"
_AUDITS = "privacy-audits"
_LOGGED = f"{MODEL_PATH}/{BUNDLE_PATH}"


def publish(client: MlflowClient, result: Result, fresh: set[str]) -> Run:
    """Only aggregate figures and the export are logged: never a picture of a person, nor a row about one."""
    experiment, summary = result.experiment, result.summary.model_dump()
    run = find_or_create_run(client, experiment, result.details.fingerprint)
    run_id, export = run.info.run_id, experiment.folder("export")
    audit = _audit_figures(experiment.dataset) if f"audit@{experiment.dataset.name}" in fresh else {}
    contents = digest([summary, audit, [file_digest(path) for path in sorted(export.iterdir())]])
    if run.data.tags.get(_PUBLISHED_TAG) == contents and KEPT_EPOCH in run.data.metrics:
        return run
    complete_curves(client, run_id, experiment.record())
    # Under its own name, the recall of a class called `low` would overwrite the interval of `recall`.
    views = {
        view: {metric.replace("recall/", "class_recall/"): figure for metric, figure in figures.items()}
        for view, figures in summary["views"].items()
    }
    costs = {key: summary[key] for key in ("parameters", "size_mb")}
    costs["latency_ms"] = _latency_ms(experiment, export)
    log_metrics(client, run_id, _metrics(views.pop("main") | views | {"audit": audit}) | costs)
    client.set_tag(run_id, _WARNINGS_TAG, "; ".join(result.summary.warnings)[:5000] or "none")
    client.log_artifacts(run_id, str(result.plots), "plots")
    with tempfile.TemporaryDirectory() as scratch:
        save_model(export, saved := Path(scratch, MODEL_PATH))
        for copy in saved.rglob(_ENCODERS):  # Read-only, it could not be logged again where it is not unlinked.
            copy.chmod(copy.with_name(BUNDLE_FILE).stat().st_mode)
        for shared in experiment.workspace.mlflow.glob(f"artifacts/*/{run_id}/artifacts/{_LOGGED}/{_ENCODERS}"):
            shared.unlink()  # MLflow would write into the file that other exports link to.
        client.log_artifacts(run_id, str(saved), MODEL_PATH)
    client.set_tag(run_id, _PUBLISHED_TAG, contents)
    if run.info.status != "FINISHED":
        client.set_terminated(run_id)
    return client.get_run(run_id)


def publish_audit(client: MlflowClient, dataset: StoredDataset) -> None:
    """A run of its own, since a dataset may have no experiment."""
    if not (figures := _audit_figures(dataset)):
        return
    settings = dataset.settings.anonymize.model_dump(mode="json")
    fingerprint = digest([dataset.name, settings, figures])[:32]
    home = experiment_id(dataset.workspace, client, _AUDITS)
    if not runs_with(client, [home], fingerprint):
        run_id = client.create_run(home, tags={FINGERPRINT_TAG: fingerprint}, run_name=dataset.name).info.run_id
        for key, value in flatten(settings).items():
            client.log_param(run_id, key, value)
        log_metrics(client, run_id, _metrics(figures))
        client.set_terminated(run_id)


def store_encoders_once(workspace: Workspace) -> None:
    """Every probe's export holds its encoder, and so does MLflow's copy. Each stays whole when it is copied."""
    places = ("data/experiments/*/export", ".bedside/encoders/*", f".bedside/mlflow/artifacts/*/*/artifacts/{_LOGGED}")
    store_once(path for place in places for path in sorted(workspace.root.glob(f"{place}/{_ENCODERS}")))


def _audit_figures(dataset: StoredDataset) -> dict[str, Any]:
    figures = Risk.read(dataset.summary("audit")).model_dump(
        include={"attacks", "chance", "expression"}, exclude_defaults=True
    )
    return dict(figures.pop("attacks", {})) | figures


def _metrics(figures: dict[str, Any]) -> dict[str, Any]:
    """A figure with an interval becomes `name`, `name_low` and `name_high`."""
    return {
        key.removesuffix("/value").replace("/low", "_low").replace("/high", "_high"): value
        for key, value in flatten(figures, "/").items()
    }


def _latency_ms(experiment: StoredExperiment, export: Path) -> float:
    """Of the exported network on one prepared sample. A rough guide: other work may share the machine."""
    parts = manifest.read_parts(experiment.dataset.folder("filter"), manifest.ROWS_PER_GROUP)
    rows = next(usable for usable in map(manifest.kept, parts) if len(usable))
    picture, predictor = experiment.samples(rows.head(1)).load(0), Predictor(export)
    return 1000 * statistics.median(timeit.repeat(lambda: predictor.predict_picture(picture), number=1, repeat=9))
