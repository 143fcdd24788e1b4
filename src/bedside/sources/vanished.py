"""Noticing that files which were collected before have gone, as they do when a disk is half mounted."""

from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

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


@dataclass(frozen=True)
class Holdings:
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


@dataclass(frozen=True)
class Vanished:
    files: list[str]
    known_files: int
    samples: int
    people: int
    """Those who have no file left."""
    known_people: int

    @property
    def is_large(self) -> bool:
        share = max(len(self.files) / max(self.known_files, 1), self.people / max(self.known_people, 1))
        return self.samples > FEW_SAMPLES and share > LARGE_SHARE


def vanished(workspace: Workspace, name: str, now: Holdings) -> Vanished:
    """The usable files of the last collection that are missing or unreadable, and not just renamed or left out."""
    rows = links.read(workspace, name) if workspace.links(name).is_file() else []
    owners: dict[str, str | None] = {}
    contents = defaultdict(list)
    for row in rows:
        if not row["reason"]:
            owners[row["file"]] = tidy(row["subject_name"])
            contents[row["file"]].append(row["sha256"])
    present = {one.sha256 for one in now.found}
    gone = [file for file in _out_of_reach(owners, now) if present.isdisjoint(contents[file])]
    gone = _still_consented(_not_replaced(gone, owners, now), now)
    people = set(owners.values()) - {None}
    left = {owners[file] for file in owners.keys() - set(gone)}
    return Vanished(gone, len(owners), sum(len(contents[file]) for file in gone), len(people - left), len(people))


def refuse_vanished(workspace: Workspace, name: str, now: Holdings) -> None:
    if (lost := vanished(workspace, name, now)).is_large:
        raise BedsideError(
            f"{len(lost.files):,} of the {lost.known_files:,} files that source '{name}' had are missing or cannot be "
            "read, so nothing is retrained without them. Check that its drive is fully connected, then run again. "
            f"If you removed them on purpose, run `bedside accept {name}`, which lists them."
        )


def accept(workspace: Workspace, name: str, lost: Vanished) -> None:
    """The links are what `collect` compares with."""
    files = set(lost.files)
    links.write(workspace, name, [row for row in links.read(workspace, name) if row["file"] not in files])


def _out_of_reach(owners: dict[str, str | None], now: Holdings) -> list[str]:
    entries = now.found
    accounted = {entry.file for entry in entries if not entry.reason or entry.reason in SET_ASIDE}
    unreadable = now.opened & {entry.file for entry in entries}
    return [file for file in sorted(owners.keys() - accounted) if file in unreadable or now.tree.size(file) is None]


def _still_consented(gone: list[str], now: Holdings) -> list[str]:
    """A person who withdraws often has their files deleted too, and the consent register says so."""
    refused = set()
    with suppress(BedsideError):
        listed = list_entries(_TreeWith(now.tree.path, now.tree.encoding, tuple(gone)), now.source) if gone else []
        refused = {entry.file for entry in listed if entry.reason in NO_CONSENT - {"consent not recorded"}}
    return [file for file in gone if file not in refused]


def _not_replaced(gone: list[str], owners: dict[str, str | None], now: Holdings) -> list[str]:
    """A converted photo has a new name and new bytes, and leaves its person with as many files as before."""
    usable = {one.file: tidy(one.subject) for one in now.found if not one.reason}
    missing = Counter(owners.values()) - Counter(usable.values())
    return [file for file in gone if owners[file] is None or missing[owners[file]]]
