import numpy as np
import pytest
from PIL import Image

from bedside.faces.locator import DECODE_SIDE, find_faces, is_face_crop, locate_crop, locate_in_box, locate_photo
from bedside.faces.scene import AMBIGUOUS, NO_FACE, Scene, face_size
from bedside.faces.settings import Locate
from bedside.media.images import decode
from support.privacy import detector_or_skip, face, real_data, room

QUICK = Locate(profiles="never")


@pytest.fixture(scope="module")
def upright():
    return locate_photo(face(), QUICK).landmarks_xy


@pytest.fixture(params=["dlib", "yunet"])
def search(request):
    return Locate(detector=detector_or_skip(request.param), profiles="never")


def error(scene, truth):
    return np.linalg.norm(scene.landmarks_xy - truth, axis=1).mean() / face_size(truth)


def london(folder, person="001"):
    return decode(next(real_data(f"london/{folder}").glob(f"{person}_*")).read_bytes(), DECODE_SIDE)


@pytest.mark.parametrize("degrees", [45, 60, 90, 135, 180, 222, 270, 300])
def test_landmarks_follow_a_face_at_any_roll(search, upright, degrees):
    turned = np.array(Image.fromarray(face()).rotate(degrees, Image.Resampling.BILINEAR))
    as_complex = ((upright - 160) @ [1, 1j]) * np.exp(-1j * np.radians(degrees))
    scene = locate_photo(turned, search)
    assert scene.trusted
    assert error(scene, np.column_stack([as_complex.real, as_complex.imag]) + 160) < 0.04


def test_a_small_face_is_found(search, upright):
    scene = locate_photo(room(640, 480, (face(), 96, 400, 300)), search)
    assert error(scene, upright * 0.3 + (400, 300)) < 0.05


@pytest.mark.parametrize("has_visitor", [False, True])
def test_a_far_face_is_found_in_a_bare_room_and_beside_a_near_visitor(upright, has_visitor):
    far = np.rot90(face()[60:260, 60:260])
    pixels = room(
        1280, 720, (far, round(200 * 35 / face_size(upright)), 200, 500), *[(face(1), 500, 700, 0)] * has_visitor
    )
    faces = find_faces(pixels, Locate(detector=detector_or_skip("yunet")))
    assert len(faces) == 1 + has_visitor
    assert faces[-1].size == pytest.approx(35, abs=4)


def test_a_face_in_a_dim_room_is_found(search, upright):
    assert error(locate_photo(face() // 12, search), upright) < 0.03


@pytest.mark.parametrize("shape", [(1, 1), (3, 900), (120, 160)])
def test_a_picture_without_a_face_is_rejected(search, shape):
    noise = np.random.default_rng(0).integers(0, 255, (*shape, 3), dtype=np.uint8)
    assert locate_photo(noise, Locate(detector=search.detector)).reason == NO_FACE


@pytest.mark.parametrize(("side", "turns"), [(480, 0), (300, 1), (170, 0), (170, 3)])
def test_size_never_says_who_the_patient_is(search, side, turns):
    scene = locate_photo(room(980, 480, (face(), 480, 0, 0), (np.rot90(face(), turns), side, 490, 0)), search)
    assert scene.reason == AMBIGUOUS
    assert len(scene.others_xyxy) == 2


def test_a_crop_shows_a_face_or_does_not(search, upright):
    left, top = np.round(upright.mean(axis=0) - 80).astype(int)
    crops = [face()[top : top + 160, left : left + 160], face()[:60, :60], np.zeros((48, 48, 3), np.uint8)]
    assert [is_face_crop(crop, search.model_copy(update={"profiles": "fallback"})) for crop in crops] == [1, 0, 0]


def test_a_marked_box_says_who_the_patient_is(upright):
    pixels = room(800, 420, (face(1), 420, 0, 0), (face(), 320, 470, 50))
    box = np.concatenate([upright.min(axis=0), upright.max(axis=0)]) + (470, 50) * 2
    scene = locate_in_box(pixels, Scene(box), QUICK)
    assert scene.box_xyxy.tolist() == box.tolist()
    assert error(scene, upright + np.array([470, 50])) < 0.03


def test_a_crop_gets_landmarks_and_the_whole_picture_as_its_box(upright):
    corner = np.round(upright.mean(axis=0) - 80).astype(int)
    crop = face()[corner[1] : corner[1] + 160, corner[0] : corner[0] + 160]
    scene = locate_crop(crop, Locate())
    assert scene.box_xyxy.tolist() == [0, 0, 160, 160]
    assert error(scene, upright - corner) < 0.04
    assert locate_crop(crop, Locate(landmarks=False)).landmarks_xy is None


def test_a_profile_is_found_but_its_landmarks_are_not_trusted(search):
    scene = locate_photo(london("neutral_left_profile"), Locate(detector=search.detector))
    assert scene.reason is None
    assert not scene.trusted


def test_a_visitor_is_not_taken_for_a_patient_in_profile(search):
    both = np.hstack([london("neutral_left_profile", "010"), london("smiling_front")])
    assert locate_photo(both, Locate(detector=search.detector, profiles="always")).reason == AMBIGUOUS
