"""One review: what it has read of the workspace, its rankings, and the changes that it can undo."""

import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from threading import RLock
from typing import Any, TypeVar

from bedside.core.errors import BedsideError, named
from bedside.core.workspace import Workspace
from bedside.dataset.stored import StoredDataset
from bedside.models.probe.settings import NO_ENCODER, Options
from bedside.readers.settings import Source
from bedside.review import changes
from bedside.review.changes import Change, Receipt
from bedside.review.opinions import Opinions, is_evaluated, mistakes
from bedside.review.queues import NO_LABEL, Query, Queue, cards, queue
from bedside.review.ranking import Ranking
from bedside.review.samples import Sample, Watch, read_samples
from bedside.review.scope import Placements, Scope, read_placements
from bedside.sources.labels.store import GivenLabels, labels_file
from bedside.training.stored import StoredExperiment

Value = TypeVar("Value")
# Consent expires while no file changes, and a register may appear where nothing is watching.
MAX_AGE_SECONDS = 300
_RANKED_VIEWS = ("suspects", "unlabelled")


@dataclass(frozen=True)
class Contents:
    """The entries of params.yaml that can be reviewed."""

    sources: Mapping[str, Source]
    datasets: Mapping[str, StoredDataset]
    experiments: Mapping[str, StoredExperiment]
    probes: Mapping[str, Options]
    """By dataset."""

    @property
    def scopes(self) -> dict[str, StoredDataset | None]:
        """What the page can show. A source is seen within its dataset, whose classes it must keep to."""
        datasets = {f"dataset/{name}": one for name, one in self.datasets.items() if not one.settings.labels.column}
        alone = [name for name in self.sources if not any(name in one.sources for one in datasets.values())]
        return datasets | {f"source/{name}": None for name in alone}

    def start(self, name: str | None) -> Query:
        """Where the page opens. A name that several entries share means the dataset."""
        if not self.sources:
            raise BedsideError("There is nothing to review yet. Add data with `bedside add NAME PATH`.")
        if not name:
            return Query(scope=next(iter(self.scopes)))
        starts: dict[str, Query] = {}
        for scope, dataset in reversed(self.scopes.items()):
            sources = dataset.sources if dataset else [scope.removeprefix("source/")]
            starts |= {source: Query(scope=scope, source=source * (len(sources) > 1)) for source in sources}
        for key, one in self.experiments.items():
            starts[key] = Query(scope=f"dataset/{one.dataset.name}", view="mistakes", experiment=key)
        starts |= {key: Query(scope=f"dataset/{key}") for key in self.datasets}
        start = named(starts, name, "source, dataset or experiment")
        if start.scope not in self.scopes:
            column = self.datasets[start.scope.removeprefix("dataset/")].settings.labels.column
            raise BedsideError(
                f"Review changes a source's own label, not its column '{column}'. Edit that in the table."
            )
        return start

    def evaluated(self, query: Query) -> tuple[list[str], str | None]:
        """The scope's experiments that have been evaluated, and the one whose mistakes are shown."""
        own = (one for one in self.experiments.values() if f"dataset/{one.dataset.name}" == query.scope)
        names = [one.name for one in own if is_evaluated(one)]
        return names, query.experiment if query.experiment in names else next(iter(names), None)


@dataclass(frozen=True)
class Listing:
    queue: Queue
    labels: list[tuple[str, str | None]]
    """Those on offer, each with the class that it becomes."""
    experiments: list[str]
    experiment: str | None
    ranking: dict[str, Any]
    """Its summary. Empty in a view that needs none."""


