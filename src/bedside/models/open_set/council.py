"""The council vote (Roitberg et al., arXiv 1810.12819), as the open-set sleep-posture paper uses it.

Dropout stays on before the last layer. Over the passes each class has a mean score and a variance, its uncertainty.
The leader is the class with the highest mean, and its council the classes that are steady when it is right.
The masks are drawn once and stored, so a sample's score does not depend on when or with what it is scored.
"""

import numpy as np

from bedside.models.open_set.observed import Observed, State, log
from bedside.models.open_set.settings import OpenSet
from bedside.models.scores import softmax


def fit(settings: OpenSet, held_out: Observed, head: tuple[np.ndarray, np.ndarray], dropout: float, seed: int) -> State:
    weight, bias = head
    kept = np.random.default_rng(seed).random((settings.passes, weight.shape[1])) >= dropout
    state = {"head_weight": weight / (1 - dropout), "head_bias": bias, "dropout_kept": kept}
    leaders, uncertainty = deliberate(state, held_out.features)
    return state | {"councils": elect(leaders, uncertainty, held_out.targets, settings.credibility)}


def score(state: State, features: np.ndarray) -> dict[str, np.ndarray]:
    """The council's mean uncertainty, and the paper's two variants."""
    leaders, uncertainty = deliberate(state, features)
    is_leader = np.eye(uncertainty.shape[1], dtype=bool)[leaders]
    voters = {"council": state["councils"][leaders], "all-vote": ~is_leader, "leader": is_leader}
    return {name: log(uncertainty.mean(axis=1, where=members)) for name, members in voters.items()}


def deliberate(state: State, features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each sample's leader, and each class's uncertainty about it."""
    thinned_heads = state["dropout_kept"][:, None, :] * state["head_weight"]
    scores = softmax(np.tensordot(features, thinned_heads, axes=(1, 2)).astype(float) + state["head_bias"])
    return scores.mean(axis=1).argmax(axis=1), scores.var(axis=1)


def elect(leaders: np.ndarray, uncertainty: np.ndarray, targets: np.ndarray, credibility: float) -> np.ndarray:
    """Leaders × members. Where a council would be empty, or its leader is never right, all other classes vote."""
    councils = ~np.eye(uncertainty.shape[1], dtype=bool)
    for leader, others in enumerate(councils):
        true_positives = uncertainty[(leaders == leader) & (targets == leader)]
        if len(true_positives) and (credible := others & (true_positives.var(axis=0) < credibility)).any():
            councils[leader] = credible
    return councils
