"""Rows of a CSV file or a spreadsheet, as people save them: any separator, a title above the header, blank rows."""

import csv
import io
import re
import zipfile
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cache, lru_cache, partial
from itertools import chain, dropwhile, islice, product, repeat
from typing import IO, NamedTuple

from bedside.core.errors import BedsideError, Rejected
from bedside.core.invisible import trimmed, visible
from bedside.media.tree import MAX_FILE_BYTES, READ_ERRORS, Tree

WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
MAX_TITLE_LINES, MAX_CELLS = 30, 20_000_000
_SEPARATORS = ",;\t|"
_WORD = re.compile(r"[^\W\d_]{2}")
_LAST_CELL = re.compile(rb'<dimension ref="\w+:([A-Z]{1,3})(\d+)"')
_MAX_FIRST_LINE = 10_000
# Labels and consent are read from the same table, so one up to this size is kept once it is parsed.
_KEPT_BYTES = 32 * 2**20

# Whether a row of normalized names is the header.
IsHeader = Callable[[set[str]], bool]
_Record = tuple[int, list[str]]


class TableRow(NamedTuple):
    line: int
    cells: dict[str, str]
    """By normalized column name, without surrounding spaces or invisible characters."""
    unnamed: tuple[str, ...] = ()
    """The cells of columns that have no heading."""


class Sheet(NamedTuple):
    """A text file, or one sheet of a workbook."""

    name: str
    lines: list[str]
    rows: Callable[[IsHeader], Iterator[TableRow]]
    """Headings that repeat are numbered, as in `complete` and `complete_2`."""
    is_alone: bool = True
    """Its file has no other, so that the file's name stands for it."""


def is_table(file: str) -> bool:
    return file.lower().endswith((".csv", ".tsv", *WORKBOOKS))


def index_tables(tree: Tree) -> list[str]:
    """The tables in the top two levels of a source, where a list of its files would lie."""
    top = min((file.count("/") for file in tree.files), default=0)
    return [file for file in tree.files if file.count("/") < top + 2 and is_table(file)]


def rows(tree: Tree, file: str, is_header: IsHeader, numbered: bool = False) -> Iterator[TableRow]:
    """Every row under the header, from each sheet that has one."""
    with _explained(tree):
        if file.lower().endswith(WORKBOOKS):
            for grid in _grids(tree.read(file)).values():
                yield from _grid_rows(grid, is_header)
        elif shape := _separator_and_width(_top(tree, file), is_header):
            yield from _under_header(_records(tree, file, *shape), is_header, numbered)


def is_only_header(tree: Tree, file: str, is_header: IsHeader) -> bool:
    with _explained(tree):
        tops = [one.lines for one in sheets(tree, file)] if file.lower().endswith(WORKBOOKS) else [_top(tree, file)]
    has_header = any(_separator_and_width(top[:MAX_TITLE_LINES], is_header) for top in tops)
    return has_header and not any(rows(tree, file, is_header))


def rows_without_header(tree: Tree, file: str, names: Sequence[str]) -> Iterator[TableRow]:
    """The rows of a text file whose columns are known, from the first one that begins with a file's name."""
    with _explained(tree):
        for line, separator in product(_top(tree, file), _SEPARATORS):
            cells = next(csv.reader([line], delimiter=separator), [])
            if len(cells) >= len(names) and _names_a_file(cells):
                records = dropwhile(lambda one: not _names_a_file(one[1]), _records(tree, file, separator, len(names)))
                yield from _under_header(chain([(0, list(names))], records), bool)
                return


def sheets(tree: Tree, file: str) -> list[Sheet]:
    """All that a table holds, whether or not it has a header. An empty sheet beside a filled one is left out."""
    with _explained(tree):
        if not file.lower().endswith(WORKBOOKS):
            lines = tree.read(file).decode(tree.encoding).removeprefix("\ufeff").splitlines()
            return [Sheet("", lines, partial(rows, tree, file, numbered=True))]
        grids = _grids(tree.read(file))
    filled = {name: grid for name, grid in grids.items() if any(map(any, grid))}
    return [
        Sheet(name, list(map("\t".join, grid)), partial(_grid_rows, grid, numbered=True), len(grids) == 1)
        for name, grid in (filled or grids).items()
    ]


