"""Consent and exclusions for files that a command opens outside the pipeline."""

import hashlib
import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from pydantic import TypeAdapter, ValidationError

from bedside.core.errors import BedsideError, Rejected
from bedside.core.settings import Name, problems_in, read_yaml
from bedside.core.workspace import Workspace
from bedside.sources.consent.history import require_registers
from bedside.sources.consent.register import naming_files
from bedside.sources.consent.rules import UNRECORDED, refused_entry
from bedside.sources.files.tree import Tree
from bedside.sources.identity.exclusions import Exclusions, KnownSource, Recogniser, known_source
from bedside.sources.identity.subjects import subject_in
from bedside.sources.layouts.reader import Entry
from bedside.sources.listing import PATTERN_MISSES, list_entries, register_of, with_consent
from bedside.sources.origin import given_path
from bedside.sources.settings import Source
from bedside.sources.vocabulary import NO_CONSENT, UNLISTED

FORGOTTEN, NAMESAKE = "forgotten", "has the id of someone forgotten"


class Admission:
    """Files of one of the workspace's sources get that source's consent, even when only some of them are opened.

    Any other file gets that of the tables beside it. Nothing is written.
    """

    def __init__(self, tree: Tree, workspace: Workspace | None) -> None:
        self._tree, self._homes, self._private = tree, [], []
        self._forgotten = Recogniser(workspace, Exclusions.of(workspace)) if workspace else None
        for name, source in _declared_sources(workspace).items() if workspace else ():
            assert workspace
            if not (known := known_source(workspace, name, source)).fixed_key:
                self._private.append(known)
            if (path := _path_of(workspace, name, source)) and _overlap(home := Tree(path, source.encoding), tree):
                self._homes.append(_Home.read(workspace, known, source, home))

    def admitted(self, entries: Iterable[Entry], source: Source) -> list[Entry]:
        """The entries, in their order. Those that must not be opened have a reason."""
        entries = list(entries)
        elsewhere = [entry for entry in entries if not self._homes_of(entry)]
        with naming_files():
            judged = {entry.file: entry for entry in with_consent(self._tree, source, elsewhere)} if elsewhere else {}
        listed = (entry if self._homes_of(entry) else judged.get(entry.file) for entry in entries)
        return [self.screened(entry) for entry in listed if entry]

    def screened(self, entry: Entry) -> Entry:
        """With what only the workspace knows: its sources' consent, and who has been forgotten."""
        if entry.reason or self._forgotten is None:
            return entry
        homes = self._homes_of(entry)
        for home in homes:
            listed = home.entries.get(self._place(entry), entry)
            if listed.reason in NO_CONSENT:
                return refused_entry(entry.file, listed.subject, str(listed.reason), entry.part)
            if self._forgotten.has_subject(home.known, listed.subject):
                return Entry(entry.file, part=entry.part, reason=FORGOTTEN)
            entry = replace(entry, subject=entry.subject or listed.subject)
        if self._forgotten.has_content(entry.sha256):
            return Entry(entry.file, part=entry.part, reason=FORGOTTEN)
        # A new folder may well hold new photos of a patient.
        if not homes and any(self._forgotten.has_subject(known, _name_in(known, entry)) for known in self._private):
            return Entry(entry.file, part=entry.part, reason=NAMESAKE)
        return entry

    @property
    def content_check(self) -> "ContentCheck":
        return ContentCheck(self._forgotten)

    def _place(self, entry: Entry) -> Path:
        return _place(self._tree, entry.file)

    def _homes_of(self, entry: Entry) -> list["_Home"]:
        return [home for home in self._homes if home.holds(self._place(entry))]


@dataclass(frozen=True)
class ContentCheck:
    """Knows a forgotten person's pictures under any name. It can be sent to a worker."""

    forgotten: Recogniser | None

    @property
    def is_needed(self) -> bool:
        return bool(self.forgotten)

    def __call__(self, data: bytes | np.ndarray) -> None:
        """`data` is a picture's file, or a frame's pixels. Raises `Rejected`."""
        if self.forgotten:
            content = data if isinstance(data, bytes) else data.tobytes()
            if self.forgotten.has_content(hashlib.sha256(content).hexdigest()):
                raise Rejected(FORGOTTEN)


@dataclass(frozen=True)
class _Home:
    """A source of the workspace, as the pipeline would list it today."""

    known: KnownSource
    path: Path
    entries: dict[Path, Entry]

    @classmethod
    def read(cls, workspace: Workspace, known: KnownSource, source: Source, tree: Tree) -> "_Home":
        listed = listed_today(workspace, known.name, source, tree)
        return cls(known, tree.path.resolve(), {_place(tree, entry.file): entry for entry in listed})

    def holds(self, place: Path) -> bool:
        return place in self.entries or place.is_relative_to(self.path)


def listed_today(workspace: Workspace, name: str, source: Source, tree: Tree) -> list[Entry]:
    """A source's entries, with consent as it stands now."""
    with naming_files():
        listed = list_entries(tree, source)
        require_registers(workspace, name, register := register_of(tree, source))
    # Where consent is recorded, a file of nobody in particular could be of someone who has withdrawn.
    unrecorded = [UNLISTED] * bool(register.by_file or register.people) + [PATTERN_MISSES] * bool(register.people)
    return [replace(entry, reason=UNRECORDED) if entry.reason in unrecorded else entry for entry in listed]


def _declared_sources(workspace: Workspace) -> dict[str, Source]:
    given = (read_yaml(workspace.params_file) or {}).get("sources") or {}
    try:
        return TypeAdapter(dict[Name, Source]).validate_python({str(name): entry for name, entry in given.items()})
    except ValidationError as error:
        raise BedsideError(f"params.yaml needs fixing: sources.{problems_in(error)[0]}") from None


def _path_of(workspace: Workspace, name: str, source: Source) -> Path | None:
    with suppress(BedsideError):  # Its drive may be away, and then these are not its files.
        return given_path(workspace, name, source)
    return None


def _start(tree: Tree) -> Path:
    return tree.path if tree.is_zip else tree.folder


def _place(tree: Tree, file: str) -> Path:
    return Path(os.path.realpath(_start(tree) / file))


def _overlap(one: Tree, other: Tree) -> bool:
    first, second = _start(one).resolve(), _start(other).resolve()
    return second.is_relative_to(first) or (other.path.is_dir() and first.is_relative_to(second))


def _name_in(source: KnownSource, entry: Entry) -> str | None:
    return entry.subject or (subject_in(entry.file, source.subject_pattern) if source.subject_pattern else None)
