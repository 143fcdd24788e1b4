"""A source as rows: its samples under opaque ids, without the people who have been forgotten."""

import json
from collections import Counter
from importlib import import_module
from typing import Any

from bedside.config.source import Source
from bedside.config.workspace import Workspace
from bedside.errors import BedsideError
from bedside.sources.exclusions import Exclusions
from bedside.sources.ids import Ids, either_ids, ids_for
from bedside.sources.labelling.store import GivenLabels
from bedside.sources.listing import layout_of, list_entries
from bedside.sources.origin import HARVEST_MODULE, open_tree, verify_published_sums
from bedside.sources.registry import load_reader
from bedside.sources.scan import Found, scan
from bedside.sources.vocabulary import HUMAN_LABELLED


def collect(workspace: Workspace, name: str, source: Source) -> tuple[str, list[dict[str, Any]]]:
    """The layout's name, and rows with the columns of both the manifest and the links; each schema picks its own."""
    layout, found = gather(workspace, name, source)
    ids, given = ids_for(workspace, source), GivenLabels(workspace, name, source)
    rows = [_row(name, source, given.applied_to(one), ids) for one in found]
    return layout, sorted(rows, key=lambda row: row["sample"])


def gather(workspace: Workspace, name: str, source: Source) -> tuple[str, list[Found]]:
    """The layout's name, and all that the source holds but for what has been forgotten."""
    if source.web:
        import_module(HARVEST_MODULE).harvest(workspace, name, source)
    tree = open_tree(workspace, name, source)
    if source.data:
        verify_published_sums(tree)
    layout = layout_of(tree, source)
    usual = load_reader(layout).KIND
    if (usual == "frames") != (source.kind == "frames") and layout != "sheet":
        raise BedsideError(f"sources.{name} is in the {layout} format, which holds {usual}. Set `kind: {usual}`.")
    keys, gone = either_ids(workspace), Exclusions.of(workspace)
    listed = list_entries(tree, source.model_copy(update={"format": layout}))
    entries = [entry for entry in listed if not gone.has_subject(entry.subject, keys)]
    if left_out := len(listed) - len(entries):
        print(f"{name}: {left_out} file(s) left out, because their subject id is that of someone forgotten.")
    found = scan(tree, source, entries)
    kept = [one for one in found if not gone.has_content(one.sha256, keys)]
    _require_samples(name, layout, kept)
    return layout, kept


def _require_samples(name: str, layout: str, found: list[Found]) -> None:
    reasons = Counter(one.entry.reason for one in found)
    if not reasons[None]:
        causes = "; ".join(f"{reason}: {count}" for reason, count in reasons.most_common()) or "no files of that layout"
        raise BedsideError(
            f"Source '{name}', read as {layout}, has no usable sample ({causes}). "
            "`bedside inspect PATH --rejected` names the files."
        )


def _row(name: str, source: Source, found: Found, ids: Ids) -> dict[str, Any]:
    entry = found.entry
    origin = entry.label_origin or ("simulated" if source.phantom else HUMAN_LABELLED)
    return {
        "sample": ids.sample(name, entry.file, entry.part),
        "source": name,
        "kind": source.kind,
        "public": source.public,
        "subject": entry.subject and ids.subject(entry.subject),
        "clip": entry.clip and ids.clip(name, entry.clip),
        "label": entry.label,
        "label_origin": entry.label and origin,
        "licence": entry.licence or source.licence,
        "consent": entry.consent or source.consent,
        "attributes": json.dumps(dict(entry.attributes), sort_keys=True, ensure_ascii=False),
        "official_split": entry.official_split,
        "content_hash": found.sha256 and ids.content(found.sha256),
        "near_hash": found.near_hash,
        "reason": entry.reason,
        "width": found.width,
        "height": found.height,
        "box": None if entry.reason else entry.box,
        "other_boxes": None if entry.reason else [edge for box in entry.other_boxes for edge in box] or None,
        "subject_name": entry.subject,
        "sha256": found.sha256,
        "file": entry.file,
        "container": entry.container,
        "part": entry.part,
    }
