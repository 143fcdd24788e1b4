"""Letting a model that learned from face crops take whole photos."""

import numpy as np

from bedside.core.errors import Rejected
from bedside.faces.alignment import cut_out_face
from bedside.faces.locating import DECODE_SIDE, locate_photo
from bedside.faces.scene import AMBIGUOUS
from bedside.faces.settings import Locate

# The crops of FER2013, RAF-DB and AffectNet are all smaller.
LARGEST_PLAIN_CROP = 256
CROP_PER_FACE = 1.15


def as_face_crop(pixels: np.ndarray, settings: Locate) -> np.ndarray:
    """The patient's face, upright, if it is a small part of the picture. Otherwise the picture. Raises `Rejected`."""
    if max(pixels.shape) <= LARGEST_PLAIN_CROP:
        return pixels
    scene = locate_photo(pixels, settings)
    # A smaller picture may be a crop so tight that no detector sees a face in it.
    if scene.reason == AMBIGUOUS or (scene.reason and max(pixels.shape) >= DECODE_SIDE):
        raise Rejected(scene.reason)
    if scene.box_xyxy is None or scene.patient_size > 0.55 * max(pixels.shape):
        return pixels
    return cut_out_face(pixels, scene, LARGEST_PLAIN_CROP / CROP_PER_FACE, LARGEST_PLAIN_CROP)
