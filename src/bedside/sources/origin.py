"""Where a source's files are: on disk already, or yet to be drawn or downloaded."""

import hashlib
import os
import posixpath
import zipfile
from importlib import import_module
from pathlib import Path

from filelock import FileLock

from bedside.core.errors import BedsideError, refuse_newer
from bedside.core.files import digest, read_json, whole, whole_folder, write_json
from bedside.core.fingerprints import code_fingerprint
from bedside.core.workspace import Workspace
from bedside.sources.catalog import CATALOG
from bedside.sources.files.tree import Tree
from bedside.sources.settings import Source

DATA_VARIABLE = "BEDSIDE_DATA"
FORMAT_VERSION = 1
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


def given_path(workspace: Workspace, name: str, source: Source) -> Path | None:
    """The files that the user supplies. None when Bedside makes or fetches them."""
    if source.phantom or source.web:
        return None
    recorded = recorded_paths(workspace).get(name)
    if source.data and not recorded:
        return _in_data_folder(name, source.data)
    path = source.path or recorded
    if path is None:
        raise BedsideError(f"Source '{name}' has no files yet. Say where they are with `bedside add {name} PATH`.")
    found = workspace.root / Path(path).expanduser()
    if not found.exists():
        fix = f"correct sources.{name}.path" if source.path else f"give their new place with `bedside add {name} PATH`"
        raise BedsideError(f"The files of source '{name}' are not where they were. Connect their drive, or {fix}.")
    return found


def web_folder(workspace: Workspace, name: str) -> Path:
    return workspace.private / "web" / name


def recorded_paths(workspace: Workspace) -> dict[str, str]:
    path = workspace.root / "private" / "sources.json"  # `workspace.private` would make the folder.
    if not path.exists():
        return {}
    stored = read_json(path)
    refuse_newer(stored["version"], FORMAT_VERSION, "private/sources.json")
    return dict(stored["paths"])


def record_path(workspace: Workspace, name: str, path: Path) -> None:
    root, path = workspace.root.resolve(), path.resolve()
    if any(path.is_relative_to(root / "data" / folder) for folder in ("sources", "joined", "datasets", "experiments")):
        raise BedsideError("The pipeline rewrites that folder of data/. Move the files elsewhere, then add them.")
    paths = recorded_paths(workspace) | {name: stored_path(workspace, path)}
    write_json(workspace.private / "sources.json", {"version": FORMAT_VERSION, "paths": paths})


def stored_path(workspace: Workspace, path: Path) -> str:
    """A path inside the workspace is kept relative, so that the workspace can move."""
    root, path = workspace.root.resolve(), path.resolve()
    return str(path.relative_to(root) if path.is_relative_to(root) else path)


def phantom_module(source: Source) -> str:
    return "bedside.sources.phantoms.mats" if source.kind == "frames" else "bedside.sources.phantoms.faces"


def verify_published_sums(tree: Tree) -> None:
    """Check the files that a publisher's SHA256SUMS.txt lists. A copy may leave some out."""
    for listing in tree.matches(r"SHA256SUMS\.txt"):
        for line in tree.read(listing.string).decode().splitlines():
            expected, _, relative = line.partition(" ")
            file = posixpath.join(posixpath.dirname(listing.string), relative.strip(" *"))
            if tree.size(file) is not None and hashlib.sha256(tree.read(file)).hexdigest() != expected:
                raise BedsideError(f"{relative.strip()} differs from its publisher's checksum. Get the data again.")


def _in_data_folder(name: str, data: str) -> Path | None:
    folder = os.environ.get(DATA_VARIABLE)
    for candidate in (data, f"{data}.zip") if folder else ():
        if (path := Path(folder or "", candidate).expanduser()).exists():
            return path.resolve()
    if not CATALOG[data].downloads:
        raise BedsideError(
            f"Source '{name}' needs your own copy of {data}. Get it from {CATALOG[data].where}. Then put {data}.zip "
            f"or {data}/ in the folder that {DATA_VARIABLE} names, or run `bedside add {name} PATH`."
        )
    return None


def _downloaded(workspace: Workspace, data: str) -> Path:
    target = workspace.state / "downloads" / f"{data}.zip"
    if target.exists():
        return target
    from bedside.core.download import fetch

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
