"""Fitting the probe's head: a ridge classifier on the landmarks, one on the encoder's features, and their blend.

Each penalty, and the blend, is chosen on scores of people whom the classifier had not seen. The blend minimizes log
loss, so it also turns scores into calibrated probabilities. Training photos are clearer than a ward's, so both choices
lean towards what survives a mask, a tube or a pillow: a strong penalty, and the encoder.

On a scale each ridge predicts the score itself, and a level's logit is in proportion to that times the level's own
score. So all levels share one direction, and one that nobody showed lies between its neighbours.
Beside an encoder's features it also gets `builtin`'s expressions, which grade a face better than a line through those.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise, starmap
from typing import Any

import numpy as np
from scipy.special import log_softmax

from bedside.core.errors import BedsideError
from bedside.core.scale import Scale
from bedside.models.builtin import EXPRESSIONS
from bedside.models.probe.inputs import DOUBTFUL, GEOMETRY, MISSING, STATES, TRUSTED

FOLDS = 5
# For standardized measurements, divided by their number. Less would rest on fine detail, which is the first to go.
PENALTIES = np.geomspace(2, 32, 3)
_NEVER = -30.0
# What the landmarks must save in log loss, over all samples, to earn a share of 1.
_PRICE_OF_LANDMARKS = 8
_MOST_EXACT, _STEPS = 300, 40


@dataclass(frozen=True)
class LinearHead:
    """It holds no sample's measurements. Yet with copies of the training photos, it tells who was in training."""

    weight: np.ndarray
    """States of the landmarks × classes × measurements."""
    bias: np.ndarray
    """States × classes."""

    def logits(self, measurements: np.ndarray) -> np.ndarray:
        by_state = measurements @ self.weight.transpose(0, 2, 1) + self.bias[:, None]
        return by_state[_states(measurements), np.arange(len(measurements))]


@dataclass(frozen=True)
class _Ridge:
    weight: np.ndarray
    """Measurements × classes."""
    bias: np.ndarray
    held_out: np.ndarray
    """Each sample's scores from a fit without its person."""
    is_fitted: bool = True


def fit_head(
    measurements: np.ndarray,
    targets: np.ndarray,
    people: np.ndarray,
    classes: int,
    balance: float,
    seed: int,
    scale: Scale | None = None,
) -> LinearHead:
    """A class that only one person shows is never answered: its weights would be a description of that person."""
    rows = _learnable(targets, people, scale)
    if len(learned := np.unique(targets[rows])) < 2:
        raise BedsideError(
            f"The probe needs two {'parts of the scale' if scale else 'classes'} that are each shown by at least two "
            "training people. Add people."
        )
    if scale:
        learned = np.arange(classes)
    targets = np.searchsorted(learned, targets[rows])
    measurements, people = measurements[rows], people[rows]
    states, folds = _states(measurements), folds_by_person(people, seed)
    # Doubtful landmarks are learned from only where they are the rule.
    fit_for_learning = states == TRUSTED if (states == TRUSTED).mean() >= 0.5 else states != MISSING
    ridges, parts = [], _parts(measurements.shape[1], scale)
    for columns in parts:
        usable = fit_for_learning | (columns != parts[0])
        usable = usable & np.isin(targets, targets[usable][_learnable(targets[usable], people[usable], scale)])
        ridges.append(_fit_ridge(measurements[:, columns], targets, folds, usable, scale))
    if not any(ridge.is_fitted for ridge in ridges):
        raise BedsideError("Too few faces have landmarks to learn from. Set options.encoder, or add people.")
    wanted = _wanted(targets, len(learned), balance, scale)
    shares, offsets = _blend(np.stack([ridge.held_out for ridge in ridges], -1), states, wanted)
    weight, bias = np.zeros((len(STATES), classes, measurements.shape[1])), np.full((len(STATES), classes), _NEVER)
    for columns, ridge, share in zip(parts, ridges, shares.T, strict=True):
        weight[:, learned, columns] = share[:, None, None] * ridge.weight.T
    bias[:, learned] = offsets + shares @ np.stack([ridge.bias for ridge in ridges])
    return LinearHead(weight.astype(np.float32), bias.astype(np.float32))


