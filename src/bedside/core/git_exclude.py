"""Keeping private files that lie inside a workspace out of its git repository."""

import re
from contextlib import suppress
from pathlib import Path

from bedside.core.errors import BedsideError
from bedside.core.files import write_text
from bedside.core.workspace import Workspace


def hide_if_in_workspace(*paths: Path) -> None:
    """For the outputs of commands that also work without a workspace."""
    with suppress(BedsideError):
        hide_from_git(Workspace.find(), [path.resolve() for path in paths])


def hide_from_git(workspace: Workspace, paths: list[Path]) -> None:
    """It uses git's local exclude file, because .gitignore would itself publish the names."""
    root = workspace.root.resolve()
    repository = next((folder for folder in (root, *root.parents) if (folder / ".git").is_dir()), None)
    if repository is None:
        return
    inside = [path.relative_to(repository).as_posix() for path in paths if root in path.parents]
    exclude = repository / ".git" / "info" / "exclude"
    if inside:
        lines = exclude.read_text(encoding="utf-8").splitlines() if exclude.exists() else []
        lines += ["/" + re.sub(r"[][*?\\ ]", r"\\\g<0>", path) for path in inside]
        write_text(exclude, "\n".join(dict.fromkeys(lines)) + "\n")
