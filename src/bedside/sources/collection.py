"""A source as rows: its samples under opaque ids, without the forgotten, and only if its files have not vanished."""

import json
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from typing import Any, NamedTuple

from filelock import FileLock

from bedside.access.admission import FORGOTTEN, NAMESAKE, Admitted, admit
from bedside.access.consent.declarations import list_entries
from bedside.access.identity import links
from bedside.access.identity.ids import Ids, has_fixed_key
from bedside.access.identity.people import refuse_namesakes, refuse_overlap, tidy_names, update_exclusions
from bedside.access.identity.secret import KeyedState, LostSecretError, ids_for, is_noted, note_in_use
from bedside.core.errors import BedsideError
from bedside.core.workspace import Workspace
from bedside.media.tree import Tree
from bedside.readers.entry import Entry
from bedside.readers.inventory import claimed_entries, layout_of
from bedside.readers.registry import load_reader
from bedside.readers.settings import Source
from bedside.readers.vocabulary import HUMAN_LABELLED, NO_CONSENT, SET_ASIDE, tidy
from bedside.sources.labels.store import GivenLabels
from bedside.sources.origin import HARVEST_MODULE, open_tree, verify_published_sums

_LARGE_SHARE, _FEW_SAMPLES = 0.2, 2


class Holdings(NamedTuple):
    """What a source holds today."""

    admitted: Admitted
    """Its source has its format worked out."""
    found: list[Entry]
    """Without the forgotten."""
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


def collect(workspace: Workspace, name: str, sources: Mapping[str, Source]) -> tuple[str, list[dict[str, Any]]]:
    """The layout's name, and rows with the columns of both the manifest and the links; each schema picks its own."""
    source = sources[name]
    ids, given = ids_for(workspace, source), GivenLabels.for_stage("collect", workspace, name, source)
    update_exclusions(workspace, sources)
    now = holdings(workspace, name, source)
    if not (source.phantom or source.web):
        _refuse_vanished(name, vanished(workspace, name, now))
    refuse_namesakes(workspace, sources, name, now.namesakes)
    require_samples(name, now)
    rows = [_row(name, source, one, ids) for one in given.applied_to_all(now.found)]
    if not has_fixed_key(source):
        _note_secret(workspace, name, {row["sample"] for row in rows})
    return now.admitted.source.format, sorted(rows, key=lambda row: row["sample"])


def store_links(workspace: Workspace, name: str, sources: Mapping[str, Source], rows: list[dict[str, Any]]) -> None:
    """Under a lock, or two sources that are collected at once would each miss the other's ids."""
    with FileLock(workspace.state / "links.lock"):
        refuse_overlap(workspace, sources, name, tidy_names(row["subject_name"] for row in rows))
        links.write(workspace, name, rows)


def holdings(workspace: Workspace, name: str, source: Source) -> Holdings:
    if source.web:
        import_module(HARVEST_MODULE).harvest(workspace, name, source)
    tree = open_tree(workspace, name, source)
    if source.data:
        verify_published_sums(tree)
    layout = layout_of(tree, source)
    usual = load_reader(layout).KIND
    if (usual == "frames") != (source.kind == "frames") and layout != "sheet":
        raise BedsideError(f"sources.{name} is in the {layout} format, which holds {usual}. Set `kind: {usual}`.")
    source = source.model_copy(update={"format": layout})
    admitted = admit(tree, source, claimed_entries(tree, source), [workspace], name)
    everything = admitted.scanned()
    found = [one for one in everything if one.reason not in (FORGOTTEN, NAMESAKE)]
    gone = tidy_names(one.subject for one in everything) - tidy_names(one.subject for one in found)
    if left_out := sum(tidy(entry.subject) in gone for entry in admitted.entries):
        print(f"{name}: {left_out} file(s) left out, because their subject id is that of someone forgotten.")
    namesakes = tidy_names(one.subject for one in everything if one.reason == NAMESAKE)
    return Holdings(admitted, found, namesakes)


def require_samples(name: str, now: Holdings) -> None:
    if None not in (reasons := Counter(one.reason for one in now.found)):
        causes = "; ".join(f"{reason}: {count}" for reason, count in reasons.most_common()) or "no files of that layout"
        raise BedsideError(
            f"Source '{name}', read as {now.admitted.source.format}, has no usable sample ({causes}). "
            "`bedside inspect PATH --rejected` names the files."
        )


