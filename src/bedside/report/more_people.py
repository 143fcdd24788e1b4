"""How many test people would narrow an experiment's interval."""

import math

import numpy as np

from bedside.core.intervals import groups_needed
from bedside.evaluation.metrics import METRICS
from bedside.evaluation.results import Result

_WIDTHS = [digit * 10.0**power for power in range(4, -5, -1) for digit in (5, 2, 1)]
_WIDTHS_GIVEN = 3


def people_needed(result: Result) -> dict[float, int]:
    """In all, for each of the next round widths."""
    name, groups = result.summary.metric, result.details.test.size.groups
    figure, metric, draws = result.main[name], METRICS[name], np.array(result.details.draws[name], float)
    if figure.low is None or figure.high is None:
        return {}
    widths = [width for width in _WIDTHS if width < 0.9 * (figure.high - figure.low)][:_WIDTHS_GIVEN]
    return {width: _rounded_up(groups_needed(draws, groups, width, metric.least, metric.most)) for width in widths}


def _rounded_up(count: int) -> int:
    step = 10 ** max(len(str(count)) - 2, 0)
    return step * math.ceil(count / step)
