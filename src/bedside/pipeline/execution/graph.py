"""DVC's view of the pipeline: the stages, their order, which may be stale, its locks and its run cache."""

from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress

import networkx as nx
from dvc.exceptions import DvcException
from dvc.lock import LockError
from dvc.repo import Repo
from dvc.rwlock import rwlock

from bedside.core.errors import BedsideError, suggest
from bedside.core.workspace import BusyError, Workspace

FIRST, LAST = "check", "report"


class Graph:
    def __init__(self, workspace: Workspace, targets: list[str], parents: Mapping[str, str | None]) -> None:
        """A target is a stage (`train@a`), all stages of a kind (`train`), or all those of an entry (`a`).

        `parents` gives the experiment that each one starts from, which dvc.yaml cannot say.
        """
        self._workspace = workspace
        with _locked_repo(workspace) as repo:
            # DVC's edges point upstream. Its names depend on the current folder, so take the bare ones.
            self._graph = nx.relabel_nodes(repo.index.graph, lambda stage: stage.name)
        self._graph.add_edges_from((f"train@{name}", f"train@{first}") for name, first in parents.items() if first)
        wanted = set() if targets else set(self._graph)
        for target in targets:
            named = [name for name in self._graph if target in (name, *name.split("@"))]
            if not named:
                valid = {part for name in self._graph for part in name.split("@")}
                raise BedsideError(f"Unknown target '{target}'. {suggest(target, valid)}")
            wanted.update(named, *(nx.descendants(self._graph, name) for name in named))
        order = nx.lexicographical_topological_sort(self._graph.reverse())
        self.upstream = {name: sorted(self._graph.successors(name)) for name in order if name in wanted}
        """Each stage to run, after the stages it needs."""

    def possibly_stale(self) -> set[str]:
        """Once the first stage has run: the stages that changed, and all that follow them."""
        with _locked_repo(self._workspace) as repo:
            changed = [stage.name for stage in repo.index.stages if stage.name != FIRST and stage.changed()]
        return set(changed).union(*(nx.ancestors(self._graph, name) for name in changed))


def require_idle_dvc(workspace: Workspace) -> None:
    """A bare `dvc repro` holds our lock only while a stage works, but DVC's lock on the plan throughout."""
    with _locked_repo(workspace) as repo, _rwlock(repo, read=[], write=[str(workspace.plan)]):
        pass


@contextmanager
def plan_kept(workspace: Workspace) -> Iterator[None]:
    """Stops a bare `dvc repro`, which would delete the plan before its first stage could refuse to run."""
    with ExitStack() as kept:
        with _locked_repo(workspace) as repo:
            kept.enter_context(_rwlock(repo, read=[str(workspace.plan)], write=[]))
        yield


def fill_run_cache(workspace: Workspace) -> None:
    """The run cache restores outputs when a change is undone. Add the up-to-date stages, as `dvc commit` would.

    `dvc repro` leaves out a stage that writes a file for git, unless the file is declared as metrics, which would
    make every count in it a column of `dvc exp show`. Stages with private files stay out, since those are `persist`.
    """
    # Without an entry a stage only runs again, which is no reason to fail.
    with suppress(BedsideError), _locked_repo(workspace) as repo:
        for stage in repo.index.stages:
            is_ours = "bedside.stages." in str(stage.cmd) and not any(out.persist for out in stage.outs)
            if is_ours and not all(out.use_cache for out in stage.outs) and not stage.changed():
                repo.stage_cache.save(stage)


def _rwlock(repo: Repo, read: list[str], write: list[str]) -> AbstractContextManager[None]:
    return rwlock(repo.tmp_dir, repo.fs, "bedside run", read, write, repo.config["core"].get("hardlink_lock", False))


@contextmanager
def _locked_repo(workspace: Workspace) -> Iterator[Repo]:
    try:
        with Repo(str(workspace.root), _wait_for_lock=True) as repo, repo.lock:
            yield repo
    except LockError:
        raise BusyError from None
    except DvcException as error:
        raise BedsideError(f"DVC cannot read the pipeline: {error}") from None
