"""What `bedside add` works out for a pressure mat: which way it lies, and which public mats it can learn from."""

import os
from collections.abc import Iterator
from functools import cached_property
from itertools import islice
from typing import Any, cast

import numpy as np

from bedside.access.paths import DATA_VARIABLE, given_path
from bedside.core.errors import BedsideError
from bedside.core.parallel import progress
from bedside.core.workspace import Workspace
from bedside.media.mats.recording import Recording
from bedside.media.mats.standard import levelled
from bedside.media.tree import Tree
from bedside.readers.catalog import CATALOG
from bedside.readers.containers import open_parts
from bedside.readers.inventory import claimed_entries
from bedside.readers.postures import POSITIONS, matching_classes
from bedside.readers.settings import Source
from bedside.sources.mat_likeness import find_orientation, has_copy
from bedside.sources.origin import open_tree
from bedside.sources.originals import how_it_lies
from bedside.sources.survey import Survey

# With the positions that each shows, and its source's further keys. Frames of a recording are near copies.
PUBLIC_MATS: dict[str, tuple[tuple[str, ...], dict[str, int]]] = {
    "pmd": (("supine", "left", "right"), {"frame_step": 10}),
    "hlppdat": (POSITIONS, {}),
}
_COMPARED_FRAMES, _SETTLING_FRAMES = 300, 5


class Commissioning:
    def __init__(self, workspace: Workspace, found: Survey) -> None:
        self._workspace, self._found = workspace, found
        self._tree = Tree(found.path, found.source.encoding)
        self._entries = found.kept[:: 1 + found.samples // _COMPARED_FRAMES]
        self.notes: list[str] = []
        """Lines for the user."""

    def orientation(self) -> dict[str, Any]:
        """The source's `head` and `mirrored`, where they are known."""
        source, first = self._found.source, self._entries[0]
        stated = how_it_lies(source, open_parts(self._tree, first.file, first.container or "", source))
        head, mirrored = find_orientation(self._frames, [entry.label or "" for entry in self._entries], *stated)
        if (head, mirrored) != stated:
            sides = {None: "", False: ", and the mat is not mirrored", True: ", and the mat is mirrored"}[mirrored]
            self.notes.append(f"By the labels, the head is at the {head}{sides}.")
        return {key: value for key, value in {"head": head, "mirrored": mirrored}.items() if value is not None}

    def public_mats(self) -> list[dict[str, Any]]:
        """The keys of a source for each that shows at least two of its classes and none of its people."""
        sources, classes = [], self._found.labels
        fitting = {
            data: keys for data, (shown, keys) in PUBLIC_MATS.items() if len(matching_classes(shown, classes)) > 1
        }
        if not fitting:
            self.notes.append(f"No public mat is used. They have one class each for {', '.join(POSITIONS)}.")
        for data, keys in fitting.items():
            entry = {"data": data, "kind": "frames", "public": True, "people": data, **keys}
            try:
                if self.is_from(data, Source.model_validate(entry)):
                    self.notes.append(f"These people are in the public mat {data}, so the model does without that.")
                else:
                    sources.append(entry)
                    self.notes.append(f"The model also learns from {CATALOG[data].credit}.")
            except BedsideError as error:
                self.notes.append(f"The model does without the public mat {data}. {error}")
        if sources:
            self.notes.append("To leave a public mat out, delete every mention of it from params.yaml.")
        return sources

    def is_from(self, name: str, public: Source) -> bool:
        """Whether some of these people are in that source. Both of pmd's experiments had the same ones."""
        return self._found.format == public.data or has_copy(self._frames, list(self._public_frames(name, public)))

    @cached_property
    def _frames(self) -> list[np.ndarray]:
        parts = (
            open_parts(self._tree, entry.file, entry.container or "", self._found.source)[entry.part or 0]
            for entry in self._entries
        )
        return [levelled(np.asarray(part)) for part in parts]

    def _public_frames(self, name: str, source: Source) -> Iterator[np.ndarray]:
        """One of each recording."""
        if os.environ.get("HF_HUB_OFFLINE", "0") != "0" and not given_path(self._workspace, name, source):
            raise BedsideError(f"It is not in {DATA_VARIABLE}, and HF_HUB_OFFLINE says that there is no network.")
        tree = open_tree(self._workspace, name, source)
        for entry in progress(claimed_entries(tree, source), f"comparing with {name}"):
            recording = cast(Recording, open_parts(tree, entry.file, entry.container or "", source))
            *_, settled = (frame.part() for frame in islice(recording.frames(), _SETTLING_FRAMES))
            if isinstance(settled, np.ndarray):
                yield levelled(settled)
