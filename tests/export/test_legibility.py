import multiprocessing
import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from PIL import Image

from bedside.core.parallel import map_forked
from bedside.evaluation.conditions import simulate
from bedside.export.legibility import COVERED, TOO_DARK, TOO_SMALL, TURNED, unreadable
from bedside.export.predictor import Predictor
from bedside.faces.geometry import resize
from bedside.faces.locator import DECODE_SIDE, locate_crop, locate_photo
from bedside.faces.picture import Picture
from bedside.faces.scene import JAW, NOSE_TIP, Scene
from bedside.faces.settings import Locate
from bedside.media.images import decode
from support.privacy import detector_or_skip, face, real_data


@pytest.fixture(scope="module")
def scene():
    return locate_photo(face(), Locate(profiles="never"))


def under_a_sheet(scene):
    hem = round(scene.landmarks_xy[NOSE_TIP, 1])
    return cv2.rectangle(face(), (0, hem), (320, 320), (225, 230, 240), -1)


@pytest.mark.parametrize(("width", "reason"), [(18, TOO_SMALL), (35, None)])
def test_a_face_must_be_wide_enough(scene, width, reason):
    side = round(320 * width / scene.patient_size)
    assert unreadable(Picture(resize(face(), (side, side)), scene.moved(side / 320))) == reason


@pytest.mark.parametrize(
    ("gain", "lift", "noise", "reason"), [(0.1, 0, 2, None), (0.01, 0, 0, TOO_DARK), (0.1, 120, 30, TOO_DARK)]
)
def test_darkness_is_the_lack_of_signal_whatever_the_brightness(scene, gain, lift, noise, reason):
    levels = gain * face() + np.random.default_rng(0).normal(lift, noise, (320, 320, 1))
    assert unreadable(Picture(levels.clip(0, 255).astype(np.uint8), scene)) == reason


def test_a_covered_mouth_matters_unless_the_classes_lie_in_the_eyes(scene):
    picture = Picture(under_a_sheet(scene), Scene(scene.box_xyxy, scene.landmarks_xy, trusted=False))
    assert [unreadable(picture, needs_mouth) for needs_mouth in (True, False)] == [COVERED, None]


def test_doubted_landmarks_do_not_make_a_face_behind_a_pillow_a_profile(scene):
    pixels = cv2.rectangle(face(), (0, 0), (round(scene.landmarks_xy[36, 0]) + 12, 320), (240, 240, 240), -1)
    assert unreadable(Picture(pixels, Scene(scene.box_xyxy, scene.landmarks_xy, trusted=False))) is None


@pytest.mark.parametrize(("view", "reason"), [("left_3quarter", None), ("left_profile", TURNED)])
def test_a_profile_cannot_be_read(view, reason):
    pixels = decode(next(real_data(f"london/neutral_{view}").glob("001_*")).read_bytes(), DECODE_SIDE)
    assert unreadable(Picture(pixels, locate_photo(pixels, Locate()))) == reason


def test_doubted_landmarks_of_a_turned_face_under_a_mask_lie_on_its_features():
    settings, errors = Locate(detector=detector_or_skip("yunet")), []
    for file in sorted(real_data("london/neutral_left_3quarter").iterdir())[:24]:
        clear = locate_photo(pixels := decode(file.read_bytes(), DECODE_SIDE), settings)
        masked = locate_photo(simulate("simulated-oxygen-mask", pixels, clear.landmarks_xy, file.name), settings)
        if not masked.trusted:
            errors.append(np.abs(masked.landmarks_xy - clear.landmarks_xy)[JAW.stop :].mean() / clear.patient_size)
    assert max(errors) < 0.1


@pytest.mark.parametrize("landmarks", [True, False])
def test_a_crop_of_48_pixels_can_be_read(scene, landmarks):
    left, top, right, bottom = scene.box_xyxy.astype(int)
    crop = resize(face()[top - 15 : bottom, left:right], (48, 48))
    assert unreadable(Picture(crop, locate_crop(crop, Locate(landmarks=landmarks)))) is None


def test_a_folder_gives_the_same_rows_with_two_workers(scene, tmp_path, monkeypatch):
    Image.fromarray(under_a_sheet(scene)).save(tmp_path / "0.png")
    Image.fromarray(face()).save(tmp_path / "1.png")
    shutil.copy(tmp_path / "1.png", tmp_path / "2.png")
    monkeypatch.setattr("bedside.export.pictures._PHOTOS_A_BATCH", 1)
    rows = Predictor("builtin").predict(tmp_path)
    assert [bool(row["label"]) for row in rows] == [False, True, True]
    monkeypatch.setenv("BEDSIDE_WORKERS", "2")
    assert Predictor("builtin").predict(tmp_path) == rows


def process_id(_):
    return os.getpid()


def works_alone(_=None):
    return set(map_forked(process_id, range(4), "ids", batch=1)) == {os.getpid()}


def test_neither_a_servers_thread_nor_a_daemon_forks(monkeypatch):
    monkeypatch.setenv("BEDSIDE_WORKERS", "2")
    monkeypatch.setenv("DASK_SCHEDULER_ADDRESS", "never-used")
    with multiprocessing.get_context("fork").Pool(1) as daemons, ThreadPoolExecutor() as threads:
        assert [works_alone(), daemons.apply(works_alone), threads.submit(works_alone).result()] == [False, True, True]
