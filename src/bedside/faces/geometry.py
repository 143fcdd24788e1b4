"""Resizing, warping and letterboxing, with coordinates that follow. Sizes are (width, height)."""

import cv2
import numpy as np

from bedside.faces.scene import Scene

# The grey that YOLO models pad with.
PADDING = 114


def size_of(pixels: np.ndarray) -> tuple[int, int]:
    return pixels.shape[1], pixels.shape[0]


def scaled(size_wh: tuple[int, int], scale: float) -> tuple[int, int]:
    return max(1, round(size_wh[0] * scale)), max(1, round(size_wh[1] * scale))


def resize(pixels: np.ndarray, size_wh: tuple[int, int]) -> np.ndarray:
    if size_of(pixels) == size_wh:
        return pixels
    # Area averaging is slow, and only needed against aliasing.
    aliases = size_wh[0] < 0.75 * pixels.shape[1] or size_wh[1] < 0.75 * pixels.shape[0]
    return cv2.resize(pixels, size_wh, interpolation=cv2.INTER_AREA if aliases else cv2.INTER_LINEAR)


def shrunk(pixels: np.ndarray, size_wh: tuple[int, int]) -> np.ndarray:
    """Halving exactly is several times quicker than averaging over any other area."""
    while pixels.shape[1] >= 2 * size_wh[0] and pixels.shape[0] >= 2 * size_wh[1]:
        pixels = cv2.resize(pixels, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return resize(pixels, size_wh)


def similarity(centre_xy: np.ndarray, roll_degrees: float, scale: float, onto_xy: np.ndarray) -> np.ndarray:
    """The 2 × 3 matrix that undoes a roll about `centre_xy`, scales, and puts that centre on `onto_xy`."""
    matrix = cv2.getRotationMatrix2D((0, 0), roll_degrees, scale)
    matrix[:, 2] = onto_xy - matrix[:, :2] @ centre_xy
    return matrix


def transform(points_xy: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    return points_xy @ matrix[:, :2].T + matrix[:, 2]


def transform_back(points_xy: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    return transform(points_xy, cv2.invertAffineTransform(matrix))


def warp(pixels: np.ndarray, matrix: np.ndarray, size_wh: tuple[int, int]) -> np.ndarray:
    """An affine warp that does not alias when it shrinks."""
    # OpenCV counts from pixel centres.
    linear, shift = matrix[:, :2], transform(np.full(2, 0.5), matrix) - 0.5
    while abs(np.linalg.det(linear)) < 0.6**2:
        pixels, linear = cv2.pyrDown(pixels), linear * 2
    return cv2.warpAffine(pixels, np.column_stack([linear, shift]), size_wh, borderMode=cv2.BORDER_REPLICATE)


class Letterbox:
    """How a photo of a given size sits in the middle of a square."""

    def __init__(self, photo_wh: tuple[int, int], side: int) -> None:
        self.side = side
        self.inner_wh = scaled(photo_wh, side / max(photo_wh))
        self.scale_xy = np.divide(self.inner_wh, photo_wh)
        self.corner_xy = (side - np.array(self.inner_wh)) // 2

    def pad(self, inner: np.ndarray) -> np.ndarray:
        (left, top), (right, bottom) = self.corner_xy, self.side - self.corner_xy - self.inner_wh
        return cv2.copyMakeBorder(inner, top, bottom, left, right, cv2.BORDER_CONSTANT, value=(PADDING,) * 3)

    def fit(self, pixels: np.ndarray) -> np.ndarray:
        """The photo, decoded at any size, as the square."""
        return self.pad(resize(pixels, self.inner_wh))

    def place(self, scene: Scene) -> Scene:
        return scene.moved(self.scale_xy, self.corner_xy)
