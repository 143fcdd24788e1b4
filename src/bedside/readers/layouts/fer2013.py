"""FER2013's CSV file (Goodfellow et al. 2013), relabelled by FER+ votes (Barsoum et al. 2016) found beside it."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from bedside.core.errors import BedsideError, Rejected
from bedside.media import table
from bedside.media.tree import Tree
from bedside.readers.columns import value_of
from bedside.readers.entry import Entry
from bedside.readers.layouts.ferplus import is_votes_header, tables_with, voted_on
from bedside.readers.settings import Kind, Source

if TYPE_CHECKING:
    import numpy as np

KIND: Kind = "face-crops"
_LABELS = dict(zip("0123456", ("anger", "disgust", "fear", "happiness", "sadness", "surprise", "neutral"), strict=True))
_SPLITS = {"training": "train", "publictest": "val", "privatetest": "test"}
_SIDE = 48
_DAMAGED = "image is damaged"
_is_faces_header = {"emotion", "pixels"}.issubset


def recognises(tree: Tree) -> bool:
    return bool(tables_with(tree, _is_faces_header))


def own_files(tree: Tree) -> list[str]:
    return tables_with(tree, _is_faces_header)


def entries(tree: Tree, source: Source) -> Iterator[Entry]:
    for file in tables_with(tree, _is_faces_header)[:1]:
        faces = [(row.cells["emotion"], row.cells.get("usage", "")) for row in table.rows(tree, file, _is_faces_header)]
        votes = tables_with(tree, is_votes_header)
        ballots = list(table.rows(tree, votes[0], is_votes_header)) if votes else []
        if ballots and len(ballots) != len(faces):
            raise BedsideError(
                f"FER+ votes join FER2013 by row order, but there are {len(ballots):,} rows of votes for "
                f"{len(faces):,} faces. Use both files as published."
            )
        for part, (number, usage) in enumerate(faces):
            label, split = _LABELS.get(value_of(number) or ""), _SPLITS.get(usage.lower())
            reason = None if label else "unknown label number"
            entry = Entry(file, label, official_split=split, container="fer2013", part=part, reason=reason)
            yield voted_on(entry, ballots[part], source) if ballots else entry


def parts(tree: Tree, file: str, source: Source) -> "list[np.ndarray | Rejected]":
    return [_face(row.cells["pixels"]) for row in table.rows(tree, file, _is_faces_header)]


def _face(levels: str) -> "np.ndarray | Rejected":
    import numpy as np

    try:
        grey = np.fromstring(levels, np.int64, sep=" ").reshape(_SIDE, _SIDE, 1)
    except ValueError:
        return Rejected(_DAMAGED)
    return grey.astype(np.uint8).repeat(3, axis=2) if 0 <= grey.min() <= grey.max() <= 255 else Rejected(_DAMAGED)
