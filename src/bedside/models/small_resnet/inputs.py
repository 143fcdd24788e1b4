"""What the small network is shown: a grey face, framed and sized as FER2013's are."""

import cv2
import numpy as np

from bedside.faces.alignment import aligned_face, boxed_face
from bedside.faces.picture import Picture

SIDE = 48
# FER2013's mean face is a twelfth larger than an aligned one, and lies lower. This margin moves an aligned one there.
_MARGIN = 2


def prepare(picture: Picture, options: object = None) -> np.ndarray:
    """1 × side × side bytes. A face without landmarks is taken to fill its box."""
    if picture.landmarks_xy is None:
        pixels = boxed_face(picture, SIDE).pixels
    else:
        rows = np.arange(-_MARGIN, SIDE - _MARGIN).clip(0)
        pixels = aligned_face(picture, SIDE + 2 * _MARGIN).pixels[rows, _MARGIN:-_MARGIN]
    return cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)[None]
