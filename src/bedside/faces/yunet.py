"""YuNet (Wu, Peng and Yu, 2023). One sweep at each quarter turn finds every face, profiles included."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import dlib
import numpy as np

from bedside.faces import yunet_network
from bedside.faces.detection import (
    MAX_ENLARGEMENT,
    NEARBY,
    QUARTER_TURNS,
    Detection,
    is_blank,
    least_side,
    look_again,
    look_around,
    sweep,
    well_lit,
)
from bedside.faces.face import HOG_SURE, HOG_TRUSTED, Face, Fitter
from bedside.faces.geometry import scaled, shrunk, size_of
from bedside.faces.settings import Locate

# Pictures without a face reach 0.6, and rolled profiles stay above 0.8. Between the two, a close-up decides.
LIKELY, SURE = 0.6, 0.8
# A small face that lies between two quarter turns scores less. So few of those get a close-up too.
FAINT, SMALL_SIDE, MAX_FAINT = 0.25, 40, 2
# In pixels of what YuNet is shown.
EASY_SIDE = 18
# How many times as large a picture is shown for the closer look.
_LEAST_ZOOM, _MOST_ZOOM = 1.2, 3
# Its box runs from the hairline to the chin. dlib's square has this share of that height, and lies this much lower.
_SIDE_PER_HEIGHT, _DROP_PER_HEIGHT = 0.8, 0.07
_MOST_GROWTH = 1.2


def search(pixels: np.ndarray, fitter: Fitter, settings: Locate) -> list[Face]:
    """First with the area of a square of side `search_size`, and then closer if a face may be too small for that."""
    scale = min(settings.search_size / math.sqrt(pixels.shape[0] * pixels.shape[1]), MAX_ENLARGEMENT)

    def needed(faces: list[Face]) -> float:
        return EASY_SIDE / least_side((face.size for face in faces), pixels)

    upright = _swept(pixels, scale, QUARTER_TURNS[:1])
    faces = _level_faces(fitter, upright)
    turned = _swept(pixels, min(scale, needed(faces)) if faces else scale, QUARTER_TURNS[1:])
    faces = _added(faces, pixels, fitter, upright + turned)
    if (closer := min(needed(faces), _MOST_ZOOM * scale)) >= _LEAST_ZOOM * scale:
        faces = _added(faces, pixels, fitter, _swept(pixels, closer, QUARTER_TURNS))
    return faces


def search_near(pixels: np.ndarray, fitter: Fitter, settings: Locate, place: Detection) -> list[Face]:
    seen = [found for found in look_around(yunet, pixels, place, NEARBY) if found.score >= LIKELY]
    return _added(_level_faces(fitter, seen), pixels, fitter, seen)


def yunet(pixels: np.ndarray, on_features: bool = False) -> list[tuple[dlib.rectangle, float, float]]:
    return [_as_dlibs(row, on_features) for row in yunet_network.detect(pixels, FAINT)]


def _swept(pixels: np.ndarray, scale: float, rolls: Sequence[float]) -> list[Detection]:
    small = shrunk(pixels, scaled(size_of(pixels), scale))
    # Stretched, the noise of a dark room is full of faint faces.
    faint, small = LIKELY if is_blank(small) else FAINT, well_lit(small)
    return [
        replace(found, centre_xy=found.centre_xy / scale, side=found.side / scale)
        for roll in rolls
        for found in sweep(yunet, small, 1, roll)
        if found.score >= (faint if found.side < SMALL_SIDE else LIKELY)
    ]


def _level_faces(fitter: Fitter, seen: list[Detection]) -> list[Face]:
    """Those that need no straightening, as most do that were shown nearly upright."""
    return [face for found in seen if found.score >= SURE and (face := fitter.if_upright(found)) and _is_sure(face)]


def _added(faces: list[Face], pixels: np.ndarray, fitter: Fitter, seen: list[Detection]) -> list[Face]:
    """Those faces, and the others that are confirmed among the detections."""
    for turns in _by_face([found for found in seen if not any(found.overlaps(face.detection) for face in faces)]):
        face = _fitted(pixels, fitter, turns)
        if face and not any(face.detection.overlaps(known.detection) for known in faces):
            faces = [*faces, face]
    return faces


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
    if best := max(faces, key=lambda face: (face.trusted, face.detection.score), default=None):
        return best
    # HOG sees no profile, so YuNet alone must tell one from a flower, which seldom holds up to a second look.
    found = max(turns[0], close_ups[0], key=lambda found: found.score)
    again = look_again(partial(yunet, on_features=True), pixels, found)
    return fitter.untrusted(found, again) if again and again.score >= LIKELY else None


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


def _as_dlibs(row: np.ndarray, on_features: bool) -> tuple[dlib.rectangle, float, float]:
    """A row is a box, the eyes, the tip of the nose, the mouth's corners, and a score."""
    corner_xy, size_wh, points_xy = row[:2], row[2:4], row[4:14].reshape(5, 2)
    down = points_xy[3:].mean(axis=0) - points_xy[:2].mean(axis=0)  # Unlike the line of the eyes, it holds in profile.
    roll, height = math.atan2(-down[0], down[1]), max(size_wh)
    centre_xy = corner_xy + size_wh / 2 + _DROP_PER_HEIGHT * height * np.array([-math.sin(roll), math.cos(roll)])
    if on_features:
        centre_xy = points_xy[[0, 1, 3, 4]].mean(axis=0)
    corners = np.rint(centre_xy + np.array([[-0.5], [0.5]]) * _SIDE_PER_HEIGHT * height - [[0], [1]]).astype(int)
    return dlib.rectangle(*corners.ravel().tolist()), row[14], math.degrees(roll)
