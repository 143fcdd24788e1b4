"""What `check` knows of a source without opening its pictures."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from bedside.access.consent.declarations import read_register
from bedside.access.consent.register import note_registers, require_registers
from bedside.access.identity.exclusions import Exclusions
from bedside.access.identity.secret import ids_for
from bedside.access.paths import given_path
from bedside.core.errors import BedsideError
from bedside.core.files import digest
from bedside.core.workspace import Workspace
from bedside.media.tree import Tree
from bedside.readers.inventory import layout_of
from bedside.readers.layouts import sheet
from bedside.readers.layouts.web import Frozen
from bedside.readers.registry import CONTAINERS, READERS
from bedside.readers.settings import Source
from bedside.sources.labels.store import GivenLabels
from bedside.sources.origin import HARVEST_MODULE, phantom_module, web_folder


def fingerprint(workspace: Workspace, name: str, source: Source) -> dict[str, Any]:
    """It changes with the source's files, path, labels and consent, the secret and the exclusions, and reveals none."""
    path, web, folder = given_path(workspace, name, source), source.web, web_folder(workspace, name)
    exclusions = Exclusions.of(workspace)
    exclusions.require_complete(workspace)
    facts = {
        "files": path and _files(workspace, name, Tree(path, source.encoding), source),
        # The same before and after a download, so that the next run has nothing to do.
        "web": web and [web.urls and _status(workspace.root / web.urls), Frozen.load(folder).damaged(folder)],
        "exclusions": [sorted(exclusions.subjects), sorted(exclusions.content_hashes)],
    }
    ids, labels = ids_for(workspace, source), GivenLabels(workspace, name, source).fingerprint("collect")
    return {key: ids.of(digest(value)) for key, value in facts.items()} | {"labels": labels}


def reader_modules(source: Source) -> list[str]:
    """Those that `collect` imports by name, in the order of trying. Any reader can claim a source with no format."""
    modules = list(READERS.values()) if source.format == "auto" else [READERS[source.format]]
    modules.append(CONTAINERS["mat" if source.kind == "frames" else "video"])
    if source.phantom:
        modules.append(phantom_module(source))
    if source.web:
        modules.append(HARVEST_MODULE)
    return modules


def _files(workspace: Workspace, name: str, tree: Tree, source: Source) -> list[Any]:
    names = tree.files if tree.path.is_dir() else [tree.path.name]
    listed = []
    # Consent expires while no file changes, and a table may list files outside its own folder.
    # A table that cannot be read is for `collect` to explain.
    try:
        if layout_of(tree, source) == "sheet":
            listed = [(entry.file, entry.reason) for entry in sheet.entries(tree, source)]
        register = read_register(tree, source)
    except BedsideError as error:
        answers: list[Any] = [str(error)]
    else:
        require_registers(workspace, name, register)
        note_registers(workspace, name, register)
        shown = {file: sorted(subjects) for file, subjects in register.shown.items()}
        answers = [register.people, register.files, shown, register.lists_everyone, register.lists_every_file]
    statuses = {file: _status(tree.folder / file) for file in {*names, *dict(listed)}}
    return [str(tree.path).removeprefix(str(workspace.root)), statuses, listed, answers]


def _status(path: Path) -> tuple[int, int] | None:
    with suppress(OSError, ValueError):
        status = path.stat()
        return status.st_size, status.st_mtime_ns
    return None
