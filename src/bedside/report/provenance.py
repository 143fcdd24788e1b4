"""When a report was written, and from which commit."""

import os
from datetime import datetime
from importlib.metadata import version
from pathlib import Path

from dulwich import porcelain
from dulwich.errors import NotGitRepository
from dulwich.repo import Repo

from bedside.core.workspace import Workspace


def provenance(workspace: Workspace) -> str:
    now = datetime.now().astimezone()
    return f"Written on {now.day} {now:%B %Y at %H:%M %Z} by Bedside {version('bedside')}, {_source(workspace)}."


def _source(workspace: Workspace) -> str:
    try:
        repository = Repo.discover(str(workspace.root))
    except NotGitRepository:
        return "outside any git repository, so no commit records its params"
    with repository:
        try:
            commit = repository.head().decode()[:7]
        except KeyError:
            return "before the first git commit, so no commit records its params"
        return f"from commit {commit}" + " with uncommitted changes" * _is_edited(repository, workspace)


def _is_edited(repository: Repo, workspace: Workspace) -> bool:
    """Every run rewrites dvc.lock and metrics/, so those do not count. Nor do stray files that git does not track."""
    root, top = workspace.root.resolve(), Path(repository.path).resolve()
    if os.fsencode((root / workspace.params_file.name).relative_to(top).as_posix()) not in repository.open_index():
        return True
    status = porcelain.status(repository, untracked_files="no")
    changed = [top / os.fsdecode(name) for names in (status.unstaged, *status.staged.values()) for name in names]
    return any(path != root / "dvc.lock" and not path.is_relative_to(root / "metrics") for path in changed)
