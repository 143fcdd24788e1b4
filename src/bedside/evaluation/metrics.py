"""Every metric that is reported: its range, which way is better, and whose samples it rests on."""

import math
from collections.abc import Container
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from bedside.core.intervals import Estimate, estimate, estimate_difference, estimate_score

PLENTY_OF_PEOPLE = 20
"""With fewer, even a large gain can seldom be proved."""
BESIDE_ACCURACY = ("answered", "accuracy_when_answered")


class RestsOn(Enum):
    """An interval counts only these people."""

    EVERYONE = auto()
    ANSWERED = auto()
    KNOWN_CLASSES = auto()
    EACH_CLASS = auto()
    BOTH_SIDES = auto()
    """The fewer of those who show known and unknown classes, or else of those who show each of two."""


@dataclass(frozen=True)
class Metric:
    rests_on: RestsOn
    higher_is_better: bool = True
    least: float = 0
    most: float = 1
    """Infinite for a metric in a scale's own units, whose interval is then the bootstrap's alone."""

    def estimate(self, draws: np.ndarray, groups: int) -> Estimate:
        if self.most == math.inf:
            return estimate(draws, groups)
        return estimate_score(draws, groups, self.least, self.most)

    def difference(self, draws: np.ndarray, groups: int) -> Estimate:
        if self.most == math.inf:
            return estimate(draws, groups)
        return estimate_difference(draws, groups, self.most - self.least)

    def is_gain(self, difference: float) -> bool:
        return (difference > 0) == self.higher_is_better


METRICS = {
    "accuracy": Metric(RestsOn.EVERYONE),
    "answered": Metric(RestsOn.EVERYONE),
    "accuracy_when_answered": Metric(RestsOn.ANSWERED),
    "mae": Metric(RestsOn.EVERYONE, higher_is_better=False, most=math.inf),
    "mae_when_answered": Metric(RestsOn.ANSWERED, higher_is_better=False, most=math.inf),
    "kappa": Metric(RestsOn.EVERYONE, least=-1),
    "kappa_when_answered": Metric(RestsOn.ANSWERED, least=-1),
    "known_accuracy": Metric(RestsOn.KNOWN_CLASSES),
    "calibration_error": Metric(RestsOn.KNOWN_CLASSES, higher_is_better=False),
    **dict.fromkeys(("precision", "recall", "f1", "mAP50", "mAP50-95"), Metric(RestsOn.EACH_CLASS)),
    **dict.fromkeys(("auroc", "auroc_when_answered", "aupr"), Metric(RestsOn.BOTH_SIDES)),
    "fpr95": Metric(RestsOn.BOTH_SIDES, higher_is_better=False),
}


def chief_metric(metrics: Container[str]) -> str:
    """What a model with these is ranked and summed up by."""
    return "mae" if "mae" in metrics else "accuracy"


def metric_named(name: str) -> Metric:
    """`recall/CLASS` is a recall."""
    return METRICS[name.partition("/")[0]]
