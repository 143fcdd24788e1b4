"""Removing one person from everything that a workspace has derived, and keeping them out."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import reduce
from itertools import combinations, product
from operator import or_

import pandas as pd
from pydantic import Field

from bedside.access.identity import links
from bedside.access.identity.exclusions import Exclusions, Forgotten
from bedside.access.identity.people import (
    face_matches,
    is_undeclared,
    linked_ids,
    names_in,
    undeclared,
    with_matched,
)
from bedside.access.identity.secret import either_ids, ids_for
from bedside.access.identity.unfinished import UNFINISHED_FILE
from bedside.access.identity.withdrawn import Filed, Withdrawn
from bedside.access.paths import stored_paths
from bedside.access.records import Record
from bedside.core.errors import BedsideError
from bedside.core.files import remove
from bedside.core.workspace import Workspace
from bedside.dataset.split import ledger
from bedside.privacy import release_log
from bedside.privacy.purge import Purge, all_tables, keep_withdrawn, withdrawn_rows
from bedside.privacy.traces import COLUMNS, DvcCache, Tables, all_rows, trace
from bedside.readers.settings import Source
from bedside.readers.vocabulary import tidy
from bedside.sources.labels.store import erase_labels
from bedside.tracking.notes import trainings_with

_PSEUDONYM = re.compile(r"[0-9a-f]{16}")


class Order(Record):
    """Whom to forget. It is stored before anything changes, so that any later command can finish the work."""

    FILE = UNFINISHED_FILE
    typed: str = ""
    matched: list[str] = Field(default_factory=list)
    """Their other ids, which were matched by face."""
    people: list[Forgotten] = Field(default_factory=list)
    subjects: set[str] = Field(default_factory=set)
    rows: list[dict[str, str | None]] = Field(default_factory=list)


class Forgetting:
    """Making one changes nothing; `carry_out` does."""

    def __init__(self, workspace: Workspace, cache: DvcCache, order: Order) -> None:
        self._workspace, self._cache, self._order = workspace, cache, order
        self._tables, named = all_tables(workspace, cache), pd.DataFrame(order.rows, columns=COLUMNS, dtype=object)
        self._traces = trace(named, order.subjects, self._tables, either_ids(workspace))
        self._purge = Purge(workspace, cache, self._traces)

    def steps(self) -> list[str]:
        originals = f"{self._traces.pictures} sample(s)" + "".join(f", in '{name}'" for name in self._purge.sources)
        return [
            f"exclude the person from every future run ({originals})",
            *(f"forget {name} too, whose face Bedside has matched with theirs" for name in self._order.matched),
            *self._purge.steps(),
            "remove their rows from the links, labels, ledgers and memos in private/, face descriptors included",
        ]

    def out_of_reach(self) -> list[str]:
        rows = [(name, row) for name in self._purge.sources for row in links.read(self._workspace, name)]
        files = sorted({(name, row["file"]) for name, row in rows if self._purge.is_theirs(name, row)})
        remotes = ", ".join(self._cache.remotes) or "none is set up here"
        return [
            *(f"the original {file} of source '{name}'" for name, file in files),
            "their rows in your own sheets, and photos of others in which they appear",
            f"DVC remotes ({remotes}), which may hold weights trained on them",
            "copies of those models or of a surrogate basis outside this workspace",
            *(release_log.releases_with(self._workspace, self._traces.keys) or ["earlier releases: none is on record"]),
            "folders made by `bedside blur` and `timeline`, predictions, lists exported for labelling, and backups",
        ]

    def carry_out(self) -> None:
        """Every step is safe to repeat."""
        workspace, traces = self._workspace, self._traces
        self._order.save(workspace)
        exclusions = Exclusions.of(workspace)
        for person in self._order.people:
            exclusions.add(person)
        exclusions.save(workspace)
        self._purge.carry_out()

        for page in sorted(workspace.private.glob("ledgers/*.json")):
            ledger.erase(page, traces.keys)
        release_log.erase(workspace, traces.keys)
        erase_labels(workspace, traces.content_hashes)
        if theirs := traces.tables.get(kept := withdrawn_rows(workspace)):
            keep_withdrawn(workspace, self._tables[kept][~self._tables[kept]["sample"].isin(theirs)])
        Withdrawn.of(workspace).without(traces.subjects).save(workspace)
        for done in [*self._cache.indexes, Order.path(workspace)]:
            remove(done)


def order_to_forget(workspace: Workspace, sources: Mapping[str, Source], cache: DvcCache, typed: str) -> Order:
    """`typed` is an id, SOURCE:ID, a pseudonym or a file's path."""
    keys, tables = either_ids(workspace), all_tables(workspace, cache)
    people = _Lookup(workspace, sources, all_rows(tables)).everyone_meant(typed)
    named = pd.concat([person.rows for person in people.values()] or [rows_of_file(typed, tables)])
    traces = trace(named, set().union(*(person.own_ids for person in people.values())), tables, keys)
    if not (people or traces.keys):
        raise BedsideError(
            f"Nobody called '{typed}' is in this workspace. Give the subject id as the data spells it, as ID or "
            "SOURCE:ID. In a source without ids, give the file's path, once `dvc repro collect` has seen it."
        )
    places, hashes = stored_paths(workspace, sources), traces.content_hashes

    def excluded(one: _Person) -> Forgotten:
        paths = {places[name] for name in one.sources if name in places}
        return Forgotten(subjects=one.ids, names=one.names, sources=one.sources, paths=paths, content_hashes=hashes)

    return Order(
        typed=typed,
        matched=list(people)[1:],
        people=list(map(excluded, people.values())) or [Forgotten(content_hashes=hashes)],
        subjects=traces.subjects,
        rows=traces.rows.where(traces.rows.notna(), None).to_dict("records"),
    )


