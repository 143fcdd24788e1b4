"""Sending a source's pictures out to be labelled, in a spreadsheet or Label Studio, and taking the labels back."""

import json
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote
from xml.sax.saxutils import quoteattr

from bedside.access.admission import admit
from bedside.access.consent.declarations import refuse_consent_in
from bedside.core.errors import BedsideError
from bedside.core.files import write_json, write_text
from bedside.core.tables import write_csv
from bedside.core.workspace import Workspace
from bedside.media import table
from bedside.media.table import column_name
from bedside.media.tree import Tree
from bedside.readers.columns import COLUMNS, is_model_labelled, value_of
from bedside.readers.entry import Entry
from bedside.readers.finder import Finder
from bedside.readers.inventory import claimed_entries
from bedside.readers.layouts.sheet import attributes_of, labels_in
from bedside.readers.settings import Source
from bedside.readers.typos import likely_typos
from bedside.readers.vocabulary import HUMAN_LABELLED, MODEL_LABELLED, tidy
from bedside.sources.collection import holdings, require_samples
from bedside.sources.labels.store import GivenLabels, has_human_label
from bedside.sources.origin import open_tree

# `source` is what `bedside predict` calls the path.
_PATH_COLUMNS = (*COLUMNS["path"], "source")
_OWN_COLUMNS = ("proposed", "score", "label_origin")

Propose = Callable[[Tree, Sequence[Entry]], Iterable[str | None]]
"""Gives a label, or None, for each picture."""


class ExportedTasks(NamedTuple):
    pictures: int
    proposals: int
    folder: Path
    """Where their paths start."""


class Imported(NamedTuple):
    labels: Counter[tuple[str, str]]
    """By origin and label."""
    skipped: Counter[str]
    attributes: Counter[str]
    """How many pictures got each."""
    unread: set[str]
    """Columns that hold something, and are no attribute that the source knows."""


class _Verdict(NamedTuple):
    """What a file of labels says about one picture."""

    path: str
    label: str
    origin: str
    columns: dict[str, str]
    """Whatever else it says, by normalized name."""
    proposed: str | None = None
    """What a model proposed beside it."""


def export_tasks(
    workspace: Workspace, name: str, source: Source, target: Path, classes: Sequence[str], propose: Propose
) -> ExportedTasks:
    """List the pictures that no person has labelled: as Label Studio tasks for a .json target, else as a CSV."""
    given = GivenLabels(workspace, name, source)
    tree, pictures = _pictures(workspace, name, source)
    waiting = [one for one in map(given.applied_to, pictures.values()) if not (has_human_label(one) or one.reason)]
    if not waiting:
        raise BedsideError(f"Every picture of '{name}' has a label. To correct some, import a CSV of path and label.")
    is_table = target.suffix.lower() == ".csv"
    if tree.is_zip and not is_table:
        raise BedsideError(f"Label Studio cannot see into a zip file. Unpack it, then run `bedside add {name} FOLDER`.")
    # An imported model's labels stand.
    bare = [one for one in waiting if not one.label]
    proposed = {one.file: one.label for one in waiting}
    proposed.update(zip([one.file for one in bare], propose(tree, bare), strict=True))
    if is_table:
        heading = source.label_column if source.label_column and source.other_label_columns else "label"
        rows = [{"path": file, "proposed": label} for file, label in proposed.items()]
        write_csv(target, ("path", heading, "proposed"), rows)
    else:
        write_json(target, [_task(file, f"{tree.folder.name}/{file}", label) for file, label in proposed.items()])
        write_text(target.with_suffix(".xml"), _interface(classes))
    return ExportedTasks(len(waiting), sum(map(bool, proposed.values())), tree.path if tree.is_zip else tree.folder)


def labels_of(workspace: Workspace, sources: Mapping[str, Source]) -> tuple[set[str], set[str]]:
    """Those that the sources list, and those that they have been given since. No picture is opened."""
    listed, given = set[str](), set[str]()
    for name, source in sources.items():
        tree = open_tree(workspace, name, source)
        admitted = admit(tree, source, claimed_entries(tree, source), [workspace], name).entries
        listed |= {one.label for one in admitted if one.label and not one.reason}
        given |= GivenLabels(workspace, name, source).labels()
    return listed, given


