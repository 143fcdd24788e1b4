"""One face in a picture: from a detector's rough box to its 68 landmarks."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bedside.faces.alignment import eye_matrix
from bedside.faces.detection import Detection, hog, look_again
from bedside.faces.landmarks import fit_landmarks
from bedside.faces.scene import bounds, box_side, face_size, roll_degrees

HOG_LIKELY, HOG_TRUSTED, HOG_SURE = -0.2, 0.3, 0.6
_LEVEL_DEGREES = 10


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

    def straightened(self, found: Detection) -> Face | None:
        """Turn a detection until its eyes are level, and have HOG detect it afresh: the landmarks expect HOG's box."""
        for _ in range(3):
            roll = roll_degrees(fit_landmarks(self.grey, found, self.landmark_model).points_xy)
            turn = _turn(found.roll_degrees, roll)
            again = look_again(hog, self.grey, replace(found, roll_degrees=roll))
            if again is None or again.score < HOG_LIKELY:
                return None
            found = replace(again, roll_degrees=roll)
            if abs(turn) < _LEVEL_DEGREES:
                break
        fit = fit_landmarks(self.grey, found, self.landmark_model)
        return Face(found, fit.points_xy, fit.plausible and found.score >= HOG_TRUSTED)

    def if_upright(self, found: Detection) -> Face | None:
        """At half the cost, for a detection whose roll may be right already."""
        again = look_again(hog, self.grey, found)
        if again is None or again.score < HOG_TRUSTED:
            return None
        found = replace(again, roll_degrees=found.roll_degrees)
        fit = fit_landmarks(self.grey, found, self.landmark_model)
        is_level = abs(_turn(found.roll_degrees, roll_degrees(fit.points_xy))) < _LEVEL_DEGREES
        return Face(found, fit.points_xy, fit.plausible) if is_level else None

    def untrusted(self, found: Detection, features: Detection | None = None) -> Face:
        """`features` is a square around the eyes and the mouth, which on a turned head lie off its box's middle."""
        fit = fit_landmarks(self.grey, features or found, self.landmark_model)
        return Face(found, fit.points_xy, False, straightened=False)


def _turn(from_degrees: float, to_degrees: float) -> float:
    return (to_degrees - from_degrees + 180) % 360 - 180
