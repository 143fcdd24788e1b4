"""Figures across experiments and datasets, as addresses that hold the picture."""

import base64
import io

from matplotlib.figure import Figure

from bedside.evaluation.plots import error_bars, save
from bedside.evaluation.results import Result
from bedside.evaluation.risk import MAX_ABOVE_CHANCE, Risk

_MAX_NAMED_POINTS = 20


def inline(png: bytes) -> str:
    return "data:image/png;base64," + base64.b64encode(png).decode()


def cost_chart(results: list[Result], latencies_ms: dict[str, float]) -> str:
    """Accuracy against size and latency, for results on one test set."""
    figure = Figure(figsize=(9, 3), layout="constrained")
    by_size, by_latency = figure.subplots(1, 2, sharey=True)
    for result in results:
        accuracy = result.main["accuracy"]
        for axes, cost in ((by_size, result.summary.size_mb), (by_latency, latencies_ms[result.name])):
            axes.errorbar(cost, accuracy.value, error_bars(accuracy), fmt="o", capsize=3, label=result.name)
    by_size.set(xlabel="weights (MB)", ylabel="accuracy")
    by_latency.set(xlabel="network latency on this machine (ms)")
    for axes in (by_size, by_latency):
        axes.set_xlim(0, 1.1 * axes.get_xlim()[1])
    if len(results) <= _MAX_NAMED_POINTS:
        figure.legend(*by_size.get_legend_handles_labels(), loc="outside right upper", fontsize=8, frameon=False)
    return _rendered(figure)


def privacy_against_accuracy(audits: dict[str, Risk]) -> str | None:
    figure = privacy_chart(audits)
    return _rendered(figure) if figure else None


def privacy_chart(audits: dict[str, Risk]) -> Figure | None:
    """None when fewer than two datasets have both kinds of figure."""
    measured = {name: audit for name, audit in audits.items() if audit.expression and audit.attacks}
    if len(measured) < 2:
        return None
    figure = Figure(figsize=(9, 3.6), layout="constrained")
    plain, strongest = figure.subplots(1, 2, sharey=True)
    for name, audit in measured.items():
        assert audit.expression
        accuracy, rates = audit.expression.anonymized, {a: r["rank1"] for a, r in audit.attacks.items()}
        marker = {"surrogate": "D", "none": "s"}.get(audit.method or "", "o")
        for axes, rate in ((plain, rates["plain_gallery"]), (strongest, max(rates.values(), key=lambda r: r.value))):
            axes.errorbar(
                rate.value, accuracy.value, error_bars(accuracy), error_bars(rate), marker, lw=0.8, label=name
            )
    gate = min(audit.chance["rank1"] for audit in measured.values()) + MAX_ABOVE_CHANCE
    strongest.axvspan(0, gate, color="0.9", label="release gate", zorder=0)
    plain.set(title="Recognizer with ordinary photos", ylabel="expression accuracy (linear model)")
    strongest.set(title="Strongest attack")
    for axes in (plain, strongest):
        axes.set(xlabel="people re-identified at rank 1", xlim=(-0.03, 1.03))
    figure.legend(*strongest.get_legend_handles_labels(), loc="outside right upper", fontsize=8, frameon=False)
    return figure


def _rendered(figure: Figure) -> str:
    buffer = io.BytesIO()
    save(figure, buffer)
    return inline(buffer.getvalue())
