"""One review: what it has read of the workspace, its rankings, and the changes that it can undo."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from threading import RLock
from typing import TypeVar
from uuid import uuid4

from bedside.core.errors import BedsideError
from bedside.core.numerals import in_order
from bedside.core.workspace import Workspace
from bedside.models.probe.settings import NO_ENCODER, Options
from bedside.readers.vocabulary import tidy
from bedside.review import changes, features, pictures
from bedside.review.cache import Watch, Watched
from bedside.review.cards import Card, cards
from bedside.review.changes import Change, Done
from bedside.review.contents import Contents
from bedside.review.opinions import Opinions, is_evaluated, mistakes
from bedside.review.placements import Placements, read_placements
from bedside.review.proposals import ClassOf, labels_on_offer
from bedside.review.queues import NO_LABEL, Query, Queue, queue
from bedside.review.samples import Sample, read_samples
from bedside.review.scope import Scope
from bedside.review.suspects import Ranking
from bedside.sources.labels.store import GivenLabels, labels_file

Value = TypeVar("Value")
_RANKED_VIEWS = ("suspects", "unlabelled")


@dataclass(frozen=True)
class Listing:
    queue: Queue
    labels: list[tuple[str, str | None]]
    """Those on offer, each with the class that it becomes."""
    experiments: list[str]
    """The dataset's that have been evaluated."""
    experiment: str | None
    basis: str | None
    """What the probe was shown."""
    agreement: float | None
    is_builtin: bool
    """The proposals are the built-in model's."""
    progress: str | None
    """While the probe is at work."""
    problem: str | None


@dataclass(frozen=True)
class Receipt:
    change: str
    """What `undo` takes. Each tab keeps its own."""
    reached: list[str]
    is_new_class: bool
    reason: str | None
    """Why the sample is rejected, now that it is changed."""


