"""When a posture model is too unsure of a sample to name its class. The limit lies beside its weights."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Self

import numpy as np

from bedside.core.files import read_versioned, write_json
from bedside.readers.postures import position_of

FORMAT_VERSION = 1
DOUBT_FILE = "doubt.json"
REFUSED_SHARE = 0.01
"""Of the right answers on validation people, this many may fall under the limit."""


@dataclass(frozen=True)
class Doubt:
    classes: tuple[str, ...]
    limit: float

    @classmethod
    def chosen(cls, classes: Sequence[str], scores: np.ndarray, targets: np.ndarray, highest: float) -> Self:
        """By the scores, samples × classes, of people whom the model has not learned from."""
        names = tuple(classes)
        right = _sureness(names, scores)[_same_position(names)[scores.argmax(axis=1), targets]]
        lowest = np.quantile(right, REFUSED_SHARE, method="lower") if len(right) else 1
        return cls(names, min(highest, int(100 * lowest) / 100))

    @classmethod
    def load(cls, folder: Path, classes: Sequence[str]) -> Self | None:
        if not (folder / DOUBT_FILE).is_file():
            return None
        stored = read_versioned(folder / DOUBT_FILE, FORMAT_VERSION, "This posture model")
        return cls(tuple(classes), stored["limit"])

    def save(self, folder: Path) -> None:
        write_json(folder / DOUBT_FILE, {"version": FORMAT_VERSION, "limit": self.limit})

    def is_unknown(self, scores: np.ndarray) -> np.ndarray:
        return _sureness(self.classes, scores) < self.limit


def _sureness(classes: tuple[str, ...], scores: np.ndarray) -> np.ndarray:
    """The score of the likeliest class's position, since doubt between two kinds of `left` still leaves `left`."""
    return (scores * _same_position(classes)[scores.argmax(axis=1)]).sum(axis=1)


@cache
def _same_position(classes: tuple[str, ...]) -> np.ndarray:
    positions = np.array([position_of(name) or name for name in classes])
    return positions[:, None] == positions
