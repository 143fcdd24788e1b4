"""Putting a night's files on one clock. Times come from the files or from the user, and are never made up."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone
from itertools import pairwise

from bedside.core.errors import BedsideError
from bedside.export.timeline.track import Track
from bedside.sources.files.times import DAY, EPOCH, Kind, Moment, moment, moment_in_name

_MOST_OVERLAP_SECONDS = 60


@dataclass(frozen=True)
class Clock:
    kind: Kind
    offset: float = 0

    def text(self, seconds: float) -> str:
        """ISO 8601 where the date is known, and otherwise hours, minutes and seconds."""
        if self.kind == "elapsed":
            return f"{round(seconds) // 3600:02}:{self.local(seconds):%M:%S}"
        if self.kind == "clock":
            return f"{self.local(seconds):%H:%M:%S}"
        zone = timezone(timedelta(seconds=self.offset)) if self.kind == "instant" else None
        return self.local(seconds).replace(tzinfo=zone).isoformat()

    def local(self, seconds: float) -> datetime:
        return EPOCH + timedelta(seconds=round(seconds + self.offset))


@dataclass(frozen=True)
class Placing:
    clock: Clock
    shifts: list[float]
    """What to add to each track's seconds."""
    note: str | None = None


def given_start(text: str) -> Moment:
    found = moment(text.strip()) or moment(f"{text.strip()} 12:00")
    if found is None or found.kind == "elapsed" or (found.kind == "clock" and "/" in text):
        raise BedsideError(f"--start is '{text}'. Write it as 2026-03-14T22:00, or as 22:00 without a date.")
    return found


def place(tracks: Sequence[Track], start: str | None) -> Placing:
    if len({track.kind for track in tracks}) > 1:
        raise BedsideError("The files write their times in different ways. Make a timeline of each kind by itself.")
    kind, named = tracks[0].kind, [moment_in_name(track.file) for track in tracks]
    if kind in ("instant", "local"):
        note = "The recording has its own times, so --start was not used." if start else None
        placing = Placing(Clock(kind, tracks[0].offset), [0.0] * len(tracks), note)
    elif all(named) and (len(tracks) > 1 or not start):
        starts = [(each.seconds - track.start, track) for each, track in zip(filter(None, named), tracks, strict=True)]
        shifts = [DAY * round(shift / DAY) if kind == "clock" else shift for shift, _ in starts]
        placing = Placing(Clock("local"), shifts, "The times in the files' names were used.")
    else:
        placing = _by_time_of_day(tracks, start) if kind == "clock" else _in_a_row(tracks, start)
    _refuse_overlap(tracks, placing.shifts)
    return placing


def _by_time_of_day(tracks: Sequence[Track], start: str | None) -> Placing:
    """The night begins after the longest pause between its files."""
    ordered = sorted(tracks, key=lambda track: track.start % DAY)
    pauses = pairwise([ordered[-1], *ordered])
    first = max(pauses, key=lambda pair: (pair[1].start - pair[0].end + _MOST_OVERLAP_SECONDS) % DAY)[1]
    shifts = [-DAY * math.floor((track.start - first.start) / DAY) for track in tracks]
    if start is None or (given := given_start(start)).kind == "clock":
        return Placing(Clock("clock"), [float(shift) for shift in shifts])
    days = round((given.seconds + given.offset - first.start) / DAY)
    return Placing(Clock("local"), [float(shift + days * DAY) for shift in shifts])


def _in_a_row(tracks: Sequence[Track], start: str | None) -> Placing:
    """In the order of their names. A file whose times do not go on from the last one's follows it with no gap."""
    shifts, end, note = {}, -math.inf, None
    for track in sorted(tracks, key=lambda track: re.sub(r"\d+", lambda number: number[0].zfill(12), track.file)):
        goes_on = track.start >= end - track.step
        shifts[track.file] = 0.0 if goes_on else end - track.start
        note = (
            note if goes_on else "The files were taken to follow each other with no gap, in the order of their names."
        )
        end = track.end + shifts[track.file]
    if start and ":" not in start:
        raise BedsideError("--start needs the time of day too. Write it as 2026-03-14T22:00.")
    given = given_start(start) if start else Moment(0, "elapsed")
    first = min(track.start + shifts[track.file] for track in tracks)
    return Placing(
        Clock(given.kind, given.offset), [shifts[each.file] + given.seconds - first for each in tracks], note
    )


def _refuse_overlap(tracks: Sequence[Track], shifts: Sequence[float]) -> None:
    placed = sorted(
        (each.start + shift, each.end + shift, each.file) for each, shift in zip(tracks, shifts, strict=True)
    )
    for (_, end, earlier), (start, _, later) in pairwise(placed):
        if end - start > _MOST_OVERLAP_SECONDS:
            raise BedsideError(
                f"{earlier} and {later} cover the same time. A timeline is of one bed: give it that bed's files alone."
            )
