"""95% intervals that resample people, since one person's samples are not independent."""

import math
from bisect import bisect_left
from dataclasses import astuple, dataclass

import numpy as np
import pandas as pd
from scipy.special import ndtr, stdtrit

REPLICATES = 1000
_Z = 1.959964
_TIE = 2e-6  # Stored draws have six decimals.


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float | None = None
    high: float | None = None

    @property
    def excludes_zero(self) -> bool:
        return self.low is not None and self.high is not None and not self.low <= 0 <= self.high

    def rounded(self) -> "Estimate":
        return Estimate(*(None if part is None else round(float(part), 4) for part in astuple(self)))  # type: ignore[arg-type]

    def text(self, sign: str = "") -> str:
        """With `sign` as `+`, for a difference."""
        interval = "" if self.low is None else f" ({self.low:{sign}.3f} to {self.high:{sign}.3f})"
        return f"{self.value:{sign}.3f}{interval}"


class Resampling:
    """Bootstrap draws of whole groups. The same groups always get the same draws, so results can be paired."""

    def __init__(self, groups: pd.Series) -> None:
        self.group_of_row, names = pd.factorize(groups, sort=True)
        self.groups = len(names)
        drawn = np.random.default_rng(0).multinomial(self.groups, np.full(self.groups, 1 / self.groups), REPLICATES)
        self.counts = np.vstack([np.ones(self.groups), drawn]).astype(np.float32)
        """How often each group is drawn. The first row is the data as it is."""

    def totals(self, cells: np.ndarray, size: int, values: np.ndarray | float = 1.0) -> np.ndarray:
        """For each draw, the sum of `values` over the rows in each of `size` cells."""
        by_group = np.zeros((self.groups, size))
        np.add.at(by_group, (self.group_of_row, cells), values)
        return self.counts @ by_group

    def mean(self, values: np.ndarray) -> np.ndarray:
        cells = np.zeros(len(values), int)
        return self.totals(cells, 1, values)[:, 0] / self.totals(cells, 1)[:, 0]


def estimate(draws: np.ndarray, groups: int) -> Estimate:
    """From a statistic's value on each row of `Resampling.counts`. One group gives no interval."""
    value, replicates = float(draws[0]), draws[1:][~np.isnan(draws[1:])]
    if groups < 2 or not len(replicates):
        return Estimate(value)
    # Plain percentiles are too narrow for few groups; this is Hesterberg's expanded interval (arXiv 1411.5279).
    tail = ndtr(np.sqrt(groups / (groups - 1)) * stdtrit(groups - 1, 0.025))
    low, high = np.quantile(replicates, [tail, 1 - tail])
    return Estimate(value, min(float(low), value), max(float(high), value))


def estimate_share(draws: np.ndarray, groups: int) -> Estimate:
    """For a score from 0 to 1. `groups` counts only those that the score rests on."""
    return estimate_score(draws, groups, 0, 1)


def estimate_difference(draws: np.ndarray, groups: int, span: float = 1) -> Estimate:
    """For the difference between two scores on the same draws. `span` is the width of their range.

    An unseen person may differ either way by twice the usual amount. When hardly anyone differs, so that many draws
    are ties, there is no usual amount to go by, and they may differ wholly.
    """
    usual = math.sqrt(np.nanmean(draws**2) + groups * np.nanvar(draws))
    reach = min(span, max(2 * usual, span * math.sqrt(np.mean(np.abs(draws) < _TIE))))
    return estimate_score(draws, groups, -reach, reach)


def gap_between(one: Estimate, other: Estimate) -> Estimate:
    """`one` less `other`, by Newcombe's method. It is for different people, and errs wide where they are the same."""
    gap = one.value - other.value
    if one.low is None or one.high is None or other.low is None or other.high is None:
        return Estimate(gap)
    below = math.hypot(one.value - one.low, other.high - other.value)
    return Estimate(gap, gap - below, gap + math.hypot(one.high - one.value, other.value - other.low))


def groups_needed(draws: np.ndarray, groups: int, width: float, least: float, most: float) -> int:
    """About how many groups like these, in all, would give a score an interval of this width.

    A few people may happen to agree, so their variance is taken as if one more had lain half the range away.
    """
    value, is_bounded = float(draws[0]), math.isfinite(most)
    variance = float(np.nanvar(draws[1:])) * groups**2 / (groups - 1)
    variance += is_bounded and ((most - least) ** 2 / 4 - variance) / (groups + 1)

    def is_narrow(count: int) -> bool:
        margin = -stdtrit(count - 1, 0.025) * math.sqrt(variance / count)
        low, high = _wilson(value, variance / count, count, least, most) if is_bounded else (value, value)
        return max(high, min(value + margin, most)) - min(low, max(value - margin, least)) <= width

    return bisect_left(range(10**9), True, lo=groups + 1, key=is_narrow)


def wilson_interval(share: float, count: int) -> tuple[float, float]:
    return _wilson(share, share * (1 - share) / count, count, 0, 1)


def estimate_score(draws: np.ndarray, groups: int, least: float, most: float) -> Estimate:
    """A bootstrap knows only the people it was given. One that it was not given may score `least` or `most`."""
    found = estimate(draws, groups)
    if found.low is None or found.high is None:
        return found
    low, high = _wilson(found.value, float(np.nanvar(draws[1:])) * groups / (groups - 1), groups, least, most)
    return Estimate(found.value, min(low, found.low), max(high, found.high))


def _wilson(value: float, variance: float, count: int, least: float, most: float) -> tuple[float, float]:
    """Wilson's interval, with the variance as measured instead of the binomial one.

    With no variance, what remains is the share of people that so small a sample could have missed, put at either end.
    """
    prior = _Z**2 / count
    centre = (value + prior * (least + most) / 2) / (1 + prior)
    margin = math.hypot(_Z * math.sqrt(variance), prior * (most - least) / 2) / (1 + prior)
    return max(centre - margin, least), min(centre + margin, most)
