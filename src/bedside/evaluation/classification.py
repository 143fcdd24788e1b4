"""Scores of predicted labels, for every bootstrap draw at once."""

import numpy as np

from bedside.core.intervals import Resampling

CALIBRATION_BINS = 10


def confusion(resampling: Resampling, truth: np.ndarray, predicted: np.ndarray, classes: int) -> np.ndarray:
    """Draws × true class × predicted class. Unknown classes and misses, both -1, are the last row and column."""
    side = classes + 1
    return resampling.totals(truth % side * side + predicted % side, side * side).reshape(-1, side, side)


def class_recalls(matrix: np.ndarray) -> np.ndarray:
    """Draws × classes; NaN where a class has no sample."""
    with np.errstate(invalid="ignore"):
        return matrix.diagonal(axis1=1, axis2=2) / matrix.sum(axis=2)


def macro_scores(matrix: np.ndarray, claimed: np.ndarray) -> dict[str, np.ndarray]:
    """Means over the classes that have samples. `claimed` counts the predictions of each class, right or not."""
    right, present = matrix.diagonal(axis1=1, axis2=2), matrix.sum(axis=2)
    per_class = {
        "precision": right / claimed.clip(1),
        "recall": right / present.clip(1),
        "f1": 2 * right / (claimed + present).clip(1),
    }
    counted = np.where(present.any(axis=1), (present > 0).sum(axis=1), np.nan)
    return {name: (values * (present > 0)).sum(axis=1) / counted for name, values in per_class.items()}


def calibration_error(resampling: Resampling, right: np.ndarray, confidence: np.ndarray) -> np.ndarray:
    """The mean gap between confidence and accuracy, over equal-width bins of confidence."""
    bins = (confidence * CALIBRATION_BINS).astype(int).clip(0, CALIBRATION_BINS - 1)
    gaps = resampling.totals(bins, CALIBRATION_BINS, confidence - right)
    return np.abs(gaps).sum(axis=1) / resampling.totals(bins, CALIBRATION_BINS).sum(axis=1)
