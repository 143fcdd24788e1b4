"""95% intervals that resample people, since one person's samples are not independent."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import ndtr, stdtrit

REPLICATES = 1000
_Z = 1.959964


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float | None = None
    high: float | None = None


def bootstrap_counts(groups: int, seed: int) -> np.ndarray:
    """Replicates × groups: how often each group is drawn."""
    return np.random.default_rng(seed).multinomial(groups, np.full(groups, 1 / groups), REPLICATES)


class Resampling:
    """Bootstrap draws of whole groups. The same groups always get the same draws, so results can be paired."""

    def __init__(self, groups: pd.Series) -> None:
        self.group_of_row, names = pd.factorize(groups, sort=True)
        self.groups = len(names)
        self.counts = np.vstack([np.ones(self.groups), bootstrap_counts(self.groups, seed=0)]).astype(np.float32)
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
    """For a score from 0 to 1. A few people who all score alike are not certainty, so they get Wilson's interval."""
    found = estimate(draws, groups)
    if found.low is None or found.high is None or found.high - found.low > 1e-9:
        return found
    return Estimate(found.value, *wilson_interval(min(max(found.value, 0), 1), groups))


def wilson_interval(share: float, count: int) -> tuple[float, float]:
    prior = _Z**2 / count
    centre = (share + prior / 2) / (1 + prior)
    margin = math.sqrt(prior * share * (1 - share) + prior**2 / 4) / (1 + prior)
    return max(centre - margin, 0), min(centre + margin, 1)
