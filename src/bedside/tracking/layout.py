"""How MLflow's UI opens an experiment: which columns its table has, and which charts come first.

By default the table has no metric or param. The layout is one of MLflow's shared views, kept in an experiment's tag.
"""

import json
from collections.abc import Sequence
from itertools import groupby

from mlflow import MlflowClient
from mlflow.entities import Experiment, Run
from pydantic import JsonValue

from bedside.tracking.curves import CURVES, FIRST_SECTION, KEPT_EPOCH, MARKED_CURVE, kept_point
from bedside.tracking.runs import EXPERIMENT_TAG

_VIEW = "bedside"
VIEW_TAG = f"mlflow.sharedViewState.{_VIEW}"
_BEFORE_SWITCHES = ("validation/accuracy", "accuracy", "accuracy_low", "accuracy_high")
_AFTER_SWITCHES = ("commonest-class/accuracy", KEPT_EPOCH, "f1", "mAP50", "auroc", "parameters", "latency_ms")
# These keep the view within the 20,000 characters of a tag.
_MAX_SWITCHES, _MAX_FITS = 30, 20
_PIXELS_PER_LETTER, _PIXELS_AROUND = 7, 36
_LETTERS_OF_A_VALUE = {"metrics": 8, "params": 14}


def runs_page(server: str, experiment: Experiment) -> str:
    return (
        f"{server}/#/experiments/{experiment.experiment_id}/runs?workflowType=machine_learning"
        f"&viewStateShareKey={_VIEW}"
    )


def lay_out_experiments(client: MlflowClient) -> list[Experiment]:
    """Fit each view to the runs that there are now. Returns the experiments that hold trainings, the latest first."""
    started = {}
    for experiment in (experiments := client.search_experiments()):
        if runs := client.search_runs([experiment.experiment_id], f"tags.`{EXPERIMENT_TAG}` != ''"):
            started[experiment.name] = max(run.info.start_time for run in runs)
            if experiment.tags.get(VIEW_TAG) != (view := json.dumps(_table(runs) | _charts(runs))):
                client.set_experiment_tag(experiment.experiment_id, VIEW_TAG, view)
    return sorted((one for one in experiments if one.name in started), key=lambda one: -started[one.name])


def _switches(runs: Sequence[Run]) -> list[str]:
    """The params that differ: between runs of one model, and then between models, where several have them."""

    def differing(group: list[dict[str, str]], *, absence_counts: bool) -> list[str]:
        keys = sorted({key for params in group for key in params} - {"variant"})  # A run's name holds its variant.
        return [key for key in keys if len({each.get(key) for each in group if absence_counts or key in each}) > 1]

    every = sorted((run.data.params for run in runs), key=lambda params: params.get("model", ""))
    by_model = (list(group) for _, group in groupby(every, lambda params: params.get("model")))
    within = [key for group in by_model for key in differing(group, absence_counts=True)]
    between = differing(every, absence_counts=False)
    model = ["model"] * ("model" in between or not within)
    return list(dict.fromkeys(model + within + between))[:_MAX_SWITCHES]


def _table(runs: Sequence[Run]) -> dict[str, JsonValue]:
    def metrics(keys: Sequence[str]) -> list[tuple[str, str]]:
        return [("metrics", key) for key in keys if any(key in run.data.metrics for run in runs)]

    columns = [*metrics(_BEFORE_SWITCHES), *(("params", key) for key in _switches(runs)), *metrics(_AFTER_SWITCHES)]
    widths = {
        f"{kind}.`{key}`": _PIXELS_AROUND + _PIXELS_PER_LETTER * max(len(key), _LETTERS_OF_A_VALUE[kind])
        for kind, key in columns
    }
    return {"selectedColumns": [*widths], "columnOrder": [*widths], "columnWidths": {**widths}}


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
