from dataclasses import astuple

import numpy as np
import pytest

from bedside.core.files import read_json
from bedside.evaluation.risk import Risk
from bedside.privacy.audit import Lineup, adapted, rate, read_correctly
from bedside.report.charts import privacy_chart
from support.privacy import Ward, add_person

THREE_PEOPLE = Lineup(people=np.array([0, 0, 1, 1, 2, 2]), slots=np.array([0, 1, 0, 1, 0, 1]))


def audited(ward):
    return read_json(ward.build().run("audit").workspace.summary("audit", "ward"))


def test_ranks_worked_out_by_hand():
    # Person 1's second photo, at 19, is nearer to person 2's first, at 20, than to their own, at 10.
    places = np.array([[0.0], [1], [10], [19], [20], [20.5]])
    # And their first is nearer to person 0's second, at 9 away, only as near as their own: a tie.
    assert THREE_PEOPLE.hits(places, places, 1).tolist() == [1, 0.25, 1]
    assert THREE_PEOPLE.hits(places, places, 2).tolist() == [1, 1, 1]


def test_identical_pictures_score_exactly_chance():
    same = np.ones((6, 4))
    assert THREE_PEOPLE.hits(same, same, 1) == pytest.approx([1 / 3] * 3)
    assert THREE_PEOPLE.hits(adapted(same, THREE_PEOPLE.slots), adapted(same, THREE_PEOPLE.slots), 1).mean() == 1 / 3


def test_a_strong_expression_does_not_hide_who_it_is():
    identity, smile = THREE_PEOPLE.people, 100 * THREE_PEOPLE.slots
    pictures = np.column_stack([identity, smile])
    assert THREE_PEOPLE.hits(pictures, pictures, 1).tolist() == [1, 1, 1]


def test_the_adaptive_attack_finds_a_faint_trace_that_distance_misses():
    rng = np.random.default_rng(0)
    lineup = Lineup(np.repeat(np.arange(40), 2), np.tile([0, 1], 40))
    pictures = np.hstack([rng.normal(0, 20, (80, 2)), rng.normal(0, 0.5, (40, 10))[lineup.people]])
    whitened = adapted(pictures, lineup.slots)
    assert lineup.hits(pictures, pictures, 1).mean() < 0.2
    assert lineup.hits(whitened, whitened, 1).mean() > 0.8


@pytest.mark.parametrize(("hits", "low", "high"), [(0, 0, 0.037), (10, 0.0552, 0.1744), (100, 0.963, 1)])
def test_intervals_are_wilsons(hits, low, high):
    assert astuple(rate(np.arange(100) < hits)) == pytest.approx((hits / 100, low, high), abs=1e-4)


def test_expression_is_not_read_by_remembering_people():
    rng = np.random.default_rng(0)
    people = np.repeat(np.arange(60), 4)
    faces, labels = rng.normal(size=(60, 200))[people], rng.integers(0, 2, 60)[people]
    assert read_correctly(faces, labels, people).mean() < 0.7


def test_the_audit_samples_people_and_tells_a_faint_blur_from_a_heavy_one(tmp_path):
    ward = Ward(tmp_path, 10, audit={"max_people": 8})
    audits = {}
    for strength in (0.002, 0.4):
        ward.dataset["anonymize"] = {"size": 320, "strength": strength}
        audits[str(strength)] = audited(ward)
    faint, heavy = audits.values()
    assert (faint["people"], faint["photos"], faint["chance"]) == (8, 16, {"rank1": 0.125, "rank5": 0.625})
    assert list(faint["attacks"]) == ["plain_gallery", "parrot", "thumbnail", "adaptive"]
    assert (
        faint["attacks"]["plain_gallery"]["rank1"]["value"] > heavy["attacks"]["plain_gallery"]["rank1"]["value"] + 0.3
    )
    assert faint["expression"]["anonymized"]["value"] > heavy["expression"]["anonymized"]["value"]
    assert faint["expression"]["untouched"]["low"] < 0.73  # Ten people prove no more, even with no error.
    assert faint["expression"]["loss"]["low"] < 0 < faint["expression"]["loss"]["high"]
    plotted = (
        privacy_chart({name: Risk(**each) for name, each in audits.items()})
        .axes[0]
        .containers[1]
        .lines[0]
        .get_xydata()
        .tolist()
    )
    assert plotted == [
        [heavy["attacks"]["plain_gallery"]["rank1"]["value"], heavy["expression"]["anonymized"]["value"]]
    ]


@pytest.mark.parametrize(
    ("source", "cause"), [({}, "There is one photo a person"), ({"subject_pattern": None}, "There are no subject ids")]
)
def test_it_says_what_it_cannot_measure(tmp_path, source, cause):
    ward = Ward(tmp_path, 0, source)
    for subject in range(3):
        add_person(ward.photos, subject, labels=["neutral"])
    result = audited(ward)
    assert (result["gallery"], list(result["attacks"])) == ("the same photo", ["plain_gallery"])
    assert result["notes"][0].startswith(cause)
    assert "expression" not in result


def test_it_does_not_apply_to_posture_photos(tmp_path):
    assert audited(Ward(tmp_path, 1, {"kind": "posture-photos"}))["applies"] is False
