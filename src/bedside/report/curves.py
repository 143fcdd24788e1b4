"""An experiment's calibration plot and learning curve. They are SVG, which a journal can scale and costs no time."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bedside.evaluation.calibration import Point
from bedside.evaluation.results import Result
from bedside.report.templating import environment

_MOST_STEPS = 6
_TEMPLATES = environment()


@dataclass(frozen=True)
class Curve:
    svg: str
    caption: str


def calibration_plot(result: Result) -> Curve | None:
    if not (points := result.details.calibration):
        return None
    ticks = _ticks(*result.summary.scale or (0, 1))
    words = ("predicted score", "true score") if result.summary.scale else ("confidence", "share correct")
    return Curve(
        _drawn(result, points, {tick: tick for tick in ticks}, ticks, words, diagonal=True),
        f"Calibration on the test: {words[1]} against {words[0]}, as means over bins of equal count, with 95% "
        "intervals over people. A calibrated model lies on the diagonal. Samples that never reached the model are "
        "left out.",
    )


def learning_curve_plot(result: Result) -> Curve | None:
    if not (curve := result.summary.learning_curve):
        return None
    metric, points = result.summary.metric, [(np.log2(size), figure) for size, figure in curve.items()]
    ticks = _ticks(0, max(figure.high or figure.value for figure in curve.values()) if result.summary.scale else 1)
    words = (f"{result.unit} in training", f"validation {metric}")
    return Curve(
        _drawn(result, points, {np.log2(size): size for size in curve}, ticks, words, diagonal=False),
        f"Learning curve: validation {metric} when the probe learns from fewer {result.unit}, drawn at random, with "
        "95% intervals.",
    )


def _ticks(low: float, high: float) -> list[float]:
    """Round numbers that cover the range."""
    span = high - low or 1
    steps = np.array([1, 2, 5, 10]) * 10 ** np.floor(np.log10(span / _MOST_STEPS))
    step = steps[span / steps <= _MOST_STEPS][0]
    first = np.floor(low / step + 1e-9)
    return (step * np.arange(first, max(np.ceil(high / step - 1e-9), first + 1) + 1)).round(9).tolist()


def _drawn(
    result: Result,
    points: Sequence[Point],
    across: dict[float, float],
    up: list[float],
    words: tuple[str, str],
    *,
    diagonal: bool,
) -> str:
    """`across` has each tick's place and its number. A plot may be copied out alone, so it carries its warnings."""
    marks = {"LEAKY": result.summary.protocol == "leaky", "simulated data": result.summary.simulated}
    title = ", ".join(mark for mark, holds in marks.items() if holds)
    template = _TEMPLATES.get_template("curve.svg")
    return template.render(points=points, across=across, up=up, words=words, diagonal=diagonal, title=title)
