"""Scores from how far a sample's features lie from the known classes.

- `mahalanobis`: to the nearest class mean, under the covariance that the classes share (Lee et al., arXiv 1807.03888).
- `relative-mahalanobis`: the same, less the distance to all the data as one class (Ren et al., arXiv 2106.09022).
- `nearest-neighbour`: to the nearest prototype (after Sun et al., arXiv 2204.06507, who keep every training sample).
"""

import numpy as np

from bedside.models.open_set.observed import Observed, State, log

# There are far fewer people than features, so the covariance is pulled towards a sphere.
SHRINKAGE = 0.1
MAX_AXES = 256
PEOPLE_PER_PROTOTYPE = 3
MAX_PROTOTYPES_PER_CLASS = 32


def fit(train: Observed) -> State:
    features = unit_length(train.features)
    classes, positions = np.unique(train.targets, return_inverse=True)
    means = np.array([features[train.targets == target].mean(axis=0) for target in classes])
    centre = features.mean(axis=0, keepdims=True)
    prototypes = [_prototypes(features[mask], train.subjects[mask]) for mask in classes[:, None] == train.targets]
    return {
        "class_means": means,
        "centre": centre,
        "prototypes": np.concatenate(prototypes),
        **_covariance("within", features - means[positions]),
        **_covariance("overall", features - centre),
    }


def score(state: State, features: np.ndarray) -> dict[str, np.ndarray]:
    features = unit_length(features)
    to_class = _mahalanobis(state, "within", features, state["class_means"]).min(axis=1)
    to_all = _mahalanobis(state, "overall", features, state["centre"])[:, 0]
    return {
        "mahalanobis": log(to_class),
        "relative-mahalanobis": np.arcsinh(to_class - to_all),  # A logarithm that allows negative values.
        "nearest-neighbour": log(squared_distances(features, state["prototypes"]).min(axis=1)),
    }


def unit_length(features: np.ndarray) -> np.ndarray:
    return features / np.linalg.norm(features.astype(float), axis=1, keepdims=True).clip(1e-12)


def squared_distances(points: np.ndarray, others: np.ndarray) -> np.ndarray:
    return (points**2).sum(axis=1)[:, None] + (others**2).sum(axis=1) - 2 * points @ others.T


def _covariance(name: str, deviations: np.ndarray) -> State:
    """Its leading axes with their variances, and one variance for every other direction."""
    from sklearn.utils.extmath import randomized_svd

    count, width = deviations.shape
    _, lengths, axes = randomized_svd(deviations, min(MAX_AXES, count, width), n_iter=2, random_state=0)
    variances, total = lengths**2 / count, (deviations**2).sum() / count
    rest = max(0.0, total - variances.sum()) / max(1, width - len(axes))
    shrunk = (1 - SHRINKAGE) * np.append(variances, rest) + SHRINKAGE * total / width
    return {f"{name}_axes": axes, f"{name}_variances": shrunk.clip(1e-12)}


def _mahalanobis(state: State, name: str, points: np.ndarray, means: np.ndarray) -> np.ndarray:
    axes, variances = state[f"{name}_axes"], state[f"{name}_variances"]
    points_along, means_along, spread = points @ axes.T, means @ axes.T, np.sqrt(variances[:-1])
    off_the_axes = squared_distances(points, means) - squared_distances(points_along, means_along)
    return squared_distances(points_along / spread, means_along / spread) + off_the_axes / variances[-1]


def _prototypes(features: np.ndarray, subjects: np.ndarray) -> np.ndarray:
    """Means over several similar people each, so that no prototype is anybody's own."""
    import pandas as pd

    clusters = [pd.DataFrame(features).groupby(subjects).mean().to_numpy()]
    while len(clusters[0]) >= 2 * PEOPLE_PER_PROTOTYPE and len(clusters) < MAX_PROTOTYPES_PER_CLASS:
        people = clusters.pop(0)
        outlier = people[np.linalg.norm(people - people.mean(axis=0), axis=1).argmax()]
        clusters += np.array_split(people[np.argsort(people @ outlier)], 2)
        clusters.sort(key=len, reverse=True)
    return np.array([people.mean(axis=0) for people in clusters])
