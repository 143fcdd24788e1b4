"""People and pictures that `bedside forget` has removed for good. A predict-only install can import this."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from pydantic import BaseModel, Field

from bedside.access.identity.ids import PUBLIC_IDS, has_fixed_key, possible_subjects
from bedside.access.identity.secret import CHECK_FILE, SecretCheck, note_forgotten, stored_ids
from bedside.access.identity.unfinished import require_finished
from bedside.access.paths import stored_path, stored_paths
from bedside.access.records import Record, SortedSet
from bedside.core.errors import BedsideError
from bedside.core.workspace import Workspace
from bedside.readers.settings import Source


class Forgotten(BaseModel):
    """Ways to know a person again after their id has changed with their source's `public` or `people`."""

    subjects: SortedSet = set()
    names: SortedSet = set()
    """Their name as an id without any `people`. By itself it fits a namesake too."""
    sources: SortedSet = set()
    paths: SortedSet = set()
    content_hashes: SortedSet = set()


class Exclusions(Record):
    FILE, VERSION = "private/exclusions.json", 2
    subjects: SortedSet = Field(default_factory=set)
    content_hashes: SortedSet = Field(default_factory=set)
    people: list[Forgotten] = Field(default_factory=list)

    def __bool__(self) -> bool:
        return bool(self.subjects or self.content_hashes)

    @property
    def unscoped(self) -> set[str]:
        """The ids of format 1, which did not say where they came from."""
        return self.subjects.difference(*(person.subjects for person in self.people))

    def add(self, person: Forgotten) -> None:
        if person not in self.people:
            self.people.append(person)
        self.subjects |= person.subjects
        self.content_hashes |= person.content_hashes

    def save(self, workspace: Workspace, name: str = "") -> None:
        super().save(workspace)
        note_forgotten(workspace, len(self.people))

    def missing(self, workspace: Workspace) -> int:
        """How many forgotten people it cannot recognise."""
        return max(0, SecretCheck.of(workspace).forgotten - len(self.people))

    def require_complete(self, workspace: Workspace) -> None:
        """A backup of private/ from before the last `forget` would bring that person back, as would a new secret."""
        require_finished(workspace)
        if missing := self.missing(workspace):
            raise BedsideError(
                f"{self.FILE} is missing or old: {missing} forgotten person(s) would return. Run `bedside forget "
                "SOURCE:ID` for each again or, unless you have reset the secret, restore it from your latest backup. "
                f"If their files are gone, or you cannot tell who they were, lower `forgotten` in {CHECK_FILE}."
            )


class Recogniser:
    """Knows forgotten people by their pictures, in any source. It is false if nobody has been forgotten."""

    def __init__(self, workspace: Workspace, exclusions: Exclusions) -> None:
        self.workspace, self.exclusions = workspace, exclusions
        self.keys = (PUBLIC_IDS, stored_ids(workspace)) if exclusions else ()

    def __bool__(self) -> bool:
        return bool(self.keys)

    def has_content(self, sha256: str | None) -> bool:
        return not self.exclusions.content_hashes.isdisjoint(self._hashes([sha256]))

    def among(self, sha256s_by_name: Mapping[str, Iterable[str | None]]) -> set[str]:
        """Whoever has both a forgotten person's name and one of their pictures is that person."""
        return {
            name
            for name, sha256s in sha256s_by_name.items()
            if any(self._hashes(sha256s) & person.content_hashes for person in self.called(name))
        }

    def called(self, name: str) -> list[Forgotten]:
        names = {one for ids in self.keys for one in possible_subjects(ids, name)}
        return [person for person in self.exclusions.people if names & person.names]

    def _hashes(self, sha256s: Iterable[str | None]) -> set[str]:
        return {ids.content(sha256) for sha256 in sha256s if sha256 for ids in self.keys}


class ForgottenIn:
    """Knows them by their ids in one source, and tells them from namesakes. `path` is where its files are now."""

    def __init__(self, recogniser: Recogniser, name: str, source: Source, path: Path | None = None) -> None:
        self._recogniser, self._name, self.source = recogniser, name, source
        workspace = recogniser.workspace
        self._place = stored_path(workspace, path) if path else stored_paths(workspace, {name: source}).get(name)

    def came_from_here(self, person: str) -> bool:
        """The source may have been renamed since, or its files moved."""
        return any(self._name in one.sources or self._place in one.paths for one in self._recogniser.called(person))

    def __contains__(self, person: str | None) -> bool:
        """Also if they were forgotten in another source that gives the same ids."""
        if not (person and self._recogniser):
            return False
        ids = self._recogniser.keys[0 if has_fixed_key(self.source) else 1]
        own = possible_subjects(ids, person, self.source.people)
        return bool(own & self._recogniser.exclusions.subjects) or self.came_from_here(person)
