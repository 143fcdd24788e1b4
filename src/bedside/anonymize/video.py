"""Graded blur of a video. Only its pictures are written, so the result has no sound and none of its metadata."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from fractions import Fraction
from itertools import chain, pairwise
from pathlib import Path

import av
import numpy as np
from av.video.reformatter import ColorPrimaries, ColorRange, Colorspace, ColorTrc

from bedside.access.admission import ContentCheck
from bedside.anonymize.blur import graded_blur
from bedside.anonymize.settings import Anonymize
from bedside.core.errors import Rejected
from bedside.core.parallel import progress
from bedside.faces.geometry import resize, size_of
from bedside.faces.identity import find_patient
from bedside.faces.locator import scenes_of
from bedside.faces.scene import Scene
from bedside.faces.settings import Locate
from bedside.faces.tracker import Follower
from bedside.media.video import DAMAGED, ENDS_EARLY, Video, as_stored, playing_time

_TICK = Fraction(1, 1000)
_GREY = 128


def blur_video(
    video: Video, target: Path, locate: Locate, settings: Anonymize, patient: np.ndarray | None, check: ContentCheck
) -> str | None:
    """Each frame keeps its time, and a damaged stretch is grey. Raises `Rejected`.

    It returns what is wrong with the file, or else the usual reason if no frame shows the patient.
    """
    scenes, first_wh = _located(video, locate, patient, check)
    size_wh, faults = _even_size(first_wh, settings.size), []

    def blurred() -> Iterator[tuple[float, np.ndarray]]:
        for number, frame in enumerate(progress(video.frames(), "blurring frames")):
            if isinstance(pixels := frame.part(), Rejected):
                faults.append(str(pixels))
                shown = np.full((*size_wh[::-1], 3), _GREY, np.uint8)
            else:
                scene = scenes[number].moved(np.divide(size_wh, size_of(pixels)))
                shown = graded_blur(resize(pixels, size_wh), scene, settings)
            if ENDS_EARLY not in faults[-1:]:
                yield playing_time(frame.time, number), shown

    _write(target, size_wh, blurred())
    reasons = Counter(scene.reason for scene in scenes.values())
    return faults[0] if faults else None if None in reasons else reasons.most_common(1)[0][0]


def _located(
    video: Video, locate: Locate, patient: np.ndarray | None, check: ContentCheck
) -> tuple[dict[int, Scene], tuple[int, int]]:
    """Each frame's faces, and the video's size. Who the patient is shows only at the end, so it is read twice."""
    # The blur's strength goes by the largest face, so a visitor must be found in their first frame.
    follower, candidates, sightings, size_wh = Follower(locate, video.file, is_thorough=True), {}, [], None
    for number, frame in enumerate(progress(video.frames(), "frames")):
        if not isinstance(pixels := frame.part(), Rejected):
            check(as_stored(pixels))
            seconds, size_wh = playing_time(frame.time, number), size_wh or size_of(pixels)
            faces = follower.faces_in(pixels, seconds)
            candidates[number] = scenes_of(faces, size_of(pixels))
            sightings.append(follower.sightings(pixels, faces, seconds))
    if size_wh is None:
        raise Rejected(DAMAGED)
    scenes, last_seen = {}, list[Scene]()
    for (number, found), verdict in zip(candidates.items(), find_patient(sightings, patient), strict=True):
        # A face that is missed is still there, and needs as strong a blur as it did.
        scenes[number] = Scene.chosen(last_seen := found or last_seen, verdict)
    return scenes, size_wh


def _even_size(size_wh: tuple[int, int], longer: int) -> tuple[int, int]:
    width, height = (max(2, 2 * round(side * min(1, longer / max(size_wh)) / 2)) for side in size_wh)
    return width, height


def _write(target: Path, size_wh: tuple[int, int], frames: Iterable[tuple[float, np.ndarray]]) -> None:
    """H.264 in 4:2:0 with its index first, which is what browsers play."""
    with av.open(target, "w", options={"movflags": "faststart", "fflags": "bitexact"}) as output:
        # Without look-ahead or reordering, each frame comes out as it goes in, and can be given its length.
        track = output.add_stream("libx264", options={"crf": "18", "tune": "zerolatency"}, time_base=_TICK)
        codec = track.codec_context
        codec.width, codec.height = size_wh
        codec.pix_fmt, codec.thread_count, codec.time_base = "yuv420p", 1, _TICK
        codec.colorspace, codec.color_range = Colorspace.ITU709, ColorRange.MPEG
        codec.color_primaries, codec.color_trc = ColorPrimaries.BT709, ColorTrc.BT709
        tick, lasts = -1, round(playing_time(None, 1) / _TICK)
        for (seconds, pixels), (following, _) in pairwise(chain(frames, [(math.inf, np.empty(0))])):
            frame = av.VideoFrame.from_ndarray(np.asarray(pixels), "rgb24").reformat(
                format="yuv420p", dst_colorspace=Colorspace.ITU709, dst_color_range=ColorRange.MPEG, threads=1
            )
            frame.pts = tick = max(tick + 1, round(seconds / _TICK))
            lasts = max(1, round(following / _TICK) - tick) if following < math.inf else lasts
            for packet in track.encode(frame):
                packet.duration = lasts
                output.mux(packet)
        output.mux(track.encode())
