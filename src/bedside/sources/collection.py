"""A source as rows: its samples under opaque ids, without the people who have been forgotten."""

import json
from collections import Counter
from collections.abc import Mapping
from importlib import import_module
from typing import Any

from filelock import FileLock

from bedside.access.admission import FORGOTTEN, NAMESAKE, admit
from bedside.access.identity import links
from bedside.access.identity.ids import Ids, has_fixed_key
from bedside.access.identity.people import (
    refuse_namesakes,
    refuse_overlap,
    tidy_names,
    update_exclusions,
)
from bedside.access.identity.secret import KeyedState, LostSecretError, ids_for, is_noted, note_in_use
from bedside.core.errors import BedsideError
from bedside.core.workspace import Workspace
from bedside.readers.entry import Entry
from bedside.readers.inventory import claimed_entries, layout_of
from bedside.readers.registry import load_reader
from bedside.readers.settings import Source
from bedside.readers.vocabulary import HUMAN_LABELLED, tidy
from bedside.sources.labels.store import GivenLabels
from bedside.sources.origin import HARVEST_MODULE, open_tree, verify_published_sums
from bedside.sources.vanished import Holdings, refuse_vanished


def collect(workspace: Workspace, name: str, sources: Mapping[str, Source]) -> tuple[str, list[dict[str, Any]]]:
    """The layout's name, and rows with the columns of both the manifest and the links; each schema picks its own."""
    source = sources[name]
    ids, given = ids_for(workspace, source), GivenLabels.for_stage("collect", workspace, name, source)
    update_exclusions(workspace, sources)
    now = holdings(workspace, name, source)
    if not (source.phantom or source.web):
        refuse_vanished(workspace, name, now)
    refuse_namesakes(workspace, sources, name, now.namesakes)
    _require_samples(name, now.source.format, now.found)
    rows = [_row(name, source, one, ids) for one in given.applied_to_all(now.found)]
    if not has_fixed_key(source):
        _note_secret(workspace, name, {row["sample"] for row in rows})
    return now.source.format, sorted(rows, key=lambda row: row["sample"])


def store_links(workspace: Workspace, name: str, sources: Mapping[str, Source], rows: list[dict[str, Any]]) -> None:
    """Under a lock, or two sources that are collected at once would each miss the other's ids."""
    with FileLock(workspace.state / "links.lock"):
        refuse_overlap(workspace, sources, name, tidy_names(row["subject_name"] for row in rows))
        links.write(workspace, name, rows)


def gather(workspace: Workspace, name: str, source: Source) -> list[Entry]:
    """All that the source holds but for what has been forgotten."""
    now = holdings(workspace, name, source)
    _require_samples(name, now.source.format, now.found)
    return now.found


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
    return Holdings(tree, source, found, {entry.file for entry in admitted.entries if not entry.reason}, namesakes)


def _note_secret(workspace: Workspace, name: str, samples: set[str]) -> None:
    """With neither a check value nor links, an earlier manifest is the last thing that can tell a wrong secret."""
    if not is_noted(workspace):
        earlier = KeyedState(workspace).earlier_samples(name)
        if earlier and earlier.isdisjoint(samples):
            raise LostSecretError
        note_in_use(workspace)


def _require_samples(name: str, layout: str, found: list[Entry]) -> None:
    if None not in (reasons := Counter(one.reason for one in found)):
        causes = "; ".join(f"{reason}: {count}" for reason, count in reasons.most_common()) or "no files of that layout"
        raise BedsideError(
            f"Source '{name}', read as {layout}, has no usable sample ({causes}). "
            "`bedside inspect PATH --rejected` names the files."
        )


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
