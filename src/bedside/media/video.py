"""Pictures taken from a video at a steady rate, by each frame's own time, and the damage between them.

PyAV is imported where it is used, because a computer that reads only mats has none.
"""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial
from typing import IO, TYPE_CHECKING, NamedTuple

import cv2
import numpy as np

from bedside.core.errors import Rejected
from bedside.media.images import JPEG_START, MAX_PIXELS, TOO_MANY_PIXELS
from bedside.media.streams import Frame, Stream
from bedside.media.tree import READ_ERRORS, Tree

if TYPE_CHECKING:
    from av import Packet, VideoFrame

DAMAGED, ENDS_EARLY = FAULTS = "video is damaged", "video ends early"
MAX_PICTURES, _FASTEST_RATE, _USUAL_RATE = 2_000_000, 240, 25
_SLACK_SECONDS = 0.0011  # Matroska rounds times to a millisecond.
_JITTER_SECONDS = 0.02  # A frame this near to where the stated rate puts it is taken to be there.
_SOUND_DELAY_SECONDS = 0.15  # A stated length may count the delays of its codecs.
_LEAST_GAP_BYTES = 2048
_OPTIONS = {
    # None of these formats is a playlist, and with no protocol FFmpeg can open no other file or address.
    "format_whitelist": "asf,avi,dhav,dv,flv,h264,hevc,hxvs,ifv,ivf,live_flv,m4v,matroska,mjpeg,mov,mpeg,mpegts,"
    "mpegvideo,mpjpeg,mxf,nut,obu,ogg,rm,wtv,yuv4mpegpipe",
    "protocol_whitelist": "none",
    # The rate to assume for a bare stream. FFmpeg's own 25 would pass for a camera's.
    "framerate": "1000",
    # An AVI file's frames have no times but their places in its index, so it is read by that. No time is made up.
    "fflags": "+sortdts-genpts",
}
_ERRORS = (*READ_ERRORS, ValueError)


@dataclass
class Video(Stream):
    """It decodes forward from the start, because seeking lands on different frames in different codecs."""

    tree: Tree
    file: str
    per_second: float | None
    """None takes every frame, and so does a stream that states no times."""

    def frames(self) -> Iterator[Frame]:
        """What was lost comes as frames rejected for one of `FAULTS`. A bare stream's frames may have no time."""
        with self._opened() as decoder:
            spans, span, per_second = decoder.spans(), None, self.per_second if decoder.has_times else None
            for number, span in enumerate(_when_due(spans, decoder.rate, per_second) if per_second else spans):
                if self.per_second and number >= MAX_PICTURES:
                    raise Rejected(f"video gives over {MAX_PICTURES:,} pictures")
                time = round(span.seconds, 3) if decoder.has_times else None
                yield Frame(span.read, time) if span.read else Frame.rejected(DAMAGED, time)
        if span is None:
            raise Rejected(DAMAGED)
        if decoder.is_cut_short:
            end = span.seconds + (1 / per_second if per_second else span.lasts)
            yield Frame.rejected(ENDS_EARLY, round(end, 3) if decoder.has_times else None)

    def seconds(self) -> float | None:
        """The length that the file states."""
        with self._opened() as decoder:
            return decoder.length

    def started(self) -> datetime | None:
        """What the recorder's clock showed at the first frame, in a format that keeps it."""
        with self._opened() as decoder:
            return datetime(1970, 1, 1) + timedelta(seconds=decoder.start) if decoder.format == "dhav" else None

    @contextmanager
    def _opened(self) -> Iterator["_Decoder"]:
        with self.tree.open(self.file) as file, (decoder := _Decoder(_Bytes(file))).container:
            yield decoder


class _Reshaped(np.ndarray):
    """A frame that is shown otherwise than it is stored."""

    stored: np.ndarray


def as_stored(pixels: np.ndarray) -> np.ndarray:
    """The pixels by which labels and exclusions know a frame."""
    return getattr(pixels, "stored", pixels)


def playing_time(time: str | float | None, number: int) -> float:
    """A stream without times is played, and its faces followed, at a usual rate. This is never reported."""
    return number / _USUAL_RATE if time is None else float(time)


class _Span(NamedTuple):
    """The time for which a frame shows, or a stretch that was lost."""

    seconds: float
    lasts: float
    read: Callable[[], np.ndarray] | None = None


def _when_due(spans: Iterator[_Span], rate: float | None, per_second: float) -> Iterator[_Span]:
    """The frames that are showing when a picture is due. A lost stretch gives one span at its start, and one a picture.

    At a steady rate, picture n is exactly frame int(n * step), since stored ids and labels go by a picture's number.
    """
    rate = rate or _FASTEST_RATE
    step, due, number, first = rate / per_second, 0, 0, None
    for span in spans:
        if not span.read:
            count = max(1, math.ceil((span.lasts - _SLACK_SECONDS) * min(rate, per_second)))
            yield from (_Span(span.seconds + each / min(rate, per_second), 0) for each in range(count))
            continue
        first = span.seconds if first is None else first
        if abs(span.seconds - first - number / rate) < _JITTER_SECONDS:
            until = number + min(1, step)
        else:
            until = (span.seconds - first + min(span.lasts, 1 / per_second) - _SLACK_SECONDS) * rate
        if due * step < until:
            yield span
            due = max(due + 1, math.floor(until / step))
            due += due * step < until
        number += 1


