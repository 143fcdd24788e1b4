"""What SGE-EfficientNet is shown."""

import numpy as np

from bedside.faces.alignment import aligned_face, boxed_face
from bedside.faces.picture import Picture
from bedside.models.sge_efficientnet.settings import Options


def prepare(picture: Picture, options: Options) -> np.ndarray:
    """The face as side × side × 3 RGB bytes."""
    return (aligned_face if options.align else boxed_face)(picture, options.image_size).pixels
