import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import precision_recall_fscore_support

from bedside.core.intervals import Resampling, estimate, estimate_difference, estimate_share, wilson_interval
from bedside.evaluation.detection import mean_average_precision
from bedside.evaluation.outcomes import captions, outcomes, with_unanswered
from bedside.evaluation.plots import confusion_counts
from bedside.evaluation.shortcomings import Flaw, Shortcoming, plainly, shortcomings
from bedside.evaluation.views import CONSTANT, constant, headline, side_views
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


def test_a_caption_gives_the_answer_that_was_scored():
    scores, refused = [[0.1, 0.9], [0.1, 0.9], [0.1, 0.9], [0, 0]], np.array([False, True, True, False])
    found = judged(["left", "right", "sitting", "left"], scores, ["left", "right"], unknown=refused)
    assert captions(found, ["left", "right"]) == [
        "is 'left'\nanswered 'right'",
        "is 'right'\nrefused",
        "is 'sitting' (unknown)\nrefused",
        "is 'left'\nanswered nothing",
    ]


def test_side_views_merge_classes_and_leave_out_seen_pictures():
    found = judged("abc", [[0, 1, 0], [0, 1, 0], [1, 0, 0]], "abc").assign(seen=[False, True, False])
    views = side_views(found, list("abc"), {"coarse": {"left": ["a", "b"]}})
    assert [values(views[name])["accuracy"] for name in ("coarse", "unseen")] == [pytest.approx(2 / 3), 0]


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


PER_PERSON = {
    "middling": (0.6, lambda rng, n: rng.beta(6, 4, n)),
    "nearly perfect": (0.98, lambda rng, n: rng.beta(4.9, 0.1, n)),
    "nearly hopeless": (0.05, lambda rng, n: rng.beta(0.2, 3.8, n)),
    "a tenth fail wholly": (0.999 * 0.9, lambda rng, n: 0.999 * (rng.random(n) < 0.9)),
    "middling, and a tenth fail wholly": (0.7 * 0.9, lambda rng, n: 0.7 * (rng.random(n) < 0.9)),
    "all or nothing": (0.7, lambda rng, n: 1.0 * (rng.random(n) < 0.7)),
}


@pytest.mark.parametrize("people", [3, 6, 13, 40])
@pytest.mark.parametrize("kind", PER_PERSON)
def test_a_share_is_covered_however_people_differ(kind, people):
    (truth, accuracies), rng = PER_PERSON[kind], np.random.default_rng(0)
    counts, covered = Resampling(pd.Series(range(people))).counts, []
    for _ in range(300):
        frames = rng.integers(20, 200, people)
        found = estimate_share(counts @ rng.binomial(frames, accuracies(rng, people)) / (counts @ frames), people)
        covered.append(found.low <= truth <= found.high)
    assert np.mean(covered) >= 0.92


@pytest.mark.parametrize("people", [5, 13, 40])
@pytest.mark.parametrize(("gain", "share"), [(0.05, 1), (0.5, 0.1), (1, 0.1), (1, 0.9)])
def test_a_difference_is_covered_when_only_some_people_gain(people, gain, share):
    rng, resampling = np.random.default_rng(0), Resampling(pd.Series(range(people)))
    gains = rng.binomial(50, gain * (rng.random((300, people)) < share)) / 50
    found = [estimate_difference(resampling.mean(values), people) for values in gains]
    assert np.mean([interval.low <= gain * share <= interval.high for interval in found]) >= 0.92


@pytest.mark.parametrize("people", [2, 5, 13, 40])
@pytest.mark.parametrize("spread", [True, False])
def test_more_errors_never_raise_the_lower_bound(people, spread):
    owners = np.tile(np.arange(people), 100) if spread else np.repeat(np.arange(people), 100)
    resampling, order = Resampling(pd.Series(owners)), np.arange(len(owners))
    lows = [estimate_share(resampling.mean(order >= errors), people).low for errors in range(100)]
    assert lows == sorted(lows, reverse=True)


def test_intervals_are_no_wider_than_the_data_asks():
    independent = estimate_share(Resampling(pd.Series(range(3000))).mean(np.arange(3000) < 2100), 3000)
    assert (independent.low, independent.high) == pytest.approx(wilson_interval(0.7, 3000), abs=0.002)
    # Thirty people who each score near 0.6 say much more than thirty coin flips, whose interval is 0.33 wide.
    alike = estimate_share(Resampling(pd.Series(range(30))).mean(np.linspace(0.4, 0.8, 30)), 30)
    assert alike.high - alike.low < 0.15


