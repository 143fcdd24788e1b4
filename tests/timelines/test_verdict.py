"""When a turn was overdue, and what counts as evidence of one."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bedside.sources.phantoms import mats
from bedside.timelines.episodes import Episode, seconds_in
from bedside.timelines.verdict import judge
from support.nights import FAULTS, lying, night_of, with_fault


def judged(*stretches):
    ends = 60 * np.cumsum([minutes for _, minutes in stretches])
    episodes = [Episode(end - 60 * minutes, end, state) for (state, minutes), end in zip(stretches, ends, strict=True)]
    return judge(episodes, 120 * 60, 15 * 60)


@pytest.mark.parametrize(
    ("night", "verdict", "overdue", "at_worst", "turns"),
    [
        ([("supine", 165), ("left", 100), ("empty", 15), ("right", 140)], "overdue", 65, 65, 2),
        ([("left", 120), ("right", 120)], "on-time", 0, 0, 1),
        ([("left", 100), ("supine", 10), ("left", 30)], "overdue", 10, 10, 0),
        ([("left", 100), ("supine", 15), ("left", 100)], "on-time", 0, 0, 2),
        ([("left", 100), ("supine", 8), ("empty", 8), ("left", 100)], "on-time", 0, 0, 1),
        ([("left", 27), ("supine", 3)] * 8, "overdue", 96, 96, 0),
        ([("right", 110), ("right-roll-30", 20), ("right-fetal", 10)], "overdue", 20, 20, 0),
        ([("left", 100), ("no-data", 20), ("left", 100)], "cannot-tell", 0, 100, 0),
        ([("left", 100), ("no-data", 10), ("left", 15)], "overdue", 5, 5, 0),
        ([("left", 130), ("unknown", 60), ("left", 30)], "overdue", 10, 100, 0),
        ([("left", 100), ("supine", 8), ("no-data", 2), ("supine", 8), ("left", 100)], "cannot-tell", 0, 82, 0),
        ([("left", 60), ("no-data", 30), ("right", 60)], "on-time", 0, 0, 1),
        ([("left", 60), ("no-data", 30), ("right", 100)], "cannot-tell", 0, 10, 1),
        ([("left", 60), ("right", 60), ("no-data", 70)], "cannot-tell", 0, 10, 1),
        ([("left", 60)], "on-time", 0, 0, 0),
        ([("empty", 40), ("left", 100)], "on-time", 0, 0, 0),
        ([("left", 10)], "cannot-tell", 0, 10, 0),
        ([("left", 40), ("no-data", 50)], "cannot-tell", 0, 90, 0),
        ([("empty", 300)], "cannot-tell", 0, 300, 0),
    ],
)
def test_a_night_is_worked_out_at_best_and_at_worst(night, verdict, overdue, at_worst, turns):
    found = judged(*night)
    minutes = [seconds_in(each) / 60 for each in (found.overdue, found.possibly_overdue)]
    assert (found.verdict, *minutes, len(found.turns)) == (verdict, overdue, at_worst, turns)


STRETCH = st.tuples(st.sampled_from(["supine", "left", "right", "empty"]), st.integers(1, 130), st.booleans())


@given(st.lists(STRETCH, min_size=1, max_size=8))
def test_hiding_part_of_an_overdue_night_never_makes_it_on_time(stretches):
    whole = judged(*((state, minutes) for state, minutes, _ in stretches))
    hidden = judged(*(("no-data" if is_hidden else state, minutes) for state, minutes, is_hidden in stretches))
    assert seconds_in(hidden.possibly_overdue) >= seconds_in(whole.overdue)
    assert hidden.verdict != "on-time" or whole.verdict == "on-time"


@pytest.mark.parametrize("fault", FAULTS)
def test_no_fault_put_into_an_unturned_night_makes_it_on_time(fault):
    """Even with a model that takes every faulty frame for another position, and is sure."""
    for seed in range(4):
        rng = np.random.default_rng([seed, *fault.encode()])
        frames, faulty = with_fault(mats.record(seed, rng.choice(mats.POSTURES[:7]), frames=32), fault, rng)
        night = night_of(frames, lambda number, _, faulty=faulty: "left" if number in faulty else "supine", step=300)
        assert night.verdict != "on-time", seed


def night_from(*parts):
    """From (what the model says, frames five minutes apart)."""
    said = [state for state, frames in parts for _ in frames]
    return night_of(np.concatenate([frames for _, frames in parts]), lambda number, _: said[number], step=300)


@pytest.mark.parametrize("rest", [0, 44])
@pytest.mark.parametrize("state", ["right", "supine", "empty"])
def test_a_real_turn_or_absence_is_relief(state, rest):
    night = night_from(
        *((name, rest + lying(name, count, count)) for name, count in [("left", 20), (state, 4), ("left", 21)])
    )
    assert night.verdict == "on-time"
    assert [(each.state, each.seconds / 60) for each in night.episodes] == [("left", 100), (state, 20), ("left", 105)]


@pytest.mark.parametrize(
    "frames",
    [
        0 * lying("empty", 4),
        lying("empty", 4),
        44 + lying("empty", 4) * (np.arange(32) < 3),
        44 + lying("left", 4) // 50,
        44 + lying("empty", 4) + lying("left", 4, 3) * (np.arange(64) < 6)[:, None],
    ],
    ids=["flat", "another resting level", "alive only at one edge", "the body's trace", "only the head is left"],
)
def test_a_mat_that_has_failed_is_not_an_empty_bed(frames):
    night = night_from(("left", 44 + lying("left", 20, 1)), ("supine", frames), ("left", 44 + lying("left", 20, 2)))
    assert (night.verdict, night.seconds_in_state) == ("cannot-tell", {"left": 12_000, "no-data": 1200})


def test_chance_repeats_and_lone_bad_frames_do_not_break_a_relief():
    rng, stretches = np.random.default_rng(0), [("left", 30), ("right", 16), ("left", 30)]
    frames = np.concatenate([lying(state, 40)[rng.integers(40, size=count)] for state, count in stretches])
    frames[38] = 0
    night = night_of(frames, lambda number, _: "right" if 30 <= number < 46 else "left", turn_every=40)
    assert (night.verdict, night.seconds_in_state["right"]) == ("on-time", 960)


@pytest.mark.parametrize(
    "noise", [lambda rng, size: rng.poisson(0.003, size), lambda rng, size: rng.integers(8, size=size)]
)
def test_an_empty_bed_may_be_very_quiet_or_a_little_noisy(noise):
    bare = noise(np.random.default_rng(0), (20, *mats.GRID))
    night = night_of(np.concatenate([lying("left", 5), bare, lying("left", 5, 1)]), lambda *_: "left")
    assert night.seconds_in_state == {"left": 600, "empty": 1200}


@pytest.mark.parametrize(("counts", "verdict"), [((20, 6, 20), "overdue"), ((20, 20, 0), "cannot-tell")])
def test_a_model_that_changes_its_mind_about_a_still_body_shows_no_turn(counts, verdict):
    parts = zip(("left", "supine", "left"), counts, strict=True)
    assert (
        night_from(*((state, lying("left", count, at)) for at, (state, count) in enumerate(parts))).verdict == verdict
    )


def test_a_heavy_moment_does_not_empty_the_bed():
    night = night_from(("left", 5 * lying("left", 6)), ("left", lying("left", 30, 1)))
    assert night.seconds_in_state == {"left": 10_800}


def test_a_pillow_is_not_a_patient_however_long_it_lies_there():
    pillow = lying("empty", 40) + np.pad(np.full((10, 20), 30), [(50, 4), (6, 6)])
    night = night_from(("left", lying("left", 6)), ("supine", pillow))
    assert night.seconds_in_state == {"left": 1800, "empty": 12_000}


def test_a_body_is_not_an_empty_bed_beside_one_that_reads_eight_times_too_high():
    night = night_from(("left", 8 * lying("left", 20)), ("right", lying("right", 20)[:, ::-1]))
    assert "empty" not in night.seconds_in_state
