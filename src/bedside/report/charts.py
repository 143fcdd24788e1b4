"""Figures across experiments and datasets, as addresses that hold the picture."""

import base64
import io
import statistics
from textwrap import fill

from matplotlib.figure import Figure

from bedside.evaluation.comparison import ComparisonRow, Table
from bedside.evaluation.metrics import metric_named
from bedside.evaluation.plots import WIDTH_INCHES, error_bars, save
from bedside.evaluation.risk import Risk

_COLOURS, _MARKERS = 10, "osD"


def inline(picture: bytes, kind: str = "png") -> str:
    return f"data:image/{kind};base64," + base64.b64encode(picture).decode()


def cost_charts(table: Table, latencies_ms: dict[str, float]) -> dict[str, str]:
    """The table's scores against size and against latency, by caption. None for one model, or too many to name."""
    rows = [row for row in table.rows if row.results]
    if not 1 < len(rows) <= len(_MARKERS) * _COLOURS:
        return {}
    sizes = [row.results[0].summary.size_mb for row in rows]
    times = [statistics.median(latencies_ms[result.name] for result in row.results) for row in rows]
    way = "Higher" if metric_named(table.metric).higher_is_better else "Lower"
    return {
        f"{way} and further left is better.": _cost_chart(table, rows, sizes, "weights (MB)"),
        "The network alone, timed on this machine.": _cost_chart(table, rows, times, "milliseconds a sample"),
    }


def _cost_chart(table: Table, rows: list[ComparisonRow], costs: list[float], unit: str) -> str:
    figure = Figure(figsize=(WIDTH_INCHES, 2.5 + 0.19 * len(rows)), layout="constrained")
    axes = figure.subplots()
    for index, (row, cost) in enumerate(zip(rows, costs, strict=True)):
        score, marker = row.ranked.score, _MARKERS[index // _COLOURS]
        assert score
        axes.errorbar(cost, score.value, error_bars(score), fmt=marker, label=_wrapped(row.variant))
    axes.set(xlabel=unit, ylabel=f"{'validation' if rows[0].validation else 'test'} {table.metric}")
    axes.set_xlim(-0.04 * max(costs), 1.1 * max(costs))
    figure.legend(loc="outside lower center", fontsize=9, frameon=False)
    return _rendered(figure)


def _wrapped(name: str) -> str:
    """A long name in a legend would widen the figure, and so shrink its lettering."""
    return fill(name, 40)


def privacy_against_accuracy(audits: dict[str, Risk]) -> str | None:
    figure = privacy_chart(audits)
    return _rendered(figure) if figure else None


def privacy_chart(audits: dict[str, Risk]) -> Figure | None:
    """None when fewer than two datasets have both kinds of figure."""
    measured = {name: audit for name, audit in audits.items() if audit.expression and audit.attacks}
    if len(measured) < 2:
        return None
    figure = Figure(figsize=(WIDTH_INCHES, 5.2 + 0.19 * len(measured)), layout="constrained")
    plain, strongest = figure.subplots(2, sharey=True)
    for name, audit in measured.items():
        assert audit.expression
        accuracy, rates = audit.expression.anonymized, {a: r["rank1"] for a, r in audit.attacks.items()}
        marker = {"surrogate": "D", "none": "s"}.get(audit.method or "", "o")
        for axes, rate in ((plain, rates["plain_gallery"]), (strongest, max(rates.values(), key=lambda r: r.value))):
            axes.errorbar(
                rate.value, accuracy.value, error_bars(accuracy), error_bars(rate), marker, lw=0.8, label=_wrapped(name)
            )
    limit = min(audit.limit for audit in measured.values())
    strongest.axvspan(0, limit, color="0.9", label="within the limit", zorder=0)
    plain.set_title("Recognizer with ordinary photos", fontsize=10)
    strongest.set_title("Strongest attack", fontsize=10)
    for axes in (plain, strongest):
        axes.set(xlabel="share named at the first guess", ylabel="expression accuracy", xlim=(-0.03, 1.03))
    figure.legend(*strongest.get_legend_handles_labels(), loc="outside lower center", fontsize=9, frameon=False)
    return figure


def _rendered(figure: Figure) -> str:
    buffer = io.BytesIO()
    save(figure, buffer)
    return inline(buffer.getvalue())
