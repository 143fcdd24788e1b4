"""How MLflow's UI opens an experiment: what differs between its runs, and which columns and charts come first.

By default its table has no metric or param. The layout is one of MLflow's saved views, kept in an experiment's tag.
"""

import json
from collections.abc import Mapping, Sequence

from mlflow import MlflowClient
from mlflow.entities import Experiment, Run
from pydantic import JsonValue

from bedside.core.intervals import Estimate
from bedside.tracking.curves import CURVES, FIRST_SECTION, KEPT_EPOCH, MARKED_CURVE, kept_point
from bedside.tracking.runs import EXPERIMENT_TAG

_VIEW = "bedside"
VIEW_TAG, _NOTE_TAG = f"mlflow.sharedViewState.{_VIEW}", "mlflow.note.content"
_PIXELS = {"tags.`test_accuracy`": 175, "tags.`differs`": 280, "metrics.`validation/accuracy`": 160}
_FURTHER = ("accuracy", "answered", "commonest-class/accuracy", KEPT_EPOCH, "f1", "mAP50", "auroc", "latency_ms")
_NOTE = (
    "[Show the results]({page}). Test and `validation/accuracy` count a sample with no answer as wrong. The curve "
    "`val_accuracy` is from training, where nothing is refused, so it can be higher."
)
# These keep a tag within MLflow's limits.
_MAX_LETTERS, _MAX_FITS = 1000, 20


def runs_page(server: str, experiment: Experiment) -> str:
    return (
        f"{server}/#/experiments/{experiment.experiment_id}/runs?workflowType=machine_learning"
        f"&viewStateShareKey={_VIEW}"
    )


def lay_out_experiments(client: MlflowClient) -> list[Experiment]:
    """Fit each view to the runs that there are now. Returns the experiments that hold trainings, the latest first."""
    started = {}
    for experiment in (experiments := client.search_experiments()):
        if not (runs := client.search_runs([experiment.experiment_id], f"tags.`{EXPERIMENT_TAG}` != ''")):
            continue
        started[experiment.name] = latest = max(run.info.start_time for run in runs)
        for run in runs:
            tags = {"test_accuracy": _accuracy(run.data.metrics), "differs": _differences(run.data.params, runs)}
            for key, value in tags.items() - run.data.tags.items():
                client.set_tag(run.info.run_id, key, value)
        view = {"name": "Results", "createdAt": latest, "state": json.dumps(_table(runs) | _charts(runs))}
        note = experiment.tags.get(_NOTE_TAG, _NOTE.format(page=runs_page("", experiment)))
        for key, value in {VIEW_TAG: json.dumps(view), _NOTE_TAG: note}.items() - experiment.tags.items():
            client.set_experiment_tag(experiment.experiment_id, key, value)
    return sorted((one for one in experiments if one.name in started), key=lambda one: -started[one.name])


def _accuracy(metrics: Mapping[str, float]) -> str:
    interval = metrics.get("accuracy_low"), metrics.get("accuracy_high")
    return Estimate(metrics["accuracy"], *interval).text() if "accuracy" in metrics else ""


def _differences(own: Mapping[str, str], runs: Sequence[Run]) -> str:
    """First what differs among runs of its model, then its switches that other models lack, then the rest."""

    def differing(others: list[dict[str, str]], *, absence_counts: bool) -> list[str]:
        return [k for k in sorted(own) if any(o.get(k) != own[k] for o in others if absence_counts or k in o)]

    every = [run.data.params for run in runs]
    within = differing([other for other in every if other.get("model") == own.get("model")], absence_counts=True)
    switches = [key for key in differing(every, absence_counts=True) if own[key] == "True"]
    between = differing(every, absence_counts=False)
    keys = dict.fromkeys(["model"] * ("model" in between) + within + switches + between)
    keys.pop("variant", None)  # A run's name holds it.
    words = {key: key.rpartition(".")[2] for key in keys}
    words |= {key: key for key, word in words.items() if [*words.values()].count(word) > 1}
    forms = {"True": "{}", "False": "no {}"}
    parts = (own[key] if key == "model" else forms.get(own[key], "{}={}").format(words[key], own[key]) for key in keys)
    return ", ".join(parts)[:_MAX_LETTERS]


def _table(runs: Sequence[Run]) -> dict[str, JsonValue]:
    columns = [*_PIXELS, *(f"metrics.`{key}`" for key in _FURTHER if any(key in run.data.metrics for run in runs))]
    return {"selectedColumns": [*columns], "columnOrder": [*columns], "columnWidths": {**_PIXELS}}


def _charts(runs: Sequence[Run]) -> dict[str, JsonValue]:
    """MLflow adds a chart for every other metric below these."""
    logged, section = sorted({key for run in runs for key in run.data.metrics}), "Training curves"
    own_names = [key for key in logged if not key.startswith(FIRST_SECTION)]  # Runs of every release have these.
    charts: list[JsonValue] = []
    for curve in CURVES:
        lines = [key for key in own_names if key.rpartition("/")[2] == curve][:_MAX_FITS]
        points = [kept_point(key.rpartition("/")[0] or "model") for key in lines if curve == MARKED_CURVE]
        if lines:
            charts.append(
                {
                    "uuid": curve,
                    "type": "LINE",
                    "metricSectionId": section,
                    "metricKey": lines[0],
                    "selectedMetricKeys": [*lines, *(point for point in points if point in logged)],
                    "xAxisKey": "step",
                    "yAxisKey": "metric",
                    "scaleType": "linear",
                    "lineSmoothness": 0,
                    "displayPoints": False,
                }
            )
    return {
        "compareRunCharts": charts,
        "compareRunSections": [{"uuid": section, "name": section, "display": True, "isReordered": True, "columns": 2}],
        "isAccordionReordered": True,
    }
