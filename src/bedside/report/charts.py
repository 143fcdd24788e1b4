"""Figures across experiments and datasets, as addresses that hold the picture."""

import base64
import io
from typing import Any

from matplotlib.figure import Figure

from bedside.evaluation.plots import error_bars, save
from bedside.evaluation.results import Result
from bedside.report.privacy_chart import privacy_chart

_MAX_NAMED_POINTS = 20


def inline(png: bytes) -> str:
    return "data:image/png;base64," + base64.b64encode(png).decode()


def cost_chart(results: list[Result], latencies_ms: dict[str, float]) -> str:
    """Accuracy against size and latency, for results on one test set."""
    figure = Figure(figsize=(9, 3), layout="constrained")
    by_size, by_latency = figure.subplots(1, 2, sharey=True)
    for result in results:
        accuracy = result.main["accuracy"]
        for axes, cost in ((by_size, result.summary["size_mb"]), (by_latency, latencies_ms[result.name])):
            axes.errorbar(cost, accuracy["value"], error_bars(accuracy), fmt="o", capsize=3, label=result.name)
    by_size.set(xlabel="weights (MB)", ylabel="accuracy")
    by_latency.set(xlabel="network latency on this machine (ms)")
    for axes in (by_size, by_latency):
        axes.set_xlim(0, 1.1 * axes.get_xlim()[1])
    if len(results) <= _MAX_NAMED_POINTS:
        figure.legend(*by_size.get_legend_handles_labels(), loc="outside right upper", fontsize=8, frameon=False)
    return _rendered(figure)


def privacy_against_accuracy(audits: dict[str, Any]) -> str | None:
    figure = privacy_chart(audits)
    return _rendered(figure) if figure else None


def _rendered(figure: Figure) -> str:
    buffer = io.BytesIO()
    save(figure, buffer)
    return inline(buffer.getvalue())
