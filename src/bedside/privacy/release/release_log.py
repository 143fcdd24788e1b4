"""The private note of who was in each release, so that `forget` can say which ones to recall."""

from collections.abc import Collection
from datetime import date
from pathlib import Path
from typing import Any

from bedside.core.errors import refuse_newer
from bedside.core.files import read_json, write_json
from bedside.core.workspace import Workspace

FORMAT_VERSION = 1
_ANYONE = "anyone"


def note_release(workspace: Workspace, out: Path, key: Path, shown: Collection[str]) -> None:
    """`shown` holds subject ids and content hashes."""
    note = {"date": str(date.today()), "out": str(out.resolve()), "key": str(key.resolve()), "shown": sorted(shown)}
    _write(workspace, [*_read(workspace), note])


def releases_with(workspace: Workspace, keys: set[str]) -> list[str]:
    notes = [note for note in _read(workspace) if not {_ANYONE, *keys}.isdisjoint(note["shown"])]
    return [f"the release of {note['date']} to {note['out']}, and its key {note['key']}" for note in notes]


def erase(workspace: Workspace, keys: set[str]) -> None:
    if notes := _read(workspace):
        _write(workspace, [note | {"shown": sorted(set(note["shown"]) - keys)} for note in notes])


def lose_track(workspace: Workspace) -> None:
    """Under a new secret, any earlier release may hold whoever is forgotten later."""
    if notes := _read(workspace):
        _write(workspace, [note | {"shown": [_ANYONE]} for note in notes])


def _read(workspace: Workspace) -> list[dict[str, Any]]:
    path = workspace.private / "releases.json"
    if not path.exists():
        return []
    stored = read_json(path)
    refuse_newer(stored["version"], FORMAT_VERSION, "private/releases.json")
    return list(stored["releases"])


def _write(workspace: Workspace, notes: list[dict[str, Any]]) -> None:
    write_json(workspace.private / "releases.json", {"version": FORMAT_VERSION, "releases": notes})
