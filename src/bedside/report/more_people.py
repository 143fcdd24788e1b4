"""How many more patients: whether the probe is still learning, and how many would narrow the test's interval."""

import math

import numpy as np

from bedside.core.intervals import groups_needed
from bedside.evaluation.metrics import METRICS
from bedside.evaluation.results import Result
from bedside.evaluation.views import TRAINED_ON
from bedside.report.answers import listed

_WIDTHS = [digit * 10.0**power for power in range(4, -5, -1) for digit in (5, 2, 1)]
_WIDTHS_GIVEN = 3


def more_people(result: Result) -> str:
    """Nothing for a leaky result, whose test is not of new people."""
    parts = [] if result.summary.protocol == "leaky" else [_to_learn_from(result), _to_test_on(result)]
    return " ".join(filter(None, parts))


def _to_learn_from(result: Result) -> str | None:
    if not result.summary.learning_curve:
        return None
    metric, (*_, half, everyone) = result.summary.metric, result.summary.learning_curve
    change = result.summary.views[f"{TRAINED_ON}{everyone}"][f"{metric}_change"]
    is_rising = change.excludes_zero and METRICS[metric].is_gain(change.value)
    return (
        f"Going from {half:,} to {result.people(everyone)} in training changed validation {metric} by "
        f"{change.text('+')}, so "
        + ("more should help." if is_rising else "a gain from more is neither shown nor ruled out.")
    )


def _to_test_on(result: Result) -> str | None:
    name, groups = result.summary.metric, result.details.test.size.groups
    figure, metric, draws = result.main[name], METRICS[name], np.array(result.details.draws[name], float)
    if figure.low is None or figure.high is None:
        return None
    widths = [width for width in _WIDTHS if width < 0.9 * (figure.high - figure.low)][:_WIDTHS_GIVEN]
    needed = {width: groups_needed(draws, groups, width, metric.least, metric.most) for width in widths}
    advice = [f"{_rounded_up(count):,} for a width of {width:g}" for width, count in needed.items()]
    found = (
        f"With {result.people(groups)} tested, the 95% interval of its {name} is {figure.high - figure.low:.2g} wide."
    )
    if not advice:
        return found
    return (
        f"{found} Of {result.unit} like these, the test would need in all about {listed(advice)}. For a width of your "
        "own, take the next wider of these and multiply its count by the square of their ratio: half the width takes "
        "about four times as many."
    )


def _rounded_up(count: int) -> int:
    step = 10 ** max(len(str(count)) - 2, 0)
    return step * math.ceil(count / step)
