import numpy as np
import pytest

from bedside.faces import tracker
from bedside.faces.settings import Locate
from support.privacy import detector_or_skip, face, room


@pytest.fixture
def searches(monkeypatch):
    calls, search = [], tracker.find_faces
    monkeypatch.setattr(tracker, "find_faces", lambda *given: calls.append(1) or search(*given))
    return calls


@pytest.fixture(params=["dlib", "yunet"])
def follower(request):
    return tracker.Follower(Locate(detector=detector_or_skip(request.param), profiles="never"), "v")


def test_a_head_is_sought_where_it_lay_and_recognized_only_when_it_is_new(follower, searches):
    descriptors = []
    for second, person in enumerate([0, 0, 0, 7, None, None, 7]):
        pixels = room(200, 160, *([] if person is None else [(face(person), 160, 20 + second, 0)]))
        faces = follower.faces_in(pixels, second)
        descriptors += [each.descriptor for each in follower.sightings(pixels, faces, second)]
    assert [each is descriptors[0] for each in descriptors] == [True, True, True, False, False]
    assert len(searches) == 2  # At the start, and when the face was lost.


def test_a_visitor_is_noticed_at_once_beside_a_restless_patient(follower):
    visitor = face(7)[40:280, 40:280], 110, 280, 20
    frames = [room(400, 160, (face()[40:280, 40:280], 110, 20 + 2 * at, 20), *[visitor] * (at == 3)) for at in range(5)]
    assert [len(follower.faces_in(pixels, second)) for second, pixels in enumerate(frames)] == [1, 1, 1, 2, 1]


@pytest.mark.parametrize(("flicker", "seconds_apart", "count"), [(0, 1, 3), (50, 1, 9), (50, 0.04, 9), (50, 12, 70)])
def test_an_empty_room_is_searched_now_and_then(monkeypatch, flicker, seconds_apart, count):
    calls, follower, rng = [], tracker.Follower(Locate(), "v"), np.random.default_rng(0)
    monkeypatch.setattr(tracker, "find_faces", lambda *given: calls.append(1) or [])
    for frame in range(70):
        follower.faces_in(rng.integers(0, flicker + 1, (48, 64, 3), np.uint8), frame * seconds_apart)
    assert len(calls) == count
