"""A text file as mat frames: one frame a line, or one matrix after another.

What the file says of itself counts: its grid, its rate, where each frame begins, and which sensor a matrix is from.
"""

import math
import re
import unicodedata
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain, groupby, islice, takewhile
from typing import IO, Literal, NamedTuple

import numpy as np

from bedside.core.errors import Rejected
from bedside.media import times
from bedside.media.mats.arrays import Grid, agreed_grid, completed
from bedside.media.mats.columns import Columns
from bedside.media.streams import Frame

CUT_SHORT = "frame has missing rows"
SEVERAL_SENSORS = "a frame holds several sensors; export one to each file, or give a `grid` that fits just one"
_HEAD_LINES, _HEAD_CHARACTERS, _LONGEST_LINE = 2000, 1_000_000, 2_000_000
_MOST_UNPARTED = 16  # Matrices held back while waiting for the line that parts them from the next.
_FRAME = re.compile(r"\W*frame\b(?:\W{0,3}(?:no|nr|number)?\W{0,3}(\d+)|\W*$)", re.IGNORECASE)
_SENSOR = re.compile(r"\W*(?:sensor|mat|pad)(?:\W{0,3}\d+\W*$|\W*$|[,;\t:=])", re.IGNORECASE)
_GROUP = re.compile(r"\W*(?:sensel )?group\b", re.IGNORECASE)
_START = re.compile(r"\W*(?:time\b|start)", re.IGNORECASE)
_SETTING = re.compile(r"\W*(rows|cols|columns|seconds_per_frame)\W+(\d+(?:[.,]\d+)?)\W*$", re.IGNORECASE)

# What ends a matrix: a line such as `Frame 12`, a column that counts, any other line, or only the number of its rows.
_Parting = Literal["marker", "counter", "gap", "height"]


class _Line(NamedTuple):
    text: str
    time: str | None
    """That a serial monitor has put before it."""


def frames_in(file: IO[str], given: Grid | None, usual: Grid | None) -> Iterator[Frame]:
    """`usual` stands in where neither the file nor the user states a grid."""
    lines, head, size = _lines(file), [], 0
    for line in islice(lines, _HEAD_LINES):
        head.append(line)
        if (size := size + len(line.text)) > _HEAD_CHARACTERS:
            break
    texts, known = [line.text for line in _of_one_sensor(head, None)], given or usual
    # A table's own rows and columns, with a frame on each row, are not the mat's.
    stated = [each for each in stated_grids(texts) if each[1] != math.prod(known or (0, 0))]
    if len(stated) > 1 and known not in stated:
        raise Rejected(SEVERAL_SENSORS)
    if not (grid := stated[0] if len(stated) == 1 else known):
        raise Rejected("a text recording needs the source's `grid`")
    wanted = grid if len(stated) > 1 else None
    own, lines = [line.text for line in _of_one_sensor(head, wanted)], _of_one_sensor(chain(head, lines), wanted)
    columns = Columns(list(filter(None, own)), agreed_grid(grid, given))
    if columns.is_frame_a_line:
        return (_frame([line], None, columns) for line in lines if columns.holds_readings(line.text))
    period = next((seconds for name, seconds in _settings(texts) if name == "seconds_per_frame"), None)
    return _matrices(lines, columns, _parting(own, columns), period)


def stated_grids(lines: Iterable[str]) -> list[Grid]:
    settings = _settings(lines)
    rows, columns = ([int(size) for name, size in settings if name[0] == initial] for initial in "rc")
    return list(dict.fromkeys(zip(rows, columns, strict=False)))


def stated_start(lines: Iterable[str]) -> str | None:
    """The date and time in a line of the header, such as Tekscan's `TIME`."""
    header = takewhile(lambda line: not _FRAME.match(line), map(_plain, lines))
    stamps = (times.stamp_in(line) or "" for line in header if _START.match(line))
    return next((stamp for stamp in stamps if times.is_time(stamp) and not times.is_time(f"2000-1-1 {stamp}")), None)


def _settings(lines: Iterable[str]) -> list[tuple[str, float]]:
    return [(match[1].lower(), float(match[2].replace(",", "."))) for match in map(_SETTING.match, lines) if match]


def _lines(file: IO[str]) -> Iterator[_Line]:
    try:
        for line in iter(partial(file.readline, _LONGEST_LINE), ""):
            if len(line) == _LONGEST_LINE:
                raise Rejected(f"a line has over {_LONGEST_LINE:,} characters; write each frame on its own")
            line = _plain(line).rstrip("\r\n")
            # A power cut leaves NULs where a line broke off, and the log may go on after them.
            for part in re.split("\0+", line.strip("\0")) if "\0" in line else [line]:
                time, text = times.split_prefix(part)
                yield _Line(text if text.strip("\t ,;|") else "", time)
    except UnicodeError:
        raise Rejected("text is not in the source's `encoding`") from None


