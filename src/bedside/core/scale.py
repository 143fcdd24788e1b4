"""Labels that lie in order, such as pain from 0 to 10. A model's classes are then the scale's levels."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from math import ceil, floor, log10
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from bedside.core.numerals import number_in

MOST_LEVELS, ROUNDED_LEVELS = 21, 11
"""Scores that would need more levels than the first share about as many as the second."""
_MILLIONTHS = 10**6
# A soft label's standard deviation. A step counts as at least a tenth of the scale.
_SPREAD_IN_STEPS = 0.45


@dataclass(frozen=True)
class Scale:
    levels: list[str]
    """From the lowest to the highest."""

    @classmethod
    def of(cls, ordered: bool | Sequence[str], scores: ArrayLike) -> Self:
        """The declared levels, or else even steps from the lowest score to the highest, whether or not all occur."""
        if not isinstance(ordered, bool):
            return cls(list(ordered))
        given = np.asarray(scores, float)
        whole = np.unique(np.round(given[~np.isnan(given)] * _MILLIONTHS).astype(np.int64))
        low, high, step = whole[0], whole[-1], np.gcd.reduce(whole - whole[0]) or 1
        if (high - low) // step >= MOST_LEVELS:
            powers = count(floor(log10((high - low) / ROUNDED_LEVELS)))
            steps = (digit * 10**power for power in powers for digit in (1, 2, 5))
            step = next(each for each in steps if (high - low) / each < ROUNDED_LEVELS)
            low, high = floor(low / step) * step, ceil(high / step) * step
        return cls([np.format_float_positional(at / _MILLIONTHS, trim="-") for at in range(low, high + 1, step)])

    @cached_property
    def is_numeric(self) -> bool:
        return None not in map(number_in, self.levels)

    @cached_property
    def values(self) -> np.ndarray:
        """Each level's score. Words count from 0."""
        return np.array([*map(number_in, self.levels)] if self.is_numeric else range(len(self.levels)), float)

    @property
    def span(self) -> float:
        return float(np.ptp(self.values))

    @cached_property
    def soft_labels(self) -> np.ndarray:
        """For each level, the share that a model is taught to give it and its neighbours."""
        spread = _SPREAD_IN_STEPS * max(np.diff(self.values).min(), self.span / 10)
        bells = np.exp(-(((self.values[:, None] - self.values) / spread) ** 2) / 2)
        return bells / bells.sum(axis=1, keepdims=True)

    def score_of(self, label: str) -> float:
        """NaN for a label that is neither one of its words nor, if it has numbers, a number."""
        if self.is_numeric:
            return np.nan if (number := number_in(label)) is None else number
        return float(self.levels.index(label)) if label in self.levels else np.nan

    def nearest(self, scores: ArrayLike) -> np.ndarray:
        """The position of each score's level, and -1 for NaN. Halfway goes up."""
        found = np.searchsorted(((self.values[1:] + self.values[:-1]) / 2).round(9), scores, side="right")
        return np.where(np.isnan(scores), -1, found)

    def expected(self, shares: np.ndarray) -> np.ndarray:
        """The mean of the levels under a model's scores for them, which are the last axis. NaN where all are zero."""
        with np.errstate(invalid="ignore"):
            return (shares @ self.values / shares.sum(axis=-1)).round(4)

    def errors(self, scores: ArrayLike, expected: ArrayLike) -> np.ndarray:
        """How far off each answer is."""
        return np.abs(self.or_far_end(scores, expected) - scores)

    def or_far_end(self, scores: ArrayLike, expected: ArrayLike) -> np.ndarray:
        """No answer, which is NaN, counts as the end of the scale that is further from the true score."""
        low, high = self.values[[0, -1]]
        return np.where(np.isnan(expected), np.where(np.less(scores, (low + high) / 2), high, low), expected)
