"""What a trained network made of some samples, and what a scorer keeps of it."""

from dataclasses import dataclass

import numpy as np

State = dict[str, np.ndarray]
"""Statistics over many samples. It is part of the model, so it never holds one sample's features."""


@dataclass(frozen=True)
class Observed:
    features: np.ndarray
    logits: np.ndarray
    targets: np.ndarray
    """Class indices; -1 for an unknown class."""
    subjects: np.ndarray

    def where(self, mask: np.ndarray) -> "Observed":
        return Observed(self.features[mask], self.logits[mask], self.targets[mask], self.subjects[mask])


def log(values: np.ndarray) -> np.ndarray:
    """Scores span many orders of magnitude, so all are given as logarithms. Zero stays finite."""
    return np.log(np.maximum(values, np.finfo(float).tiny))
