"""The one decision of whether a file may be opened, for the pipeline and for every command."""

import hashlib
import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from pathlib import Path

import numpy as np
from pydantic import BaseModel, ValidationError

from bedside.access.consent.declarations import read_register
from bedside.access.consent.register import Register, require_declared, require_registers
from bedside.access.consent.rules import WITHDRAWN, refused_entry
from bedside.access.identity.exclusions import Exclusions, ForgottenIn, Recogniser
from bedside.access.identity.ids import PUBLIC_IDS, has_fixed_key
from bedside.access.identity.secret import stored_ids
from bedside.access.identity.withdrawn import Withdrawn
from bedside.access.paths import given_path
from bedside.core.errors import BedsideError, Rejected
from bedside.core.settings import Name, problems_in, read_yaml
from bedside.core.workspace import Workspace, refuse_half_upgraded
from bedside.media.tree import Tree
from bedside.readers.entry import Entry
from bedside.readers.inventory import claimed_entries
from bedside.readers.scan import scan
from bedside.readers.settings import Source
from bedside.readers.subjects import subject_in
from bedside.readers.vocabulary import CONSENT_FORM, NO_CONSENT, tidy

FORGOTTEN, NAMESAKE = "forgotten", "has the id of someone forgotten"
NOT_ADMITTED = frozenset({*NO_CONSENT, CONSENT_FORM, FORGOTTEN, NAMESAKE})


def admit(
    tree: Tree,
    source: Source,
    entries: Iterable[Entry],
    workspaces: Sequence[Workspace],
    name: str | None = None,
    *,
    is_aside: bool = False,
) -> "Admitted":
    """The entries in their order, with a reason on each that must not be opened. Nothing is written.

    With a `name`, the tree is that source of the one workspace. Otherwise a file follows each source that it lies in,
    or else the tables around it. It stops if a table is unclear, or if a workspace cannot tell whom it has forgotten.
    A file `is_aside` if it lies apart from those that the source's declarations were given for.
    """
    entries, forgotten = list(entries), list(map(_forgotten_in, workspaces))
    sources = [] if name else [(one, *declared) for one in forgotten for declared in _sources_of(one.workspace).items()]
    homes = [_Home.of(forgotten[0], name, source, tree, entries)] if name else list(_homes_of(tree, source, sources))
    places = [[(home, held) for home in homes if (held := home.holding(tree, entry))] for entry in entries]
    if elsewhere := [entry for entry, held in zip(entries, places, strict=True) if not held]:
        # The sources' tables may lie in this tree too.
        around = reduce(Source.declaring, (home.register.source.model_dump() for home in homes), source)
        homes.append(_Home(tree, elsewhere, read_register(tree, around, elsewhere)))
    if not is_aside:
        require_declared(source, (home.register for home in homes))
    private = [ForgottenIn(*one) for one in sources if not has_fixed_key(one[2])]

    def judged(entry: Entry, held: list[tuple[_Home, Entry]]) -> Entry:
        for home, listed in held or [(homes[-1], entry)]:
            entry = home.judged(entry, listed)
        # A new folder may well hold new photos of a patient.
        if not held and any(_name_in(one.source, entry) in one for one in private):
            return _left_out(entry, NAMESAKE)
        return entry

    # A mat's reader takes a register for a recording.
    start = _place(tree, "")
    tables = {os.path.relpath(_place(home.tree, file), start) for home in homes for file in home.register.columns}
    decided = [judged(entry, held) for entry, held in zip(entries, places, strict=True) if entry.file not in tables]
    return Admitted(tree, source, decided, ContentCheck(tuple(filter(None, forgotten))))


def workspaces_around(*paths: Path) -> list[Workspace]:
    """Those that hold the current folder or one of the paths."""
    return list(dict.fromkeys(filter(None, map(Workspace.around, (Path.cwd(), *paths)))))


@dataclass(frozen=True)
class ContentCheck:
    """Knows a forgotten person's pictures under any name. It can be sent to a worker."""

    forgotten: tuple[Recogniser, ...] = ()

    @property
    def is_needed(self) -> bool:
        return bool(self.forgotten)

    def knows(self, sha256: str | None) -> bool:
        return any(one.has_content(sha256) for one in self.forgotten)

    def __call__(self, data: bytes | np.ndarray) -> None:
        """`data` is a picture's file, or a frame's pixels. Raises `Rejected`."""
        if self.forgotten and self.knows(
            hashlib.sha256(data if isinstance(data, bytes) else data.tobytes()).hexdigest()
        ):
            raise Rejected(FORGOTTEN)


