"""Times as recordings write them: where they stand in a file or its name, and what they mean."""

import re
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime
from functools import lru_cache
from itertools import pairwise, takewhile
from typing import Literal, NamedTuple

DAY = 86_400
EPOCH = datetime(1970, 1, 1)
SECONDS_IN = {
    "days": DAY, "hours": 3600, "minutes": 60, "seconds": 1,
    "milliseconds": 1e-3, "microseconds": 1e-6, "nanoseconds": 1e-9,
}  # fmt: skip
Unit = Literal["days", "hours", "minutes", "seconds", "milliseconds", "microseconds", "nanoseconds", "hhmmss"]
Order = Literal["dmy", "mdy", "ymd"]
USUAL_ORDERS: tuple[Order, ...] = ("dmy", "mdy")
TimeKind = Literal["instant", "local", "clock", "elapsed"]

# From 2001 to 2096. No logger has been running for so long, so such a count is from 1970, or in days from Excel's 1900.
_SINCE_1970, _EXCEL_DAYS_TO_1970 = (1e9, 4e9), 25_569
_UNIT_WORDS = {
    "days": "d|days?", "hours": "h|hrs?|hours?", "minutes": "mins?|minutes?", "seconds": "s|secs?|seconds?|秒",
    "milliseconds": r"ms|msecs?|milli\w*|毫秒", "microseconds": r"[uµμ]s|usecs?|micro\w*",
    "nanoseconds": r"ns|nsecs?|nano\w*", "hhmmss": "hhmmss",
}  # fmt: skip
_TIME_HEADING = re.compile(
    r"time|date|clock|epoch|elapsed|millis|micros|nanos|second|minutes|hours|hhmmss|zeit|时间|^(?:t|ts|ms|m?secs?|days)\b"
)
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = rf"(?:{'|'.join(_MONTHS)})[a-z]*\.?"
_DATE = (
    rf"(?i:\d{{4}}(?:[-/.]\d\d?[-/.]|[-/ ]{_MONTH}[-/ ])\d\d?"
    rf"|(?:\d\d?[-/.]\d\d?[-/.]|\d\d?[-/ ]{_MONTH},?[-/ ]|{_MONTH} +\d\d?,? +)(?:\d{{4}}|\d\d))"
)
_HALF = r"(?i:[ap]\.?\s?m(?![a-z])\.?)"
_ZONE = r"(?: ?(?:UTC|GMT)[-+]\d\d?(?::?\d\d)?|(?: ?(?:Z|UTC|GMT))?(?: ?[-+]\d\d:?\d\d)?)"
_CLOCK = rf"\d\d?:\d\d(?::\d\d(?:[.,:]\d{{1,9}}(?!\d))?)?(?:\s?{_HALF})?{_ZONE}"
_STAMP = re.compile(rf"(?<![\d.:])(?:{_DATE}|{_CLOCK.replace('.,:', '.')})(?![\d:])")
_PREFIX = re.compile(rf"\s*(?:\[((?:{_DATE}[T ])?{_CLOCK})\]:?|((?:{_DATE}[T ])?{_CLOCK}) ?(?:->|>|→|: ))\s*")
_TIME_OF_DAY = re.compile(
    rf"(?<![\d:])(\d{{1,3}}):([0-5]\d)(?::([0-5]\d|60)(?:[.,:](\d+))?)?\s?({_HALF})?"
    r" ?(Z|UTC|GMT)?(?:([-+][01]?\d):?([0-5]\d)?)?"
)
_DAY_OF_WEEK = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\W+", re.IGNORECASE)
# Other ways to write a time, and how each is brought to the usual one.
_SPELLINGS = {
    re.compile(r"^(20\d\d)([01]\d)([0-3]\d)[T_ -]?(\d\d)(\d\d)(?:(\d\d)(?:\.(\d+)|((?:\d{3})+))?)?(Z?)$"): (
        "{0}-{1}-{2} {3}:{4}:{5:0>2}.{6}{7}0{8}"
    ),
    re.compile(r"^(\d{4}-\d\d-\d\d)[T_ ](\d\d)([-.])(\d\d)\3(\d\d)"): "{0} {1}:{3}:{4}",
    re.compile(r"(?<![\d:])(\d\d?):(\d\d?):(\d\d?)(?!\d)"): "{}:{:0>2}:{:0>2}",
    re.compile(r"(\d{4})[年년.] ?(\d\d?)[月월.] ?(\d\d?)[日일.]"): "{}-{}-{} ",
    re.compile(r"(?:上午|午前|오전) ?([\d:.]+)"): "{} AM",
    re.compile(r"(?:下午|午後|오후) ?([\d:.]+)"): "{} PM",
}
_DATE_IN_NAME = re.compile(r"(?<!\d)(?:(20\d\d)[-_./]?([01]\d)[-_./]?([0-3]\d)|(\d\d)[-_.](\d\d)[-_.](20\d\d)(?!\d))")
_AFTER_TIME = rf"(?:\d{{3}})?(?!\d)[-_\s]?({_HALF}|Z(?![a-z])|UTC|\+\d{{4}})?"
_TIME_AFTER_DATE = re.compile(rf"(?:[T_ -]*| at )(\d\d|\d(?=\D))[-_.:h]?(\d\d)(?:[-_.:m]?(\d\d))?{_AFTER_TIME}")
# Apart from a date, only three numbers with one mark between them are a time of day, or six digits that begin the name.
_THREE = "|".join(rf"(?<!\d{mark})(?=\d\d?{mark}\d\d{mark}\d\d(?!{mark}?\d))" for mark in ("-", "_", r"\.", ":"))
_TIME_IN_NAME = re.compile(rf"(?<!\d)(?:^(?=\d{{6}})|{_THREE})(\d\d?)\D?(\d\d)\D?(\d\d){_AFTER_TIME}")


