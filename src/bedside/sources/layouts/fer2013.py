"""FER2013's CSV file (Goodfellow et al. 2013), relabelled by FER+ votes (Barsoum et al. 2016) found beside it."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from bedside.core.errors import BedsideError, Rejected
from bedside.sources.files import table
from bedside.sources.files.tree import Tree
from bedside.sources.layouts.reader import Entry
from bedside.sources.settings import Kind, Source
from bedside.sources.vocabulary import NO_MAJORITY, NOT_AN_EXPRESSION

if TYPE_CHECKING:
    import numpy as np

KIND: Kind = "face-crops"
_LABELS = dict(zip("0123456", ("anger", "disgust", "fear", "happiness", "sadness", "surprise", "neutral"), strict=True))
_BALLOT = (*_LABELS.values(), "contempt", "unknown", "nf")
_SPLITS = {"training": "train", "publictest": "val", "privatetest": "test"}
_SIDE = 48


def recognises(tree: Tree) -> bool:
    return bool(_tables(tree, _is_faces_header))


def entries(tree: Tree, source: Source) -> Iterator[Entry]:
    for file in _tables(tree, _is_faces_header)[:1]:
        faces = [(row.cells["emotion"], row.cells.get("usage", "")) for row in table.rows(tree, file, _is_faces_header)]
        verdicts = _majorities(tree, len(faces)) or [
            (_LABELS[number], None) if number in _LABELS else (None, "unknown label number") for number, _ in faces
        ]
        for part, ((_, usage), (label, reason)) in enumerate(zip(faces, verdicts, strict=True)):
            split = _SPLITS.get(usage.lower())
            yield Entry(file, label, official_split=split, container=__name__, part=part, reason=reason)


def parts(tree: Tree, file: str, source: Source) -> "list[np.ndarray | Rejected]":
    return [_face(row.cells["pixels"]) for row in table.rows(tree, file, _is_faces_header)]


def _is_faces_header(names: set[str]) -> bool:
    return {"emotion", "pixels"} <= names


def _is_votes_header(names: set[str]) -> bool:
    return set(_BALLOT) <= names


def _tables(tree: Tree, is_header: table.IsHeader) -> list[str]:
    """The fullest first: Kaggle's archive also holds the training rows alone."""
    found = [file for file in table.index_tables(tree) if table.columns(tree, file, is_header)]
    return sorted(found, key=lambda file: -(tree.size(file) or 0))


def _majorities(tree: Tree, faces: int) -> list[tuple[str | None, str | None]]:
    ballots = [row for file in _tables(tree, _is_votes_header)[:1] for row in table.rows(tree, file, _is_votes_header)]
    if ballots and len(ballots) != faces:
        raise BedsideError(
            f"FER+ votes join FER2013 by row order, but there are {len(ballots):,} rows of votes for {faces:,} faces. "
            "Use both files as published."
        )
    return [_majority(row) for row in ballots]


def _majority(row: table.Row) -> tuple[str | None, str | None]:
    """A label or a reason, by the FER+ paper's rule: lone votes are outliers; the winner needs over half the rest."""
    if not all(row.cells[name].isdecimal() for name in _BALLOT):
        raise BedsideError(f"Line {row.line} of the FER+ votes has a count that is not a whole number. Fix it.")
    votes = {name: count for name in _BALLOT if (count := int(row.cells[name])) > 1}
    winner = next((name for name, count in votes.items() if 2 * count > sum(votes.values())), None)
    if winner in ("unknown", "nf"):
        return None, NOT_AN_EXPRESSION
    return winner, None if winner else NO_MAJORITY


def _face(levels: str) -> "np.ndarray | Rejected":
    import numpy as np

    try:
        grey = np.fromstring(levels, np.int64, sep=" ").reshape(_SIDE, _SIDE, 1)
    except ValueError:
        return Rejected("image is damaged")
    return (
        grey.astype(np.uint8).repeat(3, axis=2)
        if 0 <= grey.min() <= grey.max() <= 255
        else Rejected("image is damaged")
    )
