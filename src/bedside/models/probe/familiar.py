"""Whether a face shows an expression that a probe never learned, going by `builtin`'s eight expressions.

A face's excess is the probability that it puts on expressions beyond what is usual in any class. A face between
two classes has none. Only a maximum over class statistics is stored, so nothing is any one person's.
"""

from pathlib import Path
from typing import Self

import numpy as np
from pydantic import BaseModel

from bedside.core.files import read_versioned, write_json

FORMAT_VERSION = 1
FILE_NAME = "familiar.json"
KEPT_SHARE = 0.98
# A few people in good light say little about the rest, so the limit is never lower than this.
LEAST_LIMIT = 0.45
_USUAL_DEVIATIONS = 1.25


class Familiar(BaseModel):
    version: int = FORMAT_VERSION
    ceiling: list[float]
    """For each expression, the most that is usual in any class: the mean, and some standard deviations."""
    limit: float
    """A face with more excess is unknown."""

    @classmethod
    def fit(cls, expressions: np.ndarray, targets: np.ndarray, people: np.ndarray, held_out: np.ndarray) -> Self:
        """The limit lets through nearly all of `held_out` and of each training fold, judged by the other folds."""
        ceiling, folds = _ceiling(expressions, targets, people), np.unique(people, return_inverse=True)[1] % 5
        excesses = [_excess(held_out, ceiling)] + [
            _excess(expressions[~others], _ceiling(expressions[others], targets[others], people[others], least=1))
            for others in np.unique(folds)[:, None] != folds
        ]
        limit = max(LEAST_LIMIT, np.quantile(np.concatenate(excesses), KEPT_SHARE))
        return cls(ceiling=ceiling.astype(float).round(2).tolist(), limit=round(float(limit), 2))

    def is_unknown(self, expressions: np.ndarray) -> np.ndarray:
        return _excess(expressions, np.array(self.ceiling)) > self.limit

    def save(self, folder: Path) -> None:
        write_json(folder / FILE_NAME, self.model_dump())

    @classmethod
    def load(cls, folder: Path) -> Self | None:
        """None for a model that answers every face."""
        if not (folder / FILE_NAME).is_file():
            return None
        stored = read_versioned(folder / FILE_NAME, FORMAT_VERSION, "This probe")
        return cls.model_validate(stored)


def _ceiling(expressions: np.ndarray, targets: np.ndarray, people: np.ndarray, least: int = 2) -> np.ndarray:
    """Over the classes that at least so many people show."""
    classes = (expressions[rows] for rows in np.unique(targets)[:, None] == targets if len(set(people[rows])) >= least)
    return np.max([each.mean(axis=0) + _USUAL_DEVIATIONS * each.std(axis=0) for each in classes], axis=0)


def _excess(expressions: np.ndarray, ceiling: np.ndarray) -> np.ndarray:
    return (expressions - ceiling).clip(0).sum(axis=-1)
