"""Times as recordings write them: where they stand in a file, and what they mean."""

import re
from collections.abc import Mapping
from datetime import UTC, date, datetime, timedelta
from typing import Literal, NamedTuple

DAY = 86_400
EPOCH = datetime(1970, 1, 1)
UNSTATED = ""
"""The unit of a column that is only called `time`."""

_DATE = r"(?:\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](?:\d{4}|\d\d))"
_CLOCK = r"\d\d?:\d\d(?::\d\d(?:[.,:]\d{1,9}(?!\d))?)?(?: ?[AaPp][Mm])?(?: ?(?:Z|UTC|[-+]\d\d:?\d\d))?"
_STAMP = re.compile(
    rf"(?<![\d.:])(?:{_DATE}(?:[T ,;\t]+{_CLOCK.replace('.,:', '.')})?|{_CLOCK.replace('.,:', '.')})(?![\d:])"
)
_PREFIX = re.compile(rf"\s*(?:\[((?:{_DATE}[T ])?{_CLOCK})\]:?|((?:{_DATE}[T ])?{_CLOCK}) ?(?:->|>|→|: ))\s*")
_PARTS = re.compile(
    rf"(?:(?P<date>{_DATE})[T ,;\t]*)?(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,:](?P<fraction>\d+))?)?"
    r" ?(?P<half>[AaPp][Mm])? ?(?P<zone>Z|UTC|[-+]\d\d:?\d\d)?"
)
_TIME_NAME = re.compile(r"time|date|clock|epoch|elapsed|millis|micros|second|zeit|时间|^(?:t|ts|ms|secs?)(?![a-z\d])")
_UNITS = {
    "milliseconds": r"milli|(?<![a-z])ms(?:ec)?(?![a-z])",
    "microseconds": r"micro|(?<![a-z])[uµ]s(?![a-z])",
    "minutes": r"(?<![a-z])min",
    "seconds": r"sec|(?<![a-z])s(?![a-z])",
}
_SECONDS = {"milliseconds": 1e-3, "microseconds": 1e-6, "minutes": 60, "seconds": 1, UNSTATED: 1}
_EPOCH_SECONDS = (1e9, 4e9)
_IN_NAME = re.compile(r"(?<!\d)(20\d\d)[-_.]?(\d\d)[-_.]?(\d\d)[T_ -]?(\d\d)[-_.:h]?(\d\d)(?:[-_.:m]?(\d\d))?(?!\d)")

Kind = Literal["instant", "local", "clock", "elapsed"]


class Moment(NamedTuple):
    seconds: float
    kind: Kind
    """Since 1970 in UTC, since 1970 by an unnamed wall clock, since midnight, or since some start."""
    offset: float = 0
    """Of an instant's own time zone from UTC, in seconds."""


def split_prefix(line: str) -> tuple[str | None, str]:
    """The time that a serial monitor has put before a line, and the line."""
    match = _PREFIX.match(line)
    return (match[1] or match[2], line[match.end() :]) if match else (None, line)


def stamp_in(line: str) -> str | None:
    """A date, a time of day or both, anywhere in a line that holds no readings."""
    return " ".join(_STAMP.findall(line[:200])[:2]) or None


def joined(earlier: str | float | None, stamp: str) -> str:
    """A date and its time of day may stand on separate lines."""
    return f"{earlier} {stamp}" if isinstance(earlier, str) and re.fullmatch(_DATE, earlier) else stamp


def time_columns(columns: Mapping[int, tuple[str, str]]) -> tuple[tuple[int, ...], str]:
    """From each column's name and first cell: those that together give the time, and the unit of a plain number."""
    cells = {index: cell.strip() for index, (_, cell) in columns.items()}
    if clocks := [index for index, cell in cells.items() if _PARTS.fullmatch(cell)]:
        dates = [index for index, cell in cells.items() if re.fullmatch(_DATE, cell) and index < clocks[0]]
        halves = [index for index in [clocks[0] + 1] if cells.get(index, "").lower() in ("am", "pm")]
        return (*dates[-1:], clocks[0], *halves), UNSTATED
    for index, (name, _) in columns.items():
        number = _number(cells[index])
        if number is not None and (_TIME_NAME.search(name := name.strip().lower()) or is_epoch(number)):
            if re.fullmatch(r"([01]\d|2[0-3])[0-5]\d[0-5]\d(\.\d+)?", cells[index]) and not _unit_in(name):
                return (index,), "hhmmss"
            return (index,), _unit_in(name)
    return (), UNSTATED


def is_epoch(number: float) -> bool:
    """Seconds since 1970, or thousandths, millionths or billionths of them."""
    return _since_1970(number) is not None


def moment(time: str | float, unit: str = UNSTATED) -> Moment | None:
    """None for what is no time. A date whose day and month could be either way round gives only its time of day."""
    if not isinstance(time, str):
        return Moment(time, "elapsed")
    if parts := _PARTS.fullmatch(time):
        return _written(parts)
    if (number := _number(time)) is None:
        return None
    if unit == "hhmmss":
        return Moment(number // 10_000 * 3600 + number // 100 % 100 * 60 + number % 100, "clock")
    if (seconds := _since_1970(number)) is not None:
        offset = datetime.fromtimestamp(seconds, UTC).astimezone().utcoffset()
        return Moment(seconds, "instant", offset.total_seconds() if offset else 0)
    return Moment(number * _SECONDS[unit], "elapsed")


def moment_in_name(file: str) -> Moment | None:
    """Cameras name a file after its start, as in 20260314_220000.mp4."""
    if match := _IN_NAME.search(file.rpartition("/")[2]):
        return moment("{}-{}-{} {}:{}:{}".format(*match.groups("00")))
    return None


def _written(parts: re.Match[str]) -> Moment | None:
    hour = int(parts["hour"])
    if parts["half"]:
        hour = hour % 12 + 12 * (parts["half"].lower() == "pm")
    seconds = hour * 3600 + int(parts["minute"]) * 60 + float(f"{parts['second'] or 0}.{parts['fraction'] or 0}")
    if hour > 24 or int(parts["minute"]) > 59:
        return None
    try:
        day = _day(parts["date"]) if parts["date"] else None
    except ValueError:
        return None
    if day is None:
        return Moment(seconds, "clock")
    seconds += (day - EPOCH.date()) / timedelta(seconds=1)
    if not (zone := parts["zone"]):
        return Moment(seconds, "local")
    offset = 0 if zone in ("Z", "UTC") else int(f"{zone[0]}1") * (int(zone[1:3]) * 3600 + int(zone[-2:]) * 60)
    return Moment(seconds - offset, "instant", offset)


def _day(text: str) -> date | None:
    first, second, third = map(int, re.split(r"[-/.]", text))
    if first > 31:
        return date(first, second, third)
    year = third + 2000 * (third < 100)
    if first > 12 or first == second or "." in text:
        return date(year, second, first)
    return date(year, first, second) if second > 12 else None


def _since_1970(number: float) -> float | None:
    scaled = (number / 1000**power for power in range(4))
    return next((seconds for seconds in scaled if _EPOCH_SECONDS[0] <= seconds < _EPOCH_SECONDS[1]), None)


def _unit_in(name: str) -> str:
    return next((unit for unit, pattern in _UNITS.items() if re.search(pattern, name)), UNSTATED)


def _number(text: str) -> float | None:
    return float(text.replace(",", ".")) if re.fullmatch(r"\d+([.,]\d+)?(e\+?\d\d?)?", text, re.IGNORECASE) else None