def folds_by_person(people: np.ndarray, seed: int) -> np.ndarray:
    """Those of scikit-learn's shuffled GroupKFold, which takes longer to import than a probe takes to fit."""
    names, person = np.unique(people, return_inverse=True)
    folds = np.zeros(len(names), int)
    for fold, members in enumerate(np.array_split(np.random.RandomState(seed).permutation(len(names)), FOLDS)):
        folds[members] = fold
    return folds[person]


def _parts(width: int, scale: Scale | None) -> list[slice]:
    """The columns of the landmarks, of the encoder and, on a scale, of `builtin`'s expressions. Each gets a ridge."""
    edges = [len(STATES), GEOMETRY, *[width - len(EXPRESSIONS)] * bool(scale and width > GEOMETRY), width]
    return list(starmap(slice, pairwise(edges)))


def _states(measurements: np.ndarray) -> np.ndarray:
    return measurements[:, : len(STATES)].argmax(axis=1)


def _learnable(targets: np.ndarray, people: np.ndarray, scale: Scale | None) -> np.ndarray:
    """The rows of classes that several people show. On a scale all, if several lie on each side of some level."""

    def are_several(rows: np.ndarray) -> bool:
        return len(set(people[rows])) > 1

    if scale:
        return np.full(len(targets), any(are_several(targets < at) & are_several(targets >= at) for at in set(targets)))
    return np.isin(targets, [target for target in set(targets) if are_several(targets == target)])