def loose_text(tree: Tree, file: str, most_bytes: int = MAX_FILE_BYTES) -> str:
    """`Tree.head` of a file that must not go unread."""
    with _explained(tree):
        return tree.head(file, most_bytes)


@lru_cache(maxsize=8192)  # Each of a mat's logs has the same thousands of headings and readings.
def column_name(heading: str) -> str:
    """`Subject ID`, `subjectId` and `subject-id:` are all `subject_id`."""
    return re.sub(r"[\W_]+", "_", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", visible(heading)).lower()).strip("_")


def pick_columns(present: Collection[str], aliases: Mapping[str, Sequence[str]]) -> dict[str, str]:
    """The column that plays each role. One named as the role itself wins over its aliases."""
    picked = {}
    for role, names in aliases.items():
        found = [role] if role in present else [name for name in names if name in present]
        if len(found) > 1:
            raise BedsideError(
                f"The columns '{found[0]}' and '{found[1]}' could both be the {role}. Name the right one '{role}'."
            )
        if found:
            picked[role] = found[0]
    return picked


def roles_in(aliases: Mapping[str, Sequence[str]]) -> Callable[[TableRow], dict[str, str]]:
    """`pick_columns` for row after row, worked out once for each header."""
    pick = cache(partial(pick_columns, aliases=aliases))
    return lambda row: pick(tuple(row.cells))


@contextmanager
def _explained(tree: Tree) -> Iterator[None]:
    try:
        yield
    except UnicodeError:
        raise BedsideError(
            f"A table is not {tree.encoding} text. Save it as 'CSV UTF-8' or .xlsx, or give the source's `encoding`, "
            "such as utf-16, cp1252 or gbk."
        ) from None
    except Rejected as error:
        raise BedsideError(f"A table cannot be used: {error}. Check it, or move it out of the source.") from None


def _names_a_file(cells: list[str]) -> bool:
    return bool(cells and re.search(r"\.[A-Za-z]{3,4}$", trimmed(cells[0])))


def _grid_rows(grid: list[list[str]], is_header: IsHeader, numbered: bool = False) -> Iterator[TableRow]:
    return _under_header(enumerate(grid, 1), is_header, numbered)


def _top(tree: Tree, file: str) -> list[str]:
    """All that is read of a file that is no table of the wanted kind, which may be a week on a mat."""
    with tree.open(file) as data, io.TextIOWrapper(data, tree.encoding, newline="") as text:
        return [visible(text.readline(_MAX_FIRST_LINE)) for _ in range(MAX_TITLE_LINES)]


def _separator_and_width(top: list[str], is_header: IsHeader) -> tuple[str, int] | None:
    """The separator is whichever one makes a line read as the header."""
    worded = list(filter(_WORD.search, top))
    widths = {
        separator: len(cells)
        for separator in _SEPARATORS
        for cells in reversed([*(line.split(separator) for line in worded), *csv.reader(worded, delimiter=separator)])
        if is_header(set(map(column_name, cells)))
    }
    return max(widths.items(), key=lambda pair: pair[1], default=None)


def _records(tree: Tree, file: str, separator: str, width: int) -> Iterator[_Record]:
    if _KEPT_BYTES < (tree.size(file) or 0) <= MAX_FILE_BYTES:
        with tree.open(file) as data:
            yield from _parse(data, tree.encoding, separator, width)
    else:
        yield from _parse_once(tree.read(file), tree.encoding, separator, width)


@lru_cache(maxsize=4)
def _parse_once(data: bytes, encoding: str, separator: str, width: int) -> list[_Record]:
    return list(_parse(io.BytesIO(data), encoding, separator, width))


def _parse(data: IO[bytes], encoding: str, separator: str, width: int) -> Iterator[_Record]:
    with io.TextIOWrapper(data, encoding, newline="") as text:
        reader = csv.reader((line.strip("\0\ufeff") for line in text), delimiter=separator, skipinitialspace=True)
        line = 1
        try:
            for cells in reader:
                # An open quote swallows the lines after it; only text that stays short of a whole row is a real note.
                below = (rest for cell in cells for rest in cell.splitlines()[1:])
                if reader.line_num > line and any(rest.count(separator) >= width - 1 for rest in below):
                    raise csv.Error
                yield line, cells
                line = reader.line_num + 1
        except csv.Error:
            raise BedsideError(
                f"Line {line} of the table opens a quotation mark that is never closed. Fix it."
            ) from None


def _under_header(records: Iterator[_Record], is_header: IsHeader, numbered: bool = False) -> Iterator[TableRow]:
    for _, headings in islice(records, MAX_TITLE_LINES):
        if is_header(set(names := [column_name(heading) for heading in headings])):
            break
    else:
        return
    written = names
    if numbered:
        names = [
            f"{name}_{n + 1}" if name and (n := written[:at].count(name)) else name for at, name in enumerate(names)
        ]
    if repeated := [name for name in names if name and names.count(name) > 1]:
        raise BedsideError(f"The table has two columns named '{repeated[0]}'. Rename or remove one.")
    for line, cells in records:
        cells = list(map(trimmed, cells))
        if any(cells[len(names) :]):
            raise BedsideError(
                f"Line {line} of the table has more cells than the header. Put quotes around text with a separator."
            )
        if any(cells) and not (column_name(cells[0]) == names[0] and list(map(column_name, cells)) == written):
            pairs = list(zip(names, chain(cells, repeat("")), strict=False))
            unnamed = tuple(cell for name, cell in pairs if not name)
            yield TableRow(line, {name: cell for name, cell in pairs if name}, unnamed)


@lru_cache(maxsize=4)
def _grids(workbook: bytes) -> dict[str, list[list[str]]]:
    """Each sheet's cells as text, hidden sheets included. Several readers ask for one workbook, so it is kept."""
    from python_calamine import CalamineError, CalamineWorkbook, MergedCellsNotSupported

    grids = {}
    try:
        if zipfile.is_zipfile(io.BytesIO(workbook)):
            _refuse_huge(zipfile.ZipFile(io.BytesIO(workbook)))
        book = CalamineWorkbook.from_filelike(io.BytesIO(workbook))
        for name in book.sheet_names:
            sheet = book.get_sheet_by_name(name, load_merged_cells=True)
            grid = grids[name] = [
                [str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell) for cell in row]
                for row in sheet.to_python(skip_empty_area=False)
            ]
            # A patient's id or consent is often one merged cell beside all the rows of their photos.
            with suppress(MergedCellsNotSupported):
                for (top, left), (bottom, _) in sheet.merged_cell_ranges:
                    for row in grid[top + 1 : bottom + 1]:
                        row[left : left + 1] = grid[top][left : left + 1]
    except (CalamineError, *READ_ERRORS):
        raise Rejected("the workbook is damaged or has a password") from None
    return grids


def _refuse_huge(workbook: zipfile.ZipFile) -> None:
    """A sheet is loaded as a full grid, out to its last used cell."""
    if sum(member.file_size for member in workbook.infolist()) > MAX_FILE_BYTES:
        raise Rejected(f"the workbook unpacks to over {MAX_FILE_BYTES // 10**6} MB")
    for name in workbook.namelist():
        with workbook.open(name) as part:
            if last := _LAST_CELL.search(part.read(4096)):
                width = sum((letter - 64) * 26**place for place, letter in enumerate(reversed(last[1])))
                if width * int(last[2]) > MAX_CELLS:
                    raise Rejected(f"a sheet spans over {MAX_CELLS:,} cells")
