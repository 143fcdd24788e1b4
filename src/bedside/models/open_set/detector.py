"""Every novelty scorer of one trained model, with the one that decides and its threshold."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from pydantic import BaseModel
from safetensors.numpy import load_file, save

from bedside.core.errors import BedsideError
from bedside.core.files import read_versioned, whole, write_json
from bedside.models.open_set import baselines, council, distances
from bedside.models.open_set.metrics import equal_error_threshold, open_set_metrics
from bedside.models.open_set.observed import Observed, State
from bedside.models.open_set.settings import OpenSet

FORMAT_VERSION = 1
STATE_FILE, DECISION_FILE = "open_set.safetensors", "open_set.json"
USUAL_SCORER = "mahalanobis"
_CHUNK = 512


class NoveltyRule(BaseModel):
    """A sample is unknown when this scorer is above this threshold."""

    scorer: str
    threshold: float
    validation_auroc: dict[str, float] = {}
    """Of each scorer, if validation had unknown classes."""


@dataclass(frozen=True)
class NoveltyDetector:
    state: State
    scales: dict[str, list[float]]
    """Each scorer's median and spread over the known validation samples."""
    decision: NoveltyRule

    def scores(self, features: np.ndarray, logits: np.ndarray) -> dict[str, np.ndarray]:
        """Higher is stranger. Zero is typical of a known class, and the unit is its spread, so folds can be pooled."""
        return _rescaled(_raw_scores(self.state, features, logits), self.scales)

    def is_unknown(self, features: np.ndarray, logits: np.ndarray) -> np.ndarray:
        return self.scores(features, logits)[self.decision.scorer] > self.decision.threshold

    def save(self, folder: Path) -> None:
        with whole(folder / STATE_FILE) as draft:
            draft.write_bytes(save(self.state))
        details = self.decision.model_dump(exclude_defaults=True)
        write_json(folder / DECISION_FILE, {"version": FORMAT_VERSION, "scales": self.scales, "details": details})

    @classmethod
    def load(cls, folder: Path) -> Self:
        stored = read_versioned(folder / DECISION_FILE, FORMAT_VERSION, "This open-set model")
        return cls(load_file(folder / STATE_FILE), stored["scales"], NoveltyRule.model_validate(stored["details"]))


def fit_detector(
    settings: OpenSet,
    classes: list[str],
    train: Observed,
    val: Observed,
    head: tuple[np.ndarray, np.ndarray] | None,
    dropout: float,
    seed: int,
) -> NoveltyDetector:
    """Statistics come from `train`; councils, scales, the choice of scorer and the threshold from `val`."""
    for target, name in enumerate(classes):
        if len(set(train.subjects[train.targets == target])) < 2:
            raise BedsideError(
                f"open_set: fewer than two training subjects show '{name}', so its statistics would be one person's. "
                "Add people, or drop the class under labels.map."
            )
    known = val.targets >= 0
    state = distances.fit(train) | baselines.fit(train, seed)
    if head is not None and dropout > 0:
        state |= council.fit(settings, val.where(known), head, dropout, seed)
    state = {
        name: np.ascontiguousarray(each, bool if each.dtype == bool else np.float32) for name, each in state.items()
    }
    raw = _raw_scores(state, val.features, val.logits)
    scales = {name: [float(np.median(each[known])), float(each[known].std()) or 1.0] for name, each in raw.items()}
    return NoveltyDetector(state, scales, _decide(settings, _rescaled(raw, scales), val))


def _decide(settings: OpenSet, novelty: dict[str, np.ndarray], val: Observed) -> NoveltyRule:
    is_unknown = val.targets < 0
    if settings.scorer not in (*novelty, "auto"):
        raise BedsideError(
            f"open_set.scorer: '{settings.scorer}' needs dropout before a linear last layer, which this model lacks. "
            f"Use one of: auto, {', '.join(novelty)}."
        )
    if not is_unknown.any():
        scorer = USUAL_SCORER if settings.scorer == "auto" else settings.scorer
        return NoveltyRule(scorer=scorer, threshold=float(np.quantile(novelty[scorer], settings.known_quantile)))
    aurocs = {name: open_set_metrics(each, is_unknown)["auroc"] for name, each in novelty.items()}
    best = _clearly_best(aurocs, val.where(~is_unknown)) if settings.scorer == "auto" else settings.scorer
    return NoveltyRule(scorer=best, threshold=equal_error_threshold(novelty[best], is_unknown), validation_auroc=aurocs)


def _clearly_best(aurocs: dict[str, float], known: Observed) -> str:
    """The best of nine on a few people is mostly luck, so it must beat the usual scorer by one standard error.

    One person's samples of one class count as one observation.
    """
    best, usual = max(aurocs, key=aurocs.__getitem__), aurocs[USUAL_SCORER]
    observations = len(set(zip(known.subjects, known.targets, strict=True)))
    return best if (aurocs[best] - usual) ** 2 > max(0, usual * (1 - usual)) / observations else USUAL_SCORER


def _raw_scores(state: State, features: np.ndarray, logits: np.ndarray) -> dict[str, np.ndarray]:
    chunks = []
    for start in range(0, len(features), _CHUNK):
        some = slice(start, start + _CHUNK)
        votes = council.score(state, features[some]) if "councils" in state else {}
        chunks.append(
            distances.score(state, features[some]) | votes | baselines.score(state, features[some], logits[some])
        )
    return {name: np.concatenate([chunk[name] for chunk in chunks]) for name in chunks[0]}


def _rescaled(raw: dict[str, np.ndarray], scales: dict[str, list[float]]) -> dict[str, np.ndarray]:
    return {name: (each - scales[name][0]) / scales[name][1] for name, each in raw.items()}
