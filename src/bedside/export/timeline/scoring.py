"""A night's files as tracks of scores."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import groupby
from typing import NoReturn

import numpy as np

from bedside.core.errors import BedsideError, Rejected
from bedside.export.inputs import Inputs
from bedside.export.model import Model
from bedside.export.pictures import observe_pictures
from bedside.export.recordings import MatReader, Orientation
from bedside.export.timeline.settings import Options
from bedside.export.timeline.states import States
from bedside.export.timeline.track import OTHER_TIMES, Track
from bedside.sources.files.containers import Frame
from bedside.sources.files.times import UNSTATED, Moment, moment
from bedside.sources.files.video import ENDS_EARLY
from bedside.sources.layouts.reader import Entry
from bedside.sources.mats.columns import NO_NUMBERS
from bedside.sources.vocabulary import tidy

# A posture lasts for minutes, so one frame in so many seconds is scored.
SECONDS_A_FRAME = 5
# Steps that a column called only `time` can have, if it holds seconds.
_PLAUSIBLE_SECONDS = (0.005, 19)
# Frames whose time is unreadable, for each whose time is not. A log may also be cut at both ends.
_MOST_UNTIMED = 0.05


def tracks_of(model: Model, inputs: Inputs, states: States, options: Options) -> list[Track]:
    if len({tidy(entry.subject) for entry in inputs.entries} - {None}) > 1:
        raise BedsideError("These files are of several subjects. A timeline is of one: give it one patient's files.")
    score = _of_recordings if model.bundle.kind == "frames" else _of_videos
    if not (tracks := [track for track in score(model, inputs, states, options) if len(track)]):
        raise BedsideError("There is no recording here that this model takes. Check the path and the model.")
    return tracks


def _of_videos(model: Model, inputs: Inputs, states: States, options: Options) -> Iterator[Track]:
    videos = replace(inputs, entries=[entry for entry in inputs.entries if entry.container or entry.reason])
    for entry in videos.entries:
        if entry.reason:
            _refuse(entry.file, entry.reason)
    for file, observed in groupby(observe_pictures(model, videos, options.patient, True), lambda each: each.file):
        track = Track(file, every=0)
        for observation in observed:
            if observation.time is None:
                _refuse(file, observation.prediction.reason)
            if observation.prediction.reason == ENDS_EARLY:
                track.note = f"{file} is cut short, and only what is left of it was used."
            track.add(Moment(float(observation.time), "elapsed"), partial(states.shares, observation.prediction))
        yield track


def _of_recordings(model: Model, inputs: Inputs, states: States, options: Options) -> Iterator[Track]:
    readers = [reader for entry in inputs.entries if (reader := _opened(model, inputs, entry))]
    if not options.as_is:
        orientation = Orientation()
        for reader in readers:
            orientation.check(reader)
        orientation.finish()
    # A file in which the bed is empty throughout takes the weight of a body from the others.
    loads = sorted(filter(None, (reader.recording.body_load for reader in readers)), reverse=True)
    for reader in readers:
        if loads:  # Not always the heaviest, which may be noise.
            reader.body_load = max(loads[min(2, (len(loads) - 1) // 2)], reader.recording.body_load or 0)
        try:
            yield _scored(reader, states, options)
        except Rejected as rejection:
            _refuse(reader.recording.file, str(rejection))


def _opened(model: Model, inputs: Inputs, entry: Entry) -> MatReader | None:
    """None for a note that lies among the recordings."""
    try:
        return MatReader(model, inputs, entry)
    except Rejected as rejection:
        if str(rejection) != NO_NUMBERS or len(inputs.entries) == 1:
            _refuse(entry.file, str(rejection))
        return None


def _scored(reader: MatReader, states: States, options: Options) -> Track:
    def shares(number: int, frame: Frame) -> np.ndarray:
        return states.shares(reader.predict(number, frame))

    file = reader.recording.file
    every = min(SECONDS_A_FRAME, options.shortest if options.shortest is not None else SECONDS_A_FRAME)
    track, timed, untimed, has_unit = Track(file, every, 1 / (options.rate or 1)), 0, 0, True
    is_timed = reader.recording.has_times and not options.ignore_times
    if not (is_timed or options.rate):
        raise BedsideError(
            f"{file} has no times to go by. Give --rate, its frames a second, and --start, such as 2026-03-14T22:00."
        )
    for number, frame in reader.frames():
        if not is_timed:
            track.add(Moment(number / (options.rate or 1), "elapsed"), partial(shares, number, frame))
        elif found := frame.time is not None and moment(frame.time, frame.unit):
            track.add(found, partial(shares, number, frame))
            timed += 1
            has_unit = found.kind != "elapsed" or not isinstance(frame.time, str) or frame.unit != UNSTATED
        else:
            untimed += 1
        if not has_unit and number == 20:
            _require_seconds(track)
    if not has_unit:
        _require_seconds(track)
    if untimed > 2 + _MOST_UNTIMED * timed or (is_timed and not timed):
        raise BedsideError(
            f"Many of the times in {file} cannot be read. Write them as 2026-03-14 22:00:00. {OTHER_TIMES}"
        )
    if is_timed and options.rate:
        track.note = "The recording has its own times, so --rate was not used."
    return track


def _require_seconds(track: Track) -> None:
    if not _PLAUSIBLE_SECONDS[0] <= track.step <= _PLAUSIBLE_SECONDS[1]:
        raise BedsideError(
            f"The times in {track.file} rise by {track.step:g} a frame, and their unit is not stated. Head the column "
            f"`seconds` or `milliseconds`. {OTHER_TIMES}"
        )


def _refuse(file: str, reason: str | None) -> NoReturn:
    raise BedsideError(f"{file} cannot be used: {reason}. Put that right, or leave the file out.")
