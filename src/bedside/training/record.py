"""The complete account of a training, stored beside its weights. MLflow can be rebuilt from it."""

from pathlib import Path
from typing import Annotated, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, JsonValue

from bedside.config.workspace import Workspace
from bedside.errors import refuse_newer
from bedside.evaluation.open_set.detector import Decision
from bedside.files import digest, read_json, write_json

FORMAT_VERSION = 1
FILE_NAME = "record.json"

Measures = dict[str, float]
"""Of one epoch: `train_loss`, `val_accuracy`, and whatever else the network measures."""


class Fit(BaseModel):
    model_config = ConfigDict(frozen=True)

    parameters: int
    history: list[Measures]
    """One entry an epoch, those before a resume included."""
    best_epoch: int
    """Whose weights were kept, counted from 1."""
    details: Annotated[Decision | None, BeforeValidator(lambda given: given or None)]
    """An open-set model's scorer and threshold."""
    weights_bytes: int


class Record(BaseModel):
    version: int = FORMAT_VERSION
    fingerprint: str
    experiment: dict[str, JsonValue]
    """Its params, for the reader. Nothing is rebuilt from them."""
    classes: list[str]
    fits: dict[str, Fit]
    """By the subfolder that holds the model."""

    @property
    def exported(self) -> str:
        """Under cross-validation, the first fold's fit."""
        return next(iter(self.fits))

    @classmethod
    def read(cls, folder: Path) -> Self:
        stored = read_json(folder / FILE_NAME)
        refuse_newer(stored["version"], FORMAT_VERSION, f"The training record of {folder.parent.name}")
        return cls.model_validate(stored)

    def write(self, folder: Path) -> None:
        write_json(folder / FILE_NAME, self.model_dump())


def dataset_fingerprint(workspace: Workspace, dataset: str) -> str:
    return str(read_json(workspace.summary("filter", dataset))["fingerprint"])


def run_fingerprint(workspace: Workspace, name: str, dataset: str) -> str:
    """Of the params, data and code that the current plan trains this experiment with."""
    stamp = read_json(workspace.plan / "train" / f"{name}.json")
    return digest([name, stamp, dataset_fingerprint(workspace, dataset)])[:32]
