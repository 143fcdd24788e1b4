"""Graded blur of a video. Only its pictures are written, so the result has no sound and none of its metadata."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from bedside.anonymize.blur import graded_blur
from bedside.anonymize.settings import Anonymize
from bedside.core.errors import BedsideError
from bedside.core.parallel import progress
from bedside.faces.following import MAX_GAP_SECONDS, Follower
from bedside.faces.geometry import resize, size_of
from bedside.faces.identity import Patient, alone
from bedside.faces.locating import scenes_of
from bedside.faces.scene import AMBIGUOUS, Scene
from bedside.faces.settings import Locate
from bedside.sources.admission import ContentCheck
from bedside.sources.files.video import Video

SUFFIX = "mp4"
_USUAL_RATE, _RATES = 25, (1, 60)


def blur_video(
    video: Video, target: Path, locate: Locate, settings: Anonymize, patient: Patient | None, check: ContentCheck
) -> str | None:
    """At a steady rate, with each frame shown until the next one's time. Raises `Rejected`.

    If no frame shows the patient, it returns the usual reason.
    """
    rate, writer, written = float(np.clip(video.stated_rate() or _USUAL_RATE, *_RATES)), None, 0
    reasons: Counter[str | None] = Counter()
    try:
        shown, size_wh = None, None
        for seconds, pixels, scene, reason in _located(video, locate, patient, check):
            reasons[reason] += 1
            size_wh = size_wh or _even_size(size_of(pixels), settings.size)
            writer = writer or _writer(target, rate, size_wh)
            while shown is not None and written < round(seconds * rate):
                writer.write(shown)
                written += 1
            blurred = graded_blur(resize(pixels, size_wh), scene.moved(np.divide(size_wh, size_of(pixels))), settings)
            shown = cv2.cvtColor(blurred, cv2.COLOR_RGB2BGR)
        assert writer and shown is not None
        writer.write(shown)
    finally:
        if writer:
            writer.release()
    return None if None in reasons else reasons.most_common(1)[0][0]


def _located(
    video: Video, locate: Locate, patient: Patient | None, check: ContentCheck
) -> Iterator[tuple[float, np.ndarray, Scene, str | None]]:
    """Each frame's seconds, pixels and faces, and why it has no patient.

    A face that is missed for a moment is still there: it is as large as it was, and another beside it is not alone.
    """
    follower, last_seen, last_in_company = Follower(locate), Scene(), -np.inf
    for frame in progress(video.frames(), "frames"):
        check(pixels := frame.read())
        seconds, faces = float(frame.time or 0), follower.faces_in(pixels)
        scenes = scenes_of(faces, size_of(pixels))
        last_seen = Scene.without_patient(scenes) if faces else last_seen
        last_in_company = seconds if len(faces) > 1 else last_in_company
        if patient:
            verdict = patient.find(follower.sightings(pixels, faces, seconds))
        else:
            verdict = AMBIGUOUS if seconds - last_in_company <= MAX_GAP_SECONDS else alone(faces)
        if isinstance(verdict, str):
            yield seconds, pixels, last_seen, verdict
        else:
            yield seconds, pixels, scenes[verdict], None


def _even_size(size_wh: tuple[int, int], longer: int) -> tuple[int, int]:
    width, height = (max(2, 2 * round(side * min(1, longer / max(size_wh)) / 2)) for side in size_wh)
    return width, height


def _writer(target: Path, rate: float, size_wh: tuple[int, int]) -> cv2.VideoWriter:
    writer = cv2.VideoWriter(str(target), cv2.CAP_FFMPEG, cv2.VideoWriter.fourcc(*"mp4v"), rate, size_wh)
    if not writer.isOpened():
        raise BedsideError("This build of OpenCV cannot write videos. Install opencv-python-headless from PyPI.")
    return writer
