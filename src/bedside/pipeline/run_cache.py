"""DVC's run cache, which restores a stage's outputs when a change is undone."""

from contextlib import suppress

from dvc.exceptions import DvcException
from dvc.repo import Repo

from bedside.core.workspace import Workspace


def fill_run_cache(workspace: Workspace) -> None:
    """Add the up-to-date stages that `dvc repro` leaves out, as `dvc commit` would.

    It leaves out a stage that writes a file for git, unless the file is declared as metrics, which would make every
    count in it a column of `dvc exp show`. Stages with private files stay out, since those are `persist`.
    """
    # Without an entry a stage only runs again, which is no reason to fail.
    with suppress(DvcException), Repo(str(workspace.root), _wait_for_lock=True) as repo, repo.lock:
        for stage in repo.index.stages:
            is_ours = "bedside.stages." in str(stage.cmd) and not any(out.persist for out in stage.outs)
            if is_ours and not all(out.use_cache for out in stage.outs) and not stage.changed():
                repo.stage_cache.save(stage)
