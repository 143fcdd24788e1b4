"""Descriptors here are drawn at random, as far apart as real people's are."""

from dataclasses import replace

import dlib
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bedside.dataset.split.same_person import matching
from bedside.faces import recognizer, weights
from bedside.faces.identity import SOMEONE_ELSE, UNCONFIRMED, find_patient
from bedside.faces.scene import AMBIGUOUS, NO_FACE
from bedside.faces.sightings import Sighting
from support.privacy import face

PEOPLE = np.random.default_rng(0).normal(0, 0.05, (26, 128))


def seen(*pictures, spread=0.02, seed=0):
    """A letter for each face: a capital from the front, a small one in profile. W is a portrait, which never moves."""
    rng = np.random.default_rng(seed)

    def sighting(letter):
        person = PEOPLE[ord(letter.upper()) - ord("A")]
        look = person if letter.isupper() else 0.6 * person[::-1]
        box = np.array([0, 0, 100, 100]) + (letter != "W") * rng.uniform(0, 200)
        return Sighting(look + rng.normal(0, spread, 128), letter.isupper(), box)

    return [list(map(sighting, picture)) for picture in pictures]


def strained(distance, x=0, way=0, clear=True):
    """A's face, so far from their usual look, as under a grimace or a mask."""
    return Sighting(PEOPLE[0] + distance * np.eye(128)[way], clear, np.array([x, 0, x + 100, 100]))


def other(letter, x):
    return replace(seen(letter)[0][0], box_xyxy=np.array([x, 0, x + 100, 100]))


def filmed(*frames, every=1):
    return [[replace(face, video="v", seconds=at * every) for face in faces] for at, faces in enumerate(frames)]


@pytest.mark.parametrize(
    ("pictures", "verdicts"),
    [
        (["A", "A", "BA", "AC", "D", ""], [0, 0, 1, 0, SOMEONE_ELSE, NO_FACE]),
        (["A", "BA"], [0, 1]),
        (["A"], [0]),
        (["AB"], [AMBIGUOUS]),
        (["AB", "BA"], [AMBIGUOUS] * 2),
        (["A", "B"], [UNCONFIRMED] * 2),
        (["A", "A", "B", "B"], [UNCONFIRMED] * 4),
        (["A", "A", "AA"], [0, 0, AMBIGUOUS]),
        (["A", "A", "A", "Ba", "Ab"], [0, 0, 0, AMBIGUOUS, 0]),
        (["A", "A", "b"], [0, 0, UNCONFIRMED]),
        (["A", "A", "AC", "a", "a", "b"], [0, 0, 0, 0, 0, UNCONFIRMED]),
        (["A", "A", "A", "Ab", "b", "b"], [0, 0, 0, 0, UNCONFIRMED, UNCONFIRMED]),
        (["Ba", "Ba", "Ba", "A"], [AMBIGUOUS] * 3 + [0]),
        (["a"] * 10 + ["B"], [0] * 10 + [UNCONFIRMED]),
    ],
    ids=lambda case: " ".join(map(str, case))[:24],
)
def test_the_patient_is_whoever_recurs(pictures, verdicts):
    assert find_patient(seen(*pictures)) == verdicts


def test_a_portrait_that_is_in_every_photo_is_not_the_patient():
    assert find_patient(seen("WA", "WA", "WA", "W", "W")) == [AMBIGUOUS] * 3 + [UNCONFIRMED] * 2


def test_nor_is_one_over_a_patient_whose_face_is_hidden_for_most_of_the_night():
    night = seen(*["WA"] * 120, *["W"] * 280)
    night[200][0].box_xyxy[:] += 20
    assert set(find_patient(night)) == {AMBIGUOUS, UNCONFIRMED}


def test_a_patient_who_lies_still_through_a_short_visit_keeps_their_labels():
    assert find_patient(seen(*["WB"] * 3, *["W"] * 7)) == [0] * 10
    still, visited = [strained(0)], [strained(0), other("B", 300)]
    assert find_patient(filmed(still, still, *[visited, still, still] * 3)) == [0] * 11


@given(st.lists(st.lists(st.sampled_from("ABCDEbc"), max_size=3, unique=True), max_size=8), st.integers(0, 99))
def test_no_label_comes_from_a_visitor(scenes, seed):
    pictures = ["A"] * 9 + ["".join(scene) for scene in scenes if scene not in (["b"], ["c"])] + ["b"]
    verdicts = find_patient(seen(*pictures, seed=seed))
    assert {
        picture[verdict] for picture, verdict in zip(pictures, verdicts, strict=True) if isinstance(verdict, int)
    } <= {"A"}


def test_photos_that_vary_more_than_a_studios_are_kept():
    assert find_patient(seen(*"A" * 12, "B", spread=0.034)) == [0] * 12 + [SOMEONE_ELSE]


def test_a_photo_of_the_patient_decides_even_against_whoever_is_seen_more():
    assert find_patient(seen("B", "B", "B", "BA"), PEOPLE[0]) == [SOMEONE_ELSE] * 3 + [1]


