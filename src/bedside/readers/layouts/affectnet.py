"""AffectNet (Mollahosseini et al. 2017): crops with .npy annotations, or whole photos listed in CSV files.

Its test set was never released, so its validation set is the test set here, as in the papers that report on it.
"""

import io
import math
import re
from collections.abc import Iterator
from dataclasses import replace

from bedside.core.errors import BedsideError, Rejected
from bedside.core.parallel import progress
from bedside.media import table
from bedside.media.tree import Tree
from bedside.readers.boxes import from_xywh
from bedside.readers.columns import value_of
from bedside.readers.entry import Entry
from bedside.readers.files import unlisted
from bedside.readers.finder import Finder
from bedside.readers.settings import Kind, Source
from bedside.readers.vocabulary import MODEL_LABELLED, NOT_AN_EXPRESSION

KIND: Kind = "face-crops"
_LABELS = ("neutral", "happiness", "sadness", "surprise", "fear", "disgust", "anger", "contempt")
_ANNOTATION = r"annotations/\d+_exp\.npy"
_LIST = r"(training|validation|automatically_annotated)\.csv"
_PATH_COLUMNS = ("sub_directory_file_path", "subdirectory_filepath")
_BOX_COLUMNS = ("face_x", "face_y", "face_width", "face_height")
_PUBLISHED_COLUMNS = (_PATH_COLUMNS[0], *_BOX_COLUMNS, "facial_landmarks", "expression", "valence", "arousal")


def recognises(tree: Tree) -> bool:
    return bool(tree.named(_ANNOTATION) or own_files(tree))


def own_files(tree: Tree) -> list[str]:
    return [file for file in tree.named(_LIST) if any(_rows(tree, file))]


def entries(tree: Tree, source: Source) -> Iterator[Entry]:
    found = list(_crops(tree)) if tree.named(_ANNOTATION) else []
    if own_files(tree):
        finder = Finder(tree)
        found += [entry for file in tree.named(_LIST) for entry in _listed(tree, file, finder)]
        yield from unlisted(tree, {entry.file for entry in found})
    yield from found


def _crops(tree: Tree) -> Iterator[Entry]:
    for match in progress(tree.matches(r"images/(\d+)\.\w+"), "reading annotations"):
        folder = match.string[: match.start()]
        yield _entry(match.string, _number(tree, f"{folder}annotations/{match[1]}_exp.npy"), folder)


def _listed(tree: Tree, file: str, finder: Finder) -> Iterator[Entry]:
    origin, row = MODEL_LABELLED if "automatic" in file.lower() else None, None
    for row in _rows(tree, file):
        path = finder.find(next(row.cells[name] for name in _PATH_COLUMNS if name in row.cells), file)
        entry = replace(_entry(path, value_of(row.cells["expression"]) or "", file), label_origin=origin)
        box = from_xywh([row.cells.get(name) for name in _BOX_COLUMNS])
        yield replace(entry, box=box) if all(map(math.isfinite, box)) else entry
    if row is None:
        raise BedsideError(
            f"AffectNet's {file.rpartition('/')[2]} has no rows, or other columns than the published ones. Use "
            "the file as published, or give it a header with `subDirectory_filePath` and `expression`."
        )


def _rows(tree: Tree, file: str) -> Iterator[table.TableRow]:
    """Copies of validation.csv come without a header, and then have the published columns."""
    if any(table.rows(tree, file, _is_header)):
        return table.rows(tree, file, _is_header)
    first = next(table.rows_without_header(tree, file, _PUBLISHED_COLUMNS), None)
    is_published = first and re.match(r"\d+[/\\]", first.cells[_PATH_COLUMNS[0]])
    return table.rows_without_header(tree, file, _PUBLISHED_COLUMNS) if is_published else iter(())


def _is_header(names: set[str]) -> bool:
    return "expression" in names and not names.isdisjoint(_PATH_COLUMNS)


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
