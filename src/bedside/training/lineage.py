"""The earlier training that a fit starts from: which it is, whether it may be used, and the link back to it."""

import filecmp
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import pandas as pd
from pydantic import BaseModel

from bedside.core import manifest
from bedside.core.errors import BedsideError, refuse_newer
from bedside.core.files import file_digest, read_json, write_json
from bedside.core.workspace import Workspace
from bedside.export.retired import PARENT_FILE, export_marks, homes_of, refuse_retired
from bedside.models.pretrained import NETWORK_FILE, RECORD_FILE, TRAINED_FILE
from bedside.training.record import Record

FORMAT_VERSION = 1


class ParentLink(BaseModel):
    """Stored beside the weights of a fit that started from an earlier training."""

    version: int = FORMAT_VERSION
    weights_sha256: str
    ancestors: list[str]
    """Fingerprints: the parent's, then its parent's, and so on. Empty for weights that came without their record."""


class _Note(BaseModel):
    """What is needed of a training's note in private/trainees: subject ids and content hashes."""

    fitted: set[str]
    used: set[str]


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
        if self.record:
            return [self.record.fingerprint, *_linked(self.weights.parent)]
        return sorted(export_marks(self.weights.parent)) if self.weights.name == NETWORK_FILE else []

    def write_link(self, folder: Path) -> None:
        link = ParentLink(weights_sha256=file_digest(self.weights), ancestors=self.ancestors)
        write_json(folder / PARENT_FILE, link.model_dump())


def ancestors_of(train_folder: Path) -> list[str]:
    """The fingerprints of the trainings that this one started from, nearest first."""
    return _linked(train_folder / Record.read(train_folder).exported)


def refuse_leaks(parent: Parent, workspace: Workspace, dataset_folder: Path, key: str = "options.pretrained") -> None:
    """Nobody whom the parent learned from may be held out here, nor may anyone it was validated on be tested."""
    marks = set(parent.ancestors) or {file_digest(parent.weights)}
    refuse_retired(marks, {workspace, *homes_of(parent.weights)}, key)
    validating, testing = _held_out(dataset_folder)
    has_folds = parent.record is not None and len(parent.record.fits) > 1
    for note, keys in _notes(parent, workspace):
        learned = note.used if has_folds else note.fitted
        if any(validating[key] & learned or testing[key] & note.used for key in keys):
            raise BedsideError(
                f"{key} learned from people or pictures that are in this dataset's validation or test, so "
                "the scores would flatter the model. Start from a training on other people."
            )


def unchecked_start(train_folder: Path, workspace: Workspace) -> list[str]:
    """A warning, if it began from a training whose people `refuse_leaks` could not compare with those held out."""
    fit = train_folder / Record.read(train_folder).exported
    is_checked = (ancestors := _linked(fit)) and all(_read_note(workspace, each) for each in ancestors)
    warning = "started from weights from elsewhere, which may have learned from its test people"
    return [warning] if (fit / PARENT_FILE).is_file() and not is_checked else []


def _held_out(dataset_folder: Path) -> tuple[dict[str, set[str]], dict[str, set[str]]]:
    """The subject ids and the content hashes of validation and of test. Under cross-validation everyone is tested.

    What the dataset trains on too is left out: only the official and leaky protocols have any, and they report it.
    """
    rows = manifest.read(dataset_folder / "filter", ["subject", "content_hash", "split", "reason"])
    training = manifest.kept(rows[rows["split"] == "train"])

    def keys(side: pd.DataFrame) -> dict[str, set[str]]:
        return {key: set(side[key].dropna()) - set(training[key]) for key in ("subject", "content_hash")}

    return keys(rows[rows["split"] == "val"]), keys(rows[rows["split"].isin(["test", "cv"])])


def _notes(parent: Parent, workspace: Workspace) -> Iterator[tuple[_Note, list[str]]]:
    """Each with what can be compared. In another workspace, the same subject id may well be someone else."""
    home = Workspace.around(parent.weights)
    is_own = home is not None and home.root.samefile(workspace.root)
    for generation, fingerprint in enumerate(parent.ancestors):
        if note := _read_note(workspace, fingerprint):
            yield note, ["subject", "content_hash"]
        elif home and (note := _read_note(home, fingerprint)):
            yield note, ["content_hash"]
        elif (
            generation == 0 and is_own and parent.weights.is_relative_to(workspace.root.resolve() / "data/experiments")
        ):
            raise BedsideError(
                "private/ has no note of whom options.pretrained learned from. Restore private/ from its backup, or "
                f"run `dvc repro --force --single-item train@{parent.weights.parents[2].name}`."
            )


def _read_note(workspace: Workspace, fingerprint: str) -> _Note | None:
    try:
        # Not through `workspace.private`, which would make the folder in someone else's workspace.
        return _Note.model_validate(read_json(workspace.root / "private" / "trainees" / f"{fingerprint}.json"))
    except (FileNotFoundError, PermissionError):
        return None


def _linked(fit_folder: Path) -> list[str]:
    if not (fit_folder / PARENT_FILE).is_file():
        return []
    stored = read_json(fit_folder / PARENT_FILE)
    refuse_newer(stored["version"], FORMAT_VERSION, f"The {PARENT_FILE} of options.pretrained")
    return ParentLink.model_validate(stored).ancestors