@pytest.mark.parametrize("gains", [[0] * 13, [0.01] + [0] * 12, [1] * 13, [0.5] * 13])
def test_a_difference_between_few_people_is_never_certain(gains):
    found = estimate_difference(Resampling(pd.Series(range(13))).mean(np.array(gains)), 13)
    assert found.high - found.low > 0.25


def test_a_figure_is_as_uncertain_as_the_people_it_rests_on():
    scores, novelty = [[1, 0]] * 27 + [[0, 1]] * 5, {"s": np.arange(32.0)}
    found = judged("a" * 27 + "bbbzz", scores, scorer="s", novelty=novelty, unknown=np.arange(32) >= 30)
    lows = {metric: figure.low for metric, figure in headline(found, ["a", "b"]).estimates().items()}
    people = {"accuracy": 32, "known_accuracy": 30, "recall/a": 27, "recall/b": 3, "recall": 11, "auroc": 2}
    assert {key: lows[key] for key in people} == pytest.approx(
        {key: n / (n + 1.959964**2) for key, n in people.items()}
    )


@pytest.mark.parametrize(
    ("validation", "test", "expected"),
    [
        ("aaabb", "aaabb", []),
        ("aaabb", "aabbb", ["is not clearly better than always answering 'a' on test data"]),
        ("bbabb", "aaabb", ["is no better than always answering 'a' on validation data"]),
        (
            "aaaaa",
            "aaaaa",
            ["is no better than always answering 'a' on validation and test data", "never finds the class 'b'"],
        ),
    ],
)
def test_a_model_is_told_its_shortcomings(validation, test, expected):
    views = {}
    for name, said in {"validation": validation, "main": test}.items():
        found = judged("aaabb" * 4, [[answer == "a", answer == "b"] for answer in said * 4])
        views |= {name: headline(found, ["a", "b"]), CONSTANT[name]: constant(found, ["a", "b"], "a")}
    assert values(views["commonest-class"])["accuracy"] == pytest.approx(0.6)
    assert [*map(str, shortcomings({name: view.estimates() for name, view in views.items()}, "a"))] == expected


def test_the_classes_that_the_same_seeds_never_find_share_a_sentence():
    found = [Shortcoming(Flaw.NEVER_FOUND, f"'{label}'") for label in "abc"]
    assert plainly([*found, Shortcoming(Flaw.NEVER_FOUND, "'d'", " with 1 of 2 seeds")]) == [
        "never finds the classes 'a', 'b' and 'c'",
        "never finds the class 'd' with 1 of 2 seeds",
    ]


def unanswered(*labels):
    return table([row(f"u{n}", f"q{n}", label, group=f"q{n}", reason="no face") for n, label in enumerate(labels)])


def test_a_photo_with_no_face_counts_against_a_detector():
    found = judged("ab", [[0.9, 0], [0, 0.9]], detections=[np.array([[*FACE, 0.9, label]]) for label in (0, 1)])
    figures = values(headline(with_unanswered(found, unanswered("a", "b"), ["a", "b"]), ["a", "b"]))
    names = ("accuracy", "answered", "accuracy_when_answered", "recall", "precision", "mAP50", "calibration_error")
    assert [figures[name] for name in names] == pytest.approx([0.5, 0.5, 1, 0.5, 1, 51 / 101, 0.1])


def test_no_answer_is_not_a_refusal_and_a_refusal_is_not_an_answer():
    novelty, unknown = {"s": np.array([0, 0, 9.0])}, np.array([False, False, True])
    found = judged("abx", [[1, 0]] * 3, scorer="s", novelty=novelty, unknown=unknown)
    found = with_unanswered(found, unanswered("a", "x"), ["a", "b"])
    figures = values(headline(found, ["a", "b"]))
    names = ("accuracy", "answered", "accuracy_when_answered", "known_accuracy", "auroc")
    assert [figures[name] for name in names] == pytest.approx([2 / 5, 2 / 5, 1 / 2, 1 / 3, 1])
    assert confusion_counts(found, ["a", "b"]).loc["(unknown)"].to_dict() == {
        "a": 0,
        "b": 0,
        "(unknown)": 1,
        "(miss)": 1,
    }
    assert values(side_views(found, ["a", "b"], {})["s"])["auroc"] == 1
