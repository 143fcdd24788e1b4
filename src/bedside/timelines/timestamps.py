"""What a recording's times leave open: their unit, their dates' order and their start. Else the user is asked."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from statistics import median

from bedside.core.errors import BedsideError
from bedside.media.times import DAY, SECONDS_IN, USUAL_ORDERS, Moment, Order, moment
from bedside.timelines.settings import TimelineOptions
from bedside.timelines.track import SLOWEST_STEP_SECONDS

_LATEST_SECONDS = 200 * 365 * DAY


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