class Session:
    """Its methods can be called from any thread. Each sees the workspace as it is at that moment."""

    def __init__(self, workspace: Workspace, read_contents: Callable[[], Contents], labels: Sequence[str] = ()) -> None:
        """`labels` are offered ahead of those that the data has."""
        self._workspace, self._read_contents, self._labels = workspace, read_contents, labels
        self._lock = RLock()
        self._held: dict[str, tuple[Any, dict[Path, object], float]] = {}
        self._rankings: dict[str, Ranking] = {}
        self._receipts: dict[str, Receipt] = {}
        self._keys: dict[str, list[str]] = {}

    def contents(self) -> Contents:
        return self._current("params", lambda _: self._read_contents())

    def scope(self, name: str) -> Scope:
        with self._lock:
            contents = self.contents()
            dataset = named(contents.scopes, name, "source or dataset")
            sources = list(dataset.sources) if dataset else [name.removeprefix("source/")]
            return Scope(
                name,
                dataset,
                contents.sources[sources[0]].kind,
                {source: self._samples(source) for source in sources},
                {source: self._given(source) for source in sources},
                self._current(f"placements of {name}", partial(read_placements, dataset)) if dataset else Placements(),
            )

    def start(self, name: str | None) -> Query:
        """Data without a label opens where it gets one."""
        query = self.contents().start(name)
        labels = [label for label, _ in self.listing(query).queue.filters["label"]]
        return query.model_copy(update={"view": "unlabelled"}) if labels == [NO_LABEL] else query

    def listing(self, query: Query) -> Listing:
        with self._lock:
            scope = self.scope(query.scope)
            # Before the opinions, so that a ranking which is said to have ended has given them all.
            summary = self.ranking(query.scope).summary() if query.view in _RANKED_VIEWS else {}
            class_of = scope.on_offer(self._labels)
            # A label keeps its place, and so its number key, for the whole review.
            keys = self._keys[scope.name] = list(dict.fromkeys([*self._keys.get(scope.name, ()), *class_of]))
            labels = [(label, class_of.get(label, label)) for label in keys]
            listed = queue(scope, query, self._opinions(query), class_of)
            return Listing(listed, labels, *self.contents().evaluated(query), summary)

    def cards(self, query: Query, samples: Sequence[str]) -> list[dict[str, Any]]:
        with self._lock:
            return cards(self.scope(query.scope), samples, self._opinions(query))

    def change(self, query: Query, change: Change) -> Receipt:
        with self._lock:
            scope = self.scope(query.scope)
            prompted = query.view in ("mistakes", "suspects") or change.sample in self._opinions(query)
            receipt = changes.carry_out(scope, change, prompted)
            self._receipts[receipt.change] = receipt
            return receipt

    def undo(self, change: str) -> str | None:
        """Returns the sample whose change it took back, or None if that change is past undoing."""
        with self._lock:
            if change not in self._receipts:
                return None
            # The change stays on the list while its source cannot be read.
            scope = self.scope(self._receipts[change].scope)
            changes.undo(scope, receipt := self._receipts.pop(change))
            return receipt.sample

    def ranking(self, scope_name: str, *, again: bool = False) -> Ranking:
        """It starts on first use, and keeps its order until it is asked for `again`."""
        with self._lock:
            ranking = self._rankings.get(scope_name)
            if ranking is None or (again and not ranking.progress):
                scope = self.scope(scope_name)
                options = self.contents().probes[scope.dataset.name] if scope.dataset else Options(encoder=NO_ENCODER)
                admitted = partial(self._admitted, list(scope.sources))
                self._rankings[scope_name] = ranking = Ranking(scope, scope.on_offer(self._labels), options, admitted)
                ranking.start()
            return ranking

    def _opinions(self, query: Query) -> Opinions:
        if query.view == "mistakes" and (name := self.contents().evaluated(query)[1]):
            return self._current(f"mistakes of {name}", partial(mistakes, self.contents().experiments[name]))
        if query.view in _RANKED_VIEWS and (ranking := self._rankings.get(query.scope)):
            return ranking.suspects if query.view == "suspects" else ranking.proposals
        return {}

    def _samples(self, source: str) -> dict[str, Sample]:
        def read(watch: Watch) -> dict[str, Sample]:
            return read_samples(self._workspace, source, self.contents().sources[source], watch)

        return self._current(f"samples of {source}", read)

    def _given(self, source: str) -> GivenLabels:
        def read(watch: Watch) -> GivenLabels:
            watch([labels_file(self._workspace, source)])
            return GivenLabels(self._workspace, source, self.contents().sources[source])

        return self._current(f"labels of {source}", read)

    def _admitted(self, sources: list[str]) -> set[str]:
        """The content hashes that may be shown now. `bedside forget` leaves a source uncollected, with none."""
        admitted = set()
        for source in sources:
            with suppress(BedsideError):
                admitted |= {sample.row["content_hash"] for sample in self._samples(source).values()}
        return admitted

    def _current(self, key: str, read: Callable[[Watch], Value]) -> Value:
        """It is read again when its files change, since runs and other commands go on during a review."""
        with self._lock:
            if key in self._held:
                value, seen, until = self._held[key]
                if time.time() < until and all(_status(path) == status for path, status in seen.items()):
                    return value
                del self._held[key]
            seen = {self._workspace.params_file: _status(self._workspace.params_file)}
            value = read(lambda paths: seen.update({path: _status(path) for path in paths}))
            self._held[key] = value, seen, time.time() + MAX_AGE_SECONDS
            return value


def _status(path: Path) -> object:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns
