"""AffectNet (Mollahosseini et al. 2017): crops with .npy annotations, or whole photos listed in CSV files.

Its test set was never released, so its validation set is the test set here, as in the papers that report on it.
"""

import io
from collections.abc import Iterator
from dataclasses import replace

from bedside.core.errors import Rejected
from bedside.core.parallel import progress
from bedside.sources.files import table
from bedside.sources.files.finder import Finder
from bedside.sources.files.tree import Tree
from bedside.sources.layouts.reader import Box, Entry
from bedside.sources.settings import Kind, Source
from bedside.sources.vocabulary import MODEL_LABELLED, NOT_AN_EXPRESSION

KIND: Kind = "face-crops"
_LABELS = ("neutral", "happiness", "sadness", "surprise", "fear", "disgust", "anger", "contempt")
_ANNOTATION = r"annotations/\d+_exp\.npy"
_PATH_COLUMN = "sub_directory_file_path"


def recognises(tree: Tree) -> bool:
    return bool(tree.matches(_ANNOTATION) or _lists(tree))


def entries(tree: Tree, source: Source) -> Iterator[Entry]:
    crops = tree.matches(r"images/(\d+)\.\w+") if tree.matches(_ANNOTATION) else []
    for match in progress(crops, "reading annotations"):
        folder = match.string[: match.start()]
        yield _entry(match.string, _number(tree, f"{folder}annotations/{match[1]}_exp.npy"), folder)
    finder = Finder(tree)
    for file in _lists(tree):
        for row in table.rows(tree, file, _is_header):
            entry = _entry(finder.find(row.cells[_PATH_COLUMN], file), row.cells["expression"], file)
            origin = MODEL_LABELLED if "automatic" in file.lower() else None
            yield replace(entry, box=_box(row.cells), label_origin=origin)


def _is_header(names: set[str]) -> bool:
    return {_PATH_COLUMN, "expression"} <= names


def _lists(tree: Tree) -> list[str]:
    named = tree.matches(r"(training|validation|automatically_annotated)\.csv")
    return [match.string for match in named if table.columns(tree, match.string, _is_header)]


def _entry(file: str, number: str, listed_in: str) -> Entry:
    split = "test" if listed_in.lower().rstrip("/").rpartition("/")[2].startswith("val") else "train"
    if number.isdecimal() and int(number) < len(_LABELS):
        return Entry(file, _LABELS[int(number)], official_split=split)
    return Entry(file, reason=NOT_AN_EXPRESSION if number in ("8", "9", "10") else "annotation is missing or damaged")


def _number(tree: Tree, file: str) -> str:
    import numpy as np

    try:
        return str(int(np.load(io.BytesIO(tree.read(file)), allow_pickle=False).item()))
    except (Rejected, ValueError, EOFError):
        return ""


def _box(cells: dict[str, str]) -> Box | None:
    try:
        left, top, width, height = (float(cells[f"face_{name}"]) for name in ("x", "y", "width", "height"))
    except (KeyError, ValueError):
        return None
    return left, top, left + width, top + height