def test_a_profile_is_not_the_patients_just_for_staying_in_a_video_or_where_they_are_never_seen():
    assert find_patient(filmed(*[[other("A", 0)]] * 3, *[[other("b", 300)]] * 3)) == [0] * 3 + [UNCONFIRMED] * 3
    assert find_patient(seen(*"Bbb"), PEOPLE[0]) == [SOMEONE_ELSE] + [UNCONFIRMED] * 2
    assert find_patient(seen(*"AAb"), PEOPLE[0]) == [0, 0, UNCONFIRMED]


with_and_without_a_photo = pytest.mark.parametrize("photo", [None, PEOPLE[0]], ids=["recurring", "photo"])


@with_and_without_a_photo
@pytest.mark.parametrize(("calm", "in_pain"), [(1, 1), (5, 1), (3, 3), (1, 5)])
@pytest.mark.parametrize("clear", [True, False])
def test_a_lone_face_under_a_grimace_or_a_mask_is_the_subjects(photo, calm, in_pain, clear):
    photos = [[strained(0)] for _ in range(calm)] + [[strained(0.6, clear=clear)] for _ in range(in_pain)]
    assert find_patient(photos, photo) == [0] * (calm + in_pain)


@with_and_without_a_photo
def test_where_there_are_visitors_a_doubtful_face_counts_if_it_recurs_and_is_not_one_of_theirs(photo):
    known = [[strained(0)] for _ in range(5)] + [[strained(0), strained(0.58, 300, way=1)]]
    in_pain = [[strained(0.6)], [other("C", 300), strained(0.57)]]
    look_alike, once = [[strained(0.58, way=1)], [strained(0.6, way=1)]], [[strained(0.6, way=2)]]
    assert find_patient(known + in_pain + look_alike + once, photo)[6:] == [0, 1] + [UNCONFIRMED] * 3


@with_and_without_a_photo
@pytest.mark.parametrize("order", [1, -1])
def test_a_face_that_is_followed_without_a_break_stays_the_same_person(photo, order):
    looks = [strained(0), strained(0.4), *[strained(0.8)] * 6, *[strained(1.5, clear=False)] * 20, strained(0.8)]
    frames = [[look] for look in looks]
    frames[4].append(other("B", 300))
    assert find_patient(filmed(*frames[::order]), photo) == [0] * len(frames)


@with_and_without_a_photo
def test_after_a_break_the_patient_is_known_by_any_look_that_they_were_followed_into(photo):
    frames = [[strained(distance)] for distance in (0, 0, 0, 0, 0.4, 0.8)] + [[]] * 5 + [[strained(0.8)]] * 6
    assert find_patient(filmed(*frames), photo) == [0] * 6 + [NO_FACE] * 5 + [0] * 6


def test_beside_a_look_alike_the_patient_is_the_face_that_was_followed():
    alone, both = [strained(0)], [strained(0.3, 300), strained(0)]
    assert find_patient(filmed(alone, alone, both, both), PEOPLE[0]) == [0, 0, 1, 1]


def test_a_patient_whose_look_changes_is_not_outnumbered_by_a_visitor_whose_look_does_not():
    looks = [strained(distance) for distance in np.linspace(0, 0.9, 12)]
    frames = [[look, *[other("B", 300)] * (4 <= second < 8)] for second, look in enumerate(looks)]
    assert find_patient(filmed(*frames, *[[other("B", 300)]] * 3)) == [0] * 12 + [SOMEONE_ELSE] * 3


def test_a_track_ends_at_a_cut_a_long_gap_or_the_end_of_its_video():
    patient = [[strained(0)]] * 4
    assert find_patient(filmed(*patient, [other("B", 0)], [other("b", 0)]))[4:] == [SOMEONE_ELSE] * 2
    assert find_patient(filmed(*patient, [other("b", 0)], every=3))[4] == UNCONFIRMED
    assert find_patient([*filmed(*patient), [replace(other("b", 0), video="next")]])[4] == UNCONFIRMED


def test_a_visitor_is_not_alone_while_the_patients_face_is_missed_for_a_moment():
    both, visitor = [strained(0), other("B", 300)], [other("B", 300)]
    assert find_patient(filmed(both, both, visitor, visitor)) == [AMBIGUOUS] * 4
    assert find_patient(filmed(both, visitor), PEOPLE[0]) == [0, SOMEONE_ELSE]


def test_one_person_under_several_ids_is_found_and_look_alikes_do_not_chain():
    means = {f"P{number}": person for number, person in enumerate(PEOPLE)}
    assert matching(means) == []
    again = {name: seen("A", spread=0.015, seed=seed)[0][0].descriptor for seed, name in enumerate("XY")}
    assert matching(means | again) == [["P0", "X", "Y"]]
    chain = {f"C{step}": PEOPLE[1] + 0.3 * step * np.eye(128)[0] for step in range(1, 6)}
    assert all(len(group) == 2 for group in matching(means | chain))
    assert matching({name: mean / 4 for name, mean in means.items()}) == []


def test_the_recognizer_gives_dlibs_own_descriptor():
    chip = np.ascontiguousarray(face()[85:235, 85:235])
    theirs = dlib.face_recognition_model_v1(str(weights.find(weights.RECOGNIZER))).compute_face_descriptor(chip)
    assert recognizer.describe_chip(chip) == pytest.approx(np.array(theirs), abs=1e-4)
