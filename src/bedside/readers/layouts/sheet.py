"""A CSV file or spreadsheet with a row for each file: its path, and its label, subject and attributes."""

import cmath
import json
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import filterfalse, islice, product
from pathlib import PurePosixPath
from typing import Any

from bedside.core.errors import BedsideError, suggest
from bedside.media import table
from bedside.media.tree import Tree
from bedside.readers import columns
from bedside.readers.boxes import faces_together, with_box
from bedside.readers.column_shapes import is_answer
from bedside.readers.columns import COLUMNS, has_column, value_of
from bedside.readers.entry import Box, Entry
from bedside.readers.files import NEVER_A_LIST, container_of, split_in_name, split_named, split_of, unlisted
from bedside.readers.finder import Claim, Finder
from bedside.readers.layouts import folders
from bedside.readers.settings import Kind, Source
from bedside.readers.vocabulary import MODEL_LABELLED, age_band, names_a_class, tidy

KIND: Kind = "photos"
_ROWS_TO_JUDGE_BY = 20
_STRUCTURED = re.compile(r"""\{|\[\s*[]\[{"']""")


def recognises(tree: Tree) -> bool:
    """Also by a table of labels that has no rows, for which the names of folders must not stand in."""

    def is_header(names: set[str]) -> bool:
        return has_column(names, "path") and has_column(names, "label")

    files = filterfalse(NEVER_A_LIST.search, table.index_tables(tree))
    return bool(tables(tree)) or any(table.is_only_header(tree, file, is_header) for file in files)


def entries(tree: Tree, source: Source) -> Iterator[Entry]:
    if not (lists := tables(tree, source.label_columns)):
        raise BedsideError(_no_table(tree, source))
    finder = Finder(tree)
    listed = [entry for file in lists for entry in _listed(tree, file, source, finder)]
    files = sorted({entry.file for entry in listed})
    if not (source.label_column or any(entry.label for entry in listed)):
        labels = {entry.file: entry.label for entry in folders.labelled(files, source)}
        # Any other folders may as well be named after patients.
        if any(names_a_class(label) for label in set(labels.values()) if label):
            listed = [entry if entry.reason else replace(entry, label=labels[entry.file]) for entry in listed]
    yield from faces_together(listed) if any(entry.box for entry in listed) else listed
    yield from unlisted(tree, set(files))


def header_with(label_columns: Sequence[str] = ()) -> table.IsHeader:
    """It has a column of paths, and one that says something of each file."""
    named = set(map(table.column_name, label_columns))
    return lambda names: (
        has_column(names, "path")
        and (has_column(names, "label", "subject", *columns.CONSENT_COLUMNS) or not named.isdisjoint(names))
    )


def roles_of(source: Source) -> dict[str, tuple[str, ...]]:
    """Once the label's column is named, no other is taken for it."""
    return {role: names for role, names in COLUMNS.items() if role != "label" or not source.label_column}


def tables(tree: Tree, label_columns: Sequence[str] = ()) -> list[str]:
    return [file for file in table.index_tables(tree) if lists_files(tree, file, label_columns)]


def holds_paths(tree: Tree, cells: Sequence[str]) -> bool:
    """A column named `photo` or `video` may as well hold each person's yes or no."""
    if any(mark in cell for cell in cells for mark in "./\\") or not is_answer(cells, of_one=True):
        return True
    return not {PurePosixPath(file).stem.lower() for file in tree.files}.isdisjoint(map(str.lower, cells))


def lists_files(tree: Tree, file: str, label_columns: Sequence[str] = ()) -> bool:
    if NEVER_A_LIST.search(file):
        return False
    rows = [row.cells for row in islice(table.rows(tree, file, header_with(label_columns)), _ROWS_TO_JUDGE_BY)]
    names = {"path", *COLUMNS["path"]}.intersection(rows[0] if rows else ())
    return any(holds_paths(tree, [cells.get(name, "") for cells in rows]) for name in names)


def _no_table(tree: Tree, source: Source) -> str:
    for file in table.index_tables(tree) if source.label_columns else ():
        for row in islice(table.rows(tree, file, lambda names: has_column(names, "path")), 1):
            _cell(row, source.label_columns[0])
    return columns.NO_HEADER


def _cell(row: table.TableRow, column: str) -> str:
    if (name := table.column_name(column)) not in row.cells:
        raise BedsideError(f"The table has no column '{column}'. {suggest(name, row.cells)}")
    return row.cells[name]


