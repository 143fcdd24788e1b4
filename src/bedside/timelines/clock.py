"""Putting a night's files on one clock. Times come from the files or from the user, and are never made up."""

import math
import re
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta, timezone
from itertools import accumulate, groupby, pairwise
from statistics import median
from zoneinfo import ZoneInfo

from bedside.core.errors import BedsideError
from bedside.media.times import DAY, EPOCH, SECONDS_IN, USUAL_ORDERS, Moment, Order, TimeKind, moment
from bedside.timelines.settings import TimelineOptions
from bedside.timelines.track import OTHER_TIMES, SLOWEST_STEP_SECONDS, Track, zoned

_MOST_OVERLAP_SECONDS = 60
_MOST_DAYS = 100
_LATEST_SECONDS = 200 * 365 * DAY
_STOPWATCH_START_SECONDS = 60
_QUARTER_HOUR = 900
_MIXED = "The files write their times in different ways. Write them all as 2026-03-14 22:00:00."


@dataclass(frozen=True)
class Clock:
    kind: TimeKind
    offsets: Sequence[tuple[float, float]] = ((0, 0),)
    """When each offset from UTC begins, and its seconds."""

    @classmethod
    def of(cls, moments: Sequence[Moment]) -> "Clock":
        runs = groupby(sorted(moments), lambda each: each.offset)
        return cls(moments[0].kind, [(next(run).seconds, offset) for offset, run in runs])

    @classmethod
    def in_zone(cls, zone: ZoneInfo, start: float, end: float) -> "Clock":
        times = range(int(start // _QUARTER_HOUR) * _QUARTER_HOUR, int(end) + DAY, _QUARTER_HOUR)
        offsets = (datetime.fromtimestamp(time, zone).utcoffset() or timedelta() for time in times)
        return cls.of([Moment(at, "instant", each.total_seconds()) for at, each in zip(times, offsets, strict=True)])

    def text(self, seconds: float) -> str:
        """ISO 8601 where the date is known, and otherwise hours, minutes and seconds."""
        if self.kind == "elapsed":
            return f"{round(seconds) // 3600:02}:{self.local(seconds):%M:%S}"
        return f"{self.local(seconds):%H:%M:%S}" if self.kind == "clock" else self.local(seconds).isoformat()

    def local(self, seconds: float) -> datetime:
        zone = timezone(timedelta(seconds=self.offset(seconds))) if self.kind == "instant" else None
        return (EPOCH + timedelta(seconds=round(self.wall(seconds)))).replace(tzinfo=zone)

    def wall(self, seconds: float) -> float:
        """What the ward's clock shows, as seconds since its midnight of 1970."""
        return seconds + self.offset(seconds)

    def offset(self, seconds: float) -> float:
        return self.offsets[max(0, bisect_right(self.offsets, (seconds, math.inf)) - 1)][1]


@dataclass(frozen=True)
class Placing:
    clock: Clock
    shifts: list[float]
    """What to add to each track's seconds."""
    note: str | None = None


def place(tracks: Sequence[Track], options: TimelineOptions) -> Placing:
    if len({track.kind for track in tracks}) > 1:
        raise BedsideError(_MIXED)
    if tracks[0].kind in ("instant", "local"):
        note = "The recording has its own times, so --start was not used." if options.start else None
        placing = Placing(Clock.of([each for track in tracks for each in track.zones()]), [0.0] * len(tracks), note)
    else:
        placing = _undated(tracks, options)
    start, end = _checked_span(tracks, placing.shifts)
    if options.timezone and placing.clock.kind == "instant":
        return replace(placing, clock=Clock.in_zone(options.timezone, start, end))
    return placing


def beginning(text: str, order: Order) -> Moment | None:
    """A date alone stands for the middle of that day."""
    return moment(text, order=order) or moment(f"{text} 11:59:59.5", order=order)


def given_start(text: str) -> Moment:
    readings = set(filter(None, (beginning(text.strip(), order) for order in USUAL_ORDERS)))
    if len(readings) != 1 or ((found := readings.pop()).kind == "clock" and found.seconds >= DAY):
        raise BedsideError(f"--start is '{text}'. Write it as 2026-03-14T22:00, or as 22:00 without a date.")
    if not 0 <= found.seconds < _LATEST_SECONDS:
        raise BedsideError(f"--start is '{text}'. Check the year.")
    return found


def date_order(stamps: Sequence[str], options: TimelineOptions) -> Order:
    """One date such as 13/03/2026 settles it for all. So does a --start on the day of one of them."""
    if options.date_order:
        return options.date_order
    dmy, mdy = ([beginning(stamp, order) for stamp in stamps] for order in USUAL_ORDERS)
    day = given_start(options.start).seconds // DAY if options.start else None
    fits = [(-read.count(None), any(each and each.seconds // DAY == day for each in read)) for read in (dmy, mdy)]
    if fits[0] == fits[1] and dmy != mdy:
        unclear = next(stamp for stamp, one, other in zip(stamps, dmy, mdy, strict=True) if one != other)
        raise BedsideError(f"In '{unclear}', the day or the month may come first. Add --date-order dmy or mdy.")
    return "dmy" if fits[0] >= fits[1] else "mdy"


def unit_of(file: str, times: Mapping[int, str | float | None]) -> str:
    """Of times by frame number. A count since 1970 or an Excel date shows it, by its size and by how it rises."""
    numbers = {frame: time for frame, time in times.items() if isinstance(time, str) and not moment(time)}
    counts = [(frame, time, found.seconds) for frame, time in numbers.items() if (found := moment(time, "seconds"))]
    if 2 * len(counts) <= len(times):
        return ""
    step = median([abs(after[2] - before[2]) / (after[0] - before[0]) for before, after in pairwise(counts)] or [0])
    middle = counts[len(counts) // 2][1]
    for unit in ("seconds", "milliseconds", "microseconds", "nanoseconds", "days"):
        if (
            (found := moment(middle, unit))
            and found.kind != "elapsed"
            and step * SECONDS_IN[unit] <= SLOWEST_STEP_SECONDS
        ):
            return unit
    raise BedsideError(
        f"The times in {file} begin at {counts[0][1]} and change by {step:g} a frame, and their unit is not stated. "
        "Add --time-unit seconds, or whichever it is: milliseconds, minutes, hours, days or hhmmss."
    )


def _undated(tracks: Sequence[Track], options: TimelineOptions) -> Placing:
    """The starts that the files state count if they all state one, and the user has not said otherwise."""
    start, stated = options.start or "", [track.began or "" for track in tracks]
    if not all(stated) or options.consecutive or (start and len(tracks) == 1):
        stated = [""]
    has_starts = all(":" in each for each in stated)
    is_stopwatch = (has_starts or ":" in start) and all(track.start < _STOPWATCH_START_SECONDS for track in tracks)
    of_day = tracks[0].kind == "clock" and not is_stopwatch
    if not (has_starts or (of_day and all(stated) and not start)):
        return _by_time_of_day(tracks, given_start(start) if start else None) if of_day else _in_a_row(tracks, options)
    order = date_order(stated, options)
    starts = [found for each in stated if (found := beginning(each, order))]
    if len(starts) < len(tracks) or len({each.kind for each in starts}) > 1:
        raise BedsideError(_MIXED)
    if not has_starts and len(set(starts)) == 1:  # One date for them all is the night's, which may pass midnight.
        return _by_time_of_day(tracks, starts[0])
    starts = starts if of_day else [zoned(each, options.timezone) for each in starts]
    shifts = [each.seconds - track.start for each, track in zip(starts, tracks, strict=True)]
    if of_day:
        return Placing(
            Clock("local"), [DAY * round(shift / DAY) for shift in shifts], "The files' names gave the dates."
        )
    return Placing(Clock.of(starts), shifts, "Each file starts at the time in its header or its name.")


def _by_time_of_day(tracks: Sequence[Track], near: Moment | None) -> Placing:
    """The night begins after the longest pause between its files, on the day that brings it nearest to `near`."""
    ordered = sorted(tracks, key=lambda track: track.start % DAY)
    pauses = pairwise([ordered[-1], *ordered])
    first = max(pauses, key=lambda pair: (pair[1].start - pair[0].end + _MOST_OVERLAP_SECONDS) % DAY)[1]
    days = round((near.seconds + near.offset - first.start) / DAY) if near and near.kind != "clock" else None
    shifts = [float(DAY * ((days or 0) - math.floor((track.start - first.start) / DAY))) for track in tracks]
    note = "The recording has its own times of day. Only a date was taken from --start or its name." if near else None
    return Placing(Clock("clock" if days is None else "local"), shifts, note)


def _in_a_row(tracks: Sequence[Track], options: TimelineOptions) -> Placing:
    """In the order of their names, by a count that runs on from file to file or else by the user's word."""
    ordered = sorted(tracks, key=lambda track: re.sub(r"\d+", lambda number: number[0].zfill(12), track.file))
    if options.consecutive:
        starts = list(accumulate((track.end - track.start for track in ordered[:-1]), initial=0.0))
    else:
        starts = [track.start - ordered[0].start for track in ordered]
        for earlier, later in pairwise(ordered):
            if later.start <= earlier.start or later.start < earlier.end - earlier.step:
                raise BedsideError(
                    f"Nothing says how long after {earlier.file} {later.file} began. Name each file after its start, "
                    "as in 20260314_220000. If they follow each other with no gap, in the order of their names, add "
                    "--consecutive."
                )
    if options.start and ":" not in options.start:
        raise BedsideError("--start needs the time of day too. Write it as 2026-03-14T22:00.")
    given = zoned(given_start(options.start), options.timezone) if options.start else Moment(0, "elapsed")
    start_of = dict(zip(ordered, starts, strict=True))
    note = "The files were declared to follow each other with no gap." if options.consecutive else None
    return Placing(Clock.of([given]), [given.seconds + start_of[track] - track.start for track in tracks], note)


def _checked_span(tracks: Sequence[Track], shifts: Sequence[float]) -> tuple[float, float]:
    placed = sorted(
        (each.start + shift, each.end + shift, each.file) for each, shift in zip(tracks, shifts, strict=True)
    )
    first, last = placed[0][0], max(end for _, end, _ in placed)
    if (days := (last - first) / DAY) > _MOST_DAYS:
        raise BedsideError(
            f"The times span {days:,.0f} days, and a timeline at most {_MOST_DAYS}. Look for frames from before the "
            f"logger's clock was set, or a wrong --rate. {OTHER_TIMES}"
        )
    for (_, end, earlier), (start, _, later) in pairwise(placed):
        if end - start > _MOST_OVERLAP_SECONDS:
            raise BedsideError(
                f"{earlier} and {later} cover the same time. A timeline is of one bed: give it that bed's files alone."
            )
    return first, last
