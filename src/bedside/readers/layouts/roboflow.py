"""Roboflow's tables that have no column for labels: `_classes.csv`, and RetinaNet's `_annotations.csv`."""

from collections.abc import Iterator
from dataclasses import replace

from bedside.media import table
from bedside.media.tree import Tree
from bedside.readers.boxes import DAMAGED, EDGES, faces_together, with_box
from bedside.readers.columns import has_column, value_of
from bedside.readers.entry import Entry
from bedside.readers.files import split_of, unlisted
from bedside.readers.finder import Finder
from bedside.readers.settings import Kind, Source

KIND: Kind = "photos"
_RETINANET_COLUMNS = ("filename", *EDGES, "class")


def recognises(tree: Tree) -> bool:
    return any(_rows(tree))


def own_files(tree: Tree) -> list[str]:
    return tree.named(r"_(classes|annotations)\.csv")


def entries(tree: Tree, source: Source) -> Iterator[Entry]:
    finder, listed = Finder(tree), []
    for file, cells in _rows(tree):
        path = finder.find(cells.pop("filename"), file)
        entry = Entry(path, official_split=split_of(path))
        is_box = cells.keys() >= set(EDGES)
        listed.append(with_box(replace(entry, label=cells["class"]), cells) if is_box else _ticked(entry, cells))
    yield from faces_together(listed)
    yield from unlisted(tree, {entry.file for entry in listed})


def _rows(tree: Tree) -> Iterator[tuple[str, dict[str, str]]]:
    for file in tree.named(r"_classes\.csv"):
        yield from ((file, row.cells) for row in table.rows(tree, file, lambda names: names > {"filename"}))
    for file in tree.named(r"_annotations\.csv"):
        if not any(table.rows(tree, file, lambda names: has_column(names, "path"))):
            yield from ((file, row.cells) for row in table.rows_without_header(tree, file, _RETINANET_COLUMNS))


def _ticked(entry: Entry, cells: dict[str, str]) -> Entry:
    """From a column of 0 or 1 for each class."""
    marks = {name: value_of(cell) for name, cell in cells.items() if name != "unlabeled"}
    if not set(marks.values()) <= {"0", "1", None}:
        return replace(entry, reason=DAMAGED)
    labels = [name for name, mark in marks.items() if mark == "1"]
    return replace(entry, reason="has several labels") if labels[1:] else replace(entry, label="".join(labels) or None)
