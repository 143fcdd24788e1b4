"""Pixels in a few plain tar files. A manifest row holds the shard, offset and length of its member."""

import io
import tarfile
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

SAMPLES_PER_SHARD = 4096
LOSSLESS_UP_TO_PIXELS = 128
JPEG_QUALITY = 92
_SUFFIXES = {b"\xff\xd8": "jpg", b"\x89P": "png", b"\x93N": "npy"}


class ShardMember(NamedTuple):
    """A sample as it lies in a shard, with the manifest columns that describe it."""

    columns: Mapping[str, Any]
    encoded: bytes

    @classmethod
    def read(cls, dataset_folder: Path, row: Mapping[str, Any]) -> "ShardMember":
        with (dataset_folder / row["shard"]).open("rb") as file:
            file.seek(row["offset"])
            return cls(row, file.read(row["length"]))


def encode(pixels: np.ndarray) -> bytes:
    """An RGB image as JPEG, or as PNG when small; a two-dimensional mat frame as NPY. No metadata is written."""
    buffer = io.BytesIO()
    if pixels.ndim == 2:
        np.save(buffer, pixels)
    elif max(pixels.shape) <= LOSSLESS_UP_TO_PIXELS:
        Image.fromarray(pixels).save(buffer, "PNG", compress_level=1)
    else:
        Image.fromarray(pixels).save(buffer, "JPEG", quality=JPEG_QUALITY)
    return buffer.getvalue()


def suffix(encoded: bytes) -> str:
    return _SUFFIXES[encoded[:2]]


def decode(encoded: bytes, min_side: int | None = None) -> np.ndarray:
    """With `min_side`, a JPEG may come back 2, 4 or 8 times smaller, which is much faster."""
    if suffix(encoded) == "npy":
        return np.load(io.BytesIO(encoded))
    with Image.open(io.BytesIO(encoded)) as image:
        if min_side:
            image.draft("RGB", (min_side, min_side))
        return np.array(image)


class ShardWriter(ExitStack):
    """Writes shards into a stage's output folder, whose name starts each row's `shard`."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self._folder = folder
        self._written = 0

    def add(self, sample: str, encoded: bytes) -> dict[str, Any]:
        """Store one sample, and return the manifest columns that find it again."""
        name = f"{self._written // SAMPLES_PER_SHARD:05d}.tar"
        if self._written % SAMPLES_PER_SHARD == 0:
            self.close()
            self._tar = self.enter_context(tarfile.TarFile(self._folder / name, "w", format=tarfile.USTAR_FORMAT))
        member = tarfile.TarInfo(f"{sample}.{suffix(encoded)}")
        member.size = len(encoded)
        offset = self._tar.offset + tarfile.BLOCKSIZE
        self._tar.addfile(member, io.BytesIO(encoded))
        self._written += 1
        return {"shard": f"{self._folder.name}/{name}", "offset": offset, "length": len(encoded)}
