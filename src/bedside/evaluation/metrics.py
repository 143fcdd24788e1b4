"""Every metric that is reported: what it is, and how it is taken from outcomes for every bootstrap draw at once."""

import math
from collections.abc import Container
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np
import pandas as pd

from bedside.core.intervals import Estimate, Resampling, estimate, estimate_difference, estimate_score
from bedside.core.scale import Scale
from bedside.evaluation import detection
from bedside.evaluation.outcomes import CHOSEN, MISS, given_scores, is_answered, scale_of, shown
from bedside.models.open_set.metrics import curve, open_set_metrics

PLENTY_OF_PEOPLE = 20
"""With fewer, even a large gain can seldom be proved."""
BESIDE_ACCURACY = ("answered", "accuracy_when_answered")
_CALIBRATION_BINS = 10

Scores = dict[str, np.ndarray]
"""By metric, its value on each draw."""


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

    def merit(self, value: float) -> float:
        """Higher is better, whatever the metric. That of a difference is positive if it is a gain."""
        return value if self.higher_is_better else -value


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


def overall(table: pd.DataFrame, classes: list[str] | None, resampling: Resampling) -> Scores:
    """Accuracy and the share answered. On a scale, `mae` is of the expected score, and `kappa` of its nearest level."""
    draws = {}
    if classes and (scale := scale_of(table, classes)):
        truth, said = table["score"].to_numpy(float), given_scores(table)
        for suffix, counted in {"": ~np.isnan(truth), "_when_answered": ~np.isnan(truth + said)}.items():
            draws[f"mae{suffix}"] = _mean_where(resampling, scale.errors(truth, said), counted)
            draws[f"kappa{suffix}"] = kappa(scale, resampling, np.where(counted, truth, np.nan), said)
    is_right, answered = table["right"].to_numpy(float), is_answered(table)
    return draws | {
        "accuracy": resampling.mean(is_right),
        "answered": resampling.mean(answered),
        "accuracy_when_answered": _mean_where(resampling, is_right, answered),
    }


def kappa(scale: Scale, resampling: Resampling, truth: np.ndarray, said: np.ndarray) -> np.ndarray:
    """Cohen's, with quadratic weights, over the samples that have a true score. NaN where all agree on one level."""
    true, given = (scale.values[scale.nearest(each)] for each in (truth, scale.or_far_end(truth, said)))

    def mean(values: np.ndarray) -> np.ndarray:
        return _mean_where(resampling, values, ~np.isnan(truth))

    by_chance = mean(true**2 + given**2) - 2 * mean(true) * mean(given)
    return 1 - mean((true - given) ** 2) / np.where(by_chance > 1e-9 * scale.span**2, by_chance, np.nan)


def by_class(table: pd.DataFrame, classes: list[str], resampling: Resampling) -> Scores:
    """Of the answers as given: a refusal is a miss, and an unknown sample that gets a class counts against it.

    Precision, recall and F1 are means over the classes that have samples.
    """
    truth, answers = table["truth"].to_numpy(), np.where(table["refused"], MISS, table["predicted"])
    is_right, draws = truth == answers, {}
    if (truth < 0).all():
        return {}
    if "detections" in table:
        detections, boxes = table["detections"].tolist(), np.array(table["box"].tolist())
        draws = detection.mean_average_precision(resampling, detections, boxes, truth)
        # For precision and recall, a detector's label counts only if its box is on the face.
        is_right &= detection.top_box_fits(detections, boxes)
    # Each is draws × classes. Unknown classes and misses, both -1, fall into a last column that is dropped.
    present, claimed, right = (
        resampling.totals(cells, len(classes) + 1)[:, :-1] for cells in (truth, answers, np.where(is_right, truth, -1))
    )
    per_class = {
        "precision": right / claimed.clip(1),
        "recall": right / present.clip(1),
        "f1": 2 * right / (claimed + present).clip(1),
    }
    with np.errstate(invalid="ignore"):
        draws |= {name: values.sum(axis=1) / (present > 0).sum(axis=1) for name, values in per_class.items()}
        return draws | {f"recall/{label}": right[:, at] / present[:, at] for at, label in enumerate(classes)}


def on_known_classes(table: pd.DataFrame) -> Scores:
    """Of the likeliest class, whatever the open-set threshold says."""
    known, draws = table[table["truth"] >= 0], {}
    right = known["truth"] == known["predicted"]
    if CHOSEN in known and len(known):
        draws["known_accuracy"] = Resampling(known["group"]).mean(right.to_numpy())
    if len(rows := shown(known)):
        # The mean gap between confidence and accuracy, over equal-width bins of confidence.
        resampling, confidence = Resampling(rows["group"]), rows["confidence"].to_numpy(float)
        bins = (confidence * _CALIBRATION_BINS).astype(int).clip(0, _CALIBRATION_BINS - 1)
        gaps = resampling.totals(bins, _CALIBRATION_BINS, confidence - right[rows.index].to_numpy())
        draws["calibration_error"] = np.abs(gaps).sum(axis=1) / resampling.totals(bins, _CALIBRATION_BINS).sum(axis=1)
    return draws


def two_class_aurocs(table: pd.DataFrame, resampling: Resampling) -> Scores:
    """A pair with an unanswered sample is ranked wrongly. In an open set, the name `auroc` is the scorer's."""
    truth = table["truth"].to_numpy()
    ranked = is_answered(table) & (truth >= 0)
    if len(set(truth[ranked])) < 2:
        return {}
    # A detector's two confidences need not add up to one.
    leaning = (table["confidence"] * (2 * table["predicted"] - 1)).to_numpy(float)[ranked]
    order = np.argsort(leaning, kind="stable")
    leaning, is_second, groups = leaning[order], truth[ranked][order] == 1, resampling.group_of_row[ranked][order]
    when_answered = np.array([curve(leaning, is_second, counts[groups]).area for counts in resampling.counts])
    pairs = _mean_where(resampling, ranked, truth == 0) * _mean_where(resampling, ranked, truth == 1)
    return ({} if CHOSEN in table else {"auroc": when_answered * pairs}) | {"auroc_when_answered": when_answered}


def open_set(table: pd.DataFrame, novelty: np.ndarray) -> Scores:
    is_unknown = (table["truth"] < 0).to_numpy()
    if is_unknown.all() or not is_unknown.any():
        return {}
    resampling = Resampling(table["group"])
    order = np.argsort(novelty, kind="stable")  # Sorting sorted scores again is quick.
    groups = resampling.group_of_row[order]
    found = [open_set_metrics(novelty[order], is_unknown[order], counts[groups]) for counts in resampling.counts]
    return {metric: np.array([scores[metric] for scores in found]) for metric in found[0]}


def _mean_where(resampling: Resampling, values: np.ndarray, counted: np.ndarray) -> np.ndarray:
    """NaN on a draw in which no sample counts."""
    with np.errstate(invalid="ignore"):
        return resampling.mean(np.where(counted, values, 0)) / resampling.mean(counted)
