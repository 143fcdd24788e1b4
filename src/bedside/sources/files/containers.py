"""Files that hold many samples: videos, mat recordings and tables of pixels."""

import os
from collections.abc import Sequence
from functools import lru_cache
from importlib import import_module
from typing import Protocol, cast

import numpy as np

from bedside.core.errors import Rejected
from bedside.sources.files.tree import Tree
from bedside.sources.settings import Source

Parts = Sequence[np.ndarray | Rejected]
"""Each sample of a file as pixels, or why it cannot be used."""


class Container(Protocol):
    """A module that opens such files. An entry names it in full."""

    def parts(self, tree: Tree, file: str, source: Source) -> Parts:
        """Raises `Rejected` for the whole file."""


def open_parts(tree: Tree, file: str, container: str, source: Source) -> Parts:
    """The last file stays open, since its parts are asked for one after another."""
    stored = tree.path if tree.is_zip else tree.folder / file
    changed = stored.stat().st_mtime_ns if stored.exists() else None
    return _parts(tree, file, container, source.model_dump_json(), changed, os.getpid())


@lru_cache(maxsize=1)
def _parts(tree: Tree, file: str, container: str, source_json: str, *_identity: object) -> Parts:
    return cast(Container, import_module(container)).parts(tree, file, Source.model_validate_json(source_json))