def rows_of_file(file: str, tables: Tables) -> pd.DataFrame:
    """The links of a source file that has no subject, given as PATH or SOURCE:PATH."""
    rows = (everything := all_rows(tables)).dropna(subset="file")
    rows = rows[rows["subject"].isna() & ((rows["file"] == file) | (rows["source"] + ":" + rows["file"] == file))]
    by_source = {name: frozenset(found["content_hash"]) for name, found in rows.groupby("source")}
    if len(set(by_source.values())) > 1:
        choices = ", ".join(f"{name}:{file}" for name in by_source)
        raise BedsideError(f"Several sources have that file. Name one of: {choices}.")
    # The link of a file that has lost its consent has no hash any more.
    return everything[everything["sample"].isin(rows["sample"]) & everything["subject"].isna()]


@dataclass(frozen=True, eq=False)
class _Person:
    sources: set[str]
    ids: set[str]
    """What their sources' params make of their name today."""
    own_ids: set[str]
    """All that they have been stored as, but for any that a namesake has been stored as too."""
    names: set[str]
    """Their name as an id without any `people`."""
    rows: pd.DataFrame

    def is_also(self, other: "_Person") -> bool:
        """Of two who go by one name: they have a source, an id of today or a picture in common."""
        shared = (set(self.rows[key].dropna()) & set(other.rows[key].dropna()) for key in ("sha256", "content_hash"))
        return bool(self.sources & other.sources or self.ids & other.ids) or any(shared)

    def __or__(self, other: "_Person") -> "_Person":
        sources, rows = self.sources | other.sources, pd.concat([self.rows, other.rows])
        return _Person(sources, self.ids | other.ids, self.own_ids | other.own_ids, self.names, rows)


