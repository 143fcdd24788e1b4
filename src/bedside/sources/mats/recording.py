"""A mat's recording, read frame by frame."""

import io
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bedside.core.errors import Rejected
from bedside.core.parallel import progress
from bedside.sources.files import limits
from bedside.sources.files.containers import Frame, Part, Stream
from bedside.sources.files.tree import Tree
from bedside.sources.mats import arrays, text
from bedside.sources.mats.quality import LOAD_TOLERANCE, NOISE, frame_reason, load_of_a_body
from bedside.sources.mats.standard import levelled
from bedside.sources.mats.values import Grid
from bedside.sources.settings import Head

# Between half of these and all are kept, evenly spread over the recording.
MAX_SAMPLED = 256
START_UP_FRAMES = 10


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

    def frames(self) -> Iterator[Frame]:
        if (self.tree.size(self.file) or 0) > limits.MAX_RECORDING_BYTES:
            raise Rejected(limits.RECORDING_TOO_LARGE)
        with self.tree.open(self.file) as opened:
            try:
                if is_array(self.file):
                    yield from arrays.frames_in(opened, self.grid, self.usual_grid)
                else:
                    yield from text.frames_in(io.TextIOWrapper(opened, self.tree.encoding), self.grid, self.usual_grid)
            except (OSError, EOFError, zipfile.BadZipFile, zlib.error):
                raise Rejected("file cannot be read") from None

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
        return load_of_a_body(self.sample)

    @property
    def sample(self) -> list[np.ndarray]:
        return [part for frame in self._sampled if not isinstance(part := frame.part(), Rejected)]

    @cached_property
    def has_times(self) -> bool:
        return 2 * sum(frame.time is not None for frame in self._sampled) > len(self._sampled)

    def drop_sample(self) -> None:
        """What it showed is kept. A night may be in hundreds of files, and their samples would fill the memory."""
        _ = self.body_load, self.has_times
        self.__dict__.pop("_sampled", None)

    @cached_property
    def _sampled(self) -> list[Frame]:
        """It takes a pass through the file, so whatever rejects the file does so before any frame is used."""
        kept, stride = [], 1
        for number, frame in enumerate(progress(self.frames(), "surveying frames")):
            if number % stride == 0:
                kept.append(frame)
            if len(kept) > MAX_SAMPLED:
                kept, stride = kept[::2], 2 * stride
        return kept


def is_array(file: str) -> bool:
    return file.lower().endswith(".npy")
