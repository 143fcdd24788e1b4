"""How well a novelty score ranks unknown samples above known ones. Unknown is the positive class."""

from dataclasses import dataclass

import numpy as np

RECALL = 0.95


@dataclass(frozen=True)
class Curve:
    """What is flagged as the threshold falls through each distinct score, starting from nothing."""

    thresholds: np.ndarray
    recall: np.ndarray
    false_positive_rate: np.ndarray
    precision: np.ndarray

    @property
    def area(self) -> float:
        return float(np.trapezoid(self.recall, self.false_positive_rate))


def curve(novelty: np.ndarray, is_unknown: np.ndarray, weights: np.ndarray | float = 1.0) -> Curve:
    """Written out because scikit-learn's checks take longer than the sums, over a thousand bootstrap draws."""
    order = np.argsort(novelty, kind="stable")[::-1]
    ends = np.flatnonzero(np.diff(novelty[order], append=-np.inf))
    caught, false_alarms = (
        np.append(0, np.cumsum((weights * side)[order], dtype=float)[ends]) for side in (is_unknown, ~is_unknown)
    )
    flagged = caught + false_alarms
    with np.errstate(invalid="ignore"):  # A draw may lack one side; its figures are then NaN.
        return Curve(
            np.append(np.inf, novelty[order[ends]]),
            caught / caught[-1],
            false_alarms / false_alarms[-1],
            np.where(flagged > 0, caught / flagged, 1),
        )


def open_set_metrics(
    novelty: np.ndarray, is_unknown: np.ndarray, weights: np.ndarray | float = 1.0
) -> dict[str, float]:
    """`weights` says how often each sample counts."""
    points = curve(novelty, is_unknown, weights)
    auroc = points.area
    if np.isnan(auroc):
        return dict.fromkeys(("auroc", "aupr", "fpr95"), auroc)
    return {
        "auroc": auroc,
        "aupr": float(np.diff(points.recall) @ points.precision[1:]),
        "fpr95": float(points.false_positive_rate[np.argmax(points.recall >= RECALL)]),
    }


def equal_error_threshold(novelty: np.ndarray, is_unknown: np.ndarray) -> float:
    """Where as large a share of unknowns is missed as of knowns is flagged: midway between two scores."""
    points = curve(novelty, is_unknown)
    best = 1 + int(np.argmin(np.abs(1 - points.recall - points.false_positive_rate)[1:]))
    return float(points.thresholds[best : best + 2].mean())
