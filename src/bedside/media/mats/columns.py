"""How the lines of a text recording are laid out, as its first lines show: the separator, the sensors and the time."""

import csv
import re
from collections import Counter
from contextlib import suppress
from functools import partial
from itertools import product

import numpy as np

from bedside.core.errors import Rejected
from bedside.media import times
from bedside.media.mats.arrays import MIN_SIDE, Grid
from bedside.media.mats.quality import INCOMPLETE

_NUMBER = re.compile(r"\s*[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?\s*", re.IGNORECASE)
_GROUPED = re.compile(r"(?<![\d.,])[1-9]\d{0,2}[.,]\d{3}(?![\d.,eE])")
# Such as 1 234 and 1,234.5, which would otherwise count as a missing sensor.
_PLAINLY_GROUPED = re.compile(r"\d[ ']\d{3}(?!\d)|\d[.,]\d{3}[.,]\d")
_THOUSANDS = "a number such as 1,234 or 1.234 may have a thousands separator; save the file without"
_SUMMARY = re.compile(r"\W*(total|sum|mean|average)\b", re.IGNORECASE)
# What a logger prints before the first reading with no separator between, such as a time, `DATA: ` or a bracket.
_LEAD_IN = re.compile(r"^.*[\s\[(:>|=]")
_SAMPLED_LINES, _MOST_OTHER_COLUMNS = 40, 24


class NoNumbers(Rejected):
    """It may be a note that lies among the recordings."""


class Columns:
    """Raises `Rejected` unless a line holds one row of the grid, or all of it."""

    def __init__(self, lines: list[str], grid: Grid) -> None:
        self.grid, self._separator, self._headers = grid, _separator(lines), set[str]()
        self._run = _run_of_readings(self._separator)
        rows, titles = self._table(lines)
        names, self._count = titles[0], len(rows[0])
        self._sensors = sensors = _sensors(rows, names, grid)
        self._order = _numbered_order(names[sensors])
        self.is_frame_a_line = len(self._order) > grid[1]
        self._has_decimals = _shows_decimals(rows[:8], sensors)
        headings = list(map(" ".join, zip(*titles, strict=True)))  # A unit may stand under its column's name.
        others = (*range(sensors.start), *range(sensors.stop, self._count))
        last = _cells(lines[-1], self._separator)  # A slow clock may not have moved in the first rows.
        timed = [*rows, last] if len(last) == self._count and self.holds_readings(lines[-1]) else rows
        cells = {at: (headings[at], [row[at] for row in timed]) for at in others}
        self._time_cells, self.unit = times.time_columns(cells)
        counters = [at for at in range(sensors.start) if at not in self._time_cells and not self.is_frame_a_line]
        self.counter = _counter(rows, counters, grid[0])

    def holds_readings(self, line: str) -> bool:
        """Not a title, a header, or a spreadsheet's line of totals."""
        return bool(self._run.search(line)) and not _SUMMARY.match(line) and line not in self._headers

    def is_row(self, line: str) -> bool:
        """Of a matrix. A few numbers, such as its statistics, are none."""
        return self.holds_readings(line) and 2 * self._count_cells(line) >= self._count

    def is_next_matrix(self, before: str, line: str) -> bool:
        assert self.counter
        index, rise = self.counter
        first, second = (_numbers(_cells(each, self._separator)[index : index + 1]).sum() for each in (before, line))
        return bool(second - first != rise)

    def readings(self, lines: list[str]) -> np.ndarray:
        """Of one frame, with NaN where there is no sensor."""
        readings = np.concatenate(list(map(self._readings, lines)))
        # If the bed is empty at first, thousands appear only later.
        if not self._has_decimals and (np.modf(readings)[0] > 0).any():
            _shows_decimals([_cells(line, self._separator) for line in lines], self._sensors)
        return readings

    def _readings(self, line: str) -> np.ndarray:
        if self.is_frame_a_line and self._sensors.stop == self._count and self._separator != " ":
            with suppress(ValueError):  # Plain numbers are read twice as fast this way.
                rest = line.split(self._separator, self._sensors.start)[-1] or "none"
                if (plain := np.loadtxt([rest], delimiter=self._separator, comments=None)).size == len(self._order):
                    return plain[self._order]
        cells = _cells(line, self._separator)
        if len(cells) < self._sensors.stop or any(cells[self._count :]):
            raise Rejected(INCOMPLETE)
        cells = cells[self._sensors]
        cells[0], cells[-1] = _LEAD_IN.sub("", cells[0].strip()), cells[-1].rstrip("]); ")
        if _PLAINLY_GROUPED.search(";".join(cells)):
            raise Rejected(_THOUSANDS)
        return _numbers(cells)[self._order]

    def time(self, line: str) -> str | None:
        if not self._time_cells:
            return times.stamp_in(start) if ":" in (start := line[:80].partition(self._separator)[0]) else None
        # In a line that has lost its beginning, a reading stands where the time should.
        if self._count_cells(line) < self._sensors.stop:
            return None
        is_near = max(self._time_cells) < self._sensors.start
        cells = _cells(line[: 64 * self._sensors.start] if is_near else line, self._separator)
        return times.joined(cells[index] for index in self._time_cells if index < len(cells)) or None

    def _table(self, lines: list[str]) -> tuple[list[list[str]], list[list[str]]]:
        """The first rows of readings that have the usual length, and the rows of headings above them."""
        numeric, split = list(filter(self.holds_readings, lines)), partial(_cells, separator=self._separator)
        # A line that numbers the columns looks like readings.
        self._headers = {line for line in numeric[:2] if _numbers_columns(split(line))}
        rows = [split(line) for line in numeric[: 2 * self.grid[0] + _SAMPLED_LINES] if line not in self._headers]
        if not rows:
            raise NoNumbers("file has no rows of numbers; check that it is a recording, and the source's `encoding`")
        count = max(Counter(map(len, rows)).items(), key=lambda seen: seen[0] * seen[1])[0]
        titles = [cells for cells in map(split, lines[: lines.index(numeric[0])]) if len(cells) == count]
        fullest = max(range(len(titles)), key=lambda at: sum(map(bool, titles[at])), default=0)
        return [row for row in rows if len(row) == count], titles[fullest:] or [[""] * count]

    def _count_cells(self, line: str) -> int:
        return len(line.split()) if self._separator == " " else line.count(self._separator) + 1


