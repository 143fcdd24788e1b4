"""A night's files as tracks of what the model saw."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from itertools import groupby, starmap
from typing import NoReturn

from bedside.core.errors import BedsideError, Rejected
from bedside.export.inputs import InputFiles, Observation
from bedside.export.model import Model
from bedside.export.pictures import observe_pictures
from bedside.export.recordings import MatReader, Orientation
from bedside.media.mats.columns import NoNumbers
from bedside.media.times import Moment, Order, moment, stamp_in_path
from bedside.media.tree import Tree
from bedside.media.video import FAULTS, Video
from bedside.readers.entry import Entry
from bedside.readers.layouts.video import identified
from bedside.readers.vocabulary import tidy
from bedside.timelines.clock import date_order, place, unit_of
from bedside.timelines.segments import Segmenter
from bedside.timelines.settings import TimelineOptions
from bedside.timelines.states import NO_DATA, States
from bedside.timelines.track import OTHER_TIMES, Track

# A posture lasts for minutes, so one frame in so many seconds is scored.
SECONDS_A_FRAME = 5
# Frames whose time is unreadable, for each whose time is not. A log may also be cut at both ends.
_MOST_UNTIMED = 0.05
_FEWEST_FROZEN = 3


def tracks_of(model: Model, inputs: InputFiles, states: States, options: TimelineOptions) -> list[Track]:
    require_one_subject(inputs.entries)
    score = _of_recordings if states.of_a_mat else _of_videos
    return [track for track in score(model, inputs, states, options) if len(track)]


def require_one_subject(entries: Sequence[Entry]) -> None:
    if len({tidy(entry.subject) for entry in entries} - {None}) > 1:
        raise BedsideError("These files are of several subjects. A timeline is of one: give it one patient's files.")


def _of_videos(model: Model, inputs: InputFiles, states: States, options: TimelineOptions) -> Iterator[Track]:
    entries = (identified(inputs.tree, entry) for entry in inputs.entries)
    videos = replace(inputs, entries=[entry for entry in entries if entry.container or entry.reason])
    outlines = {entry.file: _outline_of_video(inputs.tree, entry, options) for entry in videos.entries}
    _check_early(list(outlines.values()), options)
    for file, group in groupby(observe_pictures(model, videos, options.patient, True), lambda each: each.file):
        track, observed = Track(file, every=0, began=outlines[file].began), list(group)
        for observation, is_frozen in zip(observed, frozen(observed), strict=True):
            if observation.frame is None:
                _refuse(file, observation.prediction.reason)
            if observation.prediction.reason in FAULTS:
                track.note = f"{file} is damaged or cut short. What could not be read of it is no-data."
            time = observation.frame * _declared_step(file, options) if observation.time is None else observation.time
            state = NO_DATA if is_frozen else states.of(observation.prediction)
            track.add(Moment(float(time), "elapsed"), partial(str, state))
            score = None if is_frozen else observation.prediction.expected
            track.scores.append(math.nan if score is None else score)
        yield track


def frozen(observed: Sequence[Observation]) -> list[bool]:
    """Several repeats in a row. A lone change among them is a key frame, which compresses the same picture anew."""
    repeats = [False, *(each.is_repeat for each in observed), False]
    same = [now or (before and after) for before, now, after in zip(repeats, repeats[1:], repeats[2:], strict=False)]
    runs = (list(run) for _, run in groupby(same))
    return [each and len(run) >= _FEWEST_FROZEN for run in runs for each in run]


def _outline_of_video(tree: Tree, entry: Entry, options: TimelineOptions) -> Track:
    if entry.reason:
        _refuse(entry.file, entry.reason)
    video = Video(tree, entry.file, None)
    with _required(entry.file):
        if next(video.frames()).time is None:
            _declared_step(entry.file, options)
        started, seconds = None if options.ignore_times else video.started(), video.seconds()
    outline = Track(entry.file, 0, 0, started.isoformat() if started else _named_start(tree, entry.file))
    outline.add(Moment(0, "elapsed"))
    outline.add(Moment(seconds or 0, "elapsed"))
    return outline


def _declared_step(file: str, options: TimelineOptions) -> float:
    if not options.rate:
        raise BedsideError(
            f"{file} has no times to go by. Give --rate, its frames a second, and --start, such as 2026-03-14T22:00."
        )
    return 1 / options.rate


def _named_start(tree: Tree, file: str) -> str | None:
    """The folders that were named count too, as far up as a year's above a month's and a day's."""
    above = (tree.path if tree.is_zip else tree.folder).resolve().parts[-3:]
    return stamp_in_path("/".join([*above, file]))