def _listed(tree: Tree, file: str, source: Source, finder: Finder) -> Iterator[Entry]:
    asked, label_columns = (list(map(table.column_name, names)) for names in (source.attributes, source.label_columns))
    rows, roles = list(table.rows(tree, file, header_with(source.label_columns))), table.roles_in(roles_of(source))
    by_role = [{role: row.cells[name] for role, name in roles(row).items()} for row in rows]
    if source.label_column:
        by_role = [cells | {"label": _cell(row, source.label_column)} for row, cells in zip(rows, by_role, strict=True)]
    claims = [Claim(cells["path"], tidy(value_of(cells.get("subject"))), cells.get("label", "")) for cells in by_role]
    for row, cells, path in zip(rows, by_role, finder.find_all(claims, file), strict=True):
        if missing := [name for name in asked if name not in row.cells]:
            raise BedsideError(f"attributes: the table has no column '{missing[0]}'. {suggest(missing[0], row.cells)}")
        if not (cells.get("label") or cells.get("subject") or "." in cells["path"] or tree.size(path)):
            continue  # Totals, units or a note: it names no file, class or person.
        if not cells["path"]:
            yield Entry(f"{file}, line {row.line}", reason="row has no path")
            continue
        entry = Entry(
            path,
            subject=value_of(cells.get("subject")),
            clip=cells.get("clip") or None,
            official_split=_split(cells.get("split"), file, path, row.line),
            attributes=attributes_of(row.cells, source),
            licence=cells.get("licence"),
            label_origin=MODEL_LABELLED if columns.is_model_labelled(cells) else None,
            container=container_of(path, source),
        )
        written = {"": cells.get("label")} | {name: _cell(row, name) for name in source.other_label_columns}
        # A `score` that is a label is no detector's confidence.
        rest = {name: cell for name, cell in row.cells.items() if name not in label_columns}
        for said in product(*(labels_in(cell, row.line) for cell in written.values())):
            labels = {table.column_name(name): tidy(label) for name, (label, _) in zip(written, said, strict=True)}
            labelled = replace(entry, label=labels[""], label_cells=labels if source.other_label_columns else None)
            box = next((box for _, box in said if box), None)
            if source.kind == "face-crops" or entry.container:  # A table of crops may say where each was cut from.
                yield labelled
            else:
                yield replace(labelled, box=box, boxes_are_relative=True) if box else with_box(labelled, rest)


def _split(written: str | None, file: str, path: str, line: int) -> str | None:
    if written and not split_named(written):
        raise BedsideError(f"Line {line} of the table: the split is unclear. Write train, val or test.")
    if written is None:
        return split_in_name(file) or split_of(file) or split_of(path)
    return split_named(written) or split_in_name(file)


def attributes_of(cells: dict[str, str], source: Source) -> dict[str, str]:
    names = (*columns.ATTRIBUTES, *map(table.column_name, source.attributes))
    values = {name: tidy(value_of(cells.get(name))) or "" for name in names}
    values["age"] = age_band(values["age"])
    return {name: value for name, value in values.items() if value}


def labels_in(cell: str | None, line: int) -> list[tuple[str | None, Box | None]]:
    """A cell's class, or the choices and boxes in Label Studio's JSON. A cell with none gives one pair of Nones."""
    if not (cell and _STRUCTURED.match(cell)):
        return [(value_of(cell), None)]
    try:
        parsed = json.loads(cell)
        answers = parsed if isinstance(parsed, list) else [parsed]
        return [pair for answer in answers for pair in _labels(answer)] or [(None, None)]
    except (ValueError, LookupError, TypeError, AttributeError, ZeroDivisionError):
        raise BedsideError(
            f"Line {line} of the table: the label is a list or JSON, and not Label Studio's choices or rectangles. "
            "Write the name of one class in each cell."
        ) from None


def _labels(answer: Any) -> Iterator[tuple[str, Box | None]]:
    if isinstance(answer, str):
        yield answer, None
    elif "choices" in answer:
        yield from ((choice.strip(), None) for choice in answer["choices"])
    else:
        yield from ((label.strip(), _box(answer)) for label in answer["rectanglelabels"])


def _box(rectangle: dict[str, Any]) -> Box:
    """Upright, around a rectangle that is turned clockwise about its first corner, from per cent to shares."""
    x, y, width, height = (float(rectangle[key]) / 100 for key in ("x", "y", "width", "height"))
    turn = cmath.rect(1, math.radians(rectangle.get("rotation") or 0))
    aspect = rectangle["original_width"] / rectangle["original_height"] if turn != 1 else 1
    corners = [complex(across * aspect, down) * turn for across in (0, width) for down in (0, height)]
    xs, ys = [x + corner.real / aspect for corner in corners], [y + corner.imag for corner in corners]
    return min(xs), min(ys), max(xs), max(ys)
