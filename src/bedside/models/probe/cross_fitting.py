"""What the probe says of each sample when it is fitted without that sample's person."""

from collections.abc import Iterable, Sequence

import numpy as np
from scipy.special import softmax

from bedside.core.errors import BedsideError
from bedside.faces.picture import Picture
from bedside.models.probe.head import fit_head, folds_by_person
from bedside.models.probe.measuring import parts_of, readings
from bedside.models.probe.settings import Options

# A reviewer is waiting, and a linear head gains little from more.
MAX_FITTED = 1200


def held_out_probabilities(
    measurements: np.ndarray, targets: np.ndarray, people: np.ndarray, classes: int, seed: int = 0
) -> np.ndarray:
    """Samples × classes, with classes counting alike. A sample whose target is -1 is scored and not learned from.

    It is NaN for a class that too few other people show.
    """
    probabilities = np.full((len(targets), classes), np.nan)
    if len(set(people)) < 2:
        return probabilities
    folds, rng = folds_by_person(people, seed), np.random.default_rng(seed)
    for fold in np.unique(folds):
        others = (np.flatnonzero((folds != fold) & (targets == target)) for target in range(classes))
        fitted = np.concatenate([rng.permutation(rows)[: MAX_FITTED // classes] for rows in others])
        try:
            head = fit_head(measurements[fitted], targets[fitted], people[fitted], classes, 1, seed)
        except BedsideError:
            continue
        said = softmax(head.logits(measurements[folds == fold]), axis=1)
        probabilities[folds == fold] = np.where(head.weight.any(axis=(0, 2)), said, np.nan)
    return probabilities


def held_out_predictions(
    pictures: Iterable[Picture], labels: Sequence[str], people: Sequence[str], options: Options, seed: int = 0
) -> list[str]:
    """Each picture's label from a probe that has not seen its person. Classes count alike. Nothing is stored."""
    classes, targets = np.unique(np.asarray(labels, str), return_inverse=True)
    inputs, _ = parts_of(options, readings(options, pictures))
    owners, predicted = np.asarray(people, str), np.zeros_like(targets)
    folds = folds_by_person(owners, seed)
    for fold in np.unique(folds):
        others = folds != fold
        head = fit_head(inputs[others], targets[others], owners[others], len(classes), 1, seed)
        predicted[~others] = head.logits(inputs[~others]).argmax(axis=1)
    return classes[predicted].tolist()
