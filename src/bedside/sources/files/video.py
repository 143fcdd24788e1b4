"""Pictures taken from a video at a steady rate, by each frame's own time."""

import math
import os
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import IO

import cv2
import numpy as np

from bedside.core.errors import Rejected
from bedside.sources.files import limits
from bedside.sources.files.containers import Frame, Stream
from bedside.sources.files.tree import Tree
from bedside.sources.settings import Source

# A damaged file becomes a rejected row; FFmpeg need not describe it too.
os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")

DAMAGED, ENDS_EARLY = "video is damaged", "video ends early"
# Matroska rounds times to a millisecond.
_SLACK_SECONDS = 0.0011
# A frame this near to where the stated rate puts it is taken to be there.
_JITTER_SECONDS = 0.02
_FASTEST_RATE = 240
_MATROSKA = b"\x1a\x45\xdf\xa3"


@dataclass
class Video(Stream):
    """It decodes forward from the start, because seeking lands on different frames in different codecs.

    A file's stated rate and length are averages or guesses, and count the frames that a trim has hidden.
    """

    tree: Tree
    file: str
    per_second: float | None
    """None takes every frame that there is, and does not report a missing end."""

    def frames(self) -> Iterator[Frame]:
        with self._opened() as capture:
            shown = _grabbed(capture)
            if self.per_second:
                shown = _when_due(shown, _stated_rate(capture) or _FASTEST_RATE, self.per_second)
            seconds = None
            for seconds, _ in shown:
                yield Frame(partial(_retrieved, capture), round(seconds, 3))
        if seconds is None:
            raise Rejected(DAMAGED)
        if self.per_second and self.is_cut_short():
            yield Frame.rejected(ENDS_EARLY, round(seconds + 1 / self.per_second, 3))

    def is_cut_short(self) -> bool:
        with self.tree.open(self.file) as stream:
            return _stated_bytes(stream) > (self.tree.size(self.file) or math.inf)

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


def _when_due(shown: Iterator[tuple[float, float]], rate: float, per_second: float) -> Iterator[tuple[float, float]]:
    """The frames that are showing when a picture is due.

    At a steady rate, picture n is exactly frame int(n * step), since stored ids and labels go by a picture's number.
    """
    step, due, taken = rate / per_second, 0, 0
    for number, (seconds, lasts) in enumerate(shown):
        if abs(seconds - number / rate) < _JITTER_SECONDS:
            until = number + min(1, step)
        else:
            until = (seconds + min(lasts, 1 / per_second) - _SLACK_SECONDS) * rate
        if due * step < until:
            if (taken := taken + 1) > limits.MAX_VIDEO_PICTURES:
                raise Rejected(limits.TOO_MANY_PICTURES)
            yield seconds, lasts
            due = max(due + 1, math.floor(until / step))
            due += due * step < until


def _stated_bytes(file: IO[bytes]) -> int:
    """Where an AVI, Matroska or MP4 file says that its pictures end. A file that was streamed does not say: 0."""
    start = file.read(16)
    if start[:4] == b"RIFF":
        return 0 if start[4:8] == b"\xff" * 4 else 8 + int.from_bytes(start[4:8], "little")
    if start[:4] == _MATROSKA:
        file.seek(0)
        file.seek(_element_bytes(file), os.SEEK_CUR)
        return _element_bytes(file) + file.tell()
    place, end = 0, 0
    while len(start) == 16 and start[4:8].isalpha():
        size, name, long_size = struct.unpack(">I4sQ", start)
        if (size := long_size if size == 1 else size) < 8:
            break
        place += size
        end = place if name == b"mdat" else end
        file.seek(min(place, limits.MAX_RECORDING_BYTES))
        start = file.read(16)
    return end


def _element_bytes(file: IO[bytes]) -> int:
    """Reads a Matroska element's id and size. The size's first set bit gives its width, and all ones mean unknown."""
    first = file.read(5)[4:]
    width = 9 - int.from_bytes(first).bit_length()
    unknown = (1 << 7 * width) - 1
    size = int.from_bytes(first + file.read(width - 1)) & unknown
    return 0 if size == unknown else size


def _retrieved(capture: cv2.VideoCapture) -> np.ndarray:
    decoded, frame = capture.retrieve()
    if not decoded:
        raise Rejected(DAMAGED)
    return cv2.cvtColor(frame, cv2.COLOR_BGR2RGB)
