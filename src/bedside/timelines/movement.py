"""Whether a body has moved on a mat, judged by the load alone.

A fault, a visitor or an object changes a frame, but leaves some likeness that a turn does not. The comments give the
most that two positions of one person are alike, on the three mats of pmd and HLPPDat.
"""

import cv2
import numpy as np

_SAME_BUT_FOR_GAINS = 0.86  # 0.84
_SAME_BUT_FOR_PLACE = 0.88  # 0.85
_SAME_BUT_FOR_WEIGHT = 0.9  # 0.86
_SAME_IN_PART = 0.4  # 0.35
_LEAST_TRACE = 0.3
# A head or a heel on what is left of a mat stands clear of the noise, and weighs about what it did.
_TIMES_THE_NOISE, _SAME_LOAD, _LEAST_PART = 3, 0.4, 0.002
_WINDOW, _SAME_WINDOW, _FITS = (5, 5), 0.9, 4


def has_moved(before: np.ndarray, after: np.ndarray) -> bool:
    """Of two maps of load. It has not if load has only come or gone, changed its gain, changed in part or slid."""
    after = resized(after, before)
    return bool(
        np.minimum(before, after).sum() < _SAME_BUT_FOR_WEIGHT * min(before.sum(), after.sum())
        and max(_overlap_after_gains(before, after), _overlap_after_gains(after, before)) < _SAME_BUT_FOR_GAINS
        and _share_unchanged(before, after) < _SAME_IN_PART
        and _correlations(before, after).max() < _SAME_BUT_FOR_PLACE
    )


def has_trace(body: np.ndarray, faint: np.ndarray) -> bool:
    """Whether a faint map shows the body, a part of it, or a hole in the noise where it lay."""
    clear = (faint - np.median(faint)) * (faint > _TIMES_THE_NOISE * np.median(faint))
    still_borne = clear[np.abs(faint - body) < _SAME_LOAD * body].sum()
    return bool(
        still_borne > max(clear.sum() / 2, _LEAST_PART * body.sum())
        or _correlations(body, faint)[0, 0] > _LEAST_TRACE
        or _correlations(body**0.25, faint**0.25)[0, 0] < -_LEAST_TRACE
        or _share_unchanged(body, faint) > _SAME_IN_PART
    )


def _correlations(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """At each shift along and across the mat."""
    first, second = (np.fft.rfft2((each - each.mean()) / (each.std() or 1)) for each in (one, other))
    return np.fft.irfft2(first * second.conj(), one.shape) / one.size


def _overlap_after_gains(source: np.ndarray, target: np.ndarray) -> float:
    """Each row and each column is given whichever gain makes the two most alike."""
    for axis in (0, 1) * _FITS:
        source = source * (target.sum(axis, keepdims=True) / source.sum(axis, keepdims=True))
    return float(np.minimum(source, target).sum() / target.sum())


def _share_unchanged(one: np.ndarray, other: np.ndarray) -> float:
    """Of the load that they have in common: that around which the fine pattern is the same."""
    a, b = np.sqrt(one, dtype=float), np.sqrt(other, dtype=float)

    def covariance(x: np.ndarray, y: np.ndarray) -> np.ndarray:
        return cv2.blur(x * y, _WINDOW) - cv2.blur(x, _WINDOW) * cv2.blur(y, _WINDOW)

    is_same = covariance(a, b) > _SAME_WINDOW * np.sqrt(
        np.maximum(covariance(a, a) * covariance(b, b), 1e-18 * (a * b).max() ** 2)
    )
    return float(np.average(is_same, weights=a * b))


def resized(shape: np.ndarray, like: np.ndarray) -> np.ndarray:
    """A bed's mat may be swapped for another kind."""
    return cv2.resize(shape, like.shape[::-1], interpolation=cv2.INTER_AREA)
