"""What a trained model says of samples. Only a network needs PyTorch, so that is imported when one is run."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from bedside.faces.picture import Picture
from bedside.models.experiment import Experiment
from bedside.models.family import ProbeFamily
from bedside.models.open_set.detector import NoveltyDetector
from bedside.models.posture_cnn.doubt import Doubt

if TYPE_CHECKING:
    from bedside.models.network import Network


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


def load_network(folder: Path, experiment: Experiment, classes: list[str]) -> "Network":
    """The network that a fit left in `folder`, on the CPU and ready to predict."""
    from bedside.training.forward import with_weights

    return with_weights(experiment.family.build(experiment, classes), folder)


def predict(folder: Path, experiment: Experiment, classes: list[str], samples: Iterable[Picture]) -> Predictions:
    if isinstance(family := experiment.family, ProbeFamily):
        return predict_readings(folder, experiment, family.module("measuring").readings(experiment.options, samples))
    from bedside.training.forward import classify, detect

    network = load_network(folder, experiment, classes)
    if family.is_detector:
        return Predictions(*detect(network, experiment, samples))
    logits, features, *_ = classify(network, experiment, samples)
    if not experiment.open_set:
        scores, doubt = family.scores(logits), Doubt.load(folder, classes)
        return Predictions(scores, unknown=doubt.is_unknown(scores) if doubt else None, embeddings=features)
    detector = NoveltyDetector.load(folder)
    novelty, unknown = detector.scores(features, logits), detector.is_unknown(features, logits)
    return Predictions(family.scores(logits), None, novelty, unknown, features)


def predict_readings(folder: Path, probe: Experiment, readings: np.ndarray) -> Predictions:
    logits, unknown = probe.family.module("fit").answers(probe, folder, readings)
    return Predictions(probe.family.scores(logits), unknown=unknown)
