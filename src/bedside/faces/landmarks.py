"""dlib's 68 landmarks, with a measure of how far they can be relied on."""

from dataclasses import dataclass

import dlib
import numpy as np

from bedside.core.errors import BedsideError
from bedside.faces import weights
from bedside.faces.detection import Detection, brightened
from bedside.faces.geometry import transform_back, warp
from bedside.faces.scene import JAW, face_size, mirrored, turn_of_head

# Good fits on front and three-quarter views stay well within both.
MAX_DISAGREEMENT, MAX_TURN = 0.03, 1.0
_CANVAS, _MARGIN = 256, 48


@dataclass(frozen=True)
class Landmarks:
    points_xy: np.ndarray
    disagreement: float
    """Mean distance between the inner points fitted on the face and on its mirror image, over face size."""

    @property
    def plausible(self) -> bool:
        return self.disagreement <= MAX_DISAGREEMENT and abs(turn_of_head(self.points_xy)) <= MAX_TURN


def fit_landmarks(grey: np.ndarray, face: Detection, own_model: str | None) -> Landmarks:
    """The mean of two fits, one of them mirrored. A bad fit seldom agrees with its mirror image."""
    matrix = face.view(_CANVAS - 2 * _MARGIN, _CANVAS)
    upright = brightened(warp(grey, matrix, (_CANVAS, _CANVAS)))
    direct = _predict(upright, own_model)
    reflected = mirrored(_predict(np.ascontiguousarray(upright[:, ::-1]), own_model), _CANVAS)
    points = (direct + reflected) / 2
    apart = np.linalg.norm(direct - reflected, axis=1)[JAW.stop :].mean()
    return Landmarks(transform_back(points, matrix), float(apart / max(face_size(points), 1)))


def _predict(upright: np.ndarray, own_model: str | None) -> np.ndarray:
    box = dlib.rectangle(_MARGIN, _MARGIN, _CANVAS - _MARGIN - 1, _CANVAS - _MARGIN - 1)
    shape = weights.shape_predictor(own_model)(upright, box)
    if shape.num_parts != 68:
        raise BedsideError(f"locate.landmark_model gives {shape.num_parts} points. Name a 68-point model.")
    return np.array([(point.x, point.y) for point in shape.parts()]) + 0.5
