"""The verdict on drift, from measures whose spread among people is known."""

import numpy as np
import pandas as pd
import pytest

from bedside.evaluation.drift import judge, profile_of, shareable


def people(count, seed, shift=0.0, files=4, rejected=0.0, named=True):
    """They differ by 0.1 in brightness, and a person's files by 0.01."""
    rng, owners = np.random.default_rng(seed), np.repeat(range(count), files)
    brightness = rng.normal(0.5 + shift, 0.1, count)[owners] + rng.normal(0, 0.01, len(owners))
    measures = pd.DataFrame({"brightness": brightness, "answer/pain": rng.random(len(owners)) < 0.3}, dtype=float)
    measures["confidence"] = 0.9
    if rejected:
        measures["rejected/no face"] = (rng.random(len(owners)) < rejected) * 1.0
    names = pd.Series(range(len(owners)))
    return profile_of(measures, pd.Series(owners) if named else names, names)


@pytest.mark.parametrize(("count", "files"), [(1, 200), (5, 1), (30, 4)])
def test_fresh_people_seldom_drift_however_many_files_each_has(count, files):
    verdicts = [judge(people(8, seed), people(count, 1000 + seed, files=files), True).verdict for seed in range(40)]
    assert verdicts.count("drift") <= 2


@pytest.mark.parametrize(
    ("new", "verdict", "moved"),
    [
        ({"count": 20}, "no-drift", ()),
        ({"count": 20, "shift": 0.25}, "drift", ("brightness",)),
        ({"count": 20, "rejected": 0.5}, "drift", ("rejected/no face",)),
        ({"count": 4}, "cannot-tell", ()),
        ({"count": 1, "shift": 1}, "drift", ("brightness",)),
        ({"count": 20, "named": False}, "cannot-tell", ()),
        ({"count": 20, "shift": 0.25, "named": False}, "cannot-tell", ()),
        ({"count": 20, "shift": 1, "named": False}, "drift", ("brightness",)),
    ],
)
def test_the_verdict_names_what_moved_and_needs_evidence(new, verdict, moved):
    found = judge(people(30, 0), people(seed=1, **new), new.get("named", True))
    assert (found.verdict, found.moved) == (verdict, moved)


def test_each_person_counts_once():
    measures = pd.DataFrame({"load": [1.0, 1, 1, 1, 1, 7]})
    load = profile_of(measures, pd.Series([*"aaaaab"]), pd.Series([*"xxxxyz"]))["load"]
    assert (load.mean, load.people, load.files_each) == (4, 2, 1.3)


def test_no_aggregate_of_fewer_than_five_people_is_kept():
    assert (shareable(people(4, 0)), len(shareable(people(5, 0)))) == ({}, 3)


def test_a_few_people_in_only_one_of_the_usual_poses_are_no_drift():
    def posing(count, poses, seed):
        owners = pd.Series(np.repeat(range(count), len(poses)))
        values = np.tile(poses, count) + np.random.default_rng(seed).normal(0, 0.06, len(owners))
        return profile_of(pd.DataFrame({"nose_colour": values, "confidence": 0.9}), owners, owners.index.to_series())

    verdicts = [judge(posing(30, [0, 0.3] * 2, seed), posing(5, [0.3], 99 + seed), True).verdict for seed in range(20)]
    assert set(verdicts) == {"no-drift"}


def test_a_baseline_in_which_nobody_got_an_answer_cannot_reassure():
    blind = {"rejected/no face": people(30, 0, rejected=1)["rejected/no face"]}
    assert judge(blind, blind, True).verdict == judge({}, people(30, 0), True).verdict == "cannot-tell"
