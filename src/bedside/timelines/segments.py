"""A mat's frames as segments: runs of live frames that are alike. The model sees one frame of each."""

import math
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field

import cv2
import numpy as np

from bedside.core.errors import Rejected
from bedside.media.mats.quality import frame_measures, is_cut, is_lying, is_saturated, reason_from
from bedside.media.mats.standard import UNLOADED_PERCENT, levelled, percentile
from bedside.media.streams import Frame
from bedside.timelines.states import NO_DATA

_LONGEST_SECONDS = 120
# A stuck logger repeats one frame, or goes round its buffer. One copy of an older frame may be chance.
_RECENT_FRAMES, _RECENT_SEEN = 16, 10
# The share of the load that may differ between frames that are alike, block by block. A bare mat's load is all noise.
_BODYS_CHANGE, _BARE_CHANGE, _BLOCKS = 0.1, 2, (8, 8)
_LONGEST_SIDE = 32
REGIONS = (4, 4)


@dataclass(slots=True, eq=False)
class Segment:
    """Its first frame gives its state and its contact. The rest is measured when it ends."""

    state: str
    """What the model says, or `no-data` if the frame shows no whole body."""
    contact: float
    """The share of the mat that is covered, or 0 if that looks like nobody lying."""
    rest: float = field(init=False)
    """What unloaded sensors read."""
    load: float = field(init=False)
    """Above that, for each sensor."""
    jitter: float = field(init=False)
    """How much a sensor changes from one frame to the next."""
    life: np.ndarray = field(init=False)
    """For each region of the mat, the share of its sensors whose readings change."""
    roots: np.ndarray = field(init=False)
    """Of `shape`, in bytes, so that a week takes a few megabytes."""

    @property
    def shape(self) -> np.ndarray:
        """The mean load, upright and at most 32 places long. No place has none at all."""
        loads = np.square(self.roots, dtype=np.float32) + 0.01
        return loads * ((self.load or 1e-9) / loads.mean())


class Segmenter:
    """It is shown one file's frames in order."""

    def __init__(self, turned: Callable[[np.ndarray], np.ndarray], state_of: Callable[[np.ndarray], str]) -> None:
        self._turned, self._state_of = turned, state_of
        self._recent: deque[tuple[int, int]] = deque(maxlen=_RECENT_FRAMES)
        self._was_copy = False
        self._frames: list[np.ndarray] = []
        self._before: list[np.ndarray] = []

    def see(self, number: int, seconds: float, frame: Frame) -> Segment | str:
        """The segment that it belongs to, or `no-data` if it is unreadable, flat, or a stuck logger's copy."""
        if isinstance(pixels := frame.part(), Rejected) or self._is_dead(number, pixels):
            return NO_DATA
        blocks = cv2.resize(pixels, _BLOCKS, interpolation=cv2.INTER_AREA)
        if self._frames and not self._is_alike(seconds, blocks):
            self._end_segment([pixels])
        if not self._frames:
            self._begin_segment(seconds, pixels, blocks)
        self._frames.append(pixels)
        return self._segment

    def finish(self) -> None:
        if self._frames:
            self._end_segment([])

    def _is_dead(self, number: int, pixels: np.ndarray) -> bool:
        content = hash(pixels.tobytes())
        copied = [
            back
            for back, (at, other) in enumerate(self._recent)
            if content == other and (number - at <= _RECENT_FRAMES or back < _RECENT_SEEN)
        ]
        is_stuck = bool(copied) and (self._was_copy or copied[0] == 0)
        self._was_copy = bool(copied)
        self._recent.appendleft((number, content))
        return is_stuck or bool(pixels.min() == pixels.max())

    def _is_alike(self, seconds: float, blocks: np.ndarray) -> bool:
        return abs(seconds - self._began) < _LONGEST_SECONDS and np.abs(blocks - self._blocks).sum() <= self._leeway

    def _begin_segment(self, seconds: float, pixels: np.ndarray, blocks: np.ndarray) -> None:
        measures = frame_measures(level := self._turned(levelled(pixels)))
        is_body = not reason_from(measures)
        state = self._state_of(pixels) if is_body and not (is_saturated(pixels) or is_cut(level)) else NO_DATA
        self._segment = Segment(state, measures["contact"] * is_lying(measures))
        self._began, self._blocks = seconds, blocks
        self._leeway = (_BODYS_CHANGE if is_body else _BARE_CHANGE) * level.mean() * blocks.size

    def _end_segment(self, after: list[np.ndarray]) -> None:
        """Its neighbours give a lone frame something to be compared with."""
        segment, run = self._segment, [*self._before, *self._frames, *after]
        changes = np.abs(np.diff(run if len(run) > 1 else 2 * run, axis=0))
        segment.jitter = percentile(sizes := changes.mean(axis=(1, 2)), 50)
        changed = self._turned(changes[sizes <= segment.jitter].any(axis=0).astype(np.float32))
        segment.life = cv2.resize(changed, REGIONS, interpolation=cv2.INTER_AREA)
        level = self._turned(levelled(mean := np.mean(self._frames, axis=0)))
        segment.rest, segment.load = percentile(mean, UNLOADED_PERCENT), float(level.mean())
        shrink = 1 / math.ceil(max(level.shape) / _LONGEST_SIDE)
        small = cv2.resize(level, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA)
        segment.roots = np.round(255 * np.sqrt(small / (small.max() or 1))).astype(np.uint8)
        self._before, self._frames = self._frames[-1:], []