class Moment(NamedTuple):
    seconds: float
    kind: TimeKind
    """Since 1970 in UTC, since 1970 by an unnamed wall clock, since midnight, or since some start."""
    offset: float = 0
    """Of an instant's own time zone from UTC, in seconds."""


def split_prefix(line: str) -> tuple[str | None, str]:
    """The time that a serial monitor has put before a line, and the line."""
    match = _PREFIX.match(line)
    return (match[1] or match[2], line[match.end() :]) if match else (None, line)


def stamp_in(line: str, earlier: str | float | None = None) -> str | None:
    """A date, a time of day or both, in a line that holds no readings. An `earlier` line may have the other part."""
    stamp = " ".join(_STAMP.findall(_respelled(line[:200]))[:2])
    if stamp and isinstance(earlier, str) and (":" in earlier) != (":" in stamp) and is_time(f"{earlier} {stamp}"):
        return f"{earlier} {stamp}"
    return stamp or None


def stamp_in_path(path: str) -> str | None:
    """The date in a file's name, or else in its nearest folder's, and the time of day if the file's name has it."""
    name = path.rpartition("/")[2]
    if not (date := _DATE_IN_NAME.search(name) or [None, *_DATE_IN_NAME.finditer(path)][-1]):
        return None
    day, rest = "-".join(filter(None, date.groups())), name[date.end() :] if date.string == name else None
    time = _TIME_AFTER_DATE.match(rest or "") or _TIME_IN_NAME.search(name.replace(date[0], " "))
    if time and is_time(stamp := f"{day} {time[1]}:{time[2]}:{time[3] or '00'} {time[4] or ''}".strip()):
        return stamp
    return day if is_time(f"{day} 0:00") else None


def time_columns(columns: Mapping[int, tuple[str, Sequence[str]]]) -> tuple[tuple[int, ...], str]:
    """From each column's heading and first cells: those that together give the time, and any unit that is stated.

    What moves comes before what stands still. Then a time of day is taken before a count since 1970, and that before
    any other count.
    """
    firsts = {index: _first_readable(cells) for index, (_, cells) in columns.items()}
    found: dict[tuple[tuple[int, ...], str], tuple[bool, int]] = {}
    by_unit = {}
    for index, (heading, cells) in columns.items():
        words = re.sub(r"(?<=[a-z]{2})(?=[A-Z])|[\W_]+", " ", heading).strip().lower()
        units = [unit for unit, names in _UNIT_WORDS.items() if re.search(rf"\b(?:{names})\b", words)]
        number, unit = _number(firsts[index]), units[0] if len(units) == 1 else ""
        is_date_alone = "date" in words and re.fullmatch(r"20\d{6}", firsts[index])
        if is_time(firsts[index]):
            dates = [at for at, cell in firsts.items() if cell and is_time(f"{cell} {firsts[index]}")]
            dates = [at for at in dates if not firsts[at].isdigit() or "dat" in columns[at][0].lower()]
            halves = [index + 1] if re.fullmatch(_HALF, firsts.get(index + 1, "")) else []
            found[(*dates[:1], index, *halves), ""] = len(set(filter(str.strip, cells))) > 1, 4
        elif number is not None and not is_date_alone and (_TIME_HEADING.search(words) or is_epoch(number)):
            found[(index,), unit] = _advances(cells), 2 * is_epoch(number) + bool(unit)
        by_unit[unit] = index
    hands = tuple(takewhile(columns.__contains__, (by_unit.get(unit, -1) for unit in ("hours", "minutes", "seconds"))))
    if len(hands) > 1 and all(is_time(joined(row)) for row in zip(*(columns[at][1] for at in hands), strict=True)):
        found[hands, ""] = True, 4
    return max(found, key=found.__getitem__, default=((), ""))


