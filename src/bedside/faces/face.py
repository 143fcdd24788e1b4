"""One face in a picture: from a detector's rough box to its 68 landmarks."""

from dataclasses import dataclass, replace
from functools import cached_property

import dlib
import numpy as np

from bedside.core.errors import BedsideError
from bedside.faces import weights
from bedside.faces.alignment import eye_matrix
from bedside.faces.detection import Detection, brightened, hog, look_again
from bedside.faces.geometry import transform_back, warp
from bedside.faces.scene import JAW, bounds, box_side, face_size, mirrored, roll_degrees, turn_of_head

HOG_LIKELY, HOG_TRUSTED, HOG_SURE = -0.2, 0.3, 0.6
_LEVEL_DEGREES = 10
# Good fits on front and three-quarter views stay well within both.
MAX_DISAGREEMENT, MAX_TURN = 0.03, 1.0
_CANVAS, _MARGIN = 256, 48


@dataclass(frozen=True, eq=False)
class Face:
    detection: Detection
    landmarks_xy: np.ndarray
    trusted: bool
    straightened: bool = True
    """HOG saw it with its eyes level, so it is no profile."""

    @property
    def box_xyxy(self) -> np.ndarray:
        return bounds(self.landmarks_xy) if self.trusted else self.detection.box_xyxy()

    @cached_property
    def size(self) -> float:
        return face_size(self.landmarks_xy) if self.trusted else box_side(self.box_xyxy)

    def view(self, face_side: float, canvas: int) -> np.ndarray:
        """The matrix that shows it upright in the middle of a square. Landmarks hold steadier than a detector's box."""
        if not self.trusted:
            return self.detection.view(face_side, canvas)
        return eye_matrix(self.landmarks_xy, face_side, np.array([canvas / 2, (canvas - 0.4 * face_side) / 2]))


@dataclass(frozen=True)
class Fitter:
    grey: np.ndarray
    landmark_model: str | None

    def landmarks(self, found: Detection) -> tuple[np.ndarray, bool]:
        """The mean of two fits, one of them mirrored, and whether it is plausible.

        On a bad fit, the inner points of the two seldom agree to within a small share of the face's size.
        """
        matrix = found.view(_CANVAS - 2 * _MARGIN, _CANVAS)
        upright = brightened(warp(self.grey, matrix, (_CANVAS, _CANVAS)))
        direct, reflected = self._fit(upright), mirrored(self._fit(np.ascontiguousarray(upright[:, ::-1])), _CANVAS)
        points = (direct + reflected) / 2
        apart = np.linalg.norm(direct - reflected, axis=1)[JAW.stop :].mean() / max(face_size(points), 1)
        points_xy = transform_back(points, matrix)
        return points_xy, bool(apart <= MAX_DISAGREEMENT and abs(turn_of_head(points_xy)) <= MAX_TURN)

    def straightened(self, found: Detection) -> Face | None:
        """Turn a detection until its eyes are level, and have HOG detect it afresh: the landmarks expect HOG's box."""
        for _ in range(3):
            roll = roll_degrees(self.landmarks(found)[0])
            turn = _turn(found.roll_degrees, roll)
            again = look_again(hog, self.grey, replace(found, roll_degrees=roll))
            if again is None or again.score < HOG_LIKELY:
                return None
            found = replace(again, roll_degrees=roll)
            if abs(turn) < _LEVEL_DEGREES:
                break
        points_xy, is_plausible = self.landmarks(found)
        return Face(found, points_xy, is_plausible and found.score >= HOG_TRUSTED)

    def if_upright(self, found: Detection) -> Face | None:
        """At half the cost, for a detection whose roll may be right already."""
        again = look_again(hog, self.grey, found)
        if again is None or again.score < HOG_TRUSTED:
            return None
        found = replace(again, roll_degrees=found.roll_degrees)
        points_xy, is_plausible = self.landmarks(found)
        is_level = abs(_turn(found.roll_degrees, roll_degrees(points_xy))) < _LEVEL_DEGREES
        return Face(found, points_xy, is_plausible) if is_level else None

    def untrusted(self, found: Detection, features: Detection | None = None) -> Face:
        """`features` is a square around the eyes and the mouth, which on a turned head lie off its box's middle."""
        return Face(found, self.landmarks(features or found)[0], False, straightened=False)

    def _fit(self, upright: np.ndarray) -> np.ndarray:
        box = dlib.rectangle(_MARGIN, _MARGIN, _CANVAS - _MARGIN - 1, _CANVAS - _MARGIN - 1)
        shape = weights.shape_predictor(self.landmark_model)(upright, box)
        if shape.num_parts != 68:
            raise BedsideError(f"locate.landmark_model gives {shape.num_parts} points. Name a 68-point model.")
        return np.array([(point.x, point.y) for point in shape.parts()]) + 0.5


def _turn(from_degrees: float, to_degrees: float) -> float:
    return (to_degrees - from_degrees + 180) % 360 - 180