def vanished(workspace: Workspace, name: str, now: Holdings) -> Vanished:
    """The usable files of the last collection that are missing or unreadable, and not just renamed or left out."""
    rows = [row for row in links.read(workspace, name) if not row["reason"]] if workspace.links(name).is_file() else []
    owners = {row["file"]: tidy(row["subject_name"]) for row in rows}
    tree, contents = now.admitted.tree, {one.sha256 for one in now.found}
    unreadable = {one.file for one in now.admitted.entries if not one.reason} & {one.file for one in now.found}
    accounted = {one.file for one in now.found if not one.reason or one.reason in SET_ASIDE}
    accounted |= {row["file"] for row in rows if row["sha256"] in contents}
    # A converted photo has a new name and new bytes, and leaves its person with as many files as before.
    usable = {one.file: tidy(one.subject) for one in now.found if not one.reason}
    with_fewer = {None, *(Counter(owners.values()) - Counter(usable.values()))}
    doubtful = (file for file in owners.keys() - accounted if owners[file] in with_fewer)
    if gone := {file for file in doubtful if file in unreadable or tree.size(file) is None}:
        # A person who withdraws often has their files deleted too, and the consent register says so.
        with suppress(BedsideError):
            listed = list_entries(_TreeWith(tree.path, tree.encoding, tuple(gone)), now.admitted.source)
            gone -= {entry.file for entry in listed if entry.reason in NO_CONSENT - {"consent not recorded"}}
    people, left = set(owners.values()) - {None}, {owners[file] for file in owners.keys() - gone}
    return Vanished(
        sorted(gone), len(owners), sum(row["file"] in gone for row in rows), len(people - left), len(people)
    )


def _refuse_vanished(name: str, lost: Vanished) -> None:
    """Many files go at once when a disk is half mounted."""
    is_large = len(lost.files) > _LARGE_SHARE * lost.known_files or lost.people > _LARGE_SHARE * lost.known_people
    if is_large and lost.samples > _FEW_SAMPLES:
        raise BedsideError(
            f"{len(lost.files):,} of the {lost.known_files:,} files that source '{name}' had are missing or cannot be "
            "read, so nothing is retrained without them. Check that its drive is fully connected, then run again. "
            f"If you removed them on purpose, run `bedside accept {name}`, which lists them."
        )


def accept(workspace: Workspace, name: str, lost: Vanished) -> None:
    """The links are what `collect` compares with."""
    files = set(lost.files)
    links.write(workspace, name, [row for row in links.read(workspace, name) if row["file"] not in files])


def _note_secret(workspace: Workspace, name: str, samples: set[str]) -> None:
    """With neither a check value nor links, an earlier manifest is the last thing that can tell a wrong secret."""
    if not is_noted(workspace):
        earlier = KeyedState(workspace).earlier_samples(name)
        if earlier and earlier.isdisjoint(samples):
            raise LostSecretError
        note_in_use(workspace)


def _row(name: str, source: Source, entry: Entry, ids: Ids) -> dict[str, Any]:
    """The entry's fields, under opaque ids where the manifest has them."""
    # A label that someone has corrected overrules the votes.
    votes = entry.votes if entry.votes and max(entry.votes, key=entry.votes.__getitem__) == entry.label else None
    origin = entry.label_origin or ("simulated" if source.phantom else HUMAN_LABELLED)
    return vars(entry) | {
        "sample": ids.sample(name, entry.file, entry.part),
        "source": name,
        "kind": source.kind,
        "public": source.public,
        "subject": entry.subject and ids.subject(entry.subject, source.people),
        "clip": entry.clip and ids.clip(name, entry.clip),
        "label_origin": entry.label and origin,
        "votes": votes and json.dumps(dict(votes), sort_keys=True),
        "label_cells": entry.label_cells and json.dumps(dict(entry.label_cells), sort_keys=True),
        "licence": entry.licence or source.licence,
        "consent": entry.consent or source.consent,
        "attributes": json.dumps(dict(entry.attributes), sort_keys=True, ensure_ascii=False),
        "content_hash": entry.sha256 and ids.content(entry.sha256),
        "box": None if entry.reason else entry.box,
        "other_boxes": None if entry.reason else [edge for box in entry.other_boxes for edge in box] or None,
        "subject_name": entry.subject,
    }
