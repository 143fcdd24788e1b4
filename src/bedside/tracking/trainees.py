"""The private note of whose samples each training used. MLflow never learns it."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

import pandas as pd

from bedside.core.errors import refuse_newer
from bedside.core.files import read_json, write_json
from bedside.core.workspace import Workspace
from bedside.dataset.split.partitions import PARTITION_COLUMNS, partitions
from bedside.dataset.stored import StoredDataset

FORMAT_VERSION = 1


def note_trainees(dataset: StoredDataset, fingerprint: str) -> None:
    """`fitted` is what the exported model learned from. `used` adds validation and the other folds."""
    if (path := _path(dataset.workspace, fingerprint)).is_file():
        return
    table = dataset.manifest("filter", [*PARTITION_COLUMNS, "subject", "content_hash"])
    parts = list(partitions(table, dataset.settings.split))
    used = pd.concat([side[["subject", "content_hash"]] for part in parts for side in (part.train, part.val)])
    note = {"version": FORMAT_VERSION, "fitted": _keys(parts[0].train), "used": _keys(used)}
    write_json(path, note)


def fitted_on(workspace: Workspace, fingerprint: str) -> set[str] | None:
    """Subject ids and content hashes; None for a training from another workspace."""
    path = _path(workspace, fingerprint)
    return set(_read(path)["fitted"]) if path.is_file() else None


def trainings_with(workspace: Workspace, keys: Collection[str]) -> list[str]:
    """The fingerprints of the trainings that used any of these subject ids or content hashes."""
    notes = sorted(_folder(workspace).glob("*.json"))
    return [path.stem for path in notes if not set(keys).isdisjoint(_read(path)["used"])]


def erase(workspace: Workspace, fingerprint: str, keys: Collection[str]) -> None:
    note = _read(_path(workspace, fingerprint))
    note |= {part: sorted(set(note[part]) - set(keys)) for part in ("fitted", "used")}
    write_json(_path(workspace, fingerprint), note)


def _read(path: Path) -> dict[str, Any]:
    note = dict(read_json(path))
    refuse_newer(note["version"], FORMAT_VERSION, f"private/trainees/{path.name}")
    return note


def _keys(rows: pd.DataFrame) -> list[str]:
    return sorted({*rows["subject"].dropna(), *rows["content_hash"]})


def _folder(workspace: Workspace) -> Path:
    return workspace.private / "trainees"


def _path(workspace: Workspace, fingerprint: str) -> Path:
    return _folder(workspace) / f"{fingerprint}.json"
