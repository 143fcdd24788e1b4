"""The private note of who was in each release, so that `forget` can say which ones to recall."""

from collections.abc import Collection
from datetime import date
from pathlib import Path
from typing import Any

from pydantic import Field

from bedside.access.records import Record
from bedside.core.workspace import Workspace

_ANYONE = "anyone"


class _Log(Record):
    FILE = "private/releases.json"
    releases: list[dict[str, Any]] = Field(default_factory=list)


def note_release(workspace: Workspace, out: Path, key: Path, shown: Collection[str]) -> None:
    """`shown` holds subject ids and content hashes."""
    note = {"date": str(date.today()), "out": str(out.resolve()), "key": str(key.resolve()), "shown": sorted(shown)}
    _Log(releases=[*_Log.of(workspace).releases, note]).save(workspace)


def releases_with(workspace: Workspace, keys: set[str]) -> list[str]:
    notes = [note for note in _Log.of(workspace).releases if not {_ANYONE, *keys}.isdisjoint(note["shown"])]
    return [f"the release of {note['date']} to {note['out']}, and its key {note['key']}" for note in notes]


def erase(workspace: Workspace, keys: set[str]) -> None:
    if notes := _Log.of(workspace).releases:
        _Log(releases=[note | {"shown": sorted(set(note["shown"]) - keys)} for note in notes]).save(workspace)


def lose_track(workspace: Workspace) -> None:
    """Under a new secret, any earlier release may hold whoever is forgotten later."""
    if notes := _Log.of(workspace).releases:
        _Log(releases=[note | {"shown": [_ANYONE]} for note in notes]).save(workspace)
