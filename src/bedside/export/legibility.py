"""The one rule for when a face cannot be read, whatever the model. A third of London's people set its limits."""

import cv2
import numpy as np

from bedside.faces.alignment import eye_matrix
from bedside.faces.detection import brightened, hog
from bedside.faces.geometry import resize, size_of, warp
from bedside.faces.picture import Picture
from bedside.models.builtin import read_face

COVERED, TOO_SMALL = "mouth is covered", "face is too small"
TOO_DARK, TURNED = "face is too dark", "face is turned away"

LEAST_SIZE = 24
# Below this, the built-in model's answer on a dimmed face begins to part from its answer in good light.
LEAST_SIGNAL_TO_NOISE = 2
# Faces in view stay under half of this, even behind a see-through mask. A boldly patterned cover can score under 0.5.
MOST_COVERED = 0.2
# Noise is measured at the size at which a face is read. Rounding and compression cost this many grey levels unseen.
_READING_SIDE, _LEAST_NOISE = 48, 0.5
# It passes white noise at its full strength, and little of a face (Immerkær, 1996).
_NOISE_FILTER = np.outer([1, -2, 1], [1, -2, 1]) / 6
_SIGMA_PER_MEDIAN = 1.48
# The upright close-up in which a face is tested for being a profile, and where its eyes lie.
_CANVAS, _FACE_SIDE, _BETWEEN_EYES_XY, _EYES = 136, 84, np.array([68, 52]), np.s_[36:64, 34:102]
_LEAST_SYMMETRY = 0.6
# For the whole face, and for each half beside its mirror image, which looks more like a face than a profile does.
_LEAST_HOG_SCORES = (-0.6, -0.2, -0.2)


def unreadable(picture: Picture, needs_mouth: bool = True) -> str | None:
    """Why the face of an untouched picture gets no class, if there is a reason."""
    if picture.scene.patient_size < LEAST_SIZE:
        return TOO_SMALL
    if _signal_to_noise(picture) < LEAST_SIGNAL_TO_NOISE:
        return TOO_DARK
    if needs_mouth and read_face(picture).covered > MOST_COVERED:
        return COVERED
    return TURNED if _is_profile(picture) else None


def _signal_to_noise(picture: Picture) -> float:
    """The contrast within the face over the sensor's noise. Unlike brightness, it is much the same for any skin."""
    left, top, right, bottom = np.asarray(picture.box_xyxy).clip(0).astype(int)
    if not (face := picture.pixels[top:bottom, left:right]).size:
        return 0
    side = min(*size_of(face), _READING_SIDE)
    grey, margin = resize(cv2.cvtColor(face, cv2.COLOR_RGB2GRAY).astype(np.float32), (side, side)), side // 6
    noise = _SIGMA_PER_MEDIAN * np.median(np.abs(cv2.filter2D(grey, -1, _NOISE_FILTER)))
    middle = cv2.GaussianBlur(grey, (0, 0), side / _READING_SIDE)[margin : side - margin, margin : side - margin]
    return float(middle.std() / max(noise, _LEAST_NOISE))


def _is_profile(picture: Picture) -> bool:
    """A mask or a pillow also spoils the landmarks. But a mask leaves two like eyes, and a pillow leaves half a face.

    A crop is taken to be from the front, since its landmarks are fitted without a search and often doubted.
    """
    is_crop = np.allclose(np.asarray(picture.box_xyxy), (0, 0, *size_of(picture.pixels)), atol=1)
    if picture.scene.trusted or picture.landmarks_xy is None or is_crop:
        return False
    matrix = eye_matrix(picture.landmarks_xy, _FACE_SIDE, _BETWEEN_EYES_XY)
    whole = brightened(cv2.cvtColor(warp(picture.pixels, matrix, (_CANVAS, _CANVAS)), cv2.COLOR_RGB2GRAY))
    mirrored, is_left = cv2.flip(whole, 1), np.arange(_CANVAS) < _CANVAS / 2
    if cv2.matchTemplate(whole[_EYES], mirrored[_EYES], cv2.TM_CCOEFF_NORMED).item() >= _LEAST_SYMMETRY:
        return False
    views = whole, np.where(is_left, whole, mirrored), np.where(is_left, mirrored, whole)
    return all(score < least for view, least in zip(views, _LEAST_HOG_SCORES, strict=True) for _, score, _ in hog(view))
