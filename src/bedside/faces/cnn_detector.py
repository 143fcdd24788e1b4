"""dlib's CNN face detector (King, arXiv 1502.00046), run with NumPy.

dlib's wheel has no BLAS, and takes eight times as long to find the same boxes with the same scores.
"""

import io
import re
from functools import cache

import cv2
import dlib
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from bedside.faces import weights

# What the weights were trained with. Their file is checked against its SHA-256, so none of this can change.
_LAYERS = ((16, 5, 2), (32, 5, 2), (32, 5, 2), (45, 5, 1), (45, 5, 1), (45, 5, 1), (1, 9, 1))  # filters, side, stride
_MEAN_RGB = np.array([122.782, 117.001, 104.298], np.float32)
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
    level = (pixels - _MEAN_RGB) / 256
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
    for (filters, bias), (_, side, stride) in zip(_layers(), _LAYERS, strict=True):
        if stride == 1:
            maps = np.pad(maps, [(side // 2,) * 2, (side // 2,) * 2, (0, 0)])
        # One row of the kernel at a time, which keeps the unfolded maps small.
        strips = sliding_window_view(maps, side, axis=1)[:, ::stride].swapaxes(2, 3)
        strips, rows = strips.reshape(*strips.shape[:2], -1), len(maps) - side + 1
        scores = sum((strips[start : start + rows : stride] @ filters[start] for start in range(side)), bias)
        maps = np.maximum(scores, 0)
    return maps[..., 0]


@cache
def _layers() -> list[tuple[np.ndarray, np.ndarray]]:
    """Each convolution's filters (rows × columns and channels × filters) and bias, its normalization folded in."""
    stored, channels, layers = weights.find(weights.CNN_DETECTOR).read_bytes(), 3, []
    records = [io.BytesIO(stored[name.end() :]) for name in re.finditer(b"con_4|bn_con2", stored)]
    for index, (count, side, _) in enumerate(_LAYERS):
        filters, bias = np.split(_tensor(records[2 * index]), [-count])
        filters = filters.reshape(count, channels, side, side).transpose(2, 3, 1, 0).reshape(side, -1, count)
        if index < len(_LAYERS) - 1:
            record = records[2 * index + 1]
            gain, shift = np.split(_tensor(record), 2)
            _shape(record), _shape(record)  # Of the gain and the shift.
            _, _, mean, variance = (_tensor(record) for _ in range(4))
            gain = gain / np.sqrt(variance + _BATCH_NORM_EPSILON)
            filters, bias = filters * gain, (bias - mean) * gain + shift
        layers.append((np.ascontiguousarray(filters), bias))
        channels = count
    return layers


def _tensor(record: io.BytesIO) -> np.ndarray:
    return np.frombuffer(record.read(4 * int(np.prod(_shape(record)))), "<f4")


def _shape(record: io.BytesIO) -> list[int]:
    """dlib writes a version and four sizes, each as a count of bytes and then those bytes."""
    return [int.from_bytes(record.read(record.read(1)[0]), "little") for _ in range(5)][1:]
