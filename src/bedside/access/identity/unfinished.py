"""The sign of a `forget` that was killed. Every command looks for it, so this imports no library."""

import os

from bedside.core.errors import BedsideError
from bedside.core.workspace import Workspace

UNFINISHED_FILE = "private/forgetting.json"
"""It exists from the first step of a `forget` to its last."""


def is_unfinished(workspace: Workspace) -> bool:
    return os.path.exists(workspace.root / UNFINISHED_FILE)  # noqa: PTH110 (never raises, though private/ is another user's)


def require_finished(workspace: Workspace) -> None:
    if is_unfinished(workspace):
        raise BedsideError("A `bedside forget` has not finished. Run `dvc repro` in its workspace to finish it.")
