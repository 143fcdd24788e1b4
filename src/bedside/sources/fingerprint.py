"""What `check` knows of a source without opening its pictures."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from bedside.config.source import Source
from bedside.config.web import Web
from bedside.config.workspace import Workspace
from bedside.errors import BedsideError, refuse_newer
from bedside.files import digest, read_json, write_json
from bedside.sources.exclusions import Exclusions
from bedside.sources.ids import ids_for
from bedside.sources.labelling.store import GivenLabels
from bedside.sources.layouts import sheet
from bedside.sources.media import VIDEO_MODULE
from bedside.sources.origin import HARVEST_MODULE, given_path, phantom_module, web_folder
from bedside.sources.register import Register, read_register
from bedside.sources.registry import READERS
from bedside.sources.tree import Tree
from bedside.sources.vocabulary import NO_CONSENT
from bedside.sources.web.frozen import damaged_copies

NOTE_VERSION = 1


def fingerprint(workspace: Workspace, name: str, source: Source) -> dict[str, Any]:
    """It changes with the source's files, path, labels and consent, the secret and the exclusions, and reveals none."""
    path = given_path(workspace, name, source)
    exclusions = Exclusions.of(workspace)
    facts = {
        "files": path and _files(workspace, name, Tree(path, source.encoding), source),
        "web": source.web and _web(workspace, name, source.web),
        "labels": GivenLabels(workspace, name, source).stored,
        "exclusions": [sorted(exclusions.subjects), sorted(exclusions.content_hashes)],
    }
    ids = ids_for(workspace, source)
    return {key: ids.of(digest(value)) for key, value in facts.items()}


def reader_modules(workspace: Workspace, name: str, source: Source) -> list[str]:
    """The modules that this source imports by name. Any reader can claim a source whose format is not stated."""
    modules = list(READERS.values()) if source.format == "auto" else [READERS[source.format]]
    modules.append(READERS["mat"] if source.kind == "frames" else VIDEO_MODULE)
    if source.phantom:
        modules.append(phantom_module(source))
    if source.web:
        modules.append(HARVEST_MODULE)
    return sorted(set(modules))


def _files(workspace: Workspace, name: str, tree: Tree, source: Source) -> list[Any]:
    names = tree.files if tree.path.is_dir() else [tree.path.name]
    listed = []
    # Consent expires while no file changes, and a table may list files outside its own folder.
    # A table that cannot be read is for `collect` to explain.
    try:
        if tables := sheet.tables(tree) if source.format in ("auto", "sheet") else []:
            listed = [(entry.file, entry.reason) for entry in sheet.entries(tree, source)]
        register = read_register(tree, source, dict(listed), tables)
    except BedsideError as error:
        answers: list[Any] = [str(error)]
    else:
        _require_earlier_registers(workspace, name, source, register)
        answers = [register.people, register.files, register.lists_everyone, sorted(register.by_file)]
    statuses = {file: _status(tree.folder / file) for file in {*names, *dict(listed)}}
    return [str(tree.path).removeprefix(str(workspace.root)), statuses, listed, answers]


def _require_earlier_registers(workspace: Workspace, name: str, source: Source, register: Register) -> None:
    """Stop if a table that decided consent in the last run no longer does. Otherwise note those that do now."""
    note, summary = workspace.private / "registers" / f"{name}.json", workspace.summary("collect", name)
    if note.exists():
        stored = read_json(note)
        refuse_newer(stored["version"], NOTE_VERSION, f"private/registers/{name}.json")
        is_gone = any(not register.columns.get(file, set()).issuperset(had) for file, had in stored["tables"].items())
    else:
        # Without a note, as in a workspace of an earlier release, the last run's counts show whether anyone was out.
        kept_out = summary.exists() and not NO_CONSENT.isdisjoint(read_json(summary).get("rejected", ()))
        is_gone = kept_out and not register.people and NO_CONSENT.isdisjoint(register.files.values())
    if is_gone:
        records = [path.relative_to(workspace.root).as_posix() for path in (note, summary) if path.exists()]
        raise BedsideError(
            f"A consent register or consent column that governed source '{name}' in the last run is gone, so people "
            f"who refused or withdrew could get in. Put it back{f' ({records[0]} names it)' if note.exists() else ''}. "
            f"If it was replaced or no longer applies, delete {' and '.join(records)}, then run again."
        )
    tables = {file: sorted(columns) for file, columns in sorted(register.columns.items())}
    write_json(note, {"version": NOTE_VERSION, "tables": tables})


def _web(workspace: Workspace, name: str, web: Web) -> list[Any]:
    """The same before and after a download, so that the next run has nothing to do."""
    return [web.urls and _status(workspace.root / web.urls), damaged_copies(web_folder(workspace, name))]


def _status(path: Path) -> tuple[int, int] | None:
    with suppress(OSError, ValueError):
        status = path.stat()
        return status.st_size, status.st_mtime_ns
    return None
