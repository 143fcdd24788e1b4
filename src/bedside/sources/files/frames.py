"""The bytes of a text or .npy file as mat frames: frames × rows × columns, with NaN where a value is missing."""

import csv
import io
import re
from itertools import compress

import numpy as np

from bedside.core.errors import Rejected

Grid = tuple[int, int]

MIN_SIDE, MAX_SIDE = 4, 256
MAX_TEXT_BYTES = 200_000_000
_SEPARATORS = "\t;|, "
_NUMBER = re.compile(r"\s*[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?\s*", re.IGNORECASE)
_GROUPED = re.compile(r"(?<![\d.,])[1-9]\d{0,2}[.,]\d{3}(?![\d.,eE])")
_SUMMARY = re.compile(r"\W*(total|sum|mean|average)\b", re.IGNORECASE)
_SAMPLED_LINES = 5


def from_npy(data: bytes, grid: Grid | None) -> np.ndarray:
    """One frame, a stack of them, or with a grid one frame a row."""
    try:
        values = np.lib.format.read_array(io.BytesIO(data), allow_pickle=False)
    except (ValueError, MemoryError):
        raise Rejected("file is not a NumPy array of numbers") from None
    if values.dtype.kind not in "iuf" or values.size == 0:
        raise Rejected("file is not a NumPy array of numbers")
    values = np.squeeze(values)
    if grid and values.ndim in (1, 2):
        return _as_frames(np.atleast_2d(values), grid)
    if values.ndim not in (2, 3) or values.shape[-2:] != (grid or values.shape[-2:]):
        raise Rejected(f"an array of shape {values.shape} does not fit the source's `grid`")
    return _checked(values.reshape(-1, *values.shape[-2:]))


def from_text(data: bytes, grid: Grid, encoding: str = "utf-8") -> np.ndarray:
    """One frame a line, or one matrix after another. Titles, headers and columns of times are passed over."""
    if len(data) > MAX_TEXT_BYTES:
        raise Rejected(f"text file is larger than {MAX_TEXT_BYTES // 10**6} MB; divide it, or save it as .npy")
    try:
        lines = [line for line in data.decode(encoding).lstrip("\ufeff").splitlines() if re.search(r"\d", line)]
    except UnicodeError:
        raise Rejected("text is not in the source's `encoding`") from None
    try:
        table = _table(lines)
    except csv.Error:
        raise Rejected("file is not a table of numbers") from None
    return _as_frames(table, grid)


def _table(lines: list[str]) -> np.ndarray:
    sample = lines[:: max(1, len(lines) // _SAMPLED_LINES)]
    separator = max(_SEPARATORS, key=lambda each: sum(_count_numbers(_cells(line, each)) for line in sample))
    rows, marked, grouped = [], 0, 0
    for line in lines:
        cells = _cells(line, separator)
        row = _numbers(cells)
        if _holds_readings(row, cells):
            rows.append(row)
            readings = " ".join(compress(cells, (~np.isnan(row)).tolist()))
            if marks := readings.count(".") + readings.count(","):
                marked, grouped = marked + marks, grouped + len(_GROUPED.findall(readings))
    if not rows:
        raise Rejected("file has no rows of numbers; check that it is a recording, and the source's `encoding`")
    if marked and marked == grouped:
        raise Rejected("a number such as 1,234 or 1.234 may have a thousands separator; save the file without")
    if len(rows) * (width := max(map(len, rows))) > 2 * sum(map(len, rows)):
        raise Rejected("lines hold very different numbers of values")
    table = np.full((len(rows), width), np.nan)
    for padded, row in zip(table, rows, strict=True):
        padded[: len(row)] = row
    return table


def _cells(line: str, separator: str) -> list[str]:
    return line.split() if separator == " " else next(csv.reader([line], delimiter=separator, skipinitialspace=True))


def _count_numbers(cells: list[str]) -> int:
    return sum(bool(_NUMBER.fullmatch(cell)) for cell in cells)


def _numbers(cells: list[str]) -> np.ndarray:
    try:
        return np.array([cell or "nan" for cell in cells], float)
    except ValueError:
        return np.array([cell.replace(",", ".") if _NUMBER.fullmatch(cell) else "nan" for cell in cells], float)


def _holds_readings(row: np.ndarray, cells: list[str]) -> bool:
    """Not a title, a header of names, a header that numbers the columns, or a spreadsheet's line of totals."""
    numbers = row[~np.isnan(row)]
    filled = len(cells) - cells.count("")
    if len(numbers) < max(MIN_SIDE, filled / 2):
        return False
    return not (np.diff(numbers) == 1).all() and not _SUMMARY.match(cells[0])


def _as_frames(table: np.ndarray, grid: Grid) -> np.ndarray:
    rows, columns = grid
    fitting = (columns, rows * columns)
    if table.shape[1] not in fitting:
        filled = np.flatnonzero(~np.isnan(table).all(axis=0))
        table = table[:, filled[0] : filled[-1] + 1] if len(filled) else table
    while table.shape[1] not in fitting and table.size and _counts_up(table[:, 0]):
        table = table[:, 1:]
    if table.shape[1] not in fitting:
        raise Rejected(f"lines hold {table.shape[1]} values, where `grid` needs {columns} or {rows * columns}")
    if table.size % (rows * columns):
        raise Rejected(f"the lines do not make whole frames of {rows} rows; check `grid`")
    return _checked(table.reshape(-1, rows, columns))


def _counts_up(column: np.ndarray) -> bool:
    """A column of frame numbers or times, or of text."""
    return bool(np.isnan(column).all() or (len(column) > 1 and (np.diff(column) > 0).all()))


def _checked(frames: np.ndarray) -> np.ndarray:
    if not all(MIN_SIDE <= side <= MAX_SIDE for side in frames.shape[1:]):
        raise Rejected(f"a mat has {MIN_SIDE} to {MAX_SIDE} sensors a side; check the source's `grid`")
    # A calibrated mat reads a little below zero where it is unloaded.
    return np.maximum(frames, 0).astype(np.float32)
