"""Noticing that files which were collected before have gone, as they do when a disk is half mounted."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from bedside.access.consent.declarations import list_entries
from bedside.access.identity import links
from bedside.core.errors import BedsideError
from bedside.core.workspace import Workspace
from bedside.media.tree import Tree
from bedside.readers.entry import Entry
from bedside.readers.settings import Source
from bedside.readers.vocabulary import NO_CONSENT, SET_ASIDE, tidy

LARGE_SHARE = 0.2
FEW_SAMPLES = 2


class Holdings(NamedTuple):
    """What a source holds today."""

    tree: Tree
    source: Source
    """With its format worked out."""
    found: list[Entry]
    """Without the forgotten."""
    opened: set[str]
    """The files that were opened, rather than rejected by the listing."""
    namesakes: set[str]
    """Who was left out only for having the id of someone forgotten in another source."""


@dataclass(frozen=True)
class _TreeWith(Tree):
    """A source's listing as it would be with its vanished files back."""

    vanished: tuple[str, ...] = ()

    @cached_property
    def files(self) -> list[str]:
        return sorted({*Tree(self.path, self.encoding).files, *self.vanished})


class Vanished(NamedTuple):
    files: list[str]
    known_files: int
    samples: int
    people: int
    """Those who have no file left."""
    known_people: int


def vanished(workspace: Workspace, name: str, now: Holdings) -> Vanished:
    """The usable files of the last collection that are missing or unreadable, and not just renamed or left out."""
    rows = [row for row in links.read(workspace, name) if not row["reason"]] if workspace.links(name).is_file() else []
    owners = {row["file"]: tidy(row["subject_name"]) for row in rows}
    contents, unreadable = {one.sha256 for one in now.found}, now.opened & {one.file for one in now.found}
    accounted = {one.file for one in now.found if not one.reason or one.reason in SET_ASIDE}
    accounted |= {row["file"] for row in rows if row["sha256"] in contents}
    # A converted photo has a new name and new bytes, and leaves its person with as many files as before.
    usable = {one.file: tidy(one.subject) for one in now.found if not one.reason}
    with_fewer = {None, *(Counter(owners.values()) - Counter(usable.values()))}
    doubtful = (file for file in owners.keys() - accounted if owners[file] in with_fewer)
    if gone := {file for file in doubtful if file in unreadable or now.tree.size(file) is None}:
        # A person who withdraws often has their files deleted too, and the consent register says so.
        with suppress(BedsideError):
            listed = list_entries(_TreeWith(now.tree.path, now.tree.encoding, tuple(gone)), now.source)
            gone -= {entry.file for entry in listed if entry.reason in NO_CONSENT - {"consent not recorded"}}
    people, left = set(owners.values()) - {None}, {owners[file] for file in owners.keys() - gone}
    return Vanished(
        sorted(gone), len(owners), sum(row["file"] in gone for row in rows), len(people - left), len(people)
    )


def refuse_vanished(workspace: Workspace, name: str, now: Holdings) -> None:
    lost = vanished(workspace, name, now)
    is_large = len(lost.files) > LARGE_SHARE * lost.known_files or lost.people > LARGE_SHARE * lost.known_people
    if is_large and lost.samples > FEW_SAMPLES:
        raise BedsideError(
            f"{len(lost.files):,} of the {lost.known_files:,} files that source '{name}' had are missing or cannot be "
            "read, so nothing is retrained without them. Check that its drive is fully connected, then run again. "
            f"If you removed them on purpose, run `bedside accept {name}`, which lists them."
        )


def accept(workspace: Workspace, name: str, lost: Vanished) -> None:
    """The links are what `collect` compares with."""
    files = set(lost.files)
    links.write(workspace, name, [row for row in links.read(workspace, name) if row["file"] not in files])
