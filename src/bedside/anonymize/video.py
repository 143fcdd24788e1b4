"""Graded blur of a video. Only its pictures are written, so the result has no sound and none of its metadata."""

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from bedside.anonymize.blur import graded_blur
from bedside.anonymize.settings import Anonymize
from bedside.core.errors import BedsideError
from bedside.core.parallel import progress
from bedside.faces.following import Follower
from bedside.faces.geometry import resize, size_of
from bedside.faces.identity import Patient, alone
from bedside.faces.locating import scenes_of
from bedside.faces.scene import Scene
from bedside.faces.settings import Locate
from bedside.sources.admission import ContentCheck
from bedside.sources.files.video import Video

SUFFIX = "mp4"
_USUAL_RATE, _RATES = 25, (1, 60)


def blur_video(
    video: Video, target: Path, locate: Locate, settings: Anonymize, patient: Patient | None, check: ContentCheck
) -> None:
    """At a steady rate, with each frame shown until the next one's time. Raises `Rejected`."""
    rate, writer, written = float(np.clip(video.stated_rate() or _USUAL_RATE, *_RATES)), None, 0
    try:
        shown = None
        for seconds, pixels in _blurred(video, locate, settings, patient, check):
            writer = writer or _writer(target, rate, size_of(pixels))
            while shown is not None and written < round(seconds * rate):
                writer.write(shown)
                written += 1
            shown = cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR)
        assert writer and shown is not None
        writer.write(shown)
    finally:
        if writer:
            writer.release()


def _blurred(
    video: Video, locate: Locate, settings: Anonymize, patient: Patient | None, check: ContentCheck
) -> Iterator[tuple[float, np.ndarray]]:
    follower, size_wh, last_seen = Follower(locate), None, Scene()
    for frame in progress(video.frames(), "frames"):
        check(pixels := frame.read())
        seconds, faces = float(frame.time or 0), follower.faces_in(pixels)
        scenes = scenes_of(faces, size_of(pixels))
        verdict = patient.find(follower.sightings(pixels, faces, seconds)) if patient else alone(faces)
        # A face that is missed for a moment is still there, and as large.
        last_seen = Scene.without_patient(scenes) if faces else last_seen
        scene = last_seen if isinstance(verdict, str) else scenes[verdict]
        size_wh = size_wh or _even_size(size_of(pixels), settings.size)
        yield seconds, graded_blur(resize(pixels, size_wh), scene.moved(np.divide(size_wh, size_of(pixels))), settings)


def _even_size(size_wh: tuple[int, int], longer: int) -> tuple[int, int]:
    width, height = (max(2, 2 * round(side * min(1, longer / max(size_wh)) / 2)) for side in size_wh)
    return width, height


def _writer(target: Path, rate: float, size_wh: tuple[int, int]) -> cv2.VideoWriter:
    writer = cv2.VideoWriter(str(target), cv2.CAP_FFMPEG, cv2.VideoWriter.fourcc(*"mp4v"), rate, size_wh)
    if not writer.isOpened():
        raise BedsideError("This build of OpenCV cannot write videos. Install opencv-python-headless from PyPI.")
    return writer
