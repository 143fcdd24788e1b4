import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import precision_recall_fscore_support

from bedside.evaluation.detection import mean_average_precision
from bedside.evaluation.intervals import Resampling, estimate, estimate_share
from bedside.evaluation.outcomes import outcomes
from bedside.evaluation.views import headline, side_views
from bedside.training.prediction import Predictions
from support.rows import row, table

FACE, ELSEWHERE = [0, 0, 10, 10], [50, 50, 60, 60]


def judged(labels, scores, classes="ab", scorer=None, **others):
    rows = table([row(f"s{n}", f"p{n}", label, group=f"p{n}", box=FACE) for n, label in enumerate(labels)])
    return outcomes(rows, Predictions(np.array(scores, float), **others), list(classes), scorer).assign(seen=False)


def values(view):
    return {metric: found.value for metric, found in view.estimates().items()}


def test_macro_scores_match_scikit_learn():
    rng = np.random.default_rng(0)
    truth, scores = rng.integers(0, 3, 200), rng.dirichlet([1, 1, 1], 200)
    found = values(headline(judged(np.array(list("abc"))[truth], scores, "abc"), list("abc")))
    expected = precision_recall_fscore_support(truth, scores.argmax(axis=1), average="macro")[:3]
    assert [found["precision"], found["recall"], found["f1"]] == pytest.approx(expected)


def test_calibration_error_by_hand():
    # Two at 0.95, one of them right: a gap of 0.45. Two at 0.65, both right: a gap of 0.35.
    found = headline(judged("abab", [[0.95, 0.05], [0.95, 0.05], [0.65, 0.35], [0.35, 0.65]]), ["a", "b"])
    assert values(found)["calibration_error"] == pytest.approx(0.4)


def test_a_miss_is_wrong_and_a_misplaced_box_is_not_recalled():
    detections = [
        np.array([[*FACE, 0.9, 0]]),
        np.empty((0, 6)),
        np.array([[*ELSEWHERE, 0.8, 0]]),
        np.array([[*FACE, 0.9, 1]]),
    ]
    found = values(headline(judged("aaab", [[0.9, 0], [0, 0], [0.8, 0], [0, 0.9]], detections=detections), ["a", "b"]))
    assert (found["accuracy"], found["recall/a"], found["precision"]) == pytest.approx((0.75, 1 / 3, 0.75))


def test_average_precision_by_hand():
    # By confidence: a hit, a second box on the same face, then a box with an overlap of 0.72 on the other face.
    detections = [np.array([[*FACE, 0.9, 0], [*FACE, 0.8, 0]]), np.array([[0, 0, 10, 7.2, 0.7, 0]])]
    found = mean_average_precision(
        Resampling(pd.Series(["p", "q"])), detections, np.array([FACE, FACE]), np.array([0, 0])
    )
    loose, strict = (51 + 50 * 2 / 3) / 101, 51 / 101
    assert (found["mAP50"][0], found["mAP50-95"][0]) == pytest.approx((loose, (loose + strict) / 2))


def test_an_open_set_is_scored_as_predict_answers():
    scores, unknown = [[0.9, 0.1], [0.1, 0.9], [0.9, 0.1], [0.9, 0.1]], np.array([False, True, True, False])
    novelty = {"good": np.array([0.0, 2, 3, 1]), "bad": np.array([3.0, 2, 1, 0])}
    found = judged("abzz", scores, scorer="good", novelty=novelty, unknown=unknown)
    main = values(headline(found, ["a", "b"]))
    assert (main["accuracy"], main["known_accuracy"], main["auroc"]) == (0.5, 1, 0.75)
    # `a` is recalled but also claimed for an unknown sample; `b` is refused.
    assert (main["precision"], main["recall"]) == (0.25, 0.5)
    assert values(side_views(found, ["a", "b"], {})["bad"])["auroc"] == 0


def test_side_views_merge_classes_and_leave_out_seen_pictures():
    found = judged("abc", [[0, 1, 0], [0, 1, 0], [1, 0, 0]], "abc").assign(seen=[False, True, False])
    views = side_views(found, list("abc"), {"coarse": {"left": ["a", "b"]}})
    assert (values(views["coarse"]), values(views["unseen"])) == ({"accuracy": pytest.approx(2 / 3)}, {"accuracy": 0})


def test_more_frames_of_the_same_people_do_not_narrow_an_interval():
    def interval(frames):
        resampling = Resampling(pd.Series(np.repeat(np.arange(10), frames)))
        return estimate(resampling.mean(np.repeat(np.arange(10) < 7, frames).astype(float)), 10)

    assert interval(1) == interval(500)
    assert interval(1).low < 0.45


def test_intervals_cover_the_truth_with_few_people():
    rng, resampling = np.random.default_rng(0), Resampling(pd.Series(range(10)))
    found = [estimate(resampling.mean(rng.beta(8, 2, 10)), 10) for _ in range(400)]
    assert np.mean([interval.low <= 0.8 <= interval.high for interval in found]) > 0.92


def test_a_perfect_score_is_not_certain_and_one_person_gives_no_interval():
    assert estimate_share(np.ones(1001), 10).low == pytest.approx(0.7225, abs=1e-4)  # Wilson, 10 of 10
    assert estimate_share(np.ones(1001), 1).low is None
