"""An experiment of a workspace: its params, its dataset, and where its stages' outputs lie."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from bedside.core.files import digest, read_json
from bedside.core.workspace import Workspace
from bedside.dataset.samples import Samples
from bedside.dataset.stored import StoredDataset
from bedside.models.experiment import Experiment
from bedside.training.record import Record


@dataclass(frozen=True)
class StoredExperiment:
    name: str
    settings: Experiment
    dataset: StoredDataset

    @property
    def workspace(self) -> Workspace:
        return self.dataset.workspace

    def folder(self, stage: str) -> Path:
        return self.workspace.experiment(self.name, stage)

    def samples(self, rows: pd.DataFrame) -> Samples:
        """Rows of its dataset's manifest, with the pictures that its model is shown.

        A model that reads originals gets no augmented copies, so take the rows from the result.
        """
        return self._shown.samples(rows)

    @cached_property
    def _shown(self) -> Any:
        family = self.settings.family
        return family.module("measuring").DatasetOriginals(self.dataset) if family.reads_originals else self.dataset

    def record(self) -> Record:
        return Record.read(self.folder("train"))

    def data_fingerprint(self) -> str:
        return str(read_json(self.dataset.summary("filter"))["fingerprint"])

    def fingerprint(self) -> str:
        """Of the params, data and code that the current plan trains it with."""
        stamp = read_json(self.workspace.plan / "train" / f"{self.name}.json")
        return digest([self.name, stamp, self.data_fingerprint()])[:32]
