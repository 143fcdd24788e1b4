"""Where a user's module lies, and what a change to it is. Nothing here runs it."""

import os
from pathlib import Path

from bedside.core.errors import BedsideError
from bedside.core.files import file_digest
from bedside.core.fingerprints import file_fingerprint
from bedside.core.workspace import Workspace
from bedside.models.experiment import Experiment
from bedside.models.own_model.settings import Options


def own_file(workspace: Workspace, file: str) -> Path:
    path = workspace.root / file
    if Path(file).is_absolute() or ".." in Path(file).parts or not path.is_file():
        raise BedsideError(f"model: there is no {file} in the workspace. Give its path from the folder of params.yaml.")
    return path


def own_fingerprint(workspace: Workspace, experiment: Experiment) -> list[str]:
    """Of the file, the workspace's modules that it imports, and any file that one of its arguments names."""
    file = experiment.model.rpartition(":")[0]
    path = own_file(workspace, file)
    try:
        code = file_fingerprint(path, [path.parent, workspace.root])
    except SyntaxError as error:
        raise BedsideError(f"{Path(error.filename or file).name}, line {error.lineno}: {error.msg}. Fix it.") from None
    assert isinstance(experiment.options, Options)
    named = (workspace.root / value for value in experiment.options.arguments.values() if isinstance(value, str))
    return [code, *(file_digest(path) for path in named if os.path.isfile(path))]  # noqa: PTH113 (never raises)
