"""One fit: what it is given, and what it reports."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from bedside.core.errors import BedsideError
from bedside.dataset.samples import Samples
from bedside.models.experiment import Experiment
from bedside.training.record import Measures


@dataclass(frozen=True)
class Job:
    """It holds no test sample, and no sample of a class in `open_set.unknown`."""

    experiment: Experiment
    classes: list[str]
    train: Samples
    val: Samples
    """Originals only. Classes in `open_set.validation_unknown` are here and not in `classes`.

    A refit on everyone gets a few of its training originals, so nothing may be chosen by them.
    """
    checkpoints: Path
    """Survives a kill, and is only ever shared with a fit of the same params, data and code."""
    out: Path
    """Where the lasting model goes: no pickle, no picture and no single sample's features."""
    on_epoch: Callable[[int, Measures], None]
    """Called with the epoch, counted from 1."""

    def require_samples(self) -> None:
        if len(self.train) < 2 or not (self.val.targets(self.classes) >= 0).any():
            raise BedsideError(
                "There are too few samples to train and validate on. Add data, or change the split's shares."
            )
