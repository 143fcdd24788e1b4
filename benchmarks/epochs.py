"""Timing the epochs of our training, and setting them beside a peer's."""

import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bedside.core.intervals import Resampling, estimate_share
from bedside.dataset.samples import Samples
from bedside.models.experiment import Experiment
from bedside.training.fit import fit
from bedside.training.job import Job
from bedside.training.prediction import predict
from measuring import print_table, ratio, spread
from workspaces import CLASSES


@dataclass(frozen=True)
class Trained:
    seconds: list[float]
    """Of each epoch, with its validation. The first includes building the network and reading the data."""
    predicted: list[int]
    """The class of each test image."""


def train_ours(experiment: Experiment, sides: dict[str, Samples]) -> Trained:
    ends = []
    with tempfile.TemporaryDirectory() as scratch:
        state, model = Path(scratch, "state"), Path(scratch, "model")

        def note_end(*_: object) -> None:
            ends.append(time.perf_counter())

        note_end()
        fit(Job(experiment, CLASSES, sides["train"], sides["val"], state, model, note_end))
        scores = predict(model, experiment, CLASSES, sides["test"]).scores
    return Trained(np.diff(ends).tolist(), scores.argmax(axis=1).tolist())


def compare(runs: dict[str, Trained], sides: dict[str, Samples]) -> None:
    """The first run is the peer's."""
    test, peer, rows = sides["test"], next(iter(runs.values())), []
    people = Resampling(test.rows["subject"])
    for name, trained in runs.items():
        found = estimate_share(people.mean(np.equal(trained.predicted, test.targets(CLASSES))), people.groups)
        first, *later = trained.seconds
        accuracy = f"{found.value:.2f} ({found.low:.2f} to {found.high:.2f})"
        rows.append([name, f"{first:.3g}", spread(later), ratio(peer.seconds[1:], later), accuracy])
    epoch = f"Later epochs of {len(sides['train'])} images, s"
    print_table(["Trainer", "First epoch, s", epoch, "Ratio", f"Accuracy on {people.groups} unseen phantoms"], rows)
