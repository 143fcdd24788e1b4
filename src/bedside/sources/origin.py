"""Where a source's files are: on disk already, or yet to be drawn or downloaded."""

import hashlib
import posixpath
import zipfile
from importlib import import_module
from pathlib import Path

from filelock import FileLock

from bedside.access.paths import DATA_VARIABLE, given_path
from bedside.core.download import fetch
from bedside.core.errors import BedsideError
from bedside.core.files import digest, whole, whole_folder
from bedside.core.fingerprints import code_fingerprint
from bedside.core.workspace import Workspace
from bedside.media.tree import Tree
from bedside.readers.catalog import CATALOG
from bedside.readers.settings import Source

# Imported by name, so that a change to it reruns only the sources that use it.
HARVEST_MODULE = "bedside.sources.web.harvest"


def open_tree(workspace: Workspace, name: str, source: Source) -> Tree:
    """A source's files, drawn or downloaded first if need be."""
    path = web_folder(workspace, name) if source.web else given_path(workspace, name, source)
    if path is None:
        workspace.state.mkdir(exist_ok=True)
        with FileLock(workspace.state / "origins.lock"):
            path = _downloaded(workspace, source.data) if source.data else _drawn(workspace, source)
    return Tree(path, source.encoding)


def web_folder(workspace: Workspace, name: str) -> Path:
    return workspace.private / "web" / name


def phantom_module(source: Source) -> str:
    return "bedside.sources.phantoms.mats" if source.kind == "frames" else "bedside.sources.phantoms.faces"


def verify_published_sums(tree: Tree) -> None:
    """Check the files that a publisher's SHA256SUMS.txt lists. A copy may leave some out."""
    for listing in tree.named(r"SHA256SUMS\.txt"):
        for line in tree.read(listing).decode().splitlines():
            expected, _, relative = line.partition(" ")
            file = posixpath.join(posixpath.dirname(listing), relative.strip(" *"))
            if tree.size(file) is not None and hashlib.sha256(tree.read(file)).hexdigest() != expected:
                raise BedsideError(f"{relative.strip()} differs from its publisher's checksum. Get the data again.")


def _downloaded(workspace: Workspace, data: str) -> Path:
    target = workspace.state / "downloads" / f"{data}.zip"
    if target.exists():
        return target
    with whole(target) as draft:
        with zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as merged:
            for download in CATALOG[data].downloads:
                piece = draft.parent / "pieces" / download.file
                try:
                    fetch(download.url, piece, download.checksum)
                except BedsideError as error:
                    raise BedsideError(
                        f"{error} Or get it from {CATALOG[data].where} and put {data}.zip or {data}/ "
                        f"in the folder that {DATA_VARIABLE} names."
                    ) from None
                tree = Tree(piece)
                for file in tree.files:
                    merged.writestr(file, tree.read(file))
        verify_published_sums(Tree(draft))
    return target


def _drawn(workspace: Workspace, source: Source) -> Path:
    module = phantom_module(source)
    assert source.phantom
    recipe = digest([source.phantom.model_dump(), code_fingerprint([module])])
    target = workspace.state / "phantoms" / recipe[:16]
    if not target.exists():
        with whole_folder(target) as folder:
            import_module(module).write(folder, source.phantom)
    return target
