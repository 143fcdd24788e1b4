"""Boxes around faces, as annotation files and tables give them, and the samples that they make."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from bedside.readers.columns import value_of
from bedside.readers.entry import Box, Entry
from bedside.readers.files import original_of
from bedside.readers.vocabulary import MODEL_LABELLED, tidy

DAMAGED = "annotation is damaged"
EDGES = ("xmin", "ymin", "xmax", "ymax")


class LabelledBox(NamedTuple):
    label: str | None
    box: Box
    is_predicted: bool = False
    label_cells: Mapping[str, str | None] | None = None


def one_per_face(picture: Entry, faces: Sequence[LabelledBox], needs_labels: bool = True) -> Iterator[Entry]:
    """Each face is a sample, and the faces of one picture stay on one side of a split."""
    picture = replace(picture, clip=picture.clip or original_of(picture.file) or (picture.file if faces[1:] else None))
    if not faces or not all((face.label or not needs_labels) and all(map(math.isfinite, face.box)) for face in faces):
        yield replace(picture, reason=DAMAGED if faces else picture.reason)
        return
    for part, (label, box, is_predicted, cells) in enumerate(faces):
        others = tuple(other.box for number, other in enumerate(faces) if number != part)
        named = replace(picture, label=label, label_cells=cells, label_origin=MODEL_LABELLED if is_predicted else None)
        yield replace(named, box=box, other_boxes=others, part=part or None)


def faces_together(rows: Iterable[Entry]) -> Iterator[Entry]:
    """A table's rows that differ only in their boxes and labels are the faces of one picture.

    Any other rows of one file stay rows about the whole file, so that a refusal or a disagreement holds for all of it.
    """
    by_file = defaultdict(list)
    for row in rows:
        by_file[row.file].append(row)
    for same in by_file.values():
        boxed = [LabelledBox(one.label, one.box, bool(one.label_origin), one.label_cells) for one in same if one.box]
        faces = {face.box: face for face in boxed}
        picture, *others = (replace(row, label=None, label_cells=None, label_origin=None, box=None) for row in same)
        is_one_picture = len(boxed) == len(same) and all(other == picture for other in others)
        if is_one_picture and all(faces[face.box] == face for face in boxed):
            yield from one_per_face(picture, list(faces.values()), needs_labels=False)
        else:
            yield from (replace(row, box=None) for row in same)


def with_box(entry: Entry, row: Mapping[str, str]) -> Entry:
    """With the box of a table's row, if it has one, as TensorFlow's object detection tools and Roboflow write it."""
    written = {name.replace("_", ""): cell for name, cell in row.items()}
    if not written.keys() >= set(EDGES) or not any(value_of(written[edge]) for edge in EDGES):
        return entry
    cells = [tidy(value_of(written.get(name))) or "" for name in (*EDGES, "width", "height", "score", "confidence")]
    # 12,5 has a decimal comma. 1,250 could be either of two numbers, so it is none.
    numbers = (
        math.nan if re.fullmatch(r"[1-9]\d?,\d{3}", cell) else float_or_nan(cell.replace(",", ".")) for cell in cells
    )
    left, top, right, bottom, width, height, *scores = numbers
    is_size_of_box = math.isclose(width, right - left, abs_tol=1) and math.isclose(height, bottom - top, abs_tol=1)
    size = None if is_size_of_box and (left or top) else stated_size(width, height)
    # A width of 1.600 or 1,600 shows that thousands are set apart, and then an edge of 1.250 is no decimal either.
    if all(cells[4:6]) and not is_size_of_box and (width % 1 or height % 1):
        left = math.nan
    origin = MODEL_LABELLED if any(map(is_confidence, scores)) else entry.label_origin
    box, is_relative = (left, top, right, bottom), max(right, bottom) <= 1.01
    return replace(entry, box=box, boxes_are_relative=is_relative, annotated_size=size, label_origin=origin)


def from_xywh(values: Any) -> Box:
    """With NaN for what is not four numbers."""
    is_four = isinstance(values, list) and len(values) == 4
    left, top, width, height = map(float_or_nan, values if is_four else [None] * 4)
    return left, top, left + width, top + height


def float_or_nan(value: Any) -> float:
    try:
        return float(value)
    except (TypeError, ValueError):
        return math.nan


def stated_size(width: float, height: float) -> tuple[float, float] | None:
    """Some tools write 0 for a size that they do not know."""
    return (width, height) if 0 < width < math.inf and 0 < height < math.inf else None


def is_confidence(score: float) -> bool:
    """Annotation tools give a person's box a score of 1, and some converters one of 0."""
    return 0 < score < 1
