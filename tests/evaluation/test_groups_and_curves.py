import json

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from bedside.core.intervals import Estimate, Resampling, gap_between, groups_needed, wilson_interval
from bedside.core.workspace import Workspace
from bedside.evaluation.learning_curve import learning_curve
from bedside.evaluation.outcomes import outcomes, with_unanswered
from bedside.evaluation.summary import calibration
from bedside.evaluation.views import headline, side_views
from bedside.models.probe import fit
from bedside.models.probe.inputs import GEOMETRY, STATES, TRUSTED
from bedside.training.prediction import Predictions
from report.made_up import Study, first_takes, ward
from support.rows import row, table


def judged(labels, scores, sexes=None, classes="ab"):
    rows = [
        row(f"s{n}", f"p{n}", label, group=f"p{n}", attributes=json.dumps({"sex": sexes[n]} if sexes else {}))
        for n, label in enumerate(labels)
    ]
    return outcomes(table(rows), Predictions(np.array(scores, float)), list(classes), None).assign(seen=False)


def values(view):
    return {metric: figure.value for metric, figure in view.estimates().items()}


def test_a_recall_rests_on_the_people_of_its_class_and_needs_no_written_label():
    """As in benchmarks/interval_coverage.py, whose outcomes have none."""
    found = headline(judged("acc", np.eye(3), classes="abc").drop(columns="label"), list("abc")).groups_by_metric
    assert [found.get(f"recall/{label}") for label in "abc"] == [1, None, 2]


def test_two_classes_get_an_auroc_against_which_a_missing_answer_counts():
    rng = np.random.default_rng(0)
    truth = np.tile([0, 1], 20)
    second = (0.3 * truth + 0.7 * rng.random(40)).round(1).clip(0.1, 0.9)
    found = judged(np.array(["a", "b"])[truth], np.c_[(1 - second).round(1), second])
    expected = roc_auc_score(truth, second)
    assert values(headline(found, ["a", "b"]))["auroc"] == pytest.approx(expected)
    lost = table([row(f"x{n}", f"x{n}", "b", group=f"x{n}") for n in range(5)])
    figures = values(headline(with_unanswered(found, lost, ["a", "b"]), ["a", "b"]))
    assert (figures["auroc"], figures["auroc_when_answered"]) == pytest.approx((expected * 20 / 25, expected))


def test_a_gaps_interval_is_newcombes():
    # His example: 56 of 70 against 48 of 80.
    gap = gap_between(Estimate(0.8, *wilson_interval(0.8, 70)), Estimate(0.6, *wilson_interval(0.6, 80)))
    assert gap.rounded() == Estimate(0.2, 0.0524, 0.3339)


def test_a_group_has_its_gap_its_recalls_and_its_share_answered():
    scores = np.eye(2)[[0, 1] * 10]
    scores[[10, 12]], scores[14] = [0, 1], 0
    men = values(side_views(judged("ab" * 10, scores, "f" * 10 + "m" * 10), ["a", "b"], {})["sex=m"])
    expected = {"accuracy_gap": -0.3, "answered": 0.9, "recall/a": 0.4, "recall/b": 1, "recall": 0.7}
    assert {name: men[name] for name in expected} == pytest.approx(expected)


def test_no_group_has_the_recall_of_a_class_that_one_woman_shows():
    labels = "a" * 8 + "b" * 6 + "c" + "a" * 8 + "b" * 6 + "c" * 6
    found = judged(labels, np.eye(3)[[0] * 35], "f" * 15 + "m" * 20, "abc")
    for view in side_views(found, list("abc"), {}).values():
        # With the recall of b, the accuracy would give away that of c.
        assert [name for name in view.draws if name.startswith("recall")] == ["recall/a"]


def test_the_people_needed_are_those_of_the_textbook():
    # 1.96² × 0.8 × 0.2 / 0.025² is 983.
    draws = Resampling(pd.Series(range(200))).mean(np.arange(200) % 5 > 0)
    assert groups_needed(draws, 200, 0.05, 0, 1) == pytest.approx(983, rel=0.1)


@pytest.mark.parametrize(("people", "accuracy"), [(5, 0.6), (5, 1), (20, 0.8), (50, 0.9), (200, 0.98)])
def test_the_rule_for_a_width_of_ones_own_is_near_the_exact_count(people, accuracy):
    draws = Resampling(pd.Series(range(people))).mean(np.arange(people) < people * accuracy)
    for given, wanted in [(0.05, 0.03), (0.02, 0.015), (0.02, 0.01)]:
        wider, exact = (groups_needed(draws, people, width, 0, 1) for width in (given, wanted))
        assert 0.9 < wider * (given / wanted) ** 2 / exact < 1.5


def test_calibration_sets_confidence_against_the_share_correct():
    found = judged("aaab" * 5 + "a" * 20, [[0.6, 0.4]] * 20 + [[0.9, 0.1]] * 20)
    assert [(said, true.value) for said, true in calibration(found, ["a", "b"])] == [(0.6, 0.75), (0.9, 1)]


def test_the_learning_curve_rises_to_the_validation_figure_and_never_reads_the_test(tmp_path, monkeypatch):
    study, rows = Study(Workspace(tmp_path)), ward("ab", train=24, val=10, takes=1)
    study.dataset("ward", [*rows, row("30-a-9", "p30", group="p30", split="val", shard=None, reason="no face")])
    study.train("probe", first_takes(1), model="probe")
    experiment, rng = study.params.experiment(study.workspace, "probe"), np.random.default_rng(0)

    def measurements(_, samples):
        assert "test" not in set(samples.rows["split"])
        found = rng.normal(size=(len(samples), GEOMETRY + 40)) + 0.3 * samples.targets(["a", "b"])[:, None]
        found[:, : len(STATES)] = np.eye(len(STATES))[TRUSTED]
        return found.astype(np.float32)

    monkeypatch.setattr(fit, "measurements", measurements)
    views = learning_curve(
        experiment, pd.read_parquet(experiment.folder("evaluate") / "validation.parquet").assign(box=None)
    )
    curve = {name: values(view)["accuracy"] for name, view in views.items()}
    assert [*curve] == [f"trained-on-{people}" for people in (3, 6, 12, 24)]
    assert curve["trained-on-3"] < curve["trained-on-12"] <= curve["trained-on-24"] == pytest.approx(20 / 21)
