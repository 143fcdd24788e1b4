import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import average_precision_score, roc_auc_score, roc_curve

from bedside.models.open_set.metrics import equal_error_threshold, open_set_metrics


@given(st.lists(st.tuples(st.integers(0, 6), st.booleans(), st.integers(0, 3)), max_size=40))
def test_weighted_figures_with_ties_are_those_of_repeated_samples(samples):
    novelty, is_unknown, weights = map(np.array, zip(*samples, (2, True, 1), (3, False, 1), strict=True))
    repeated = np.repeat(is_unknown, weights), np.repeat(novelty, weights)
    false_positives, recall, _ = roc_curve(*repeated, drop_intermediate=False)
    expected = {
        "auroc": roc_auc_score(*repeated),
        "aupr": average_precision_score(*repeated),
        "fpr95": false_positives[recall >= 0.95][0],
    }
    assert open_set_metrics(novelty.astype(float), is_unknown, weights) == pytest.approx(expected)


def test_a_draw_without_unknowns_has_no_figures():
    found = open_set_metrics(np.array([1.0, 2.0]), np.array([False, True]), np.array([2, 0]))
    assert np.isnan(list(found.values())).all()


def test_the_threshold_makes_both_errors_equally_common():
    # Above 4.5, one of four knowns is flagged; below it, one of four unknowns is missed.
    assert equal_error_threshold(np.array([1.0, 2, 3, 6, 4, 5, 7, 8]), np.arange(8) >= 4) == 4.5
