"""Letting a model that learned from face crops take whole photos."""

import numpy as np

from bedside.faces.alignment import cut_out_face
from bedside.faces.locator import FILLS
from bedside.faces.scene import Scene

# The crops of FER2013, RAF-DB and AffectNet are all smaller.
LARGEST_PLAIN_CROP = 256
# Up to this side, a picture that one face fills leaves no room for another that could be found.
TOO_SMALL_FOR_TWO = 128
CROP_PER_FACE = 1.15


def cut_out(pixels: np.ndarray, scene: Scene) -> np.ndarray:
    """The patient's face, upright, unless the picture holds little else."""
    if scene.patient_size > FILLS * max(pixels.shape) and not len(scene.others_xyxy):
        return pixels
    return cut_out_face(pixels, scene, LARGEST_PLAIN_CROP / CROP_PER_FACE, LARGEST_PLAIN_CROP)
