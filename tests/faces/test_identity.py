"""Descriptors here are drawn at random, as far apart as real people's are."""

from dataclasses import replace

import dlib
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bedside.dataset.split.same_person import matching
from bedside.faces import following, recognizer, weights
from bedside.faces.identity import SOMEONE_ELSE, UNCONFIRMED, Patient, Sighting, find_patient, find_patients
from bedside.faces.scene import AMBIGUOUS, NO_FACE
from bedside.faces.settings import Locate
from support.privacy import face, room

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
        (["A", "A", "a", "a", "b"], [0, 0, 0, 0, UNCONFIRMED]),
        (["A", "A", "A", "Ab", "b", "b"], [0, 0, 0, 0, UNCONFIRMED, UNCONFIRMED]),
        (["Ba", "Ba", "Ba", "A"], [AMBIGUOUS] * 3 + [0]),
        (["a"] * 10 + ["B"], [0] * 10 + [UNCONFIRMED]),
    ],
    ids=lambda case: " ".join(map(str, case))[:24],
)
def test_the_patient_is_whoever_recurs(pictures, verdicts):
    assert find_patients([seen(*pictures)]) == [verdicts]


def test_a_portrait_that_is_in_every_photo_is_not_the_patient():
    assert find_patients([seen("WA", "WA", "WA", "W", "W")]) == [[AMBIGUOUS] * 3 + [UNCONFIRMED] * 2]


def test_nor_is_one_over_a_patient_whose_face_is_hidden_for_most_of_the_night():
    night = seen(*["WA"] * 120, *["W"] * 280)
    night[200][0].box_xyxy[:] += 20
    assert set(find_patients([night])[0]) == {AMBIGUOUS, UNCONFIRMED}


def test_a_patient_who_lies_still_through_a_short_visit_keeps_their_labels():
    assert find_patients([seen(*["WB"] * 3, *["W"] * 7)]) == [[0] * 10]


@given(st.lists(st.lists(st.sampled_from("ABCDEbc"), max_size=3, unique=True), max_size=8), st.integers(0, 99))
def test_no_label_comes_from_a_visitor(scenes, seed):
    pictures = ["A"] * 9 + ["".join(scene) for scene in scenes if scene not in (["b"], ["c"])]
    (verdicts,) = find_patients([seen(*pictures, seed=seed)])
    assert {
        picture[verdict] for picture, verdict in zip(pictures, verdicts, strict=True) if isinstance(verdict, int)
    } <= {"A"}


def test_photos_that_vary_more_than_a_studios_are_kept():
    assert find_patients([seen(*"A" * 12, "B", spread=0.034)]) == [[0] * 12 + [SOMEONE_ELSE]]


def test_a_photo_of_the_patient_decides_even_against_whoever_is_seen_more():
    pictures = seen("B", "B", "B", "BA")
    patient = Patient.in_photo(seen("A", seed=1)[0][0].descriptor, pictures)
    assert find_patient(patient, pictures) == [SOMEONE_ELSE] * 3 + [1]


def test_a_profile_is_not_the_patients_just_for_staying_in_a_video_or_where_they_are_never_seen():
    video = [[replace(face, filmed=True) for face in frame] for frame in seen(*"AAAbbb")]
    assert find_patients([video]) == [[0] * 3 + [UNCONFIRMED] * 3]
    photos = seen(*"Bbb")
    assert find_patient(Patient.in_photo(PEOPLE[0], photos), photos) == [SOMEONE_ELSE] + [UNCONFIRMED] * 2


def test_a_visitor_gets_no_label_when_every_video_is_of_the_same_patient():
    videos = [seen("A", "A", "A", "BA", "C", seed=seed) for seed in range(4)]
    assert find_patients(videos) == [[0, 0, 0, 1, SOMEONE_ELSE]] * 4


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


def test_a_face_in_a_video_is_recognized_only_when_it_is_new_and_an_empty_room_searched_once(monkeypatch):
    searches, search = [], following.find_faces
    monkeypatch.setattr(following, "find_faces", lambda *given: searches.append(1) or search(*given))
    follower, descriptors = following.Follower(Locate(profiles="never")), []
    for second, person in enumerate([0, 0, 0, 7, None, None, None]):
        pixels = room(200, 160, *([] if person is None else [(face(person), 160, 20 + second, 0)]))
        descriptors += [each.descriptor for each in follower.sightings(pixels, follower.faces_in(pixels), second)]
    assert [each is descriptors[0] for each in descriptors] == [True, True, True, False]
    assert len(searches) == 5


def test_a_room_that_seems_unchanged_is_still_searched_now_and_then(monkeypatch):
    searches, follower = [], following.Follower(Locate())
    monkeypatch.setattr(following, "find_faces", lambda *given: searches.append(1) or [])
    for _ in range(70):
        follower.faces_in(room(64, 48))
    assert len(searches) == 3
