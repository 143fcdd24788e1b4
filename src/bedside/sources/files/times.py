"""Times as recordings write them: where they stand in a file, and what they mean."""

import re
from collections.abc import Mapping, Sequence
from datetime import UTC, date, datetime, timedelta
from typing import Literal, NamedTuple

DAY = 86_400
EPOCH = datetime(1970, 1, 1)
UNSTATED = ""
"""The unit of a column that is only called `time`."""

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_DATE = rf"(?:\d{{4}}[-/.]\d\d?[-/.]\d\d?|\d\d?(?:[-/.]\d\d?[-/.]|[- ](?i:{'|'.join(_MONTHS)})[- ])(?:\d{{4}}|\d\d))"
_CLOCK = r"\d\d?:\d\d(?::\d\d(?:[.,:]\d{1,9}(?!\d))?)?(?: ?[AaPp][Mm])?(?: ?(?:Z|UTC|[-+]\d\d:?\d\d))?"
_STAMP = re.compile(
    rf"(?<![\d.:])(?:{_DATE}(?:[T ,;\t]+{_CLOCK.replace('.,:', '.')})?|{_CLOCK.replace('.,:', '.')})(?![\d:])"
)
_PREFIX = re.compile(rf"\s*(?:\[((?:{_DATE}[T ])?{_CLOCK})\]:?|((?:{_DATE}[T ])?{_CLOCK}) ?(?:->|>|→|: ))\s*")
_PARTS = re.compile(
    rf"(?:(?P<date>{_DATE})[T_ ,;\t]+)?(?P<hour>\d{{1,3}}):(?P<minute>[0-5]\d)"
    r"(?::(?P<second>[0-5]\d|60)(?:[.,:](?P<fraction>\d+))?)?"
    r" ?(?P<half>[AaPp][Mm])? ?(?P<zone>Z|UTC|[-+][01]\d(?::?[0-5]\d)?)?"
)
_PACKED = re.compile(r"(20\d\d)([01]\d)([0-3]\d)[T_ -]?(\d\d)(\d\d)(?:(\d\d)(?:\.?(\d{3,})|\.\d\d?)?)?")
_HHMMSS = re.compile(r"([01]\d|2[0-3])[0-5]\d[0-5]\d")
_TIME_NAME = re.compile(r"time|date|clock|epoch|elapsed|millis|micros|second|zeit|时间|^(?:t|ts|ms|secs?)(?![a-z\d])")
_UNITS = {
    "milliseconds": r"milli|(?<![a-z])ms(?:ec)?(?![a-z])",
    "microseconds": r"micro|(?<![a-z])[uµ]s(?![a-z])",
    "nanoseconds": r"nano|(?<![a-z])ns(?:ec)?(?![a-z])",
    "minutes": r"(?<![a-z])min",
    "seconds": r"sec|(?<![a-z])s(?![a-z])",
}
_SECONDS = {"milliseconds": 1e-3, "microseconds": 1e-6, "nanoseconds": 1e-9, "minutes": 60, "seconds": 1, UNSTATED: 1}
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


def time_columns(columns: Mapping[int, tuple[str, Sequence[str]]]) -> tuple[tuple[int, ...], str]:
    """From each column's name and first cells: those that together give the time, and the unit of a plain number."""
    firsts = {index: cells[0].strip() for index, (_, cells) in columns.items()}
    if clocks := [index for index, cell in firsts.items() if _PARTS.fullmatch(_unpacked(cell) or cell)]:
        dates = [index for index, cell in firsts.items() if re.fullmatch(_DATE, cell)]
        has_date = re.match(_DATE, _unpacked(firsts[clocks[0]]) or firsts[clocks[0]])
        halves = [index for index in [clocks[0] + 1] if firsts.get(index, "").lower() in ("am", "pm")]
        return (*([] if has_date else dates[:1]), clocks[0], *halves), UNSTATED
    for index, (name, cells) in columns.items():
        name, number = name.strip().lower(), _number(firsts[index])
        is_date_alone = "date" in name and re.fullmatch(r"20\d{6}", firsts[index])
        if number is not None and not is_date_alone and (_TIME_NAME.search(name) or is_epoch(number)):
            return (index,), _unit_in(name) or ("hhmmss" if _are_hhmmss(list(map(str.strip, cells))) else UNSTATED)
    return (), UNSTATED


