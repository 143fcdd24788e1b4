"""Mat frames as arrays: on one grid, with a value for each sensor. A NumPy file holds them as they are."""

import math
from collections.abc import Iterator
from functools import partial
from typing import IO

import cv2
import numpy as np
from numpy.lib import format as npy

from bedside.core.errors import Rejected
from bedside.media.mats.quality import INCOMPLETE
from bedside.media.streams import Frame
from bedside.media.tree import MAX_FILE_BYTES

Grid = tuple[int, int]
MIN_SIDE, MAX_SIDE = 4, 256
_MOST_ABSENT = 0.25
_NOT_NUMBERS = "file is not a NumPy array of numbers"


def agreed_grid(grid: Grid, given: Grid | None) -> Grid:
    """The grid to read a file by, if it is a plausible one and the user has given no other."""
    if given not in (None, grid):
        raise Rejected(f"the file states a grid of {grid[0]}x{grid[1]}, which does not fit the source's `grid`")
    if not all(MIN_SIDE <= side <= MAX_SIDE for side in grid):
        raise Rejected(f"a mat has {MIN_SIDE} to {MAX_SIDE} sensors a side; check the source's `grid`")
    return grid


def completed(frame: np.ndarray) -> np.ndarray:
    """Each place with no sensor gets the mean of its neighbours."""
    frame = frame.astype(np.float32)
    if (absent := ~np.isfinite(frame)).mean() > _MOST_ABSENT:
        raise Rejected(INCOMPLETE)
    while absent.any():
        present = (np.where(absent, 0, each).astype(float) for each in (frame, 1))
        total, count = (cv2.blur(each, (3, 3), borderType=cv2.BORDER_CONSTANT) for each in present)
        reached = absent & (count > 0.01)
        frame[reached], absent = total[reached] / count[reached], absent & ~reached
    # A calibrated mat reads a little below zero where it is unloaded.
    return np.maximum(frame, 0)


def frames_in(file: IO[bytes], given: Grid | None, usual: Grid | None) -> Iterator[Frame]:
    """Of a NumPy file. `usual` stands in where neither the file nor the user states a grid."""
    try:
        read_header = npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
        shape, by_column, dtype = read_header(file)
    except ValueError:
        raise Rejected(_NOT_NUMBERS) from None
    if dtype.kind not in "iuf" or not (count := math.prod(shape)):
        raise Rejected(_NOT_NUMBERS)
    grid = agreed_grid(_grid([side for side in shape if side > 1], given or usual), given)
    if by_column and count * dtype.itemsize > MAX_FILE_BYTES:
        raise Rejected("array is too large to read in Fortran order; save np.ascontiguousarray of it")
    step = count if by_column else math.prod(grid)
    for _ in range(count // step):
        if len(data := file.read(step * dtype.itemsize)) < step * dtype.itemsize:
            raise Rejected("array is cut short")
        values = np.frombuffer(data, dtype).reshape(shape if by_column else grid, order="F" if by_column else "C")
        yield from (Frame(partial(completed, frame)) for frame in values.reshape(-1, *grid))


def _grid(shape: list[int], known: Grid | None) -> Grid:
    """With a known grid, an array may have a frame or one of its rows on each row. Else it is a frame or a stack."""
    is_whole = known and len(shape) in (1, 2) and math.prod(shape) % math.prod(known) == 0
    if known and is_whole and shape[-1] in (known[1], math.prod(known)):
        return known
    if len(shape) not in (2, 3) or max(shape[-2:]) > MAX_SIDE:
        raise Rejected(f"an array of shape {tuple(shape)} does not fit the source's `grid`")
    return shape[-2], shape[-1]
