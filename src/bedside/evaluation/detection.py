"""COCO's average precision, for pictures with one labelled face each."""

import numpy as np

from bedside.core.intervals import Resampling

OVERLAPS = np.linspace(0.5, 0.95, 10)
_RECALLS = np.linspace(0, 1, 101)


def overlap(boxes_xyxy: np.ndarray, others_xyxy: np.ndarray) -> np.ndarray:
    """Intersection over union, row by row."""
    first, second = np.broadcast_arrays(boxes_xyxy, others_xyxy)
    shared = (np.minimum(first[:, 2:], second[:, 2:]) - np.maximum(first[:, :2], second[:, :2])).clip(0).prod(axis=1)
    areas = sum((box[:, 2:] - box[:, :2]).prod(axis=1) for box in (first, second))
    return shared / (areas - shared).clip(1e-9)


def top_box_fits(detections: list[np.ndarray], boxes_xyxy: np.ndarray) -> np.ndarray:
    """Whether each picture's most confident detection lies on the face."""
    top = [found[found[:, 4].argmax(), :4] if len(found) else np.zeros(4) for found in detections]
    return overlap(np.array(top), boxes_xyxy) >= OVERLAPS[0]


def mean_average_precision(
    resampling: Resampling, detections: list[np.ndarray], boxes_xyxy: np.ndarray, truth: np.ndarray
) -> dict[str, np.ndarray]:
    found = np.concatenate(detections)
    picture = np.repeat(np.arange(len(detections)), [len(rows) for rows in detections])
    order = np.argsort(-found[:, 4], kind="stable")
    found, picture = found[order], picture[order]
    fit = np.where(found[:, 5] == truth[picture], overlap(found[:, :4], boxes_xyxy[picture]), 0)
    faces = resampling.totals(truth, truth.max() + 1)
    precision = np.full((len(faces), faces.shape[1], len(OVERLAPS)), np.nan)
    for label in np.unique(truth):
        claims = found[:, 5] == label
        hits = [_first_hits(picture[claims], fit[claims] >= needed - 1e-9) for needed in OVERLAPS]
        groups = resampling.group_of_row[picture[claims]]
        for draw in np.flatnonzero(faces[:, label]):
            weights = resampling.counts[draw, groups].astype(float)
            claimed = weights.cumsum()
            precision[draw, label] = [_area(weights[at].cumsum(), claimed[at], faces[draw, label]) for at in hits]
    by_overlap = np.nanmean(precision, axis=1)
    return {"mAP50": by_overlap[:, 0], "mAP50-95": by_overlap.mean(axis=1)}


def _first_hits(picture: np.ndarray, fits: np.ndarray) -> np.ndarray:
    """A face is found once, by its most confident fitting box; further boxes on it are false alarms."""
    candidates = np.flatnonzero(fits)
    return np.sort(candidates[np.unique(picture[candidates], return_index=True)[1]])


def _area(right: np.ndarray, claimed: np.ndarray, faces: float) -> float:
    best_from_here = np.maximum.accumulate(np.append(right / claimed.clip(1), 0)[::-1])[::-1]
    return float(best_from_here[np.searchsorted(right / faces, _RECALLS - 1e-9)].mean())