def joined(cells: Iterable[str]) -> str:
    """A time from its columns. Several plain numbers are a clock's hours, minutes and seconds."""
    parts = [cell.strip() for cell in cells]
    is_clock = len(parts) > 1 and parts[0].isdigit() and parts[1].isdigit()
    return ":".join(re.sub(r"^\d\b", r"0\g<0>", part) for part in parts) if is_clock else " ".join(parts)


def is_time(text: str) -> bool:
    """Whether it has a time of day, with or without a date."""
    return any(moment(text, order=order) for order in USUAL_ORDERS)


def is_epoch(number: float) -> bool:
    """Seconds since 1970, or thousandths, millionths or billionths of them."""
    return any(_SINCE_1970[0] <= number / 1000**power < _SINCE_1970[1] for power in range(4))


def moment(time: str | float, unit: str = "", order: Order = "dmy") -> Moment | None:
    """None for what is no time, as a number is without its unit. `order` is that of a date such as 03/04/2026."""
    if not isinstance(time, str):
        return Moment(time, "elapsed")
    time = _respelled(time)
    if (number := _number(time)) is None:
        return _written(time, order)
    if unit == "hhmmss":
        return _written(f"{number // 10_000:.0f}:{number // 100 % 100:02.0f}:{number % 100:06.3f}", order)
    if not unit:
        return None
    seconds = round(number * SECONDS_IN[unit], 6)
    if not _SINCE_1970[0] <= (since := seconds - (unit == "days") * _EXCEL_DAYS_TO_1970 * DAY) < _SINCE_1970[1]:
        return Moment(seconds, "elapsed")
    if unit == "days":
        return Moment(round(since, 3), "local")
    offset = datetime.fromtimestamp(since, UTC).astimezone().utcoffset()
    return Moment(since, "instant", offset.total_seconds() if offset else 0)


def _respelled(text: str) -> str:
    for spelling, usual in _SPELLINGS.items():
        if found := spelling.search(text):
            text = text.replace(found[0], usual.format(*found.groups("")), 1)
    return text


def _written(time: str, order: Order) -> Moment | None:
    if not (parts := _TIME_OF_DAY.search(time)):
        return None
    hour, minute, second, fraction, half, utc, zone_hours, zone_minutes = parts.groups("")
    hours = int(hour) % 12 + 12 * (half[0] in "pP") if half else int(hour)
    seconds = hours * 3600 + int(minute) * 60 + float(f"{second or 0}.{fraction}")
    if not (date := f"{time[: parts.start()]} {time[parts.end() :]}".strip(" \t_,;")):
        return Moment(seconds, "clock") if hours <= 24 or second else None  # A stopwatch goes on past 24:00:00.
    if hours > 24 or (midnight := _midnight(date, order)) is None:
        return None
    if not (utc or zone_hours):
        return Moment(midnight + seconds, "local")
    offset = 3600 * int(zone_hours or 0) + 60 * int(zone_hours[:1] + (zone_minutes or "0"))
    return Moment(midnight + seconds - offset, "instant", offset)


@lru_cache(maxsize=64)
def _midnight(text: str, order: str) -> float | None:
    if re.fullmatch(r"[4-6]\d{4}", text):
        return (int(text) - _EXCEL_DAYS_TO_1970) * DAY
    text = re.sub(r"^(20\d\d)(\d\d)(\d\d)", r"\1-\2-\3", text)
    if not re.fullmatch(_DATE, text := _DAY_OF_WEEK.sub("", text).removesuffix("T")):
        return None
    words = re.findall(r"\w+", text.lower())
    if len(words[0]) == 4 and words[0].isdigit():
        order = "ymd"
    elif not words[0].isdigit():
        order = "mdy"
    elif order != "ymd" and ("." in text or not words[1].isdigit()):
        order = "dmy"
    numbers = [int(word) if word.isdigit() else _MONTHS.index(word[:3]) + 1 for word in words]
    year, month, day = (numbers[order.index(part)] for part in "ymd")
    try:
        return (datetime(year + 2000 * (year < 100), month, day) - EPOCH).total_seconds()
    except ValueError:
        return None


def _advances(cells: Sequence[str]) -> bool:
    """A clock goes one way, bar a slip or a restart. A duration that is logged beside it goes up and down."""
    numbers = [number for cell in cells if (number := _number(cell.strip())) is not None]
    rises = [before < after for before, after in pairwise(numbers) if before != after]
    return 2 * abs(rises.count(True) - rises.count(False)) > len(rises)


def _first_readable(cells: Sequence[str]) -> str:
    readable = (
        cell for cell in map(str.strip, cells) if _number(cell) is not None or is_time(f"{cell} 0:00") or is_time(cell)
    )
    return next(filter(None, readable), cells[0].strip())


def _number(text: str) -> float | None:
    return float(text.replace(",", ".")) if re.fullmatch(r"\d+([.,]\d+)?(e[-+]?\d\d?)?", text, re.IGNORECASE) else None
