"""What the posture CNN is shown: three channels, of a mat frame or of a photo."""

from types import ModuleType
from typing import Any

import cv2
import numpy as np

from bedside.faces.picture import Picture
from bedside.models.posture_cnn.settings import FRAME_SIZE, PHOTO_SIZE, Options

# A crease in the mat can read fifty times the mean.
_CEILING = 12


def prepare(picture: Picture, options: Options) -> np.ndarray:
    if picture.pixels.ndim == 3:
        return photo_channels(picture.pixels, options.size or PHOTO_SIZE)
    return frame_channels(picture.pixels, options.size or FRAME_SIZE, options.scaling)


def photo_channels(pixels: np.ndarray, size_hw: tuple[int, int]) -> np.ndarray:
    return np.ascontiguousarray(_resized(pixels, size_hw).transpose(2, 0, 1))


def frame_channels(frame: np.ndarray, size_hw: tuple[int, int], scaling: str = "load") -> np.ndarray:
    frame = frame.astype(np.float32)
    if frame.shape[1] > frame.shape[0]:  # Mirroring must swap the sides of the bed, not its ends.
        frame = np.rot90(frame)
    frame = _resized(frame, size_hw)
    if scaling == "peak":
        return np.stack([np.sqrt(frame / (frame.max() or 1))] * 3)
    return np.stack(load_channels(frame / (frame.mean() or 1), np))


def load_channels(load: Any, library: ModuleType) -> list[Any]:
    """With NumPy or torch. Dividing by the mean has removed the mat's units and the person's weight.

    The logarithm shows faint limbs, and the linear channel how the load is shared between back and hips, which tells
    how far the bed is raised.
    """
    capped = load.clip(max=_CEILING)
    return [library.log1p(4 * load) / 1.5, library.sqrt(capped), capped / 3]


def load_from(first_channel: Any, library: ModuleType) -> Any:
    return library.expm1(1.5 * first_channel) / 4


def _resized(pixels: np.ndarray, size_hw: tuple[int, int]) -> np.ndarray:
    interpolation = cv2.INTER_AREA if len(pixels) > size_hw[0] else cv2.INTER_LINEAR
    return cv2.resize(np.ascontiguousarray(pixels), size_hw[::-1], interpolation=interpolation)
