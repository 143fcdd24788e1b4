"""Pictures taken from a video at a steady rate."""

import math
import os
from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np

from bedside.core.errors import Rejected
from bedside.sources.files import limits
from bedside.sources.files.containers import Parts
from bedside.sources.files.tree import Tree
from bedside.sources.settings import Source

# A damaged file becomes a rejected row; FFmpeg need not describe it too.
os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")


def parts(tree: Tree, file: str, source: Source) -> Parts:
    return _Frames(tree, file, source.frames_per_second)


class _Frames(Sequence[np.ndarray | Rejected]):
    """It decodes forward from the start, because seeking lands on different frames in different codecs."""

    def __init__(self, tree: Tree, file: str, per_second: float) -> None:
        self._tree, self._file = tree, file
        self._rewind()
        rate, count = self._capture.get(cv2.CAP_PROP_FPS), self._capture.get(cv2.CAP_PROP_FRAME_COUNT)
        if not rate > 0:
            raise Rejected("video is damaged")
        if (
            self._capture.get(cv2.CAP_PROP_FRAME_WIDTH) * self._capture.get(cv2.CAP_PROP_FRAME_HEIGHT)
            > limits.MAX_PIXELS
        ):
            raise Rejected(limits.TOO_MANY_PIXELS)
        if count <= 0:
            # A browser's recording does not state its length.
            while self._capture.grab():
                self._grabbed += 1
            count = self._grabbed
            self._rewind()
        self._step = max(1.0, rate / per_second)
        self._length = math.ceil(count / self._step)
        if self._length > limits.MAX_VIDEO_FRAMES:
            raise Rejected(f"video gives over {limits.MAX_VIDEO_FRAMES:,} pictures")

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, part: Any) -> Any:
        if not 0 <= part < self._length:
            raise IndexError(part)
        needed = int(part * self._step) + 1
        if needed < self._grabbed:
            self._rewind()
        while self._grabbed < needed:
            if not self._capture.grab():
                return Rejected("video ends early")
            self._grabbed += 1
        decoded, frame = self._capture.retrieve()
        return cv2.cvtColor(frame, cv2.COLOR_BGR2RGB) if decoded else Rejected("video is damaged")

    def _rewind(self) -> None:
        # Given a stream and no name, FFmpeg cannot be sent to other files or addresses by a playlist.
        self._stream = self._tree.open(self._file)
        self._capture = cv2.VideoCapture(self._stream, cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1])
        self._capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)
        self._grabbed = 0
