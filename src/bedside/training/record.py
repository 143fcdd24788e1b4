"""The complete account of a training, stored beside its weights. MLflow can be rebuilt from it."""

from pathlib import Path
from typing import Annotated, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, JsonValue

from bedside.core.files import read_versioned, write_json
from bedside.dataset.split.partitions import REFIT
from bedside.models.open_set.detector import NoveltyRule
from bedside.models.pretrained import RECORD_FILE

FORMAT_VERSION = 2

Measures = dict[str, float]
"""Of one epoch: `train_loss`, `val_accuracy`, and whatever else the network measures. A refit has no `val_`."""


class Fit(BaseModel):
    model_config = ConfigDict(frozen=True)

    parameters: int
    history: list[Measures]
    """One entry an epoch, those before a resume included."""
    best_epoch: int
    """Whose weights were kept, counted from 1."""
    details: Annotated[NoveltyRule | None, BeforeValidator(lambda given: given or None)]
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
        """Under cross-validation the refit, or in a record of version 1 the first fold's fit."""
        return REFIT if REFIT in self.fits else next(iter(self.fits))

    @property
    def folds(self) -> int:
        """How many fits are tested."""
        return len(self.fits.keys() - {REFIT})

    @classmethod
    def read(cls, folder: Path) -> Self:
        stored = read_versioned(folder / RECORD_FILE, FORMAT_VERSION, f"The training record of {folder.parent.name}")
        return cls.model_validate(stored)

    def write(self, folder: Path) -> None:
        write_json(folder / RECORD_FILE, self.model_dump())
