"""Where the faces in a photo are. Coordinates are continuous: the first pixel spans 0 to 1."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

# dlib's 68 points. Right and left are the subject's own.
JAW, RIGHT_BROW, LEFT_BROW, NOSE = slice(0, 17), slice(17, 22), slice(22, 27), slice(27, 36)
RIGHT_EYE, LEFT_EYE, MOUTH = slice(36, 42), slice(42, 48), slice(48, 68)
CHIN, NOSE_TIP = 8, 30
MIRRORED_ORDER = np.r_[
    16:-1:-1, 26:16:-1, 27:31, 35:30:-1, 45:41:-1, 47, 46, 39:35:-1, 41, 40, 54:47:-1, 59:54:-1, 64:59:-1, 67:64:-1
]

NO_FACE = "no face"
AMBIGUOUS = "several faces and no clear patient"

PatientChoice = int | str
"""The position of the patient's face among those of a picture, or why there is none."""


@dataclass(frozen=True)
class Scene:
    box_xyxy: np.ndarray | None = None
    """The patient's face, if there is a clear patient."""
    landmarks_xy: np.ndarray | None = None
    trusted: bool = False
    others_xyxy: np.ndarray = field(default_factory=lambda: np.zeros((0, 4)))
    reason: str | None = None
    """Why the finder of the patient chose no face."""

    @classmethod
    def from_row(cls, row: Mapping[str, Any]) -> "Scene":
        box, landmarks, others = row["box"], row["landmarks"], row["other_boxes"]
        return cls(
            None if box is None else np.array(box, float),
            None if landmarks is None else np.array(landmarks, float).reshape(68, 2),
            bool(row["trusted"]),
            np.array([] if others is None else others, float).reshape(-1, 4),
        )

    @classmethod
    def chosen(cls, candidates: Sequence["Scene"], verdict: PatientChoice) -> "Scene":
        """From a photo's scene for each of its faces."""
        if isinstance(verdict, int):
            return candidates[verdict]
        return cls(others_xyxy=np.reshape([scene.box_xyxy for scene in candidates], (-1, 4)), reason=verdict)

    def columns(self) -> dict[str, Any]:
        """The inverse of `from_row`."""
        return {
            "box": None if self.box_xyxy is None else self.box_xyxy.tolist(),
            "landmarks": None if self.landmarks_xy is None else self.landmarks_xy.ravel().tolist(),
            "trusted": self.trusted,
            "other_boxes": self.others_xyxy.ravel().tolist(),
        }

    def moved(self, scale_xy: Any, shift_xy: Any = 0) -> "Scene":
        def move(points: np.ndarray) -> np.ndarray:
            return (points.reshape(-1, 2) * scale_xy + shift_xy).reshape(points.shape)

        return Scene(
            None if self.box_xyxy is None else move(self.box_xyxy),
            None if self.landmarks_xy is None else move(self.landmarks_xy),
            self.trusted,
            move(self.others_xyxy),
            self.reason,
        )

    @property
    def trusted_landmarks(self) -> np.ndarray | None:
        return self.landmarks_xy if self.trusted else None

    @cached_property
    def patient_size(self) -> float:
        if self.trusted_landmarks is not None:
            return face_size(self.trusted_landmarks)
        return 0.0 if self.box_xyxy is None else box_side(self.box_xyxy)

    @property
    def largest_size(self) -> float:
        return max([self.patient_size, *map(box_side, self.others_xyxy)])


def eye_centres(landmarks_xy: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return landmarks_xy[RIGHT_EYE].mean(axis=0), landmarks_xy[LEFT_EYE].mean(axis=0)


def face_size(landmarks_xy: np.ndarray) -> float:
    """About the width of the face seen from the front.

    Turning the head shortens the eye distance and nodding shortens the drop to the chin, so the larger one counts.
    """
    right, left = eye_centres(landmarks_xy)
    across, down = np.linalg.norm(left - right), np.linalg.norm(landmarks_xy[CHIN] - (left + right) / 2)
    return float(max(2.2 * across, 1.2 * down))


def roll_degrees(landmarks_xy: np.ndarray) -> float:
    """Clockwise on the screen, from upright."""
    right, left = eye_centres(landmarks_xy)
    return float(np.degrees(np.arctan2(left[1] - right[1], left[0] - right[0])))


def turn_of_head(landmarks_xy: np.ndarray) -> float:
    """How far the tip of the nose lies to the side, in eye distances: 0 from the front, about 0.6 at three-quarters."""
    right, left = eye_centres(landmarks_xy)
    return float((landmarks_xy[NOSE_TIP] - (left + right) / 2) @ (left - right) / np.sum((left - right) ** 2))


def mirrored(landmarks_xy: np.ndarray, width: float) -> np.ndarray:
    return landmarks_xy[MIRRORED_ORDER] * (-1, 1) + (width, 0)


def box_side(box_xyxy: np.ndarray) -> float:
    return float((box_xyxy[2:] - box_xyxy[:2]).max())


def bounds(points_xy: np.ndarray) -> np.ndarray:
    return np.concatenate([points_xy.min(axis=0), points_xy.max(axis=0)])
