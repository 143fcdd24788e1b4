"""The private note of whose samples each training used, and of its validation answers. MLflow never learns it."""

from collections.abc import Collection
from pathlib import Path

import pandas as pd
from pydantic import BaseModel

from bedside.core.errors import refuse_newer
from bedside.core.files import read_json, write_json
from bedside.core.workspace import Workspace
from bedside.dataset.split.partitions import PARTITION_COLUMNS, exported_partition, partitions
from bedside.training.stored import StoredExperiment

FORMAT_VERSION = 2


class Answer(BaseModel):
    """What a fit said of a validation sample. Whether it was right is not kept, since labels get corrected."""

    subject: str | None
    content_hash: str
    said: str | None
    """The likeliest class, or None where a detector found nothing."""
    refused: bool


class Note(BaseModel):
    """People and pictures are given as subject ids and content hashes."""

    version: int = FORMAT_VERSION
    fitted: list[str] = []
    """What the exported model learned from."""
    used: list[str]
    """With validation and the other folds."""
    answers: list[Answer] = []
    """They outlast the folds' weights, so that a champion fitted on everyone can still be judged. Not in version 1."""


def note_trainees(experiment: StoredExperiment, fingerprint: str) -> None:
    if (path := _path(experiment.workspace, fingerprint)).is_file():
        return
    split = experiment.dataset.settings.split
    table = experiment.dataset.manifest("filter", [*PARTITION_COLUMNS, "subject", "content_hash"])
    exported = exported_partition(table, split, needs_threshold=bool(experiment.settings.open_set))
    parts = [exported, *partitions(table, split)]
    used = {key for part in parts for side in (part.train, part.val, part.scored_val) for key in _keys(side)}
    _write(path, Note(fitted=sorted(_keys(exported.train)), used=sorted(used)))


def note_answers(experiment: StoredExperiment, fingerprint: str, answers: pd.DataFrame) -> None:
    """Once for a training, so that a forgotten person's answers cannot come back."""
    note_trainees(experiment, fingerprint)
    note = _read(path := _path(experiment.workspace, fingerprint))
    if not note.answers:
        rows = answers[answers["content_hash"].isin(note.used)][list(Answer.model_fields)].astype(object)
        note.answers = [Answer(**row) for row in rows.where(rows.notna(), None).to_dict("records")]
        _write(path, note)


def read_note(workspace: Workspace, fingerprint: str) -> Note | None:
    """None for a training from another workspace."""
    return _read(path) if (path := _path(workspace, fingerprint)).is_file() else None


def trainings_with(workspace: Workspace, keys: Collection[str]) -> list[str]:
    """The fingerprints of the trainings that used any of these subject ids or content hashes."""
    notes = sorted(_folder(workspace).glob("*.json"))
    return [path.stem for path in notes if not set(keys).isdisjoint(_read(path).used)]


def erase(workspace: Workspace, fingerprint: str, keys: Collection[str]) -> None:
    note, gone = _read(path := _path(workspace, fingerprint)), set(keys)
    answers = [answer for answer in note.answers if gone.isdisjoint((answer.subject, answer.content_hash))]
    _write(path, Note(fitted=sorted(set(note.fitted) - gone), used=sorted(set(note.used) - gone), answers=answers))


def _read(path: Path) -> Note:
    stored = read_json(path)
    refuse_newer(stored["version"], FORMAT_VERSION, f"private/trainees/{path.name}")
    return Note.model_validate(stored)


def _write(path: Path, note: Note) -> None:
    write_json(path, note.model_dump() | {"version": FORMAT_VERSION})


def _keys(rows: pd.DataFrame) -> set[str]:
    return {*rows["subject"].dropna(), *rows["content_hash"]}


def _folder(workspace: Workspace) -> Path:
    return workspace.private / "trainees"


def _path(workspace: Workspace, fingerprint: str) -> Path:
    return _folder(workspace) / f"{fingerprint}.json"
