"""What each training learned from, people and earlier trainings, and whether a fit may start from it."""

import filecmp
from contextlib import suppress
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Self

from pydantic import BaseModel, Field

from bedside.access import records
from bedside.core import manifest
from bedside.core.errors import BedsideError
from bedside.core.files import file_digest, read_versioned, write_json
from bedside.core.workspace import Workspace
from bedside.export.retired import PARENT_FILE, export_marks, homes_of, refuse_retired
from bedside.models.pretrained import NETWORK_FILE, RECORD_FILE, TRAINED_FILE
from bedside.training.job import Job
from bedside.training.record import Record

FORMAT_VERSION = 1


class ValidationAnswer(BaseModel):
    """What a fit said of a validation sample. Whether it was right is not kept, since labels get corrected."""

    subject: str | None
    content_hash: str
    said: str | None
    """The likeliest class, or None where a detector found nothing."""
    refused: bool


class Note(records.Record):
    """Of one training. People and pictures are given as subject ids and content hashes."""

    FILE, VERSION = "private/trainees/{}.json", 2
    fitted: list[str] = Field(default_factory=list)
    """What the exported model learned from."""
    used: list[str]
    """With validation and the other folds."""
    answers: list[ValidationAnswer] = Field(default_factory=list)
    """They outlast the folds' weights, so that a champion fitted on everyone can still be judged. Not in version 1."""
    ancestors: list[str] = Field(default_factory=list)
    """The fingerprints of the trainings that it descends from."""
    forgotten: bool = False
    """An earlier release's `forget` erased someone from it, and kept its model."""


def read_note(workspace: Workspace, fingerprint: str) -> Note | None:
    """None for a training from another workspace."""
    return Note.of(workspace, fingerprint) if Note.path(workspace, fingerprint).is_file() else None


@dataclass(frozen=True)
class Parent:
    weights: Path
    record: Record | None
    """None for an ONNX file, and for a weights file that was taken out of its train folder."""

    @classmethod
    def at(cls, weights: Path, workspace: Workspace | None) -> Self:
        """A loose copy of weights that this workspace holds is known by its bytes."""
        own = sorted(workspace.root.glob(f"data/experiments/*/train/*/{TRAINED_FILE}")) if workspace else []
        for file in (weights.resolve(), *own):
            folder = file.parent.parent
            if file.name == TRAINED_FILE and (folder / RECORD_FILE).is_file() and filecmp.cmp(file, weights, False):
                return cls(file, Record.read(folder))
        return cls(weights, None)

    @property
    def ancestors(self) -> list[str]:
        """Fingerprints: its own, then its parent's, and so on. Empty for weights that came without their record."""
        if self.record:
            return [self.record.fingerprint, *_linked(self.weights.parent)]
        return sorted(export_marks(self.weights.parent)) if self.weights.name == NETWORK_FILE else []


def descend_from(parent: Parent, job: Job, key: str) -> None:
    """Link a fit to the parent that its param `key` names, if that may be used."""
    if workspace := Workspace.around(job.train.folder):
        marks = set(parent.ancestors) or {file_digest(parent.weights)}
        refuse_retired(marks, {workspace, *homes_of(parent.weights)}, key)
        _refuse_leaks(parent, workspace, job.train.folder, key)
    link = {"version": FORMAT_VERSION, "weights_sha256": file_digest(parent.weights), "ancestors": parent.ancestors}
    write_json(job.out / PARENT_FILE, link)


def ancestors_of(train_folder: Path) -> list[str]:
    """The fingerprints of the trainings that this one started from, nearest first."""
    return _linked(train_folder / Record.read(train_folder).exported)


def unchecked_start(train_folder: Path, workspace: Workspace) -> list[str]:
    """A warning, if it began from a training whose people could not be compared with those held out."""
    fit = train_folder / Record.read(train_folder).exported
    is_checked = (ancestors := _linked(fit)) and all(read_note(workspace, each) for each in ancestors)
    warning = "started from weights from elsewhere, which may have learned from its test people"
    return [warning] if (fit / PARENT_FILE).is_file() and not is_checked else []


def _refuse_leaks(parent: Parent, workspace: Workspace, dataset_folder: Path, key: str) -> None:
    """Nobody whom the parent learned from may be held out here, nor may anyone it was validated on be tested.

    What the dataset trains on too is let through: only the official and leaky protocols have any, and they report it.
    """
    rows = manifest.read(dataset_folder / "filter", ["subject", "content_hash", "split", "reason"])
    training, home = manifest.kept(rows[rows["split"] == "train"]), Workspace.around(parent.weights)
    has_folds = parent.record is not None and len(parent.record.fits) > 1
    is_own = parent.weights.is_relative_to(workspace.root.resolve() / "data/experiments")
    for generation, fingerprint in enumerate(parent.ancestors):
        note, columns = read_note(workspace, fingerprint), ["subject", "content_hash"]
        if home and not note:  # In another workspace, the same subject id may well be someone else.
            with suppress(PermissionError):
                note, columns = read_note(home, fingerprint), ["content_hash"]
        if not note and generation == 0 and is_own:
            raise BedsideError(
                "private/ has no note of whom options.pretrained learned from. Restore private/ from its backup, or "
                f"run `dvc repro --force --single-item train@{parent.weights.parents[2].name}`."
            )
        if not note:
            continue
        # Under cross-validation, `cv`, everyone is tested.
        barred = {"val": note.used if has_folds else note.fitted, "test": note.used, "cv": note.used}
        for side, column in product(barred, columns):
            held_out = set(rows[column][rows["split"] == side]) - set(training[column])
            if not held_out.isdisjoint(barred[side]):
                raise BedsideError(
                    f"{key} learned from people or pictures that are in this dataset's validation or test, so "
                    "the scores would flatter the model. Start from a training on other people."
                )


def _linked(fit_folder: Path) -> list[str]:
    if not (fit_folder / PARENT_FILE).is_file():
        return []
    stored = read_versioned(fit_folder / PARENT_FILE, FORMAT_VERSION, f"The {PARENT_FILE} of options.pretrained")
    return list(stored["ancestors"])