def _separator(lines: list[str]) -> str:
    sample = [line[:400] for line in lines[:: max(1, len(lines) // _SAMPLED_LINES)]]
    return max("\t;|, ", key=lambda each: sum(_count_numbers(_cells(line, each)) for line in sample))


def _sensors(rows: list[list[str]], names: list[str], grid: Grid) -> slice:
    """While there are too many columns, the outer one that is less like a sensor goes. Something must show that."""
    start, stop = 0, len(names)
    width, usual = grid[0] * grid[1] if stop >= grid[0] * grid[1] else grid[1], _stem(names[stop // 2])

    def signs(index: int) -> tuple[bool, ...]:
        """The surest first: it trails a separator, is named otherwise, or holds text, times since 1970 or a count."""
        cells = [row[index].strip() for row in rows]
        numbers, is_last = _numbers(cells), index > start
        is_named, is_count = _stem(names[index]) != usual, not is_last and _counts(numbers, grid[0])
        return is_last and not any(cells), is_named, not _count_numbers(cells), times.is_epoch(numbers[0]), is_count

    def is_time(index: int) -> bool:
        heading, cells = names[index] if _stem(names[index]) != usual else "", [row[index] for row in rows]
        return cells[0] != cells[-1] and bool(times.time_columns({index: (heading, cells)})[0])

    while width < stop - start <= width + _MOST_OTHER_COLUMNS and any(signs(start) + signs(stop - 1)):
        start, stop = (start + 1, stop) if signs(start) >= signs(stop - 1) else (start, stop - 1)
    if stop - start == width:  # A sensor's column may be missing, with the time making up the number.
        start, stop = start + is_time(start), stop - is_time(stop - 1)
    if stop - start != width:
        raise Rejected(f"lines hold {stop - start} values, where `grid` needs {grid[1]} or {grid[0] * grid[1]}")
    return slice(start, stop)


def _counts(column: np.ndarray, height: int) -> bool:
    """Numbers of frames or of a frame's rows, or times."""
    steps = np.diff(column)
    return len(steps) > 0 and bool(
        ((steps > 0) | (steps == 1 - height)).all() or (len(steps) > 2 and (steps < 0).all())
    )


def _counter(rows: list[list[str]], candidates: list[int], height: int) -> tuple[int, int] | None:
    """The cell that numbers a matrix or its rows, and how much it rises from one of those rows to the next."""
    for index, rise in product(candidates, (1, 0)):
        breaks = np.flatnonzero(np.diff(_numbers([row[index] for row in rows])) != rise) + 1
        if len(breaks) and np.diff([0, *breaks, len(rows)]).max() == height:
            return index, rise
    return None


def _stem(name: str) -> str:
    return re.sub(r"[\d\W_]+", "", name.lower())


def _numbered_order(names: list[str]) -> np.ndarray:
    """Sensors that have one name and a number each go by that number, since a table may be sorted as s0, s1, s10."""
    numbers = [int(match[1]) for name in names if (match := re.fullmatch(r"\D*(\d{1,6})\D*", name))]
    is_numbered = len(set(numbers)) == len(names) and len(set(map(_stem, names))) == 1
    return np.argsort(numbers) if is_numbered else np.arange(len(names))


def _shows_decimals(rows: list[list[str]], sensors: slice) -> bool:
    """Raises `Rejected` if every point and comma could as well set thousands apart."""
    readings = " ".join(cell for row in rows for cell in row[sensors])
    if (marks := readings.count(".") + readings.count(",")) and marks == len(_GROUPED.findall(readings)):
        raise Rejected(_THOUSANDS)
    return bool(marks)


def _run_of_readings(separator: str) -> re.Pattern[str]:
    """Tekscan writes B where there is no sensor."""
    between = r"\s++" if separator == " " else re.escape(separator)
    marks = "." if separator == "," else ".,"
    padding = "" if separator == " " else " *+"
    cell = rf'{padding}(?:"?(?:[-+]?[{marks}]?\d[\d{marks}]*+(?:[eE][-+]?\d+)?|B|[Nn][Aa][Nn]?)"?|"-?\d+,\d+"){padding}'
    return re.compile(rf"(?:^|{between}){cell}(?:(?:{between})++{cell}){{{MIN_SIDE - 1}}}(?={between}|$)")


def _numbers_columns(cells: list[str]) -> bool:
    numbers = _numbers(cells)
    return bool((np.diff(numbers[~np.isnan(numbers)]) == 1).all()) and _count_numbers(cells) >= MIN_SIDE


def _cells(line: str, separator: str) -> list[str]:
    if separator == " ":
        return line.split()
    try:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    except csv.Error:
        raise Rejected("file is not a table of numbers") from None


def _count_numbers(cells: list[str]) -> int:
    return sum(bool(_NUMBER.fullmatch(cell)) for cell in cells)


def _numbers(cells: list[str]) -> np.ndarray:
    try:
        return np.array(cells, float)
    except ValueError:
        return np.array([cell.replace(",", ".") if _NUMBER.fullmatch(cell) else "nan" for cell in cells], float)