def _plain(line: str) -> str:
    """With ordinary digits and spaces, and without a terminal's colours."""
    line = unicodedata.normalize("NFKC", line.lstrip("\ufeff"))
    return re.sub(r"\x1b\[[\d;]*m", "", line) if "\x1b" in line else line


def _of_one_sensor(lines: Iterable[_Line], grid: Grid | None) -> Iterator[_Line]:
    """Without the readings of XSensor's regions, or of a sensor that states another `grid`."""
    is_wanted, has_begun = True, False
    for line in lines:
        if line.text[:1].isdigit():
            pass
        elif _FRAME.match(line.text) or _SENSOR.match(line.text):
            is_wanted = has_begun = True
        elif has_begun and _GROUP.match(line.text):
            is_wanted = False
        elif grid and (match := _SETTING.match(line.text)) and (initial := match[1][0].lower()) in "rc":
            is_wanted = is_wanted and match[2] == str(grid["rc".index(initial)])
        if is_wanted:
            yield line


def _parting(head: list[str], columns: Columns) -> _Parting:
    """A stray blank line inside a matrix parts nothing. Raises `Rejected` if the matrices are not of the grid."""
    is_marked, height = any(map(_FRAME.match, head)), columns.grid[0]
    if columns.counter and not is_marked:
        return "counter"
    blocks = groupby(head, lambda line: not _FRAME.match(line) if is_marked else columns.is_row(line))
    sizes = [size for is_block, lines in blocks if is_block and (size := sum(map(columns.is_row, lines)))]
    if height not in sizes:
        is_steady = len(sizes) > 1 and sizes[0] == sizes[1]
        if max(sizes, default=0) >= 2 * height if is_marked else is_steady and sizes[0] % height == 0:
            raise Rejected(SEVERAL_SENSORS)
        if len(sizes) > 2 and len(set(sizes[:-1])) == 1 and sizes[0] > 1:
            raise Rejected(f"its matrices have {sizes[0]} rows, where `grid` needs {height}")
    return "marker" if is_marked else "gap" if len(sizes) > 1 and height in sizes else "height"


def _matrices(lines: Iterable[_Line], columns: Columns, parting: _Parting, period: float | None) -> Iterator[Frame]:
    """No frame reaches across a parting. Its time stands in the lines above it, or follows from its number."""
    rows: list[_Line] = []
    time: str | float | None = None
    first, has_begun, sensors, height = None, False, set[str](), columns.grid[0]
    for line in lines:
        marker = _FRAME.match(line.text) if parting == "marker" else None
        is_row = not marker and columns.is_row(line.text)
        if parting == "marker":
            has_ended = bool(marker)
        elif parting == "gap":
            has_ended = not is_row
        elif parting == "counter" and is_row and rows:
            has_ended = columns.is_next_matrix(rows[-1].text, line.text)
        else:
            has_ended = len(rows) == height
        if rows and (has_ended or len(rows) == _MOST_UNPARTED * height):
            yield from _frames(rows, time, columns)
            rows, time, has_begun = [], None, True
        if is_row:
            rows.append(line)
        elif marker:
            time = times.stamp_in(line.text) or line.time
            if period and marker[1] and not time:
                first = int(marker[1]) if first is None else first
                time = round((int(marker[1]) - first) * period, 6)
        elif not rows:
            time = times.stamp_in(line.text, time) or time
            if parting != "marker" and _SENSOR.match(line.text):
                if has_begun and sensors and line.text not in sensors:
                    raise Rejected(SEVERAL_SENSORS)
                sensors.add(line.text)
    if len(rows) % height and parting == "height":
        raise Rejected(f"the lines do not make whole frames of {height} rows; check `grid`")
    yield from _frames(rows, time, columns)


def _frames(rows: list[_Line], time: str | float | None, columns: Columns) -> Iterator[Frame]:
    """Whole matrices may have lost the parting between them. One and a bit cannot be told from a bit and one."""
    step = len(rows) if len(rows) % columns.grid[0] else columns.grid[0]
    return (_frame(rows[at : at + step], None if at else time, columns) for at in range(0, len(rows), step))


def _frame(lines: list[_Line], time: str | float | None, columns: Columns) -> Frame:
    time = columns.time(lines[0].text) or (lines[0].time if time is None else time)
    return Frame(partial(_read, lines, columns), time, columns.unit)


def _read(lines: list[_Line], columns: Columns) -> np.ndarray:
    if not columns.is_frame_a_line and len(lines) != columns.grid[0]:
        raise Rejected(CUT_SHORT)
    return completed(columns.readings([line.text for line in lines]).reshape(columns.grid))