def import_labels(workspace: Workspace, name: str, source: Source, file: Path, by_model: bool) -> Imported:
    """Only the source's own label changes, and never to what one of its other label columns says."""
    verdicts = _read_export(file, source) if file.suffix.lower() == ".json" else _read_table(file, source)
    tree, pictures = _pictures(workspace, name, source)
    outcome, by_content = Imported(Counter(), Counter(), Counter(), set()), defaultdict(list)
    finder, described, foreign = Finder(tree), defaultdict(set), _foreign_labels(pictures.values())
    for verdict in verdicts:
        # Our CSV files put an apostrophe before text that a spreadsheet would run.
        found = pictures.get(finder.find(verdict.path)) or pictures.get(verdict.path.removeprefix("'"))
        attributes = attributes_of(verdict.columns, source)
        outcome.unread.update(key for key, cell in verdict.columns.items() if value_of(cell) and key not in attributes)
        if found and found.sha256:
            for key, value in attributes.items():
                described[found.sha256, key].add(value)
        if not (label := tidy(verdict.label)):
            outcome.skipped["no label"] += 1
        elif found is None:
            outcome.skipped["not a usable picture of this source"] += 1
        elif label in foreign:
            outcome.skipped[f"'{label}' belongs to the column '{foreign[label]}'; correct that in its table"] += 1
        else:
            origin = MODEL_LABELLED if by_model else verdict.origin
            by_content[found.sha256].append((found, verdict._replace(label=label, origin=origin)))
    given = GivenLabels(workspace, name, source)
    with given.editing():
        _record(given, pictures.values(), list(by_content.values()), outcome)
        for (sha256, key), (value, *others) in described.items():
            if others:
                outcome.skipped[f"values of {key} disagree"] += 1
            else:
                before = given.about(sha256)
                given.decide(sha256, replace(before, attributes={**(before.attributes or {}), key: value}))
                outcome.attributes[key] += 1
        if not (outcome.labels or outcome.attributes):
            causes = "; ".join(f"{cause}: {count}" for cause, count in outcome.skipped.items()) or "it has no labels"
            raise BedsideError(
                f"Nothing was imported from {file.name} ({causes}). Check that it is for source '{name}'."
            )
    return outcome


def _record(
    given: GivenLabels, pictures: Iterable[Entry], by_picture: list[list[tuple[Entry, _Verdict]]], outcome: Imported
) -> None:
    # A model does not mistype, and a class that the source has already is not this file's mistake.
    present = Counter(one.label for one in map(given.applied_to, pictures) if one.label)
    typed = Counter(first.label for (_, first), *_ in by_picture if first.origin == HUMAN_LABELLED)
    typos = likely_typos(present + typed)
    for said in by_picture:
        said = [pair for pair in said if pair[1].origin == HUMAN_LABELLED] or said
        found, verdict = said[0]
        before, now = given.about(found.sha256), given.applied_to(found)
        if any(other.label != verdict.label for _, other in said):
            outcome.skipped["labels disagree"] += 1
        elif verdict.label in typos and verdict.label not in present:
            outcome.skipped[f"'{verdict.label}' looks like a mistyped '{typos[verdict.label]}'; correct it"] += 1
        elif verdict.origin == MODEL_LABELLED and has_human_label(now):
            outcome.skipped["a person's label stands"] += 1
        else:
            # An export shows a model's label as a proposal.
            is_confirming = verdict.origin != MODEL_LABELLED and not has_human_label(now)
            prompted = now.label == verdict.label and (before.label_prompted or is_confirming)
            prompted = prompted or verdict.label == tidy(verdict.proposed)
            after = replace(before, label=verdict.label, origin=verdict.origin, label_prompted=prompted)
            given.decide(found.sha256 or "", after)
            outcome.labels[verdict.origin, verdict.label] += 1


def _foreign_labels(pictures: Iterable[Entry]) -> dict[str, str]:
    """For each label of a column that has none in common with the source's own, that column."""
    by_column: dict[str, set[str]] = defaultdict(set)
    for one in pictures:
        for column, label in (one.label_cells or {}).items():
            by_column[column].update(filter(None, [label]))
    own = by_column.pop("", None)
    return {label: column for column, labels in by_column.items() if own and own.isdisjoint(labels) for label in labels}


def _pictures(workspace: Workspace, name: str, source: Source) -> tuple[Tree, dict[str, Entry]]:
    """The source's files, and the usable samples that are a file each."""
    require_samples(name, now := holdings(workspace, name, source))
    if not (single := {one.file: one for one in now.found if not (one.reason or one.container or one.other_boxes)}):
        raise BedsideError(
            "Only single pictures are labelled this way. Label recordings by class folder or in a table."
        )
    return now.admitted.tree, single


