"""From a picture to a detector's input. No torch."""

from dataclasses import dataclass

import cv2
import numpy as np

from bedside.faces.picture import Picture
from bedside.models.stock_yolo.settings import Options

# Blur leaves much less detail in hue than in brightness, and lips differ from teeth mostly in hue.
HUE_GAIN = 3
# These keep noise from being amplified in dark and in flat areas.
DARK_LEVEL, LEAST_CONTRAST = 8, 0.01


@dataclass(frozen=True)
class Window:
    """The square of a picture that a detector is shown."""

    pixels: np.ndarray
    corner_xy: np.ndarray
    side: int
    """Corner and side are in the picture's pixels."""

    def as_shares(self, boxes_xyxy: np.ndarray) -> np.ndarray:
        return ((boxes_xyxy - np.tile(self.corner_xy, 2)) / self.side).astype(np.float32)

    def in_picture(self, shares_xyxy: np.ndarray) -> np.ndarray:
        return (shares_xyxy.clip(0, 1) * self.side + np.tile(self.corner_xy, 2)).astype(np.float32)


def prepare(picture: Picture, options: Options, size: int) -> Window:
    """Its pixels are size × size × RGB bytes."""
    corner_xy, side = np.zeros(2, int), max(picture.pixels.shape[:2])
    if options.face_window and picture.box_xyxy is not None:
        start, end = picture.box_xyxy.reshape(2, 2)
        side = max(1, round(options.face_window * float((end - start).max())))
        corner_xy = np.round((start + end - side) / 2).astype(int)
    square = _cut(picture.pixels, corner_xy, side)
    method = cv2.INTER_AREA if size < side else cv2.INTER_LINEAR
    # Rounding to bytes before the high-pass would lose most of what it looks for.
    pixels = cv2.resize(square.astype(np.float32) if options.high_pass else square, (size, size), interpolation=method)
    return Window(_detail(pixels, options.high_pass) if options.high_pass else pixels, corner_xy, side)


def _cut(pixels: np.ndarray, corner_xy: np.ndarray, side: int) -> np.ndarray:
    """Past the image, its edge is repeated."""
    (left, top), (height, width) = corner_xy.tolist(), pixels.shape[:2]
    inside = pixels[max(top, 0) : top + side, max(left, 0) : left + side]
    margins = (max(0, margin) for margin in (-top, top + side - height, -left, left + side - width))
    return cv2.copyMakeBorder(inside, *margins, cv2.BORDER_REPLICATE)


def _detail(pixels: np.ndarray, sigma: float) -> np.ndarray:
    """Local contrast normalization of the logarithm, in which exposure and skin tone are nearly an offset."""
    levels = np.log(pixels + DARK_LEVEL)
    detail = levels - cv2.GaussianBlur(levels, (0, 0), sigma)
    brightness = detail.mean(axis=2, keepdims=True)
    detail = brightness + HUE_GAIN * (detail - brightness)
    contrast = np.sqrt(cv2.GaussianBlur(np.square(detail).mean(axis=2), (0, 0), 4 * sigma) + LEAST_CONTRAST**2)
    return np.round(127.5 + 127.5 * np.tanh(detail / (2 * contrast[..., None]))).astype(np.uint8)
