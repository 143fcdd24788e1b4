"""dlib's CNN face detector (King, arXiv 1502.00046), run with NumPy.

dlib's wheel has no BLAS, and takes eight times as long to find the same boxes with the same scores.
"""

from functools import cache

import cv2
import dlib
import numpy as np

from bedside.faces import weights
from bedside.faces.dlib_layers import Convolution, centred, records, shape, tensor

# What the weights were trained with. Their file is checked against its SHA-256, so none of this can change.
_LAYERS = ((16, 5, 2), (32, 5, 2), (32, 5, 2), (45, 5, 1), (45, 5, 1), (45, 5, 1), (1, 9, 1))  # filters, side, stride
_BATCH_NORM_EPSILON = 1e-4
_WINDOW, _OUTPUT_STRIDE, _OUTPUT_ORIGIN = 80, 8, 14
_MAX_OVERLAP = 0.3383
# The network sees one sheet that holds the picture at every size.
_SHRINK, _SHIFT_PER_LEVEL, _SMALLEST_LEVEL = 5 / 6, 0.3, 5
_GAP, _MARGIN = 10, 11


def detect(pixels: np.ndarray) -> list[tuple[dlib.rectangle, float]]:
    """The boxes and scores of the faces in RGB bytes, best first."""
    tiles_xyxy = _lay_out(pixels.shape[1], pixels.shape[0])
    scores = _score_map(_sheet(pixels, tiles_xyxy))
    faces: list[tuple[dlib.rectangle, float]] = []
    for row, column in sorted(np.argwhere(scores > 0).tolist(), key=lambda place: -scores[*place]):
        box = _box_at(np.array([column, row]) * _OUTPUT_STRIDE + _OUTPUT_ORIGIN, tiles_xyxy)
        if all(box.intersect(other).area() <= _MAX_OVERLAP * (box + other).area() for other, _ in faces):
            faces.append((box, float(scores[row, column])))
    return faces


def _lay_out(width: int, height: int) -> np.ndarray:
    """Where each size lies on the sheet: the large ones down its left edge, and the rest back up its right."""
    sizes = [(width, height)]
    while min(smaller := [int(side * _SHRINK) for side in sizes[-1]]) > 0 and smaller[1] >= _SMALLEST_LEVEL:
        sizes.append((smaller[0], smaller[1]))
    widths, heights = np.transpose(sizes)
    tops = np.concatenate([[0], np.cumsum(heights + _GAP)])
    fit_beside = np.flatnonzero(widths[1:] + widths[:-1] + _GAP <= width) + 1
    past_half = (level for level in fit_beside if 2 * tops[level] >= tops[-1] - 2 * _GAP + height)
    turn = next(past_half, len(sizes))
    corners_xy = np.column_stack([np.zeros_like(widths), tops[:-1]])
    corners_xy[turn:] = np.column_stack([width - widths[turn:], 2 * tops[turn] - tops[turn + 1 :]])
    tiles = np.hstack([corners_xy, corners_xy + sizes])
    return tiles[np.append(True, tiles[1:, 1] >= height)] + _MARGIN


def _sheet(pixels: np.ndarray, tiles_xyxy: np.ndarray) -> np.ndarray:
    sheet = np.zeros((tiles_xyxy[:, 3].max() + _MARGIN, tiles_xyxy[:, 2].max() + _MARGIN, 3), np.float32)
    level = centred(pixels)
    for left, top, right, bottom in tiles_xyxy.tolist():
        size_wh = (right - left, bottom - top)
        # The corner pixels of one size fall on those of the next.
        steps = np.subtract(level.shape[1::-1], 1) / np.maximum(np.subtract(size_wh, 1), 1)
        matrix, flags = np.c_[np.diag(steps), [0, 0]], cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        level = cv2.warpAffine(level, matrix, size_wh, flags=flags, borderMode=cv2.BORDER_REPLICATE)
        sheet[top:bottom, left:right] = level
    return sheet


def _box_at(point_xy: np.ndarray, tiles_xyxy: np.ndarray) -> dlib.rectangle:
    """The window around a point of the sheet, in the picture's pixels."""
    outside = point_xy - np.clip(point_xy, tiles_xyxy[:, :2], tiles_xyxy[:, 2:] - 1)
    level = int(np.square(outside).sum(axis=1).argmin())
    corners = point_xy - tiles_xyxy[level, :2] + np.array([[-0.5], [0.5]]) * (_WINDOW - 1)
    for _ in range(level):
        corners = corners / _SHRINK + _SHIFT_PER_LEVEL
    return dlib.rectangle(*np.floor(corners + 0.5).astype(int).ravel().tolist())


def _score_map(maps: np.ndarray) -> np.ndarray:
    *hidden, last = _layers()
    for layer in hidden:
        maps = np.maximum(layer(maps), 0)
    return last(maps)[..., 0]


@cache
def _layers() -> list[Convolution]:
    """Each with its normalization folded in."""
    stored = records(weights.find(weights.CNN_DETECTOR).read_bytes(), b"con_4|bn_con2")
    layers = [Convolution.read(record, *sizes) for record, sizes in zip(stored[::2], _LAYERS, strict=True)]
    for index, record in enumerate(stored[1::2]):
        gain, shift = np.split(tensor(record), 2)
        shape(record), shape(record)  # Of the gain and the shift.
        _, _, mean, variance = (tensor(record) for _ in range(4))
        gain = gain / np.sqrt(variance + _BATCH_NORM_EPSILON)
        layers[index] = layers[index].followed_by(gain, shift - mean * gain)
    return layers