def _check_early(outlines: Sequence[Track], options: TimelineOptions) -> None:
    """A few of each file's times show whether the files fit on one clock, long before all are scored."""
    if known := [outline for outline in outlines if len(outline)]:
        place(known, options)


def _of_recordings(model: Model, inputs: InputFiles, states: States, options: TimelineOptions) -> Iterator[Track]:
    readers = []
    for entry in inputs.entries:
        with _required(entry.file), suppress(NoNumbers):  # A note may lie among the recordings.
            readers.append(MatReader(model, inputs, entry))
    written = [] if options.ignore_times else [time for each in readers for time in each.recording.times.values()]
    order = date_order([time for time in written if isinstance(time, str)], options)
    logs = [_Log(reader, order, options) for reader in readers]
    _check_early([log.outline() for log in logs], options)
    if not options.as_is:
        orientation = Orientation()
        for reader in readers:
            orientation.check(reader)
        orientation.finish()
    return (log.track(states) for log in logs)


class _Log:
    """One mat recording, whose frames get their times from the file, or else from --rate."""

    def __init__(self, reader: MatReader, order: Order, options: TimelineOptions) -> None:
        recording = reader.recording
        self._reader, self._order, self._options = reader, order, options
        self._file, self._times = recording.file, recording.times
        self._began = (None if options.ignore_times else recording.began) or _named_start(recording.tree, self._file)
        has_times = 2 * sum(time is not None for time in self._times.values()) > len(self._times)
        if has_times and not options.ignore_times:
            self._step, self._unit = None, options.time_unit or recording.time_unit or unit_of(self._file, self._times)
        else:
            self._step, self._unit = _declared_step(self._file, options), ""

    def outline(self) -> Track:
        outline = Track(self._file, 0, 0, self._began, self._options.timezone)
        for found in filter(None, starmap(self._moment, self._times.items())):
            outline.add(found)
        return outline

    def track(self, states: States) -> Track:
        reader, options, timed, untimed = self._reader, self._options, 0, 0
        every = SECONDS_A_FRAME if options.shortest is None else min(SECONDS_A_FRAME, options.shortest)
        track = Track(self._file, every, self._step, self._began, options.timezone)
        segmenter = Segmenter(reader.upright, lambda pixels: states.of(reader.predict_body(pixels)))
        with _required(self._file):
            for number, frame in reader.frames():
                if found := self._moment(number, frame.time):
                    track.add(found, partial(segmenter.see, number, found.seconds, frame))
                timed, untimed = timed + bool(found), untimed + (not found)
        segmenter.finish()
        if untimed > (2 + _MOST_UNTIMED * timed if timed else 0):
            raise BedsideError(
                f"Many of the times in {track.file} cannot be read. Write them as 2026-03-14 22:00:00. {OTHER_TIMES}"
            )
        if options.rate and not self._step:
            track.note = "The recording has its own times, so --rate was not used."
        return track

    def _moment(self, number: int, time: str | float | None) -> Moment | None:
        if self._step:
            return Moment(number * self._step, "elapsed")
        return None if time is None else moment(time, self._unit, self._order)


@contextmanager
def _required(file: str) -> Iterator[None]:
    """A file that is rejected stops the timeline, since the night would have a hole that nothing explains."""
    try:
        yield
    except Rejected as rejection:
        _refuse(file, str(rejection))


def _refuse(file: str, reason: str | None) -> NoReturn:
    raise BedsideError(f"{file} cannot be used: {reason}. Put that right, or leave the file out.")
