"""Keeping the private note of each training, and finding those that used someone. MLflow never learns of it."""

from collections.abc import Collection

import pandas as pd

from bedside.core.workspace import Workspace
from bedside.dataset.split.partitions import PARTITION_COLUMNS, exported_partition, partitions
from bedside.export.retired import Retired
from bedside.models.pretrained import RECORD_FILE
from bedside.training.lineage import Note, ValidationAnswer, ancestors_of, read_note
from bedside.training.stored import StoredExperiment


def note_training(experiment: StoredExperiment, fingerprint: str) -> None:
    """Before a training, and again after it, when its ancestors are known."""
    workspace = experiment.workspace
    if not (note := read_note(workspace, fingerprint)):
        (note := _new_note(experiment)).save(workspace, fingerprint)
    folder = experiment.folder("train")
    if not (folder / RECORD_FILE).is_file() or experiment.record().fingerprint != fingerprint:
        return
    if ancestors := ancestors_of(folder):
        note.model_copy(update={"ancestors": ancestors}).save(workspace, fingerprint)
    # The fingerprint covers the data, so it comes back only when everyone in it is admitted again.
    if not (retired := Retired(workspace)).has_any(set(ancestors)):
        retired.reinstate(fingerprint)


def note_answers(experiment: StoredExperiment, fingerprint: str, answers: pd.DataFrame) -> None:
    note_training(experiment, fingerprint)
    note = Note.of(experiment.workspace, fingerprint)
    if not note.answers:
        rows = answers[answers["content_hash"].isin(note.used)][list(ValidationAnswer.model_fields)].astype(object)
        note.answers = [ValidationAnswer(**row) for row in rows.where(rows.notna(), None).to_dict("records")]
        note.save(experiment.workspace, fingerprint)


def trainings_with(workspace: Workspace, keys: Collection[str]) -> list[str]:
    """The fingerprints of the trainings that used any of these subject ids or content hashes, or someone forgotten."""
    notes, wanted = _notes(workspace).items(), set(keys)
    return [fingerprint for fingerprint, note in notes if note.forgotten or not wanted.isdisjoint(note.used)]


def with_descendants(workspace: Workspace, fingerprints: Collection[str]) -> list[str]:
    """These trainings, and those that started from any of them."""
    notes, given = _notes(workspace).items(), set(fingerprints)
    return sorted(given | {fingerprint for fingerprint, note in notes if not given.isdisjoint(note.ancestors)})


def erase_notes(workspace: Workspace, fingerprints: Collection[str]) -> None:
    for fingerprint in fingerprints:
        Note.path(workspace, fingerprint).unlink(missing_ok=True)


def _new_note(experiment: StoredExperiment) -> Note:
    split = experiment.dataset.settings.split
    table = experiment.dataset.manifest("filter", [*PARTITION_COLUMNS, "subject", "content_hash"])
    exported = exported_partition(table, split, needs_threshold=bool(experiment.settings.open_set))
    parts = [exported, *partitions(table, split)]
    used = {key for part in parts for side in (part.train, part.val, part.scored_val) for key in _keys(side)}
    return Note(fitted=sorted(_keys(exported.train)), used=sorted(used))


def _notes(workspace: Workspace) -> dict[str, Note]:
    return {path.stem: Note.of(workspace, path.stem) for path in sorted(workspace.root.glob(Note.FILE.format("*")))}


def _keys(rows: pd.DataFrame) -> set[str]:
    return {*rows["subject"].dropna(), *rows["content_hash"]}
