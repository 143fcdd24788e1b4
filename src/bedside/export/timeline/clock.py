"""Putting a night's files on one clock. Times come from the files or from the user, and are never made up."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone
from itertools import pairwise

from bedside.core.errors import BedsideError
from bedside.export.timeline.track import OTHER_TIMES, Track
from bedside.sources.files.times import DAY, EPOCH, Kind, Moment, moment, moment_in_name

_MOST_OVERLAP_SECONDS = 60
_MOST_DAYS = 100
_LATEST_SECONDS = 200 * 365 * DAY
_STOPWATCH_START_SECONDS = 60
_MIXED = "The files write their times in different ways. Write them all as 2026-03-14 22:00:00."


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
    """A date alone stands for the middle of that day."""
    found = moment(text.strip()) or moment(f"{text.strip()} 11:59:59.5")
    is_time_of_day = bool(found and found.seconds < DAY and re.match(r"\s*\d\d?:", text))
    if found is None or found.kind == "elapsed" or (found.kind == "clock" and not is_time_of_day):
        raise BedsideError(f"--start is '{text}'. Write it as 2026-03-14T22:00, or as 22:00 without a date.")
    if found.kind != "clock" and not 0 <= found.seconds < _LATEST_SECONDS:
        raise BedsideError(f"--start is '{text}'. Check the year.")
    return found


def place(tracks: Sequence[Track], start: str | None) -> Placing:
    kinds, named = {track.kind for track in tracks}, [moment_in_name(track.file) for track in tracks]
    # 12/03/2026 gives only a time of day, and the next file's 13/03/2026 a date too.
    if len(kinds) > 1 and kinds != {"clock", "local"}:
        raise BedsideError(_MIXED)
    kind = "clock" if "clock" in kinds else tracks[0].kind
    if kinds == {"clock"} and (start or all(named)) and all(each.start < _STOPWATCH_START_SECONDS for each in tracks):
        kind = "elapsed"
    if kind in ("instant", "local"):
        note = "The recording has its own times, so --start was not used." if start else None
        placing = Placing(Clock(kind, tracks[0].offset), [0.0] * len(tracks), note)
    elif all(named) and (len(tracks) > 1 or not start):
        starts = [(each.seconds - track.start, track) for each, track in zip(filter(None, named), tracks, strict=True)]
        shifts = [DAY * round(shift / DAY) if kind == "clock" else shift for shift, _ in starts]
        placing = Placing(Clock("local"), shifts, "The times in the files' names were used.")
    else:
        placing = _by_time_of_day(tracks, start) if kind == "clock" else _in_a_row(tracks, start)
    _check_placed(tracks, placing.shifts)
    return placing


def _by_time_of_day(tracks: Sequence[Track], start: str | None) -> Placing:
    """The night begins after the longest pause between its files."""
    ordered = sorted(tracks, key=lambda track: track.start % DAY)
    pauses = pairwise([ordered[-1], *ordered])
    first = max(pauses, key=lambda pair: (pair[1].start - pair[0].end + _MOST_OVERLAP_SECONDS) % DAY)[1]
    shifts = [-DAY * math.floor((track.start - first.start) / DAY) for track in tracks]
    note = "The recording has its own times of day, which --start does not change." if ":" in (start or "") else None
    if dated := {shift for shift, track in zip(shifts, tracks, strict=True) if track.kind == "local"}:
        if len(dated) > 1:
            raise BedsideError(_MIXED)
        midnight = -dated.pop()
    elif start and (given := given_start(start)).kind != "clock":
        midnight = DAY * round((given.seconds + given.offset - first.start) / DAY)
    else:
        return Placing(Clock("clock"), [float(shift) for shift in shifts], note)
    return Placing(Clock("local"), [float(shift + midnight) for shift in shifts], note)


def _in_a_row(tracks: Sequence[Track], start: str | None) -> Placing:
    """In the order of their names. A file whose times do not go on from the last one's follows it with no gap."""
    shifts: dict[str, float] = {}
    end, note = 0.0, None
    for track in sorted(tracks, key=lambda track: re.sub(r"\d+", lambda number: number[0].zfill(12), track.file)):
        goes_on = not shifts or (track.start > 0 and track.start >= end - track.step)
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


def _check_placed(tracks: Sequence[Track], shifts: Sequence[float]) -> None:
    placed = sorted(
        (each.start + shift, each.end + shift, each.file) for each, shift in zip(tracks, shifts, strict=True)
    )
    if (days := (max(end for _, end, _ in placed) - placed[0][0]) / DAY) > _MOST_DAYS:
        raise BedsideError(
            f"The times span {days:,.0f} days, and a timeline at most {_MOST_DAYS}. Look for frames from before the "
            f"logger's clock was set, or a wrong --rate. {OTHER_TIMES}"
        )
    for (_, end, earlier), (start, _, later) in pairwise(placed):
        if end - start > _MOST_OVERLAP_SECONDS:
            raise BedsideError(
                f"{earlier} and {later} cover the same time. A timeline is of one bed: give it that bed's files alone."
            )
