"""Where the files that a user supplies are. The path of a private source stays in private/."""

import os
from collections.abc import Mapping
from pathlib import Path

from pydantic import Field

from bedside.access.records import Record
from bedside.core.errors import BedsideError
from bedside.core.workspace import Workspace
from bedside.readers.catalog import CATALOG
from bedside.readers.settings import Source

DATA_VARIABLE = "BEDSIDE_DATA"


class _Paths(Record):
    FILE = "private/sources.json"
    paths: dict[str, str] = Field(default_factory=dict)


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


def recorded_paths(workspace: Workspace) -> dict[str, str]:
    return _Paths.of(workspace).paths


def record_path(workspace: Workspace, name: str, path: Path) -> None:
    data, path = workspace.root.resolve() / "data", path.resolve()
    if any(path.is_relative_to(data / folder) for folder in ("sources", "joined", "datasets", "experiments")):
        raise BedsideError("The pipeline rewrites that folder of data/. Move the files elsewhere, then add them.")
    _Paths(paths=recorded_paths(workspace) | {name: stored_path(workspace, path)}).save(workspace)


def stored_paths(workspace: Workspace, sources: Mapping[str, Source]) -> dict[str, str]:
    """By source: those that params give, and those on record."""
    given = {name: workspace.root / Path(one.path).expanduser() for name, one in sources.items() if one.path}
    return recorded_paths(workspace) | {name: stored_path(workspace, path) for name, path in given.items()}


def stored_path(workspace: Workspace, path: Path) -> str:
    """A path inside the workspace is kept relative, so that the workspace can move."""
    root, path = workspace.root.resolve(), path.resolve()
    return str(path.relative_to(root) if path.is_relative_to(root) else path)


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