class _Bytes:
    """A file without its name, which FFmpeg would take for evidence, and without exceptions, which PyAV would print."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self.tell, self.has_failed = file, file.tell, False

    def read(self, size: int) -> bytes:
        try:
            return self._file.read(size)
        except _ERRORS:
            self.has_failed = True
            return b""

    def seek(self, offset: int, whence: int = 0) -> int:
        try:
            return self._file.seek(offset, whence)
        except _ERRORS:
            return -1


class _Decoder:
    """Reads one video from its start, and goes on after damage. Raises `Rejected` unless the file holds a video."""

    def __init__(self, file: _Bytes) -> None:
        import av

        forced = "mjpeg" if file.read(len(JPEG_START)) == JPEG_START else None
        file.seek(0)
        try:
            container = av.open(file, "r", forced, container_options=_OPTIONS, metadata_errors="ignore")
        except (av.FFmpegError, *_ERRORS):
            raise Rejected(DAMAGED) from None
        tracks = [one for one in container.streams.video if not one.disposition & av.stream.Disposition.attached_pic]
        if not tracks or (codec := tracks[0].codec_context) is None:
            raise Rejected(DAMAGED)
        self.container, self.format, self._file, self._track = container, container.format.name, file, tracks[0]
        self._colours, self._pixel_aspect = av.video.reformatter.VideoReformatter(), tracks[0].sample_aspect_ratio or 1
        if codec.width * codec.height * max(1, self._pixel_aspect) > MAX_PIXELS:
            raise Rejected(TOO_MANY_PIXELS)
        codec.thread_count, codec.options = 1, {"max_pixels": str(MAX_PIXELS)}
        flags = av.format.Flags(container.format.flags)
        self._is_bare = self.format in ("mjpeg", "mpjpeg") or av.format.Flags.no_timestamps in flags
        rate = codec.framerate if self._is_bare else self._track.average_rate or self._track.guessed_rate
        self.rate = float(rate) if rate and rate <= _FASTEST_RATE else None
        """Frames a second, on average. A browser's recording and a bare stream of JPEGs state none."""
        self.has_times = bool(self.rate) or not self._is_bare
        self.start = self._seconds(self._track.start_time) or 0.0
        self.length = None if self._is_bare or not container.duration else container.duration / av.time_base
        if self.format == "avi" and self._track.frames:  # FFmpeg shortens its length to fit the file.
            self.length = self._seconds(self._track.frames)
        self._end, self._is_broken, self.is_cut_short = self.start, False, False
        """Once all is read: where its pictures end, whether in damage, and whether the file promised more."""

    def spans(self) -> Iterator[_Span]:
        """In seconds from the start. A frame can be expected to show for as long as the one before."""
        origin, seconds, lasts, known_until = None, 0.0, 1 / (self.rate or _FASTEST_RATE), 0.0
        for frame, follows_damage, is_intact in self._decoded():
            stated = self._seconds(frame.dts if frame.pts is None else frame.pts)
            if origin is None:
                first = self.start if stated is None else stated
                origin = min(self.start, first) if follows_damage else first
                seconds = first - origin
            elif is_intact or stated is None:  # A damaged frame's time may be damaged too.
                # A bare stream has no times, and the last frames of some files lose theirs.
                step = lasts if stated is None or stated - origin <= seconds else stated - origin - seconds
                seconds, lasts = seconds + step, lasts if follows_damage else step
            if is_intact:
                if follows_damage:
                    yield _Span(min(known_until, seconds), max(0, seconds - known_until))
                yield _Span(seconds, lasts, partial(self._pixels, frame))
                known_until = seconds + lasts
        if known_until and self._is_broken and not self.is_cut_short:
            yield _Span(known_until, max(0, self._end - (origin or 0) - known_until))

    def _decoded(self) -> Iterator[tuple["VideoFrame", bool, bool]]:
        """Each frame, whether it follows damage, and whether it is intact. None is, until the next key frame."""
        import av

        has_key = False
        for packet, is_whole in self._packets():
            try:
                frames = self._track.codec_context.decode(packet)
            except av.FFmpegError:
                frames, is_whole = [], False
            self._is_broken |= not is_whole
            has_key = is_whole and (has_key or packet is None or packet.is_keyframe)
            for frame in frames:
                follows_damage = self._is_broken
                self._is_broken = frame.is_corrupt or (follows_damage and not (has_key and frame.key_frame))
                yield frame, follows_damage, not self._is_broken

    def _packets(self) -> Iterator[tuple["Packet | None", bool]]:
        """Each of the video's, and whether it is whole and follows the last. None flushes the decoder."""
        import av

        gaps, used_bytes, reached, is_whole = _Gaps(), 0, 0.0, True
        is_indexed = self.format.startswith(("avi", "mov"))
        try:
            for packet in (one for one in self.container.demux() if one.size):
                ticks = (packet.dts or packet.pts or 0, packet.pts or packet.dts or 0, packet.duration or 0)
                decoded_at, shown_at, lasts = (float(each * packet.time_base) for each in ticks)
                lasts = lasts or 1 / (self.rate or 1)
                reached = max(reached, shown_at + lasts)
                if packet.stream_index == self._track.index:
                    self._end, is_whole = max(self._end, shown_at + lasts), not packet.is_corrupt
                    follows_gap = not is_indexed and gaps.precedes(decoded_at, lasts, (packet.pos or 0) - used_bytes)
                    yield packet, is_whole and not follows_gap
                used_bytes += packet.size
        except (av.FFmpegError, *_ERRORS):
            is_whole = False
        delay = _SOUND_DELAY_SECONDS + self._track.codec_context.reorder_depth / (self.rate or 1)
        self.is_cut_short = self._file.has_failed or not is_whole or reached + delay < (self.length or 0)
        yield None, True

    def _pixels(self, frame: "VideoFrame") -> np.ndarray:
        """RGB bytes, as a player shows them."""
        from av import FFmpegError
        from av.sidedata.sidedata import SideDataContainer
        from av.video.reformatter import ColorPrimaries, ColorTrc

        is_hdr = frame.color_trc in (ColorTrc.SMPTE2084, ColorTrc.ARIB_STD_B67)
        is_wide = frame.color_primaries in (ColorPrimaries.BT2020, ColorPrimaries.SMPTE431, ColorPrimaries.SMPTE432)
        try:
            # Labels and exclusions go by a hash of these bytes, so the conversion must stay exactly this one.
            converted = self._colours.reformat(
                frame,
                format="bgr24",
                interpolation="BICUBIC",
                dst_color_trc=ColorTrc.BT709 if is_hdr else None,
                dst_color_primaries=ColorPrimaries.BT709 if is_wide else None,
                threads=1,
            )
        except FFmpegError:
            raise Rejected(DAMAGED) from None
        shown = plain = cv2.cvtColor(converted.to_ndarray(), cv2.COLOR_BGR2RGB)
        if frame.interlaced_frame or self._pixel_aspect != 1:
            # The two fields of an interlaced frame show different moments, so one is used.
            size_wh = max(1, round(frame.width * self._pixel_aspect)), frame.height
            shown = cv2.resize(plain[::2] if frame.interlaced_frame else plain, size_wh, interpolation=cv2.INTER_CUBIC)
        # `frame.side_data` would tie the frame into a cycle, and keep it in memory until the collector runs.
        if matrix := SideDataContainer(frame).get("DISPLAYMATRIX"):  # type: ignore[call-arg]
            shown = _displayed(shown, np.frombuffer(bytes(matrix), np.int32).reshape(3, 3))
        if shown is plain:
            return plain
        reshaped = np.ascontiguousarray(shown).view(_Reshaped)
        reshaped.stored = np.rot90(plain, round(frame.rotation / 90))
        return reshaped

    def _seconds(self, ticks: int | None) -> float | None:
        """By the file's own clock, which need not start at 0."""
        if ticks is None or self._is_bare or not self._track.time_base:
            return None
        return float(ticks * self._track.time_base)


class _Gaps:
    """FFmpeg passes over bytes that make no sense. That tells damage from a pause, in which only time is skipped."""

    def __init__(self) -> None:
        self._due, self._unused, self._usual = math.inf, -math.inf, 0.0

    def precedes(self, seconds: float, lasts: float, unused_bytes: int) -> bool:
        """Whether a frame comes late, after far more bytes than headers and padding have yet taken between two."""
        skipped, is_late = max(0, unused_bytes - self._unused), seconds > self._due
        self._due, self._unused = seconds + 1.5 * lasts, max(unused_bytes, self._unused)
        if is_late and skipped > 2 * self._usual + _LEAST_GAP_BYTES:
            return True
        self._usual = max(self._usual, skipped if math.isfinite(skipped) else 0)
        return False


def _displayed(pixels: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """The matrix takes (x, y) to (a x + c y, b x + d y): a quarter turn, a mirror, or both (ISO 14496-12)."""
    (a, b), (c, d) = matrix[:2, :2].tolist()
    if abs(b) > abs(a):
        pixels, a, d = pixels.swapaxes(0, 1), c, b
    return pixels[:: -1 if d < 0 else 1, :: -1 if a < 0 else 1]
