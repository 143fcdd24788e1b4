from typing import get_args

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from bedside.core.errors import BedsideError
from bedside.models.open_set import distances
from bedside.models.open_set.detector import NoveltyDetector, fit_detector
from bedside.models.open_set.metrics import open_set_metrics
from bedside.models.open_set.observed import Observed
from bedside.models.open_set.settings import OpenSet, Scorer

WIDTH = 30
# Each class lights ten features of its own. The last row, for target -1, lies between them all.
CENTRES = np.vstack([np.eye(3).repeat(10, axis=1), np.full(WIDTH, 0.6)])
HEAD = CENTRES[:3] / 2, np.zeros(3)


def observed(targets, people, seed):
    targets, subjects = np.tile(targets, people), np.arange(people).repeat(len(targets))
    features = CENTRES[targets] + np.random.default_rng(seed).normal(0, 0.1, (len(targets), WIDTH))
    return Observed(features, features @ HEAD[0].T, targets, subjects)


TRAIN, VAL, TEST = observed([0, 1, 2], 40, 0), observed([0, 1, 2], 20, 1), observed([0, 1, 2, -1], 20, 2)


def fitted(train=TRAIN, val=VAL, head=HEAD, **settings):
    return fit_detector(OpenSet(**settings), ["a", "b", "c"], train, val, head, 0.2, 0)


@pytest.fixture(scope="module")
def detector():
    return fitted()


@pytest.mark.parametrize("scorer", get_args(Scorer))
def test_every_scorer_ranks_the_unknown_higher(detector, scorer):
    novelty = detector.scores(TEST.features, TEST.logits)[scorer]
    assert open_set_metrics(novelty, TEST.targets < 0)["auroc"] > 0.9


def test_a_saved_detector_scores_a_sample_alone_as_it_did_in_a_batch(detector, tmp_path):
    detector.save(tmp_path)
    alone = NoveltyDetector.load(tmp_path).scores(TEST.features[7:8], TEST.logits[7:8])
    together = detector.scores(TEST.features, TEST.logits)
    assert {name: score[0] for name, score in alone.items()} == pytest.approx(
        {name: scores[7] for name, scores in together.items()}
    )


def test_without_unknowns_the_threshold_is_a_quantile_of_validation():
    assert fitted(known_quantile=0.9).is_unknown(VAL.features, VAL.logits).sum() == 6  # of 60


def test_with_unknowns_in_validation_the_best_scorer_there_decides():
    val = observed([0, 1, 2, -1], 20, 3)
    # Only the logits give these unknowns away.
    val.features[val.targets < 0] = observed([0], 20, 4).features
    detector = fitted(val=val)
    assert detector.decision.scorer == "max-softmax"
    assert (detector.is_unknown(val.features, val.logits) == (val.targets < 0)).all()


@pytest.mark.parametrize(("people", "scorer"), [(1, "mahalanobis"), (20, "max-softmax")])
def test_a_lead_counts_only_if_enough_people_show_it(people, scorer):
    val = observed([0, 1, 2, -1, -1, -1, -1, -1], people, 3)
    # By its features, one unknown in five is as typical as can be. That costs Mahalanobis 0.2 of AUROC, and its
    # standard error is the root of 0.8 × 0.2 / 3, or 0.23, for one person, but 0.05 for twenty.
    val.features[3::8] = CENTRES[0]
    assert fitted(val=val).decision.scorer == scorer


def test_mahalanobis_distances_match_scipy():
    train, test = distances.unit_length(TRAIN.features), distances.unit_length(TEST.features)
    means = np.array([train[TRAIN.targets == target].mean(axis=0) for target in range(3)])

    def squared(centres, deviations):
        covariance = np.cov(deviations.T, bias=True)
        shrunk = 0.9 * covariance + 0.1 * np.trace(covariance) / WIDTH * np.eye(WIDTH)
        return cdist(test, centres, "mahalanobis", VI=np.linalg.inv(shrunk)).min(axis=1) ** 2

    to_class, to_all = squared(means, train - means[TRAIN.targets]), squared([train.mean(axis=0)], train)
    scores = distances.score(distances.fit(TRAIN), TEST.features)
    assert np.exp(scores["mahalanobis"]) == pytest.approx(to_class)
    assert np.sinh(scores["relative-mahalanobis"]) == pytest.approx(to_class - to_all)


def test_no_stored_row_is_a_training_sample(detector):
    stored = np.vstack([values for values in detector.state.values() if values.shape[1:] == (WIDTH,)])
    assert len(detector.state["prototypes"]) > 3
    assert cdist(stored, distances.unit_length(TRAIN.features)).min() > 0.05


def test_a_class_that_one_person_shows_is_refused():
    with pytest.raises(BedsideError, match="fewer than two training subjects show 'c'"):
        fitted(train=TRAIN.where((TRAIN.targets < 2) | (TRAIN.subjects == 0)))


def test_the_council_needs_a_linear_head():
    with pytest.raises(BedsideError, match="needs dropout"):
        fitted(head=None, scorer="council")


def test_a_test_unknown_cannot_also_set_the_threshold():
    with pytest.raises(ValueError, match="only one list"):
        OpenSet(unknown=["Prone"], validation_unknown=["prone"])
