"""DVC's view of the pipeline: the stages, their order, and which may be stale."""

import networkx as nx
from dvc.exceptions import DvcException
from dvc.repo import Repo

from bedside.core.errors import BedsideError, suggest
from bedside.core.workspace import Workspace

FIRST, LAST = "check", "report"


class Graph:
    def __init__(self, workspace: Workspace, targets: list[str]) -> None:
        """A target is a stage (`train@a`), all stages of a kind (`train`), or all those of an entry (`a`)."""
        self._root = str(workspace.root)
        try:
            with Repo(self._root) as repo:
                # DVC's edges point upstream. Its names depend on the current folder, so take the bare ones.
                self._graph = nx.relabel_nodes(repo.index.graph, lambda stage: stage.name)
        except DvcException as error:
            raise BedsideError(f"DVC cannot read the pipeline: {error}") from None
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
        with Repo(self._root, _wait_for_lock=True) as repo, repo.lock:
            changed = [stage.name for stage in repo.index.stages if stage.name != FIRST and stage.changed()]
        return set(changed).union(*(nx.ancestors(self._graph, name) for name in changed))
