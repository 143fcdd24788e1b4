"""Running a trained network in PyTorch, in full precision, as its export runs."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import torch

from bedside.core.parallel import progress
from bedside.faces.picture import Picture
from bedside.models.experiment import Experiment
from bedside.models.family import DetectorFamily, ProbeFamily
from bedside.models.network import Network
from bedside.models.open_set.detector import NoveltyDetector
from bedside.models.posture_cnn.doubt import Doubt
from bedside.models.precision import without_tf32
from bedside.training.checkpoint import with_weights
from bedside.training.hardware import choose_device, on_device


@dataclass(frozen=True)
class Predictions:
    scores: np.ndarray
    """Samples × classes. A detector's row holds each class's best confidence, and zeros where it found nothing."""
    detections: list[np.ndarray] | None = None
    """Per sample, rows of x1 y1 x2 y2 confidence class, in the picture's pixels."""
    novelty: dict[str, np.ndarray] = field(default_factory=dict)
    """Per open-set scorer; higher is stranger."""
    unknown: np.ndarray | None = None
    """Where the chosen scorer passes its threshold, or a posture model is in doubt."""
    embeddings: np.ndarray | None = None


def load_network(folder: Path, experiment: Experiment, classes: list[str]) -> Network:
    """The network that a fit left in `folder`, on the CPU and ready to predict."""
    network = experiment.family.build(experiment, classes)
    with_weights(network.learned(), folder)
    return network.eval()


def predict(folder: Path, experiment: Experiment, classes: list[str], samples: Iterable[Picture]) -> Predictions:
    family, batches = experiment.family, _batched(progress(samples, "testing"), experiment.train.batch_size)
    network = on_device(load_network(folder, experiment, classes), choose_device(experiment.train))
    if isinstance(family, ProbeFamily):
        logits, unknown = family.module("fit").answers(network, folder, samples, experiment.train.batch_size)
        return Predictions(family.scores(logits), unknown=unknown)
    if isinstance(family, DetectorFamily):
        return _detect(
            network, ([family.window(picture, experiment) for picture in batch] for batch in batches), family
        )
    outputs = [infer(network, np.stack([family.input_of(each, experiment) for each in batch])) for batch in batches]
    logits, features, *_ = map(np.concatenate, zip(*outputs, strict=True))
    if not experiment.open_set:
        scores, doubt = family.scores(logits), Doubt.load(folder, classes)
        return Predictions(scores, unknown=doubt.is_unknown(scores) if doubt else None, embeddings=features)
    detector = NoveltyDetector.load(folder)
    novelty, unknown = detector.scores(features, logits), detector.is_unknown(features, logits)
    return Predictions(family.scores(logits), None, novelty, unknown, features)


@torch.no_grad()
def infer(network: Network, inputs: np.ndarray | torch.Tensor) -> list[np.ndarray]:
    """Each of the network's outputs for one batch."""
    with without_tf32():
        outputs = network(torch.as_tensor(inputs, device=next(network.parameters()).device))
    return [output.float().cpu().numpy() for output in (outputs if isinstance(outputs, tuple) else [outputs])]


def _detect(network: Any, batches: Iterable[list[Any]], family: DetectorFamily) -> Predictions:
    scores, detections = [], []
    for windows in batches:
        (candidates,) = infer(network, np.stack([window.pixels for window in windows]))
        scores.append(family.scores(candidates))
        for rows, window in zip(
            map(np.asarray, network.detections(torch.from_numpy(candidates))), windows, strict=True
        ):
            detections.append(np.c_[window.in_picture(rows[:, :4] / len(window.pixels)), rows[:, 4:]])
    return Predictions(np.concatenate(scores), detections)


def _batched(samples: Iterable[Picture], size: int) -> Iterator[list[Picture]]:
    remaining = iter(samples)
    return iter(lambda: list(islice(remaining, size)), [])
