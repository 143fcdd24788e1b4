"""A face turned upright, at a fixed place in a square.

A model's input is fitted on the eyes, nose and mouth. What measures or repaints an expression must not let the mouth
move the frame, and so goes by the eyes alone.
"""

import cv2
import numpy as np

from bedside.faces.geometry import similarity, size_of, warp
from bedside.faces.picture import Picture
from bedside.faces.scene import Scene, box_side, eye_centres, face_size, roll_degrees

# Landmarks averaged into the eye centres, nose tip and mouth corners, and where each lands in a crop of side 1.
# Points are complex numbers x + iy, in which a turn and a scale are one multiplication.
_ANCHORS = (
    (slice(36, 42), 0.33 + 0.31j),
    (slice(42, 48), 0.67 + 0.31j),
    (slice(30, 31), 0.5 + 0.51j),
    (slice(48, 49), 0.365 + 0.7j),
    (slice(54, 55), 0.635 + 0.7j),
)
# As a share of the face's size, in FER2013's mean face.
_EYES_ABOVE_MIDDLE = 0.14


def aligned_face(picture: Picture, side: int) -> Picture:
    """The crop that best puts the eyes, nose and mouth in their places. Without landmarks, `boxed_face`."""
    if picture.landmarks_xy is None:
        return boxed_face(picture, side)
    points = _complex(picture.landmarks_xy)
    found = np.array([points[landmarks].mean() for landmarks, _ in _ANCHORS])
    wanted = side * np.array([place for _, place in _ANCHORS])
    centred = found - found.mean()
    if np.abs(centred).max() < 1:
        return boxed_face(picture, side)
    factor = np.vdot(centred, wanted) / np.vdot(centred, centred)
    return _moved(picture, factor, wanted.mean() - factor * found.mean(), side)


def boxed_face(picture: Picture, side: int) -> Picture:
    """The square around the face's box, or around the whole image when it has none."""
    height, width = picture.pixels.shape[:2]
    left, top, right, bottom = (0, 0, width, height) if picture.box_xyxy is None else picture.box_xyxy
    factor = side / max(right - left, bottom - top, 1)
    return _moved(picture, factor, complex(side, side) / 2 - factor * complex(left + right, top + bottom) / 2, side)


def eye_matrix(landmarks_xy: np.ndarray, face_side: float, between_eyes_xy: np.ndarray) -> np.ndarray:
    """It levels the eyes, puts their midpoint at that place, and makes the face so wide."""
    midpoint = np.mean(eye_centres(landmarks_xy), axis=0)
    return similarity(midpoint, roll_degrees(landmarks_xy), face_side / face_size(landmarks_xy), between_eyes_xy)


def box_matrix(scene: Scene, face_side: float, side: int) -> np.ndarray:
    """For a face whose landmarks are missing or in doubt: it centres the box in a square, and makes it so wide."""
    assert scene.box_xyxy is not None
    return similarity(
        scene.box_xyxy.reshape(2, 2).mean(axis=0), 0, face_side / box_side(scene.box_xyxy), np.full(2, side / 2)
    )


def cut_out_face(pixels: np.ndarray, scene: Scene, face_side: float, side: int) -> np.ndarray:
    """The patient's face as data sets of face crops have it: upright, and with some of its forehead."""
    assert scene.landmarks_xy is not None
    between_eyes_xy = np.array([side / 2, side / 2 - _EYES_ABOVE_MIDDLE * face_side])
    return warp(pixels, eye_matrix(scene.landmarks_xy, face_side, between_eyes_xy), (side, side))


def _moved(picture: Picture, factor: complex, offset: complex, side: int) -> Picture:
    """Each point p goes to factor × p + offset."""
    pixels, scale = picture.pixels, float(abs(factor))
    remaining, shift = factor, offset
    if scale < 1:
        # A warp samples without averaging, which would alias. So the part that it will show is shrunk first.
        middle, span = (complex(side, side) / 2 - offset) / factor, round(1.5 * (side + 4) / scale)
        last_xy = np.subtract(size_of(pixels), span).clip(0)
        left, top = np.clip(np.array([middle.real, middle.imag]) - span / 2, 0, last_xy).astype(int)
        part = pixels[top : top + span, left : left + span]
        pixels = cv2.resize(part, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        remaining, shift = factor / scale, offset + factor * complex(left, top)
    # OpenCV counts from the centre of the first pixel, and our geometry from its corner.
    shift += (remaining - 1) * (0.5 + 0.5j)
    matrix = np.array([[remaining.real, -remaining.imag, shift.real], [remaining.imag, remaining.real, shift.imag]])
    crop = cv2.warpAffine(pixels, matrix, (side, side), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
    if picture.landmarks_xy is None:
        return Picture(crop)
    points = factor * _complex(picture.landmarks_xy) + offset
    return Picture(crop, Scene(landmarks_xy=np.column_stack([points.real, points.imag])))


def _complex(points_xy: np.ndarray) -> np.ndarray:
    return points_xy @ np.array([1, 1j])
