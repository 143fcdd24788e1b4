"""Untouched samples, read from their sources on demand and never copied."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from bedside.core.errors import BedsideError, Rejected
from bedside.core.files import digest
from bedside.core.fingerprints import code_fingerprint
from bedside.core.workspace import Workspace
from bedside.faces.geometry import Letterbox, size_of
from bedside.faces.picture import Picture
from bedside.faces.scene import Scene
from bedside.media.images import decode
from bedside.media.mats.settings import Head
from bedside.media.mats.standard import standard_frame
from bedside.media.tree import Tree
from bedside.readers.containers import open_parts
from bedside.readers.settings import Source
from bedside.sources.origin import open_tree

if TYPE_CHECKING:  # A small computer that only predicts has no Parquet.
    from bedside.access.identity.links import Link
    from bedside.core.manifest import Row


@dataclass(frozen=True)
class Original:
    """The way back from a manifest row to its pixels. It can be sent to a worker."""

    row: "Row"
    """With geometry still in the pixels of the original."""
    link: "Link"
    tree: Tree
    source: Source

    @property
    def size_wh(self) -> tuple[int, int]:
        return self.row["width"], self.row["height"]

    @property
    def scene(self) -> Scene:
        return Scene.from_row(self.row)

    @property
    def owner(self) -> str:
        """The person, or the nearest thing to one that is known."""
        return self.row["subject"] or self.row["group"] or self.row["sample"]

    def load(self, min_side: int | None = None) -> np.ndarray:
        """Upright RGB bytes, or a mat frame. `min_side` is as for `images.decode`.

        Anything but the bytes that were collected stops the run: they would be stored under another sample's hash.
        """
        try:
            if self.link["container"] is None:
                return decode(self._checked(self.tree.read(self.link["file"])), min_side)
            part = open_parts(self.tree, self.link["file"], self.link["container"], self.source)[self.link["part"] or 0]
            if isinstance(part, Rejected):
                raise part
            self._checked(part.tobytes())
        except (Rejected, IndexError) as error:
            raise BedsideError(
                f"A file of source '{self.row['source']}' has changed or gone since it was collected, so nothing was "
                "stored from it. When its files are at rest, run `dvc repro`. If this stays, first run "
                f"`dvc repro --force collect@{self.row['source']}`."
            ) from error
        return part

    def located(self, min_side: int) -> Picture:
        """Decoded as by `load`, with its faces in those pixels."""
        pixels = self.load(min_side)
        return Picture(pixels, self.scene.moved(np.divide(size_of(pixels), self.size_wh)))

    def load_for(self, side: int) -> np.ndarray:
        """Decoded no larger than is needed to fill a square of this side."""
        return self.load(min(Letterbox(self.size_wh, side).inner_wh))

    def untouched(self, side: int) -> Picture:
        """As it would be stored without anonymization."""
        if self.row["kind"] == "frames":
            recording = open_parts(self.tree, self.link["file"], self.link["container"] or "", self.source)
            return Picture(standard_frame(self.load(), *how_it_lies(self.source, recording)), self.scene)
        letterbox = Letterbox(self.size_wh, side)
        return Picture(letterbox.fit(self.load_for(side)), letterbox.place(self.scene))

    def _checked(self, data: bytes) -> bytes:
        if hashlib.sha256(data).hexdigest() != self.link["checksum"]:
            raise Rejected("file has changed")
        return data


def how_it_lies(source: Source, recording: object) -> tuple[Head | None, bool | None]:
    """A mat's head end and mirroring: as the source declares them, or else as its layout is known to have them."""
    head = source.head or getattr(recording, "usual_head", None)
    return head, getattr(recording, "usual_mirrored", None) if source.mirrored is None else source.mirrored


def originals_of(workspace: Workspace, sources: Mapping[str, Source], rows: Iterable["Row"]) -> list[Original]:
    from bedside.access.identity import links

    trees = {name: open_tree(workspace, name, source) for name, source in sources.items()}
    linked = {link["sample"]: link for name in sources for link in links.read(workspace, name)}
    return [Original(row, linked[row["sample"]], trees[row["source"]], sources[row["source"]]) for row in rows]


def in_reading_order(originals: Iterable[Original]) -> list[Original]:
    """Each file is then opened once, and read from start to end."""
    return sorted(originals, key=lambda one: (one.row["source"], one.link["file"], one.link["part"] or 0))


def memo_keys(originals: Sequence[Original], module: str, settings: object) -> list[str]:
    """Each one's content hash, then a digest of its bytes, its geometry, the settings and the code behind `module`."""
    shared = digest([settings, code_fingerprint([module])])
    return [
        f"{one.row['content_hash']}:{digest([shared, one.link['checksum'], one.scene.columns()])}" for one in originals
    ]
