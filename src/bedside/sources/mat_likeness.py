"""Comparing mats' frames by the body's outline, whatever their grid and range: which way a mat lies, and copies."""

from collections.abc import Sequence
from functools import cache
from itertools import product
from typing import get_args

import cv2
import numpy as np

from bedside.media.mats.settings import Head
from bedside.media.mats.standard import levelled, percentile, turned
from bedside.readers.postures import position_of
from bedside.sources.phantoms import mats

COPY_LIKENESS = 0.98
"""Frames of one recording are more alike than this. Two people of pmd or HLPPDat reach 0.96."""
_WORKING_WH, _OUTLINE_WH = (32, 64), (16, 24)
_FIGURES, _NEIGHBOURS = 16, 10
# A mat may begin at the shoulders and end at the calves. These are its first and last rows on a whole one.
_COVERED = list(product((0, 6, 13), (45, 51, 58, 64)))


def find_orientation(
    frames: Sequence[np.ndarray], labels: Sequence[str], head: Head | None, mirrored: bool | None
) -> tuple[Head | None, bool | None]:
    """The head end and mirroring with which levelled frames look most like drawn figures in the same positions.

    What is given stands. What the labels cannot tell stays None: mirroring needs someone on their side.
    """
    figures, their_positions = _figures()
    shown = [pair for pair in zip(frames, map(position_of, labels), strict=True) if pair[1] in set(their_positions)]
    if not shown:
        return head, mirrored
    frames, positions = zip(*shown, strict=True)

    def likeness(way: tuple[Head, bool | None]) -> float:
        alike = outlines([turned(frame, *way) for frame in frames]) @ figures.T
        alike[np.array(positions)[:, None] != their_positions] = -1
        return float(np.sort(alike)[:, -_NEIGHBOURS:].mean())

    lengthwise = [end for end in get_args(Head) if np.subtract(*turned(frames[0], end, None).shape) >= 0]
    mirrorings = [False, True] if mirrored is None and {"left", "right"} & set(positions) else [mirrored]
    return max(product([head] if head else lengthwise, mirrorings), key=likeness)


def has_copy(frames: Sequence[np.ndarray], others: Sequence[np.ndarray]) -> bool:
    """Whether any of these levelled frames, turned any way, is among the `others`."""
    theirs = outlines(others)
    return any(
        (outlines([turned(frame, *way) for frame in frames]) @ theirs.T).max() > COPY_LIKENESS
        for way in product(get_args(Head), (False, True))
    )


def outlines(frames: Sequence[np.ndarray]) -> np.ndarray:
    """A row for each frame, such that the product of two rows is their correlation."""
    rows = np.array(list(map(_outline, frames)))
    rows -= rows.mean(axis=1, keepdims=True)
    return rows / np.linalg.norm(rows, axis=1, keepdims=True).clip(1e-9)


def _outline(frame: np.ndarray) -> np.ndarray:
    """Without the faintest readings, and moved to the middle of the bed."""
    root = np.sqrt(
        cv2.resize(frame, _WORKING_WH, interpolation=cv2.INTER_AREA if len(frame) > 64 else cv2.INTER_LINEAR)
    )
    root = np.maximum(root - percentile(root, 99) / 4, 0)
    off_centre = root.sum(axis=0) @ (np.arange(root.shape[1]) - (root.shape[1] - 1) / 2) / (root.sum() or 1)
    centred = cv2.warpAffine(root, np.array([[1, 0, -off_centre], [0, 1, 0]]), _WORKING_WH)
    return cv2.resize(centred, _OUTLINE_WH, interpolation=cv2.INTER_AREA).ravel()


@cache
def _figures() -> tuple[np.ndarray, np.ndarray]:
    """Outlines and positions. They are drawn, so a closed network has them too."""
    frames, positions = [], []
    for figure, posture in product(range(_FIGURES), filter(position_of, mats.POSTURES)):
        whole = levelled(mats.record(figure, posture, frames=1)[0])
        frames += [whole[first:last] for first, last in _COVERED]
        positions += [position_of(posture)] * len(_COVERED)
    return outlines(frames), np.array(positions)
