"""YuNet (Wu, Peng and Yu, 2023), run by OpenCV. One sweep at each quarter turn finds every face, profiles included."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import cache

import cv2
import dlib
import numpy as np

from bedside.faces import weights
from bedside.faces.detection import (
    MAX_ENLARGEMENT,
    QUARTER_TURNS,
    SMALLEST_OTHER,
    Detection,
    brightened,
    look_again,
    sweep,
)
from bedside.faces.face import HOG_SURE, HOG_TRUSTED, Face, Fitter
from bedside.faces.geometry import resize, scaled, size_of

# Pictures without a face reach 0.6, and rolled profiles stay above 0.8. Between the two, a close-up decides.
LIKELY, SURE = 0.6, 0.8
# A small face that lies between two quarter turns scores less. So few of those get a close-up too.
FAINT, SMALL_SIDE, MAX_FAINT = 0.25, 40, 2
# In pixels of what YuNet is shown, and in grey levels.
EASY_SIDE, _LEAST_RANGE = 22, 20
# Its box runs from the hairline to the chin. dlib's square has this share of that height, and lies this much lower.
_SIDE_PER_HEIGHT, _DROP_PER_HEIGHT = 0.8, 0.07
_MOST_GROWTH = 1.2


def search(pixels: np.ndarray, fitter: Fitter, search_size: int) -> list[Face]:
    """The picture is looked at with the area of a square of side `search_size`, whether or not it has a face.

    Beside a large upright face, the other three turns are coarser: they need only find faces a third as wide.
    """
    scale = min(search_size / math.sqrt(pixels.shape[0] * pixels.shape[1]), MAX_ENLARGEMENT)
    small = _shrunk(pixels, scaled(size_of(pixels), scale))
    # Stretched, the noise of a dark room is full of faint faces.
    faint, small = FAINT if np.ptp(small) >= _LEAST_RANGE else LIKELY, brightened(small)

    def look(roll: float, share: float) -> list[Detection]:
        return [
            replace(found, centre_xy=found.centre_xy / scale, side=found.side / scale)
            for found in sweep(yunet, small, share, roll)
            if found.score >= (faint if found.side * share < SMALL_SIDE else LIKELY)
        ]

    seen, faces, share = look(0, 1), [], 1.0
    for found in (each for each in seen if each.score >= SURE):
        if _is_sure(face := fitter.if_upright(found)) and face:
            faces.append(face)
            share = min(share, EASY_SIDE / (SMALLEST_OTHER * found.side * scale))
    seen += [found for roll in QUARTER_TURNS[1:] for found in look(roll, share)]
    others = [found for found in seen if not any(found.overlaps(face.detection) for face in faces)]
    for turns in _by_face(others):
        face = _fitted(pixels, fitter, turns)
        if face and not any(face.detection.overlaps(known.detection) for known in faces):
            faces.append(face)
    return faces


def yunet(pixels: np.ndarray) -> list[tuple[dlib.rectangle, float, float]]:
    network = _network()
    network.setInputSize(size_of(pixels))
    _, rows = network.detect(cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR))
    return [] if rows is None else [_as_dlibs(row) for row in rows.astype(float) if np.isfinite(row).all()]


def _shrunk(pixels: np.ndarray, size_wh: tuple[int, int]) -> np.ndarray:
    """Halving exactly is several times quicker than averaging over any other area."""
    while pixels.shape[1] >= 2 * size_wh[0] and pixels.shape[0] >= 2 * size_wh[1]:
        pixels = cv2.resize(pixels, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return resize(pixels, size_wh)


def _by_face(seen: list[Detection]) -> Iterator[list[Detection]]:
    """Each face as the turns saw it, best first."""
    seen, faint = sorted(seen, key=lambda found: -found.score), 0
    while seen and (faint := faint + (seen[0].score < LIKELY)) <= MAX_FAINT:
        yield [found for found in seen if found.overlaps(seen[0])]
        seen = [found for found in seen if not found.overlaps(seen[0])]


def _is_sure(face: Face | None) -> bool:
    return face is not None and face.trusted and face.detection.score >= HOG_SURE


def _fitted(pixels: np.ndarray, fitter: Fitter, turns: list[Detection]) -> Face | None:
    """A turn at which a face lay sideways gives a wrong roll."""
    first = fitter.straightened(turns[0]) if turns[0].score >= LIKELY else None
    if _is_sure(first):
        return first
    close_ups = [_close_up(pixels, found) for found in turns]
    upright = max(close_ups, key=lambda found: found.score)
    if max(turns[0].score, upright.score) < SURE:
        return None
    faces = (face for face in (first, fitter.straightened(upright)) if face and face.detection.score >= HOG_TRUSTED)
    best = max(faces, key=lambda face: (face.trusted, face.detection.score), default=None)
    return best or fitter.untrusted(max(turns[0], close_ups[0], key=lambda found: found.score))


def _close_up(pixels: np.ndarray, found: Detection) -> Detection:
    """The nearer to upright a face is shown, the better its roll is read. On a profile, the box may drift instead."""
    side = found.side
    for _ in range(3):
        if (again := look_again(yunet, pixels, found)) is None or again.side > _MOST_GROWTH * side:
            break
        turn, found = again.roll_degrees - found.roll_degrees, again
        if abs(turn) < 8:
            break
    return found


def _as_dlibs(row: np.ndarray) -> tuple[dlib.rectangle, float, float]:
    """A row is a box, the eyes, the tip of the nose, the mouth's corners, and a score."""
    corner_xy, size_wh, points_xy = row[:2], row[2:4], row[4:14].reshape(5, 2)
    down = points_xy[3:].mean(axis=0) - points_xy[:2].mean(axis=0)  # Unlike the line of the eyes, it holds in profile.
    roll, height = math.atan2(-down[0], down[1]), max(size_wh)
    centre_xy = corner_xy + size_wh / 2 + _DROP_PER_HEIGHT * height * np.array([-math.sin(roll), math.cos(roll)])
    corners = np.rint(centre_xy + np.array([[-0.5], [0.5]]) * _SIDE_PER_HEIGHT * height - [[0], [1]]).astype(int)
    return dlib.rectangle(*corners.ravel().tolist()), row[14], math.degrees(roll)


@cache
def _network() -> cv2.FaceDetectorYN:
    file, logging = weights.find(weights.YUNET), cv2.utils.logging
    level = logging.setLogLevel(logging.LOG_LEVEL_ERROR)  # It warns of a target that nobody asked for.
    try:
        return cv2.FaceDetectorYN.create(str(file), "", (320, 320), score_threshold=FAINT)
    finally:
        logging.setLogLevel(level)
