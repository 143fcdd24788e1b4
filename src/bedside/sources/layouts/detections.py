"""From a picture's labelled boxes to samples."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

from bedside.sources.layouts.reader import Box, Entry

DAMAGED = "annotation is damaged"


def one_per_face(picture: Entry, faces: Sequence[tuple[str | None, Box]]) -> Iterator[Entry]:
    """Each face is a sample, and the faces of one picture stay on one side of a split."""
    # Roboflow exports augmented copies of a picture as NAME.rf.HASH.jpg.
    original, is_copy, _ = picture.file.rpartition("/")[2].partition(".rf.")
    picture = replace(picture, clip=original if is_copy else picture.file if len(faces) > 1 else None)
    if not all(label and all(map(math.isfinite, box)) for label, box in faces):
        yield replace(picture, reason=DAMAGED)
    elif not faces:
        yield picture
    else:
        for part, (label, box) in enumerate(faces):
            others = tuple(other for number, (_, other) in enumerate(faces) if number != part)
            yield replace(picture, label=label, box=box, other_boxes=others, part=part or None)
