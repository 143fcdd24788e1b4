"""The paper's baselines: maximum softmax, a one-class SVM and a Gaussian mixture."""

import numpy as np

from bedside.models.open_set.distances import unit_length
from bedside.models.open_set.observed import Observed, State, log
from bedside.models.scores import softmax

COMPONENTS = 32
"""The SVM and the mixture see this many principal components of the features."""
FOURIER_FEATURES = 1024
KERNEL_GAMMA = 3.0
"""For points with a total variance of one. At 1, which scikit-learn would take, the gaps between classes look known."""
OUTLIER_SHARE = 0.1
MAX_SAMPLES = 3000
_RIDGE = 1e-2


def fit(train: Observed, seed: int) -> State:
    from sklearn.decomposition import PCA

    features = unit_length(np.random.default_rng(seed).permutation(train.features)[:MAX_SAMPLES])
    pca = PCA(min(COMPONENTS, *features.shape), random_state=seed).fit(features)
    total_spread = max(np.sqrt(pca.explained_variance_.sum()), 1e-12)
    state = {"pca_mean": pca.mean_, "pca_axes": pca.components_ / total_spread}
    points = _project(state, features)
    return state | _fit_svm(points, seed) | _fit_mixture(points, len(np.unique(train.targets)), seed)


def score(state: State, features: np.ndarray, logits: np.ndarray) -> dict[str, np.ndarray]:
    points = _project(state, unit_length(features))
    deviations = np.einsum("nkd,kde->nke", points[:, None] - state["mixture_means"], state["mixture_whitening"])
    log_densities = state["mixture_log_scales"] - (deviations**2).sum(axis=2) / 2
    return {
        # The sum of the other classes' scores, since one minus the largest rounds to zero.
        "max-softmax": log(np.sort(softmax(logits.astype(float)))[:, :-1].sum(axis=1)),
        "one-class-svm": -_fourier(state, points) @ state["svm_weights"],
        "gaussian-mixture": np.arcsinh(state["mixture_log_scales"].max() - np.logaddexp.reduce(log_densities, axis=1)),
    }


def _project(state: State, features: np.ndarray) -> np.ndarray:
    return (features - state["pca_mean"]) @ state["pca_axes"].T


def _fit_svm(points: np.ndarray, seed: int) -> State:
    """Support vectors are samples, so the RBF kernel is replaced by random Fourier features and one weight vector."""
    from sklearn.kernel_approximation import RBFSampler
    from sklearn.svm import OneClassSVM

    sampler = RBFSampler(gamma=KERNEL_GAMMA, n_components=FOURIER_FEATURES, random_state=seed).fit(points)
    state = {"svm_frequencies": sampler.random_weights_, "svm_phases": sampler.random_offset_}
    mapped = _fourier(state, points)
    svm = OneClassSVM(kernel="precomputed", nu=OUTLIER_SHARE).fit(mapped @ mapped.T)
    return state | {"svm_weights": svm.dual_coef_[0] @ mapped[svm.support_] / svm.dual_coef_.sum()}


def _fourier(state: State, points: np.ndarray) -> np.ndarray:
    return np.cos(points @ state["svm_frequencies"] + state["svm_phases"]) * np.sqrt(2 / len(state["svm_phases"]))


def _fit_mixture(points: np.ndarray, components: int, seed: int) -> State:
    from sklearn.mixture import GaussianMixture

    mixture = GaussianMixture(components, reg_covar=_RIDGE / points.shape[1], random_state=seed).fit(points)
    whitening = mixture.precisions_cholesky_
    log_scales = np.log(mixture.weights_) + np.log(np.diagonal(whitening, axis1=1, axis2=2)).sum(axis=1)
    # A component that settled on one sample has that sample for its mean.
    shared = mixture.weights_ * len(points) > 1.5
    return {
        "mixture_means": mixture.means_[shared],
        "mixture_whitening": whitening[shared],
        "mixture_log_scales": log_scales[shared],
    }
