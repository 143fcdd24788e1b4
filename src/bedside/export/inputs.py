"""The pictures or mat frames under a path, opened by the readers that open training data."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bedside.core.errors import BedsideError, Rejected
from bedside.core.parallel import progress
from bedside.core.workspace import Workspace
from bedside.sources.admission import Admission, ContentCheck
from bedside.sources.files.containers import open_parts
from bedside.sources.files.images import decode
from bedside.sources.files.tree import Tree
from bedside.sources.layouts import mat
from bedside.sources.layouts.reader import Entry
from bedside.sources.layouts.registry import load_reader
from bedside.sources.settings import Source


class Input(NamedTuple):
    file: str
    frame: int | None
    pixels: np.ndarray | Rejected


def inputs_in(path: Path, source: Source, min_side: int, workspace: Workspace | None) -> Iterator[Input]:
    """Files of people who have not consented, or whom the workspace has forgotten, come back rejected."""
    if not path.exists():
        raise BedsideError(f"{path} does not exist. Name a file, a folder or a zip file.")
    tree, is_mat = Tree(path, source.encoding), source.kind == "frames"
    entries = list(load_reader("mat" if is_mat else "folders").entries(tree, source))
    if not entries:
        wanted = f"mat recordings ({', '.join(mat.SUFFIXES)})" if is_mat else "photos or videos"
        raise BedsideError(f"This model takes {wanted}, and {path} has none. Check the path and the model.")
    admission = Admission(tree, workspace)
    for entry in progress(admission.admitted(entries, source), "predicting"):
        file = entry.file.encode(errors="backslashreplace").decode()
        try:
            for frame, pixels in _opened(tree, source, entry, min_side, admission.content_check):
                yield Input(file, frame, pixels)
        except Rejected as rejection:
            yield Input(file, None, rejection)


def _opened(
    tree: Tree, source: Source, entry: Entry, min_side: int, check: ContentCheck
) -> Iterator[tuple[int | None, np.ndarray | Rejected]]:
    if entry.reason:
        raise Rejected(entry.reason)
    if entry.container is None:
        check(data := tree.read(entry.file))
        yield None, decode(data, min_side)
        return
    parts = open_parts(tree, entry.file, entry.container, source)
    if len(parts) == 0:
        raise Rejected("file has no frames")
    for frame in progress(range(len(parts)), "frames"):
        if not isinstance(part := parts[frame], Rejected):
            check(part.tobytes())  # One frame of a forgotten person ends the whole recording.
        yield frame, part
