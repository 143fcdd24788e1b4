"""The layers of dlib's networks, read from their files and run with NumPy. dlib's wheel has no BLAS."""

import io
import re
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

# What the weights were trained with. Their files are checked against a SHA-256, so none of this can change.
_MEAN_RGB = np.array([122.782, 117.001, 104.298], np.float32)


@dataclass(frozen=True)
class Convolution:
    filters: np.ndarray
    """Kernel rows × (kernel columns and channels) × filters."""
    bias: np.ndarray
    stride: int

    @classmethod
    def read(cls, record: io.BytesIO, count: int, side: int, stride: int) -> "Convolution":
        filters, bias = np.split(tensor(record), [-count])
        filters = filters.reshape(count, -1, side, side).transpose(2, 3, 1, 0).reshape(side, -1, count)
        return cls(np.ascontiguousarray(filters), bias, stride)

    def followed_by(self, gain: np.ndarray, shift: np.ndarray) -> "Convolution":
        return Convolution(self.filters * gain, self.bias * gain + shift, self.stride)

    def __call__(self, maps: np.ndarray) -> np.ndarray:
        """Of rows × columns × channels. As in dlib, only an unstrided one is padded."""
        side, stride = len(self.filters), self.stride
        if stride == 1:
            maps = np.pad(maps, [(side // 2,) * 2, (side // 2,) * 2, (0, 0)])
        # One row of the kernel at a time, which keeps the unfolded maps small.
        strips = sliding_window_view(maps, side, axis=1)[:, ::stride].swapaxes(2, 3)
        strips, rows = strips.reshape(*strips.shape[:2], -1), len(maps) - side + 1
        parts = (strips[start : start + rows : stride] for start in range(side))
        return sum((np.tensordot(part, row, 1) for part, row in zip(parts, self.filters, strict=True)), self.bias)


def centred(pixels: np.ndarray) -> np.ndarray:
    return (pixels - _MEAN_RGB) / 256


def records(stored: bytes, names: bytes) -> list[io.BytesIO]:
    """The file, opened just past each layer name that the pattern finds."""
    found = []
    for name in re.finditer(names, stored):
        found.append(record := io.BytesIO(stored))
        record.seek(name.end())
    return found


def tensor(record: io.BytesIO) -> np.ndarray:
    return np.frombuffer(record.read(4 * int(np.prod(shape(record)))), "<f4")


def shape(record: io.BytesIO) -> list[int]:
    """A version, then four sizes."""
    return [integer(record) for _ in range(5)][1:]


def integer(record: io.BytesIO) -> int:
    """A count of bytes, then those bytes."""
    return int.from_bytes(record.read(record.read(1)[0]), "little")