class Session:
    """Its methods can be called from any thread. Each sees the workspace as it is at that moment."""

    def __init__(self, workspace: Workspace, read_contents: Callable[[], Contents], labels: Sequence[str] = ()) -> None:
        """`labels` are offered ahead of those that the data has."""
        self._workspace, self._read_contents, self._labels = workspace, read_contents, list(labels)
        self._lock = RLock()
        self._watched: dict[tuple[str, str], Watched] = {}
        self._rankings: dict[str, Ranking] = {}
        self._done: dict[str, Done] = {}
        self._keys: dict[str, list[str]] = {}

    def contents(self) -> Contents:
        return self._current("params", "", lambda _: self._read_contents())

    def start(self, name: str | None) -> Query:
        """Data without a label opens where it gets one."""
        query = self.contents().start(name)
        labels = [label for label, _ in self.listing(query).queue.filters["label"]]
        return query.model_copy(update={"view": "unlabelled"}) if labels == [NO_LABEL] else query

    def listing(self, query: Query) -> Listing:
        with self._lock:
            scope = self._scope(query.scope)
            ranking = self.ranking(query.scope) if query.view in _RANKED_VIEWS else None
            progress = ranking.progress if ranking and ranking.is_alive() else None
            class_of = self._on_offer(scope)
            # A label keeps its place, and so its number key, for the whole review.
            keys = self._keys[scope.name] = list(dict.fromkeys([*self._keys.get(scope.name, ()), *class_of]))
            return Listing(
                queue(scope, query, self._opinions(query), class_of),
                [(label, class_of.get(label, label)) for label in keys],
                self._experiments(query.scope),
                self._experiment(query),
                ranking.basis if ranking else None,
                ranking.agreement if ranking else None,
                ranking.is_builtin if ranking else False,
                progress,
                ranking.problem if ranking else None,
            )

    def progress(self, query: Query) -> str | None:
        with self._lock:
            ranking = self._rankings.get(query.scope)
            return ranking.progress if ranking and ranking.is_alive() else None

    def cards(self, query: Query, samples: Sequence[str]) -> list[Card]:
        with self._lock:
            return cards(self._scope(query.scope), samples, self._opinions(query))

    def picture(self, scope_name: str, sample_id: str, which: str) -> bytes:
        """`which` is `original`, `close-up`, or the number of a stored picture."""
        with self._lock:
            scope = self._scope(scope_name)
        sample = scope.sample(sample_id)
        places = {str(number): place for number, place in enumerate(scope.placements.stored.get(sample_id, ()))}
        if scope.dataset and which in places:
            return pictures.stored_picture(scope.dataset.root, places[which])
        if not sample.sha256 or which not in ("original", "close-up"):
            raise BedsideError("There is no such picture. Reload the page.")
        try:
            return (pictures.whole_picture if which == "original" else pictures.close_up)(sample.original)
        except BedsideError:
            raise BedsideError(
                f"This file has changed or gone since it was collected. Run `dvc repro locate@{sample.source}`."
            ) from None

    def change(self, query: Query, change: Change) -> Receipt:
        with self._lock:
            scope, key = self._scope(query.scope), uuid4().hex
            prompted = query.view in ("mistakes", "suspects") or change.sample in self._opinions(query)
            is_new_class = change.action == "label" and _adds_class(scope, tidy(change.label))
            self._done[key] = done = changes.carry_out(scope, change, prompted)
            return Receipt(key, done.reached, is_new_class, scope.standing(scope.sample(done.sample)).reason)

    def undo(self, change: str) -> str | None:
        """Returns the sample whose change it took back, or None if that change is past undoing."""
        with self._lock:
            if change not in self._done:
                return None
            # The change stays on the list while its source cannot be read.
            scope = self._scope(self._done[change].scope)
            changes.undo(scope, done := self._done.pop(change))
            return done.sample

    def ranking(self, scope_name: str, *, again: bool = False) -> Ranking:
        """It starts on first use, and keeps its order until it is asked for `again`."""
        with self._lock:
            ranking = self._rankings.get(scope_name)
            if ranking is None or (again and not ranking.is_alive()):
                scope = self._scope(scope_name)
                self._rankings[scope_name] = ranking = Ranking(scope, self._measurer(scope), self._on_offer(scope))
                ranking.start()
            return ranking

    def _current(self, kind: str, name: str, read: Callable[[Watch], Value]) -> Value:
        def with_params(watch: Watch) -> Value:
            watch([self._workspace.params_file])
            return read(watch)

        with self._lock:
            return self._watched.setdefault((kind, name), Watched(with_params)).get()

    def _scope(self, name: str) -> Scope:
        sources, dataset = self.contents().sources_of(name), self.contents().dataset_of(name)
        return Scope(
            name,
            dataset,
            {source: self._samples(source) for source in sources},
            {source: self._current("labels", source, partial(self._read_labels, source)) for source in sources},
            self._current("placements", name, partial(read_placements, dataset)) if dataset else Placements(),
        )

    def _samples(self, source: str) -> dict[str, Sample]:
        def read(watch: Watch) -> dict[str, Sample]:
            return read_samples(self._workspace, source, self.contents().sources[source], watch)

        return self._current("samples", source, read)

    def _read_labels(self, source: str, watch: Watch) -> GivenLabels:
        watch([labels_file(self._workspace, source)])
        return GivenLabels(self._workspace, source, self.contents().sources[source])

    def _on_offer(self, scope: Scope) -> ClassOf:
        """Of the labels that samples have now, after any that were asked for."""
        listed = set(filter(None, (one.sample.listed.label for one in scope.everything)))
        given = set(filter(None, (one.label for one in scope.everything)))
        asked = [*self._labels, *(scope.dataset.settings.labels.levels if scope.dataset else ())]
        rest = in_order(listed | given) if asked else labels_on_offer(listed, given, self._kind(scope))
        return scope.classes([*asked, *rest])

    def _kind(self, scope: Scope) -> str:
        """Only kinds that show faces can be mixed."""
        return self.contents().sources[next(iter(scope.sources))].kind

    def _experiments(self, scope_name: str) -> list[str]:
        experiments = self.contents().experiments.values()
        return [one.name for one in experiments if f"dataset/{one.dataset.name}" == scope_name and is_evaluated(one)]

    def _experiment(self, query: Query) -> str | None:
        evaluated = self._experiments(query.scope)
        return query.experiment if query.experiment in evaluated else next(iter(evaluated), None)

    def _opinions(self, query: Query) -> Opinions:
        if query.view == "mistakes" and (name := self._experiment(query)):
            return self._current("mistakes", name, partial(mistakes, self.contents().experiments[name]))
        if query.view in _RANKED_VIEWS and (ranking := self._rankings.get(query.scope)):
            return ranking.suspects if query.view == "suspects" else ranking.proposals
        return {}

    def _measurer(self, scope: Scope) -> features.Measurer:
        home = scope.dataset
        options = self.contents().probes[home.name] if home else Options(encoder=NO_ENCODER)
        if home and home.shows_faces and options.encoder != NO_ENCODER:
            return features.by_encoder(options, home, partial(self._admitted, list(home.sources)))
        if any(one.sample.original.row["landmarks"] is not None for one in scope.everything):
            return features.by_landmarks(options)
        return features.by_pixels()

    def _admitted(self, sources: list[str]) -> set[str]:
        """The content hashes that may be shown now. `bedside forget` leaves a source uncollected, with none."""
        admitted = set()
        for source in sources:
            try:
                admitted |= {sample.original.row["content_hash"] for sample in self._samples(source).values()}
            except BedsideError:
                continue
        return admitted


def _adds_class(scope: Scope, label: str | None) -> bool:
    """Until there are two, every class is new, and nobody needs telling."""
    present = {one.label for one in scope.everything if one.is_confirmed}
    if not label or label in present or len(present) < 2:
        return False
    class_of = scope.classes([*present, label])
    return class_of[label] not in {None, *(class_of[str(one)] for one in present)}
