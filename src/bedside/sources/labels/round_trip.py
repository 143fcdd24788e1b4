"""Sending a source's pictures out to be labelled, and taking the labels back."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from bedside.access.admission import admit
from bedside.access.consent.declarations import refuse_consent_in
from bedside.core.errors import BedsideError
from bedside.core.files import write_json, write_text
from bedside.core.tables import write_csv
from bedside.core.workspace import Workspace
from bedside.media import table
from bedside.media.tree import Tree
from bedside.readers.columns import COLUMNS, is_model_labelled, value_of
from bedside.readers.entry import Entry
from bedside.readers.finder import Finder
from bedside.readers.inventory import claimed_entries
from bedside.readers.layouts.sheet import attributes_of, labels_in
from bedside.readers.settings import Source
from bedside.readers.typos import likely_typos
from bedside.readers.vocabulary import HUMAN_LABELLED, MODEL_LABELLED, tidy
from bedside.sources.collection import gather
from bedside.sources.labels import label_studio
from bedside.sources.labels.store import GivenLabels, Verdict, has_human_label
from bedside.sources.origin import open_tree

# `source` is what `bedside predict` calls the path.
_COLUMNS = {"path": (*COLUMNS["path"], "source"), "label": COLUMNS["label"]}
_OWN_COLUMNS = ("proposed", "score", "label_origin")

Propose = Callable[[Tree, Sequence[Entry]], Iterable[str | None]]
"""Gives a label, or None, for each picture."""


@dataclass(frozen=True)
class ExportedTasks:
    pictures: int
    proposals: int
    folder: Path
    """Where their paths start."""


@dataclass(frozen=True)
class Imported:
    labels: Counter[tuple[str, str]]
    """By origin and label."""
    skipped: Counter[str]
    attributes: Counter[str]
    """How many pictures got each."""
    unread: set[str]
    """Columns that hold something, and are no attribute that the source knows."""


def export_tasks(
    workspace: Workspace, name: str, source: Source, target: Path, classes: Sequence[str], propose: Propose
) -> ExportedTasks:
    """List the pictures that no person has labelled: as Label Studio tasks for a .json target, else as a CSV."""
    given, tree = GivenLabels(workspace, name, source), open_tree(workspace, name, source)
    pictures = [given.applied_to(found) for found in _pictures(workspace, name, source).values()]
    waiting = [found for found in pictures if not (has_human_label(found) or found.reason)]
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
        write_csv(
            target, ("path", "label", "proposed"), [{"path": key, "proposed": one} for key, one in proposed.items()]
        )
    else:
        write_json(target, [label_studio.task(key, f"{tree.folder.name}/{key}", one) for key, one in proposed.items()])
        write_text(target.with_suffix(".xml"), label_studio.interface(classes))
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
    verdicts = (
        label_studio.read_export(file.read_bytes()) if file.suffix.lower() == ".json" else _read_table(file, source)
    )
    pictures, finder = _pictures(workspace, name, source), Finder(open_tree(workspace, name, source))
    outcome, by_content = Imported(Counter(), Counter(), Counter(), set()), defaultdict(list)
    asked, described = [*map(table.column_name, source.attributes)], defaultdict(set)
    for verdict in verdicts:
        # Our CSV files put an apostrophe before text that a spreadsheet would run.
        found = pictures.get(finder.find(verdict.path)) or pictures.get(verdict.path.removeprefix("'"))
        attributes = attributes_of(dict(verdict.columns), asked)
        outcome.unread.update(key for key, cell in verdict.columns.items() if value_of(cell) and key not in attributes)
        if found and found.sha256:
            for key, value in attributes.items():
                described[found.sha256, key].add(value)
        if not (label := tidy(verdict.label)):
            outcome.skipped["no label"] += 1
        elif found is None:
            outcome.skipped["not a usable picture of this source"] += 1
        else:
            origin = MODEL_LABELLED if by_model else verdict.origin
            by_content[found.sha256].append((found, replace(verdict, label=label, origin=origin)))
    given = GivenLabels(workspace, name, source)
    with given.editing():
        _record(given, pictures, by_content, outcome)
        for (sha256, key), (value, *others) in described.items():
            if others:
                outcome.skipped[f"values of {key} disagree"] += 1
            else:
                given.describe(sha256, {key: value})
                outcome.attributes[key] += 1
        if not (outcome.labels or outcome.attributes):
            causes = "; ".join(f"{cause}: {count}" for cause, count in outcome.skipped.items()) or "it has no labels"
            raise BedsideError(
                f"Nothing was imported from {file.name} ({causes}). Check that it is for source '{name}'."
            )
    return outcome


def _record(
    given: GivenLabels,
    pictures: dict[str, Entry],
    by_content: dict[str | None, list[tuple[Entry, Verdict]]],
    outcome: Imported,
) -> None:
    typos = _new_typos(map(given.applied_to, pictures.values()), [said[0][1] for said in by_content.values()])
    for said in by_content.values():
        said = [pair for pair in said if pair[1].origin == HUMAN_LABELLED] or said
        found, verdict = said[0]
        if any(other.label != verdict.label for _, other in said):
            outcome.skipped["labels disagree"] += 1
        elif verdict.label in typos:
            outcome.skipped[f"'{verdict.label}' looks like a mistyped '{typos[verdict.label]}'; correct it"] += 1
        elif given.record(found, verdict):
            outcome.labels[verdict.origin, verdict.label] += 1
        else:
            outcome.skipped["a person's label stands"] += 1


def _new_typos(pictures: Iterable[Entry], verdicts: list[Verdict]) -> dict[str, str]:
    """A model does not mistype, and a class that the source has already is not this file's mistake."""
    present = Counter(one.label for one in pictures if one.label)
    typed = Counter(verdict.label for verdict in verdicts if verdict.origin == HUMAN_LABELLED)
    return {typo: meant for typo, meant in likely_typos(present + typed).items() if typo not in present}


def _pictures(workspace: Workspace, name: str, source: Source) -> dict[str, Entry]:
    """The usable samples that are a file each."""
    everything = gather(workspace, name, source)
    single = [one for one in everything if not (one.reason or one.container or one.other_boxes)]
    if not single:
        raise BedsideError(
            "Only single pictures are labelled this way. Label recordings by class folder or in a table."
        )
    return {one.file: one for one in single}


def _read_table(file: Path, source: Source) -> list[Verdict]:
    headings = _COLUMNS | {"label": (table.column_name(source.label_column),)} if source.label_column else _COLUMNS

    def is_header(names: set[str]) -> bool:
        return all(names & {role, *aliases} for role, aliases in headings.items())

    refuse_consent_in(file, source)
    verdicts, roles_of = [], table.roles_in(headings)
    for row in table.rows(Tree(file, source.encoding), file.name, is_header):
        roles = roles_of(row)
        # Only a model gives scores.
        by_model = (roles["label"] != "score" and bool(row.cells.get("score"))) or is_model_labelled(row.cells)
        origin = MODEL_LABELLED if by_model else HUMAN_LABELLED
        path, labels = row.cells[roles["path"]], labels_in(row.cells[roles["label"]], row.line)
        columns = {key: cell for key, cell in row.cells.items() if key not in (*roles.values(), *_OWN_COLUMNS)}
        verdicts += [Verdict(path, label or "", origin, columns, row.cells.get("proposed")) for label, _ in labels]
    if not verdicts:
        raise BedsideError(f"{file.name} needs a header with `path` and `label` columns, and rows under it.")
    return verdicts
