"""A dataset of a workspace: its params, its sources, and where its stages' outputs lie."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from bedside.core import manifest
from bedside.core.workspace import Workspace
from bedside.dataset.samples import Samples
from bedside.dataset.settings import Dataset
from bedside.readers.settings import FACE_KINDS, Kind, Source


@dataclass(frozen=True)
class StoredDataset:
    workspace: Workspace
    name: str
    settings: Dataset
    sources: Mapping[str, Source]

    @property
    def kind(self) -> Kind:
        """Of its first source. Only photos and face crops can be mixed."""
        return next(iter(self.sources.values())).kind

    @property
    def deployed_source(self) -> Source:
        """Where photos and face crops were mixed, new pictures are taken to be photos: those fail closed."""
        return min(self.sources.values(), key=lambda source: source.kind != "photos")

    @property
    def shows_faces(self) -> bool:
        return self.kind in FACE_KINDS

    @property
    def is_public(self) -> bool:
        return all(source.public for source in self.sources.values())

    @property
    def is_simulated(self) -> bool:
        return any(source.phantom for source in self.sources.values())

    @property
    def root(self) -> Path:
        """What a manifest's `shard` paths start from."""
        return self.workspace.dataset_folder(self.name)

    def folder(self, stage: str) -> Path:
        return self.workspace.dataset(self.name, stage)

    def summary(self, stage: str) -> Path:
        return self.workspace.summary(stage, self.name)

    def manifest(self, stage: str, columns: Sequence[str] | None = None) -> pd.DataFrame:
        return manifest.read(self.folder(stage), columns)

    def samples(self, rows: pd.DataFrame) -> Samples:
        return Samples(self.root, rows)
