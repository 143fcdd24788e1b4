"""Pictures taken from a video at a steady rate, by each frame's own time."""

import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np

from bedside.core.errors import Rejected
from bedside.sources.files import limits
from bedside.sources.files.containers import Frame, Stream
from bedside.sources.files.tree import Tree
from bedside.sources.settings import Source

# A damaged file becomes a rejected row; FFmpeg need not describe it too.
os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")

DAMAGED = "video is damaged"
# Matroska rounds times to a millisecond.
_SLACK_SECONDS = 0.0011
_FASTEST_RATE = 240


@dataclass
class Video(Stream):
    """It decodes forward from the start, because seeking lands on different frames in different codecs.

    A file's stated rate and length are averages or guesses, and count the frames that a trim has hidden.
    """

    tree: Tree
    file: str
    per_second: float | None
    """None takes every frame."""

    def frames(self) -> Iterator[Frame]:
        with self._opened() as capture:
            period, due, taken = 1 / self.per_second if self.per_second else 0.0, 0.0, 0
            for seconds, lasts in _grabbed(capture):
                # The frame that is showing when a picture is due.
                if (until := seconds + min(lasts, period) - _SLACK_SECONDS) > due or not period or not taken:
                    due, taken = (math.floor(max(until, seconds) / period) + 1) * period if period else 0, taken + 1
                    if period and taken > limits.MAX_VIDEO_PICTURES:
                        raise Rejected(limits.TOO_MANY_PICTURES)
                    yield Frame(partial(_retrieved, capture), round(seconds, 3))
            if not taken:
                raise Rejected(DAMAGED)

    def stated_rate(self) -> float | None:
        with self._opened() as capture:
            return _stated_rate(capture)

    @contextmanager
    def _opened(self) -> Iterator[cv2.VideoCapture]:
        # Given a stream and no name, FFmpeg cannot be sent to other files or addresses by a playlist.
        with self.tree.open(self.file) as stream:
            capture = cv2.VideoCapture(stream, cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1])
            try:
                capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)
                self._check(capture)
                yield capture
            finally:
                capture.release()

    def _check(self, capture: cv2.VideoCapture) -> None:
        if not capture.isOpened():
            raise Rejected(DAMAGED)
        if capture.get(cv2.CAP_PROP_FRAME_WIDTH) * capture.get(cv2.CAP_PROP_FRAME_HEIGHT) > limits.MAX_PIXELS:
            raise Rejected(limits.TOO_MANY_PIXELS)
        rate, count = _stated_rate(capture), capture.get(cv2.CAP_PROP_FRAME_COUNT)
        if rate and self.per_second and count * min(1, self.per_second / rate) > limits.MAX_VIDEO_PICTURES:
            raise Rejected(limits.TOO_MANY_PICTURES)


def parts(tree: Tree, file: str, source: Source) -> Video:
    return Video(tree, file, source.frames_per_second)


def _stated_rate(capture: cv2.VideoCapture) -> float | None:
    """A browser's recording states the ticks of its clock instead."""
    return rate if 0 < (rate := capture.get(cv2.CAP_PROP_FPS)) <= _FASTEST_RATE else None


def _grabbed(capture: cv2.VideoCapture) -> Iterator[tuple[float, float]]:
    """Each frame's seconds from the first, and how long it can be expected to show: as long as the one before."""
    first, seconds, lasts = None, 0.0, 1 / (_stated_rate(capture) or _FASTEST_RATE)
    while capture.grab():
        stated = capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
        if first is None:
            first = stated
        else:
            # A bare stream has no times, and the last frames of some files lose theirs.
            lasts = stated - first - seconds if stated - first > seconds else lasts
            seconds += lasts
        yield seconds, lasts


def _retrieved(capture: cv2.VideoCapture) -> np.ndarray:
    decoded, frame = capture.retrieve()
    if not decoded:
        raise Rejected(DAMAGED)
    return cv2.cvtColor(frame, cv2.COLOR_BGR2RGB)