def _fit_ridge(
    values: np.ndarray, targets: np.ndarray, folds: np.ndarray, usable: np.ndarray, scale: Scale | None
) -> _Ridge:
    classes = len(scale.levels) if scale else targets.max() + 1
    # What the ridge is to give for each class.
    codes = (scale.values[:, None] - scale.values.mean()) / scale.span if scale else np.eye(classes)
    codes = codes.astype(np.float32)

    def path(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        importance = _importance(targets[rows], balance=0 if scale else 1)
        weights, biases = _ridge_path(values[rows], codes[targets[rows]], importance.astype(np.float32))
        return weights @ codes.T, biases @ codes.T

    held_out = np.zeros((len(PENALTIES), len(values), classes))
    if not values.shape[1] or len(set(targets[usable])) < 2:
        return _Ridge(np.zeros((values.shape[1], classes)), np.zeros(classes), held_out[0], is_fitted=False)
    for fold in np.unique(folds):
        if (others := usable & (folds != fold)).any():
            weights, biases = path(others)
            held_out[:, folds == fold] = values[folds == fold] @ weights + biases[:, None]
    spreads = held_out[:, usable].std(axis=(1, 2)).clip(1e-9)
    held_out /= spreads[:, None, None]
    wanted = _wanted(targets[usable], classes, 0.5, scale)
    best = np.argmin([_calibrated_loss(scores[usable], wanted) for scores in held_out])
    weights, biases = path(usable)
    return _Ridge(weights[best] / spreads[best], biases[best] / spreads[best], held_out[best])


def _ridge_path(values: np.ndarray, truth: np.ndarray, importance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Weights and biases for all the penalties, from one eigendecomposition."""
    mean, spread = np.average(values, axis=0, weights=importance), values.std(axis=0)
    # Without the floor, a feature that is nearly constant would be blown up into noise.
    scale = np.maximum(spread, max(0.1 * spread.mean(), 1e-6)) * np.float32(np.sqrt(values.shape[1]))
    roots = np.sqrt(importance)[:, None]
    x, y = roots * (values - mean) / scale, roots * (truth - np.average(truth, axis=0, weights=importance))
    basis = _basis(x, y)
    reduced = x @ basis
    eigenvalues, vectors = np.linalg.eigh(reduced.T @ reduced)
    projected = vectors.T @ (reduced.T @ y)
    solutions = vectors @ (projected / (eigenvalues.clip(0) + PENALTIES[:, None]).astype(np.float32)[..., None])
    weights = basis @ solutions / scale[:, None]
    return weights, -mean @ weights


def _basis(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Orthonormal directions that hold the weights at every penalty.

    With many samples and measurements they are those that conjugate gradients would take, at a cost that grows only
    in step with the samples.
    """
    if min(x.shape) <= max(_MOST_EXACT, _STEPS * y.shape[1]):
        return np.linalg.qr(x.T)[0]
    basis = block = np.linalg.qr(x.T @ y)[0]
    for _ in range(_STEPS - 1):
        block = x.T @ (x @ block)
        for _ in range(2):  # Once leaves rounding errors that grow.
            block = np.linalg.qr(block - basis @ (basis.T @ block))[0]
        basis = np.hstack([basis, block])
    return basis


def _importance(targets: np.ndarray, balance: float) -> np.ndarray:
    weights = np.bincount(targets)[targets] ** -float(balance)
    return weights / weights.mean()


def _wanted(targets: np.ndarray, classes: int, balance: float, scale: Scale | None) -> np.ndarray:
    """Weighted targets, softened as Platt's are, so that a few people told apart without error prove no certainty."""
    if scale:
        return scale.soft_labels[targets]
    doubt = 1 / (np.bincount(targets)[targets, None] + 2)
    soft = np.where(np.eye(classes, dtype=bool)[targets], 1 - doubt, doubt / (classes - 1))
    return soft * _importance(targets, balance)[:, None]


def _cross_entropy(logits: np.ndarray, wanted: np.ndarray) -> tuple[float, np.ndarray]:
    """Its sum, and its gradient by the logits."""
    logs = log_softmax(logits, axis=-1)
    return -np.sum(wanted * logs), np.exp(logs) * wanted.sum(axis=1, keepdims=True) - wanted


def _minimum(loss: Callable[[np.ndarray], tuple[float, np.ndarray]], bounds: list[Any]) -> Any:
    from scipy.optimize import minimize  # A head that only answers does without it.

    return minimize(loss, np.zeros(len(bounds)), jac=True, bounds=bounds)


def _calibrated_loss(scores: np.ndarray, wanted: np.ndarray) -> float:
    def loss(guess: np.ndarray) -> tuple[float, np.ndarray]:
        value, slopes = _cross_entropy(guess[0] * scores + guess[1:], wanted / len(scores))
        return value, np.append(np.sum(slopes * scores), slopes.sum(axis=0))

    return _minimum(loss, [(0, None)] + [(None, None)] * scores.shape[1]).fun


def _blend(scores: np.ndarray, states: np.ndarray, wanted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each classifier's share in each state of the landmarks, and each class's offset.

    Every sample also counts once without its landmarks. They have to earn their share, since even trusted ones may
    follow a tube or the rim of a mask. A state that training never saw gets none.
    """
    _, classes, parts = scores.shape
    count = len(STATES) * parts
    priced = [TRUSTED, DOUBTFUL] if scores[..., 1].any() else [DOUBTFUL]  # Without an encoder they are all there is.

    def loss(guess: np.ndarray) -> tuple[float, np.ndarray]:
        shares, offsets = guess[:count].reshape(len(STATES), -1), guess[count:]
        logits = np.stack([(scores * shares[states, None]).sum(axis=2), scores @ shares[MISSING]]) + offsets
        (value, slopes), gaps = _cross_entropy(logits, wanted), shares[priced] - shares[MISSING]
        own, without = (slopes[..., None] * scores).sum(axis=2)
        by_share = np.eye(len(STATES))[states].T @ own
        by_share[priced] += 2 * _PRICE_OF_LANDMARKS * gaps
        by_share[MISSING] += without.sum(axis=0) - 2 * _PRICE_OF_LANDMARKS * gaps.sum(axis=0)
        value += _PRICE_OF_LANDMARKS * np.sum(gaps**2)
        return value / len(scores), np.append(by_share, slopes.sum(axis=(0, 1))) / len(scores)

    bounds = [(0, 0 if (state, part) == (MISSING, 0) else None) for state in STATES for part in range(parts)]
    found = _minimum(loss, bounds + [(None, None)] * classes).x
    return found[:count].reshape(len(STATES), -1), found[count:]