class _Lookup:
    """Who is meant by a name, among the `rows` of every table. The same id in two sources may be two people."""

    def __init__(self, workspace: Workspace, sources: Mapping[str, Source], rows: pd.DataFrame) -> None:
        self._workspace, self._sources, self._rows = workspace, sources, rows
        self._linked = {name: linked_ids(workspace, name) for name in sorted({*sources, *rows["source"].dropna()})}
        self._exclusions = Exclusions.of(workspace)

    def everyone_meant(self, typed: str) -> dict[str, _Person]:
        """The person under the id that was typed, and then under each that was matched with it by face."""
        if not (first := self._identify(typed)):
            return {}
        people, tried, matches = {typed: first}, set[Filed](), face_matches(self._workspace)
        while True:
            known = {filed for one in people.values() for filed in product(one.sources, one.own_ids)}
            if not (others := with_matched(known, matches) - known - tried):
                return people
            tried.add(other := min(others))
            if found := self._identify(spelt := f"{other[0]}:{self._spelt(other[1], [other[0]])}"):
                people[spelt] = found

    def _identify(self, typed: str) -> _Person | None:
        source, _, name = (part.strip() for part in typed.partition(":"))
        if source not in self._linked:
            source = next((one for one in self._linked if one.lower() == source.lower()), "")
        if not (source and name):
            source, name = "", typed.strip()
        pseudonym, name = name, self._spelt(name, self._linked)
        everyone: list[_Person] = []
        for person in self._called(name, source):
            same = list(filter(person.is_also, everyone))
            everyone = [*(one for one in everyone if one not in same), reduce(or_, same, person)]
        fitting = [person for person in everyone if not source or source in person.sources]
        fitting = [person for person in fitting if pseudonym in person.own_ids] or fitting
        if len(fitting) > 1:
            choices = ", ".join(f"{min(one.sources)}:{name}" if one.sources else min(one.ids) for one in fitting)
            raise BedsideError(f"'{typed}' fits {len(fitting)} different people. Name one of: {choices}.")
        if not fitting:
            return None
        self._refuse_undeclared(person := fitting[0], source_is_named=bool(source))
        shared = (one.own_ids for one in everyone if one is not person)
        return replace(person, own_ids=person.own_ids.difference(*shared))

    def _spelt(self, pseudonym: str, sources: Iterable[str]) -> str:
        """The name that it stands for, or else itself."""
        linked = (pair for source in sources for pair in self._linked.get(source, {}).items())
        return next((name for name, stored in linked if stored == pseudonym), pseudonym)

    def _called(self, name: str, named_source: str) -> list[_Person]:
        """One for each source that has or had the name, and for each id that only models or exclusions still hold."""
        workspace, sources, keys = self._workspace, self._sources, either_ids(self._workspace)
        linked = {ids[person] for ids in self._linked.values() if (person := tidy(name)) in ids}
        words = {None, *self._linked, *(source.people for source in sources.values())}
        candidates = linked | {ids.subject(name, word) for ids, word in product(keys, words)}
        today = {one: ids_for(workspace, source).subject(name, source.people) for one, source in sources.items()}
        names = {keys[1].subject(name)}
        if _PSEUDONYM.fullmatch(name) and not linked and (self._rows["subject"] == name).any():
            candidates, today, names = {name}, {}, {name}
        elif _PSEUDONYM.fullmatch(name):
            candidates.add(name)
        rows, people = self._rows[self._rows["subject"].isin(candidates)], []
        for source in self._linked:
            own = rows[rows["source"] == source]
            if len(own) or (source in today and self._lists(source, name, is_named=source == named_source)):
                ids = {today[source]} if source in today else set(own["subject"])
                people.append(_Person({source}, ids, ids | set(own["subject"]), names, own))
        # Someone whose photos have long gone may still be in a model; someone half forgotten, in the exclusions.
        for subject in sorted(candidates.difference(*(person.own_ids for person in people))):
            own = rows[rows["subject"] == subject]
            if len(own) or subject in self._exclusions.subjects or trainings_with(workspace, [subject]):
                homes = {home for one in self._exclusions.people if subject in one.subjects for home in one.sources}
                homes = homes or {source for source in today if today[source] == subject}
                people.append(_Person(homes, {subject}, {subject}, names, own))
        return people

    def _lists(self, source: str, name: str, *, is_named: bool) -> bool:
        """A path that was lost cannot be added again while forgotten people would return, so SOURCE:ID is believed."""
        names = names_in(self._workspace, source, self._sources[source])
        return tidy(name) in names if names else is_named and bool(self._exclusions.missing(self._workspace))

    def _refuse_undeclared(self, person: _Person, *, source_is_named: bool) -> None:
        """Sources that were collected with one id hold one person. Naming one of them suggests that they should not."""
        pictures = {name: set(rows["content_hash"].dropna()) for name, rows in person.rows.groupby("source")}
        before = [one.sources for one in self._exclusions.people if person.ids & one.subjects]
        for one, other in combinations([name for name in self._sources if name in person.sources], 2):
            is_settled = (
                any({one, other} <= homes for homes in before)
                or pictures.get(one, set()) & pictures.get(other, set())
                or (not source_is_named and {one, other} <= pictures.keys())
            )
            if is_undeclared(self._sources[one], self._sources[other]) and not is_settled:
                raise undeclared(self._sources, other, one, "that id")
