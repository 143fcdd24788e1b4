"""What the train, evaluate and export stages ask of a trainer module."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from bedside.config.experiment import Experiment
from bedside.dataset.example import Example
from bedside.dataset.examples import Examples

WEIGHTS_FILE = "weights.safetensors"


@dataclass(frozen=True)
class Job:
    """One fit. It holds no test sample, and no sample of a class in `open_set.unknown`."""

    experiment: Experiment
    classes: list[str]
    train: Examples
    val: Examples
    """Originals only. Classes in `open_set.validation_unknown` are here and not in `classes`."""
    checkpoints: Path
    """Survives a kill, and is only ever shared with a fit of the same params, data and code."""
    out: Path
    """Where the lasting model goes: no pickle, no picture and no single sample's features."""
    on_epoch: Callable[[int, dict[str, float]], None]
    """Called with the epoch (from 1) and `train_loss`, `val_accuracy` and whatever else the trainer measures."""


@dataclass(frozen=True)
class Fit:
    parameters: int
    history: list[dict[str, float]]
    """One entry an epoch, those before a resume included."""
    best_epoch: int
    details: dict[str, Any] = field(default_factory=dict)
    """Aggregate facts for the run record, such as the chosen scorer."""


@dataclass(frozen=True)
class Predictions:
    scores: np.ndarray
    """Samples × classes. A detector's row holds each class's best confidence, and zeros where it found nothing."""
    detections: list[np.ndarray] | None = None
    """Per sample, rows of x1 y1 x2 y2 confidence class, in the example's pixels."""
    novelty: dict[str, np.ndarray] = field(default_factory=dict)
    """Per open-set scorer; higher is stranger."""
    unknown: np.ndarray | None = None
    """Where the chosen scorer passes its threshold."""
    embeddings: np.ndarray | None = None


class Trainer(Protocol):
    def fit(self, job: Job) -> Fit: ...

    def build_network(self, experiment: Experiment, classes: list[str]) -> Any:
        """The torch module, untrained."""

    def load_network(self, folder: Path, experiment: Experiment, classes: list[str]) -> Any:
        """The torch module that `fit` left in `folder`, on the CPU and ready to predict."""

    def predict(
        self, folder: Path, experiment: Experiment, classes: list[str], examples: Iterable[Example]
    ) -> Predictions:
        """Run the model that `fit` left in `folder`."""