@dataclass(frozen=True)
class Admitted:
    tree: Tree
    source: Source
    entries: list[Entry]
    check: ContentCheck
    """For whoever opens the files, since only its content gives a renamed picture away."""

    def scanned(self) -> list[Entry]:
        """Every sample, opened if it may be. Whoever has a forgotten person's name and picture is that person."""
        found, copies = list(scan(self.tree, self.source, self.entries)), defaultdict(list)
        for one in found:
            if self.check.knows(one.sha256):
                copies[tidy(one.subject) or ""].append(one.sha256)
        gone = {person for one in self.check.forgotten for person in one.among(copies)}
        # A video's other frames show them too. A mat's empty frames are anyone's.
        films = {one.file for one in found if one.container == "video" and self.check.knows(one.sha256)}

        def is_gone(one: Entry) -> bool:
            return self.check.knows(one.sha256) or one.file in films or tidy(one.subject) in gone

        return [_left_out(one, FORGOTTEN) if copies and is_gone(one) else one for one in found]


@dataclass(frozen=True)
class _Home:
    """Files that follow one register: a workspace's source as it is today, or any others."""

    tree: Tree
    entries: list[Entry]
    register: Register
    forgotten: ForgottenIn | None = None
    has_left: Callable[[str], bool] = lambda _: False
    """Whether a subject has withdrawn in another source, or under another id."""

    @classmethod
    def of(cls, recogniser: Recogniser, name: str, source: Source, tree: Tree, entries: list[Entry]) -> "_Home":
        workspace, register = recogniser.workspace, read_register(tree, source, entries)
        require_registers(workspace, name, register)
        forgotten, left = ForgottenIn(recogniser, name, source, tree.path), Withdrawn.of(workspace).subjects_in(name)
        if not left:
            return cls(tree, entries, register, forgotten)
        ids = PUBLIC_IDS if has_fixed_key(source) else stored_ids(workspace)
        return cls(tree, entries, register, forgotten, lambda one: ids.subject(one, source.people) in left)

    def holding(self, tree: Tree, entry: Entry) -> Entry | None:
        """The entry under this source's name for its file."""
        if tree is self.tree:
            return entry
        place, start = _place(tree, entry.file), _start(self.tree).resolve()
        if listed := self._by_place.get(place):
            return Entry(listed.file, subject=listed.subject, container=listed.container)
        is_inside = place.is_relative_to(self.tree.path.resolve())
        return Entry(place.relative_to(start).as_posix(), container=entry.container) if is_inside else None

    def judged(self, entry: Entry, listed: Entry) -> Entry:
        if entry.reason in NOT_ADMITTED:
            return entry
        found = self.register.applied(listed)
        for subject in self.register.subjects_of(listed):
            if self.forgotten and subject in self.forgotten:
                # `collect` asks whether a source that they were never in shares its people.
                is_doubtful = listed is entry and not self.forgotten.came_from_here(subject)
                return _left_out(replace(entry, subject=subject), NAMESAKE if is_doubtful else FORGOTTEN)
            if self.has_left(subject):
                found = refused_entry(listed.file, subject, WITHDRAWN, listed.part)
        if listed is entry:
            return found
        if found.reason:
            return replace(found, file=entry.file, part=entry.part)
        return replace(entry, subject=entry.subject or found.subject, consent=found.consent or entry.consent)

    @cached_property
    def _by_place(self) -> dict[Path, Entry]:
        return {_place(self.tree, entry.file): entry for entry in self.entries}


def _homes_of(tree: Tree, given: Source, sources: list[tuple[Recogniser, str, Source]]) -> Iterator[_Home]:
    for recogniser, name, source in sources:
        path = None
        with suppress(BedsideError):  # Its drive may be away, and then these are not its files.
            path = given_path(recogniser.workspace, name, source)
        if path and _overlap(home := Tree(path, source.encoding), tree):
            declaring, entries = source.declaring(given.model_dump()), claimed_entries(home, source)
            found = _Home.of(recogniser, name, declaring, home, entries)
            require_declared(source, [found.register])
            yield found


def _forgotten_in(workspace: Workspace) -> Recogniser:
    refuse_half_upgraded(workspace)
    (exclusions := Exclusions.of(workspace)).require_complete(workspace)
    return Recogniser(workspace, exclusions)


def _left_out(entry: Entry, reason: str) -> Entry:
    return Entry(entry.file, subject=entry.subject, part=entry.part, reason=reason)


class _Params(BaseModel, coerce_numbers_to_str=True):
    sources: dict[Name, Source] | None = None


def _sources_of(workspace: Workspace) -> dict[str, Source]:
    try:
        return _Params.model_validate(read_yaml(workspace.params_file) or {}).sources or {}
    except ValidationError as error:
        raise BedsideError(f"params.yaml needs fixing: {problems_in(error)[0]}") from None


def _start(tree: Tree) -> Path:
    return tree.path if tree.is_zip else tree.folder


def _place(tree: Tree, file: str) -> Path:
    return Path(os.path.realpath(_start(tree) / file))


def _overlap(one: Tree, other: Tree) -> bool:
    first, second = _start(one).resolve(), _start(other).resolve()
    return second.is_relative_to(first) or (other.path.is_dir() and first.is_relative_to(second))


def _name_in(source: Source, entry: Entry) -> str | None:
    return entry.subject or (subject_in(entry.file, source.subject_pattern) if source.subject_pattern else None)
