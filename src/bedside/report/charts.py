"""The report's own charts. They are SVG, which a journal can scale."""

import base64
import io
import statistics
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from textwrap import fill

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bedside.core.intervals import Estimate
from bedside.evaluation.comparison import ComparisonRow, Table
from bedside.evaluation.metrics import metric_named
from bedside.evaluation.plots import WIDTH_INCHES, save
from bedside.evaluation.results import Result
from bedside.evaluation.risk import Risk

_COLOURS, _MARKERS = 10, "osD"
_WRAP = 40  # A long name in a legend would widen the figure, and so shrink its lettering.


@dataclass(frozen=True)
class Chart:
    svg: bytes
    caption: str


def inline(plot: Path | Chart) -> str:
    """An address that holds the picture."""
    kind, content = ("png", plot.read_bytes()) if isinstance(plot, Path) else ("svg+xml", plot.svg)
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


def curves(result: Result) -> Iterator[tuple[str, Chart]]:
    """An experiment's calibration and learning curve, by name."""
    summary = result.summary
    if points := result.details.calibration:
        said, true = ("predicted score", "true score") if summary.scale else ("confidence", "share correct")
        figure, axes = _curve(result, points, said, true)
        axes.plot(ends := summary.scale or (0, 1), ends, ":", color="grey")
        caption = (
            f"Calibration on the test: {true} against {said}, as means over bins of equal count, with 95% intervals. "
            "A calibrated model lies on the diagonal. It has the samples of known classes that reached the model."
        )
        yield "calibration", _chart(figure, caption)
    if curve := summary.learning_curve:
        figure, axes = _curve(result, curve.items(), f"{result.unit} in training", f"validation {summary.metric}")
        axes.set_xscale("log")
        axes.minorticks_off()
        axes.set_xticks([*curve], map("{:,}".format, curve))
        axes.set_ylim(0, None if summary.scale else 1.03)
        caption = f"Learning curve: the probe fitted to fewer {result.unit}, drawn at random, with 95% intervals."
        yield "learning-curve", _chart(figure, caption)


def _curve(result: Result, points: Collection[tuple[float, Estimate]], across: str, up: str) -> tuple[Figure, Axes]:
    """A plot may be copied out alone, so it carries its warnings."""
    marks = {"LEAKY": result.summary.protocol == "leaky", "simulated data": result.summary.simulated}
    axes = (figure := Figure(figsize=(WIDTH_INCHES, 3))).subplots()
    axes.set(xlabel=across, ylabel=up, title=", ".join(mark for mark, holds in marks.items() if holds))
    axes.plot([at for at, _ in points], [score.value for _, score in points])
    for at, score in points:
        axes.errorbar(at, score.value, _error_bars(score), fmt="C0o")
    return figure, axes


def cost_charts(table: Table, latencies_ms: dict[str, float]) -> list[Chart]:
    """The table's scores against size and against latency. None for one model, or too many to name."""
    rows = [row for row in table.rows if row.results]
    if not 1 < len(rows) <= len(_MARKERS) * _COLOURS:
        return []
    sizes = [row.results[0].summary.size_mb for row in rows]
    times = [statistics.median(latencies_ms[result.name] for result in row.results) for row in rows]
    way = "Higher" if metric_named(table.metric).higher_is_better else "Lower"
    return [
        _cost_chart(table, rows, sizes, "weights (MB)", f"{way} and further left is better."),
        _cost_chart(table, rows, times, "milliseconds a sample", "The network alone, timed on this machine."),
    ]


def _cost_chart(table: Table, rows: list[ComparisonRow], costs: list[float], unit: str, caption: str) -> Chart:
    figure = Figure(figsize=(WIDTH_INCHES, 2.5 + 0.19 * len(rows)), layout="constrained")
    axes = figure.subplots()
    for index, (row, cost) in enumerate(zip(rows, costs, strict=True)):
        score, marker = row.ranked.score, _MARKERS[index // _COLOURS]
        assert score
        axes.errorbar(cost, score.value, _error_bars(score), fmt=marker, label=fill(row.variant, _WRAP))
    axes.set(xlabel=unit, ylabel=f"{'validation' if rows[0].validation else 'test'} {table.metric}")
    axes.set_xlim(-0.04 * max(costs), 1.1 * max(costs))
    figure.legend(loc="outside lower center", fontsize=9, frameon=False)
    return _chart(figure, caption)


def privacy_against_accuracy(audits: dict[str, Risk]) -> Chart | None:
    caption = (
        "Each point is a dataset. Further left hides people better, and higher keeps more expression. Being within the "
        "limit clears nothing by itself: go by the verdicts above."
    )
    return _chart(figure, caption) if (figure := privacy_chart(audits)) else None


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
            bars = {"xerr": _error_bars(rate), "yerr": _error_bars(accuracy), "linewidth": 0.8}
            axes.errorbar(rate.value, accuracy.value, fmt=marker, label=fill(name, _WRAP), **bars)
    limit = min(audit.limit for audit in measured.values())
    strongest.axvspan(0, limit, color="0.9", label="within the limit", zorder=0)
    plain.set_title("Recognizer with ordinary photos", fontsize=10)
    strongest.set_title("Strongest attack", fontsize=10)
    for axes in (plain, strongest):
        axes.set(xlabel="share named at the first guess", ylabel="expression accuracy", xlim=(-0.03, 1.03))
    figure.legend(*strongest.get_legend_handles_labels(), loc="outside lower center", fontsize=9, frameon=False)
    return figure


def _error_bars(figure: Estimate) -> list[list[float]] | None:
    if figure.low is None or figure.high is None:
        return None
    return [[figure.value - figure.low], [figure.high - figure.value]]


def _chart(figure: Figure, caption: str) -> Chart:
    save(figure, buffer := io.BytesIO(), "svg")
    return Chart(buffer.getvalue(), caption)