def _read_table(file: Path, source: Source) -> list[_Verdict]:
    own, others = column_name(source.label_column or "label"), set(map(column_name, source.other_label_columns))
    usual = sorted({own, "label", *(() if source.label_column else COLUMNS["label"])} - others)
    # The source's own heading comes first. But beside `label`, a `score` is a model's confidence.
    best = "label" if own == "score" and "label" in usual else own
    headings = {"path": _PATH_COLUMNS, best: usual}

    def is_header(names: set[str]) -> bool:
        return all(names & {role, *aliases} for role, aliases in headings.items())

    refuse_consent_in(file, source)
    verdicts, roles_of = [], table.roles_in(headings)
    for row in table.rows(Tree(file, source.encoding), file.name, is_header):
        roles = roles_of(row)
        # Only a model gives scores.
        by_model = (roles[best] != "score" and bool(row.cells.get("score"))) or is_model_labelled(row.cells)
        origin = MODEL_LABELLED if by_model else HUMAN_LABELLED
        path, labels = row.cells[roles["path"]], labels_in(row.cells[roles[best]], row.line)
        columns = {key: cell for key, cell in row.cells.items() if key not in (*roles.values(), *_OWN_COLUMNS)}
        verdicts += [_Verdict(path, label or "", origin, columns, row.cells.get("proposed")) for label, _ in labels]
    if not verdicts:
        rest = " The source's other label columns are corrected in its table." if others else ""
        raise BedsideError(f"{file.name} needs a header with `path` and `{best}` columns, and rows under it.{rest}")
    return verdicts


def _task(path: str, served_as: str, proposed: str | None) -> dict[str, Any]:
    """For Label Studio. `served_as` is the picture's path from its document root."""
    result = [{"from_name": "label", "to_name": "image", "type": "choices", "value": {"choices": [proposed]}}]
    return {
        "data": {"image": f"/data/local-files/?d={quote(served_as)}", "path": path},
        "predictions": [{"model_version": MODEL_LABELLED, "result": result}] if proposed else [],
    }


def _interface(classes: Sequence[str]) -> str:
    choices = "".join(f"    <Choice value={quoteattr(name)}/>\n" for name in classes)
    return (
        '<View>\n  <Image name="image" value="$image"/>\n'
        f'  <Choices name="label" toName="image" choice="single">\n{choices}  </Choices>\n</View>\n'
    )


def _read_export(file: Path, source: Source) -> list[_Verdict]:
    """A verdict for each choice in Label Studio's JSON or JSON-MIN. A task that nobody answered gives a model's."""
    try:
        return [verdict for exported in json.loads(file.read_bytes()) for verdict in _verdicts(exported, source)]
    except (ValueError, KeyError, TypeError, AttributeError):
        raise BedsideError(
            "This is not a Label Studio export of tasks from `bedside labels export`. Export it as JSON or JSON-MIN."
        ) from None


def _verdicts(exported: dict[str, Any], source: Source) -> Iterator[_Verdict]:
    data = exported.get("data", exported)
    columns = {column_name(name): str(value) for name, value in data.items() if isinstance(value, str | int | float)}
    path, columns = data["path"], {name: columns[name] for name in columns.keys() - {"path", "image", "label"}}
    if "data" not in exported:
        chosen = exported.get("label") or {"choices": []}
        labels = [chosen] if isinstance(chosen, str) else chosen["choices"]
        yield from (_Verdict(path, label, HUMAN_LABELLED, columns) for label in labels)
        return
    answers = [answer for answer in exported.get("annotations", ()) if not answer.get("was_cancelled")]
    # An export may list predictions by id alone.
    proposals = [proposal for proposal in exported.get("predictions", ()) if isinstance(proposal, dict)]
    proposed = next((label for each in proposals if answers for label in _choices(each, source)[0]), None)
    for answer in answers or proposals:
        labels, further = _choices(answer, source)
        for label in labels:
            yield _Verdict(path, label, HUMAN_LABELLED if answers else MODEL_LABELLED, columns | further, proposed)


def _choices(answer: dict[str, Any], source: Source) -> tuple[Sequence[str], dict[str, str]]:
    """The labels, and the answers to any further questions. The one question may have been given another name."""
    asked = {each.get("from_name", "label"): each["value"].get("choices", ()) for each in answer["result"]}
    is_renamed = len(asked) == 1 and column_name(*asked) not in map(column_name, source.other_label_columns)
    labels = asked.popitem()[1] if is_renamed else asked.pop("label", ())
    return labels, {column_name(name): choices[0] for name, choices in asked.items() if choices}
