"""From what a user calls a model to its export folder, and to the surrogate basis that it needs."""

import hashlib
import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from bedside.anonymize.settings import BASIS_FILE
from bedside.core.errors import BedsideError, suggest
from bedside.core.failures import failure_of_child
from bedside.core.workspace import Workspace
from bedside.export.bundle import BUNDLE_FILE, NETWORK_FILE, Bundle
from bedside.export.retired import WHY, Retired, export_marks, homes_of, refuse_retired
from bedside.models.pretrained import BUILTIN, BUILTIN_FOLDER


def find_export(model: str | Path) -> Path:
    """`model` is `builtin`, an export folder or, inside a workspace, an experiment's name or `NAME@ALIAS`."""
    if model == BUILTIN:  # A `Path` of that name is a folder.
        with suppress(BedsideError):
            print(f"Using Bedside's own `builtin`. For yours, give {_find(model).absolute()}.", file=sys.stderr)
        return BUILTIN_FOLDER
    folder = _find(model)
    refuse_retired(export_marks(folder), homes_of(folder))
    return folder


def _find(model: str | Path) -> Path:
    path, name = Path(model), str(model)
    for folder in (path.parent if path.name in (BUNDLE_FILE, NETWORK_FILE) else path, path / "export"):
        if (folder / BUNDLE_FILE).is_file():
            return folder
    try:
        workspace = Workspace.find()
    except BedsideError:
        raise BedsideError(
            f"'{name}' is not an export: it has no {BUNDLE_FILE}. Give `builtin` or an export's folder, or change to a "
            "workspace to use an experiment's name or NAME@champion."
        ) from None
    if "@" in name:
        return _from_registry(workspace, name)
    pattern = workspace.experiment("*", "export").relative_to(workspace.root) / BUNDLE_FILE
    exports = {found.parents[1].name: found.parent for found in workspace.root.glob(str(pattern))}
    if name not in exports:
        hint = suggest(name, exports) if exports else "Run `dvc repro` to export the experiments."
        hint += f" Any model that {WHY} has been deleted." * bool(Retired(workspace).trainings)
        raise BedsideError(f"'{name}' is neither an export folder nor an exported experiment. {hint}")
    return exports[name]


def basis_md5(path: Path) -> str | None:
    """MD5, because DVC's cache names files by it."""
    return hashlib.md5(path.read_bytes(), usedforsecurity=False).hexdigest() if path.is_file() else None


def find_basis(bundle: Bundle, given: Path | None) -> Path | None:
    """The given file, or else the workspace's present basis or an earlier one in its DVC cache."""
    if (md5 := bundle.basis_md5) is None:
        return None
    places = [given] if given else _in_workspace(bundle.experiment.dataset, md5)
    if found := next((path for path in places if basis_md5(path) == md5), None):
        return found
    raise BedsideError(
        f"'{bundle.name}' needs the surrogate basis that it was trained with, and would misread faces drawn with any "
        f"other. Give --basis the file data/datasets/{bundle.experiment.dataset}/anonymize/{BASIS_FILE} of that run."
    )


def _from_registry(workspace: Workspace, reference: str) -> Path:
    command = [sys.executable, "-m", "bedside.tracking.fetch", reference]
    with failure_of_child() as (variables, read_failure):
        env = os.environ | variables
        done = subprocess.run(command, cwd=workspace.root, env=env, capture_output=True, text=True, check=False)
        if (failure := read_failure()) and failure.is_refusal:
            raise BedsideError(failure.message)
    if done.returncode:
        raise BedsideError(f"{reference} could not be fetched, which needs MLflow. Give the export's folder instead.")
    return Path(done.stdout.splitlines()[-1])


def _in_workspace(dataset: str, md5: str) -> list[Path]:
    with suppress(BedsideError):
        workspace = Workspace.find()
        cached = workspace.root / ".dvc" / "cache" / "files" / "md5" / md5[:2] / md5[2:]
        return [workspace.dataset(dataset, "anonymize") / BASIS_FILE, cached]
    return []
