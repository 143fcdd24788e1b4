"""What a user's module is shown: three channels, of a face, a posture photo or a mat frame."""

import numpy as np

from bedside.faces.alignment import aligned_face, boxed_face
from bedside.faces.picture import Picture
from bedside.models.own_model.settings import Options
from bedside.models.posture_cnn.inputs import frame_channels, photo_channels
from bedside.models.posture_cnn.settings import FRAME_SIZE, PHOTO_SIZE


def prepare(picture: Picture, options: Options) -> np.ndarray:
    """Channels first: bytes for a photo, and floats for a frame."""
    if picture.pixels.ndim == 2:
        return frame_channels(picture.pixels, options.size_hw or FRAME_SIZE)
    size_hw = options.size_hw or PHOTO_SIZE
    return photo_channels((aligned_face if options.align else boxed_face)(picture, max(size_hw)).pixels, size_hw)
