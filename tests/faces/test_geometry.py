import numpy as np
import pytest

from bedside.anonymize.surrogate.basis import Mesh
from bedside.faces.geometry import PADDING, Letterbox, similarity, transform, warp
from bedside.faces.scene import MIRRORED_ORDER, Scene


def centre_of_mass(pixels):
    ys, xs = np.indices(pixels.shape) + 0.5
    return np.array([(xs * pixels).sum(), (ys * pixels).sum()]) / pixels.sum()


def spot(size_wh, place_xy, sigma):
    ys, xs = np.indices(size_wh[::-1]) + 0.5
    return np.exp(-((xs - place_xy[0]) ** 2 + (ys - place_xy[1]) ** 2) / (2 * sigma**2)).astype(np.float32)


@pytest.mark.parametrize("seed", range(20))
def test_points_follow_a_warp(seed):
    rng = np.random.default_rng(seed)
    place = rng.uniform(90, 110, 2)
    matrix = similarity(np.array([100, 100]), rng.uniform(0, 360), rng.uniform(0.15, 2), np.array([80, 80]))
    warped = warp(spot((200, 200), place, 8), matrix, (160, 160))
    assert centre_of_mass(warped) == pytest.approx(transform(place, matrix), abs=0.15)


@pytest.mark.parametrize("seed", range(20))
def test_boxes_follow_the_letterbox(seed):
    rng = np.random.default_rng(seed)
    width, height = rng.integers(60, 400, 2).tolist()
    photo = np.zeros((height, width, 3), np.uint8)
    photo[10:40, 20:50] = 255
    letterbox = Letterbox((width, height), int(rng.integers(100, 500)))
    square = letterbox.fit(photo)
    ys, xs = np.nonzero(square[..., 0] > 128)
    box = letterbox.place(Scene(np.array([20.0, 10, 50, 40]))).box_xyxy
    assert square.shape == (letterbox.side, letterbox.side, 3)
    assert box == pytest.approx([xs.min(), ys.min(), xs.max() + 1, ys.max() + 1], abs=1.1)


def test_a_wide_photo_is_padded_not_stretched():
    square = Letterbox((200, 100), 64).fit(np.zeros((100, 200, 3), np.uint8))
    assert square[:, 0, 0].tolist() == [PADDING] * 16 + [0] * 32 + [PADDING] * 16


def test_mirroring_swaps_the_sides_of_the_face():
    assert MIRRORED_ORDER[MIRRORED_ORDER].tolist() == list(range(68))
    assert MIRRORED_ORDER[[0, 17, 31, 36, 39, 41, 48, 59, 60, 67]].tolist() == [16, 26, 35, 45, 42, 46, 54, 55, 64, 65]
    assert np.flatnonzero(np.arange(68) == MIRRORED_ORDER).tolist() == [8, 27, 28, 29, 30, 33, 51, 57, 62, 66]


def test_a_morph_carries_a_landmark_to_its_new_place():
    before = np.array([[10.0, 10], [54, 10], [10, 54], [54, 54], [30.5, 30.5]])
    after = np.array([*before[:4], [36.5, 27.5]])
    morphed = Mesh(after, 64).morph(spot((64, 64), before[4], 1.5), before)
    assert morphed[27, 36] == pytest.approx(1)
