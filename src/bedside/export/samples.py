"""The pictures or mat frames under a path, opened by the readers that open training data."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bedside.config.source import Source
from bedside.errors import BedsideError
from bedside.parallel import progress
from bedside.sources.handle import Handle
from bedside.sources.layouts import mat
from bedside.sources.limits import Unreadable
from bedside.sources.registry import load_reader
from bedside.sources.tree import Tree


@dataclass(frozen=True)
class Sample:
    file: str
    frame: int | None
    pixels: np.ndarray | str
    """Or the reason why there are none."""


def samples_in(path: Path, source: Source, min_side: int) -> Iterator[Sample]:
    if not path.exists():
        raise BedsideError(f"{path} does not exist. Name a file, a folder or a zip file.")
    tree, is_mat = Tree(path, source.encoding), source.kind == "frames"
    entries = list(load_reader("mat" if is_mat else "folders").entries(tree, source))
    if not entries:
        wanted = f"mat recordings ({', '.join(mat.SUFFIXES)})" if is_mat else "photos or videos"
        raise BedsideError(f"This model takes {wanted}, and {path} has none. Check the path and the model.")
    handles = (Handle(tree, source, entry.file, entry.container) for entry in entries)
    for handle in progress(handles, "predicting", len(entries)):
        yield from _opened(handle, min_side)


def _opened(handle: Handle, min_side: int) -> Iterator[Sample]:
    file = handle.file.encode(errors="backslashreplace").decode()
    try:
        if handle.container is None:
            yield Sample(file, None, handle.load(min_side))
            return
        parts = handle.parts()
        if len(parts) == 0:
            raise Unreadable("file has no frames")
        for frame in progress(range(len(parts)), "frames"):
            yield Sample(file, frame, parts[frame])
    except Unreadable as error:
        yield Sample(file, None, str(error))
