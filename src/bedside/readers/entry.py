"""What a reader is: a module that lists the samples of one data layout. Add it to `registry.READERS`."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Protocol

from bedside.media.tree import Tree
from bedside.readers.settings import Kind, Source

Box = tuple[float, float, float, float]


@dataclass(frozen=True)
class Entry:
    """One picture, or one file of many frames. Names are as the data spells them; `collect` turns them into ids."""

    file: str
    label: str | None = None
    subject: str | None = None
    clip: str | None = None
    """Samples that share it stay on one side of a split. The frames of one file get the file's name by default."""
    official_split: str | None = None
    attributes: Mapping[str, str] = field(default_factory=dict)
    licence: str | None = None
    consent: str | None = None
    label_origin: str | None = None
    votes: Mapping[str, int] | None = None
    """How many people chose each label, where several were asked. `label` is their majority."""
    label_cells: Mapping[str, str | None] | None = None
    """What a table with several label columns says in each. That of `label` is under an empty name."""
    container: str | None = None
    """For a file that is not one picture: its kind, a key of `registry.CONTAINERS`."""
    part: int | None = None
    """Which of the file's samples this is. A container's entry without it stands for all of them."""
    box: Box | None = None
    """The labelled face, xyxy in pixels of the upright picture."""
    other_boxes: tuple[Box, ...] = ()
    boxes_are_relative: bool = False
    """The boxes are in shares of the picture's width and height."""
    annotated_size: tuple[float, float] | None = None
    """The picture's width and height when its boxes were drawn, if the annotation states them."""
    checksum: str | None = None
    """SHA-256 of the file's bytes, or of a part's pixels. A reader that gives one has it checked."""
    reason: str | None = None
    """Rejects the entry without opening its file."""

    # `scan` fills these in.
    sha256: str | None = None
    """Of the sample. It is the checksum, unless the sample is one of several faces in a picture."""
    near_hash: str | None = None
    width: int | None = None
    height: int | None = None


class Reader(Protocol):
    """A layout with lists or tables of its own also has `own_files(tree)`, so that they need no declaration."""

    KIND: Kind
    """What the layout usually holds."""

    def recognises(self, tree: Tree) -> bool: ...

    def entries(self, tree: Tree, source: Source) -> Iterable[Entry]: ...
