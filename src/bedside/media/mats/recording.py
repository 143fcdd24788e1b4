"""A mat's recording, read frame by frame."""

import io
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import cast

import numpy as np

from bedside.core.errors import Rejected
from bedside.core.parallel import progress
from bedside.media.mats import arrays, text
from bedside.media.mats.arrays import Grid
from bedside.media.mats.quality import LOAD_TOLERANCE, NOISE, frame_measures, frame_reason, is_lying, usual_load
from bedside.media.mats.settings import Head
from bedside.media.mats.standard import levelled
from bedside.media.streams import Frame, Part, Stream
from bedside.media.tree import Tree

# Between half of these and all are kept, evenly spread over the recording.
MAX_SAMPLED = 256
START_UP_FRAMES, MAX_BYTES = 10, 200_000_000_000
_NULS, _HEADER_BYTES = bytes(2**18), 8192


class _Unpadded(io.BufferedReader):
    """A file without its whole blocks of NULs. A logger may reserve gigabytes that it never fills."""

    def read1(self, size: int = -1, /) -> bytes:
        while (block := self.read(len(_NULS))) == _NULS:
            pass
        return block


@dataclass
class Recording(Stream):
    tree: Tree
    file: str
    grid: Grid | None
    """The user's. What the file states must agree with it."""
    usual_grid: Grid | None = None
    """For a file that states none, if the user gave none."""
    usual_head: Head | None = None
    """Where the layout is known to have it."""
    usual_mirrored: bool | None = None
    times: dict[int, str | float | None] = field(default_factory=dict, init=False)
    """Once it has been sampled: those of the sample and of the last frame, by frame number."""
    time_unit: str = field(default="", init=False)

    def frames(self) -> Iterator[Frame]:
        if (self.tree.size(self.file) or 0) > MAX_BYTES:
            raise Rejected(f"recording is larger than {MAX_BYTES // 10**9} GB")
        with self.tree.open(self.file) as opened:
            if is_array(self.file):
                yield from arrays.frames_in(opened, self.grid, self.usual_grid)
            else:
                lines = io.TextIOWrapper(_Unpadded(cast(io.RawIOBase, opened)), self.tree.encoding)
                yield from text.frames_in(lines, self.grid, self.usual_grid)

    def judged(self, number: int, frame: Frame, body_load: float | None = None) -> Part:
        """`body_load` overrides this recording's own, which says nothing if the bed was empty throughout."""
        own = self.body_load
        if isinstance(pixels := frame.part(), Rejected):
            return pixels
        level = levelled(pixels)
        # Someone who lay down only briefly may be missing from the sample, so later frames are never too heavy.
        if own and number < START_UP_FRAMES and level.sum() > LOAD_TOLERANCE * own:
            return Rejected(NOISE)
        return Rejected(reason) if (reason := frame_reason(level, body_load or own)) else pixels

    @cached_property
    def body_load(self) -> float | None:
        measured = (frame_measures(levelled(frame)) for frame in self.sample)
        return usual_load([(each["load"], each["contact"]) for each in measured if is_lying(each)])

    @property
    def began(self) -> str | None:
        return text.stated_start(self.tree.head(self.file, _HEADER_BYTES).splitlines())

    def drop_sample(self) -> None:
        """What it showed is kept. A night may be in hundreds of files, and their samples would fill the memory."""
        _ = self.body_load
        self.__dict__.pop("sample", None)

    @cached_property
    def sample(self) -> list[np.ndarray]:
        """It takes a pass through the file, so whatever rejects the file does so before any frame is used."""
        kept, last, stride = [], [], 1
        for number, frame in enumerate(progress(self.frames(), "surveying frames")):
            last, self.time_unit = [(number, frame)], frame.unit or self.time_unit
            if number % stride == 0:
                kept += last
            if len(kept) > MAX_SAMPLED:
                kept, stride = kept[::2], 2 * stride
        self.times = {number: frame.time for number, frame in kept + last}
        if len(self.times) > 1 and len(set(self.times.values())) == 1:  # A column such as `start_time` is no clock.
            self.times = dict.fromkeys(self.times)
        return [part for _, frame in kept if not isinstance(part := frame.part(), Rejected)]


def is_array(file: str) -> bool:
    return file.lower().endswith(".npy")
