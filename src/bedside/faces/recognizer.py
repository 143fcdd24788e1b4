"""dlib's face recognizer, a ResNet of 29 layers, run with NumPy. A descriptor identifies a person, and is private."""

from functools import cache

import dlib
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from bedside.faces import weights
from bedside.faces.alignment import box_matrix
from bedside.faces.dlib_layers import Convolution, centred, integer, records, tensor
from bedside.faces.geometry import warp
from bedside.faces.picture import Picture

LENGTH = 128
CHIP_SIDE, CHIP_FACE_SIDE = 150, 100
_STAGES = ((32, 3), (64, 4), (128, 3), (256, 3), (256, 1))  # filters, residual blocks


def describe(picture: Picture) -> np.ndarray:
    """Of the picture's face. Two of one person are usually less than 0.5 apart."""
    box, landmarks = picture.box_xyxy, picture.landmarks_xy
    assert box is not None
    if landmarks is None:
        matrix = box_matrix(picture.scene, CHIP_FACE_SIDE, CHIP_SIDE)
        return describe_chip(warp(picture.pixels, matrix, (CHIP_SIDE, CHIP_SIDE)))
    points = [dlib.point(int(x), int(y)) for x, y in landmarks]
    found = dlib.full_object_detection(dlib.rectangle(*map(int, box)), points)
    return describe_chip(dlib.get_face_chip(np.ascontiguousarray(picture.pixels), found, CHIP_SIDE))


def describe_chip(chip: np.ndarray) -> np.ndarray:
    (stem, *layers), projection = _network()
    maps = _windows(np.maximum(stem(centred(chip)), 0), 3).max(axis=(3, 4))
    for first, second in zip(layers[::2], layers[1::2], strict=True):
        skipped = maps if first.stride == 1 else _windows(maps, 2).mean(axis=(3, 4))
        maps = np.maximum(_padded_sum(second(np.maximum(first(maps), 0)), skipped), 0)
    return maps.mean(axis=(0, 1)) @ projection


def _windows(maps: np.ndarray, side: int) -> np.ndarray:
    return sliding_window_view(maps, (side, side), axis=(0, 1))[::2, ::2]


def _padded_sum(*parts: np.ndarray) -> np.ndarray:
    total = np.zeros(np.max([part.shape for part in parts], axis=0), np.float32)
    for part in parts:
        total[tuple(map(slice, part.shape))] += part
    return total


@cache
def _network() -> tuple[list[Convolution], np.ndarray]:
    """The convolutions, each with its normalization folded in, and the last layer's matrix."""
    shapes = [(32, 7, 2)]
    for stage, (count, blocks) in enumerate(_STAGES):
        shapes += [(count, 3, 2 if stage and not layer else 1) for layer in range(2 * blocks)]
    *stored, last = records(weights.find(weights.RECOGNIZER).read_bytes(), b"con_4|affine_|fc_2")
    layers = [
        Convolution.read(filters, *sizes).followed_by(*np.split(tensor(affine), 2))
        for sizes, filters, affine in zip(shapes, stored[::2], stored[1::2], strict=True)
    ]
    integer(last), integer(last)  # The numbers of outputs and inputs.
    return layers, tensor(last).reshape(-1, LENGTH)