def is_epoch(number: float) -> bool:
    """Seconds since 1970, or thousandths, millionths or billionths of them."""
    return _since_1970(number) is not None


def moment(time: str | float, unit: str = UNSTATED) -> Moment | None:
    """None for what is no time. A date whose day and month could be either way round gives only its time of day."""
    if not isinstance(time, str):
        return Moment(time, "elapsed")
    if packed := _unpacked(time):
        time = packed
    if parts := _PARTS.fullmatch(time):
        return _written(parts)
    if (number := _number(time)) is None:
        return None
    if unit == "hhmmss":
        of_day = number // 10_000 * 3600 + number // 100 % 100 * 60 + number % 100
        return Moment(of_day, "clock") if _HHMMSS.fullmatch(f"{number // 1:06.0f}") else None
    if (seconds := _since_1970(number)) is not None:
        offset = datetime.fromtimestamp(seconds, UTC).astimezone().utcoffset()
        return Moment(seconds, "instant", offset.total_seconds() if offset else 0)
    return Moment(number * _SECONDS[unit], "elapsed")


def moment_in_name(file: str) -> Moment | None:
    """Cameras name a file after its start, as in 20260314_220000.mp4."""
    if match := _IN_NAME.search(file.rpartition("/")[2]):
        return moment("{}-{}-{} {}:{}:{}".format(*match.groups("00")))
    return None


def _unpacked(time: str) -> str | None:
    """20260314220000 with its punctuation. Thirteen or sixteen digits that begin 20 are an epoch."""
    match = _PACKED.fullmatch(time)
    return "{}-{}-{} {}:{}:{}.{}".format(*match.groups("00")) if match and not is_epoch(_number(time) or 0) else None


def _are_hhmmss(cells: Sequence[str]) -> bool:
    """A spreadsheet drops leading zeros. A count of seconds or milliseconds would soon have 60 in one of the places."""
    whole = [re.split("[.,]", cell)[0] for cell in cells]
    return all(_HHMMSS.fullmatch(each.zfill(6)) for each in whole) and (len(whole[0]) == 6 or len(set(whole)) > 60)


def _written(parts: re.Match[str]) -> Moment | None:
    hour = int(parts["hour"])
    if parts["half"]:
        hour = hour % 12 + 12 * (parts["half"].lower() == "pm")
    seconds = hour * 3600 + int(parts["minute"]) * 60 + float(f"{parts['second'] or 0}.{parts['fraction'] or 0}")
    # A stopwatch goes on past 24:00:00.
    if hour > 24 and (parts["date"] or not parts["second"]):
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
    offset = 0 if zone in ("Z", "UTC") else int(f"{zone[0]}1") * (int(zone[1:3]) * 3600 + int(zone[3:][-2:] or 0) * 60)
    return Moment(seconds - offset, "instant", offset)


def _day(text: str) -> date | None:
    words = re.split(r"[-/. ]", text.lower())
    first, second, third = (_MONTHS.index(word) + 1 if word in _MONTHS else int(word) for word in words)
    if first > 31:
        return date(first, second, third)
    year = third + 2000 * (third < 100)
    if first > 12 or first == second or "." in text or words[1] in _MONTHS:
        return date(year, second, first)
    return date(year, first, second) if second > 12 else None


def _since_1970(number: float) -> float | None:
    scaled = (number / 1000**power for power in range(4))
    return next((seconds for seconds in scaled if _EPOCH_SECONDS[0] <= seconds < _EPOCH_SECONDS[1]), None)


def _unit_in(name: str) -> str:
    return next((unit for unit, pattern in _UNITS.items() if re.search(pattern, name)), UNSTATED)


def _number(text: str) -> float | None:
    return float(text.replace(",", ".")) if re.fullmatch(r"\d+([.,]\d+)?(e\+?\d\d?)?", text, re.IGNORECASE) else None
