"""The numbers after the class on a line of YOLO labels: a box, with or without keypoints, or a polygon.

Detectors add a confidence, and trackers an id. The line does not say which of these it holds, so its shape must.
"""

import math
from typing import NamedTuple

import numpy as np

from bedside.core.errors import Rejected
from bedside.sources.layouts.detections import DAMAGED
from bedside.sources.layouts.reader import Box

UNCLEAR = "annotation may be a polygon or keypoints; give kpt_shape in data.yaml"
_FACE_LANDMARKS = 5
# The share of its convex hull that the outline of a face fills at least. Keypoints zigzag, and fill less.
_SOLID = 0.9
# No usual set of keypoints has more.
_MOST_KEYPOINTS = 140


class Annotation(NamedTuple):
    box: Box
    """In shares of the picture's width and height."""
    is_predicted: bool


def parse(numbers: list[float], keypoint_values: int | None = None) -> Annotation:
    """`keypoint_values` is the product of the set's `kpt_shape`, if it has one. Raises `Rejected`."""
    if len(numbers) < 4 or not all(map(math.isfinite, numbers)):
        raise Rejected(DAMAGED)
    if keypoint_values is not None:
        return Annotation(_box(numbers), len(numbers) not in (4, 4 + keypoint_values))
    if len(numbers) >= 13 and len(numbers) % 3 == 1 and set(numbers[6::3]) <= {-1, 0, 1, 2}:
        return Annotation(_box(numbers), False)  # Keypoints, each with its visibility.
    points = np.reshape(numbers[: _length_before_score(numbers)], (-1, 2))
    box = (*points.min(axis=0).tolist(), *points.max(axis=0).tolist()) if _is_polygon(points) else _box(numbers)
    return Annotation(box, points.size < len(numbers))


def _box(numbers: list[float]) -> Box:
    x, y, width, height = numbers[:4]
    if max(x, y, width, height) > 1.01:  # Pixels, where YOLO has shares.
        raise Rejected(DAMAGED)
    return x - width / 2, y - height / 2, x + width / 2, y + height / 2


def _length_before_score(numbers: list[float]) -> int:
    if len(numbers) < 8:
        return 6 if _is_triangle(numbers[:6]) else 4
    if len(numbers) % 2:
        return len(numbers) - 1
    # A last 1 is a corner on the picture's lower edge only if the outline comes near that edge.
    has_track_id = numbers[-1] % 1 == 0 and numbers[-1] > max(numbers[1:-2:2]) + 0.1
    return len(numbers) - 2 if has_track_id else len(numbers)


def _is_triangle(numbers: list[float]) -> bool:
    """Rather than a box, a confidence and an id."""
    if len(numbers) < 6 or not all(0 < number < 1 for number in numbers[4:]):
        return False
    points = np.reshape(numbers, (3, 2))
    return bool(_area(points) > 0.4 * np.ptp(points, axis=0).prod())


def _is_polygon(points: np.ndarray) -> bool:
    import cv2

    # The corners of a rotated box may lie a little outside the picture; -1 stands for a keypoint that is not there.
    if len(points) < 3 or np.abs(points - 0.5).max() >= 1.5 or _are_face_landmarks(points):
        return False
    if len(points) > _MOST_KEYPOINTS or _area(points) >= _SOLID * _area(cv2.convexHull(points.astype("f"))[:, 0]):
        return True
    if _has_five_points_in_its_box(points) or _crosses_itself(points):
        raise Rejected(UNCLEAR)
    return True


def _are_face_landmarks(points: np.ndarray) -> bool:
    """A box's centre and size, then the eyes, the nose and the corners of the mouth, as yolov5-face has them."""
    if not _has_five_points_in_its_box(points):
        return False
    left_eye, right_eye, _, left_corner, right_corner = points[2:]
    # Eyes and mouth both run from left to right, whereas the far side of an outline runs back.
    return bool((right_eye - left_eye) @ (right_corner - left_corner) > 0 or not points[2:].any())


def _has_five_points_in_its_box(points: np.ndarray) -> bool:
    """Or near it, or at 0, 0, which stands for none."""
    centre, size, landmarks = points[0], points[1], points[2:]
    shown = landmarks[landmarks.any(axis=1)]
    return len(landmarks) == _FACE_LANDMARKS and bool((np.abs(shown - centre) <= 0.75 * size).all())


def _area(points: np.ndarray) -> float:
    x, y = points.astype(float).T
    return abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2


def _crosses_itself(points: np.ndarray) -> bool:
    edges, offsets = np.roll(points, -1, axis=0) - points, points - points[:, None]
    sides = np.sign((edges[:, :1] * offsets[..., 1] - edges[:, 1:] * offsets[..., 0]).round(12))
    straddles = sides * np.roll(sides, -1, axis=1) < 0
    return bool((straddles & straddles.T).any())
