import cv2
import numpy as np
import pytest

from bedside.faces.alignment import aligned_face, boxed_face
from bedside.faces.picture import Picture
from bedside.faces.scene import Scene
from support.classifier import phantom_face


def moved(example, degrees, scale):
    matrix = cv2.getRotationMatrix2D((160, 160), degrees, scale)
    matrix[:, 2] += 240
    points = (example.landmarks_xy - 0.5) @ matrix[:, :2].T + matrix[:, 2] + 0.5
    return Picture(cv2.warpAffine(example.pixels, matrix, (800, 800), flags=cv2.INTER_CUBIC), Scene(None, points))


@pytest.mark.parametrize(("degrees", "scale"), [(90, 1), (180, 0.7), (-37, 2.2)])
def test_a_face_aligns_the_same_at_any_roll_and_size(degrees, scale):
    upright, found = aligned_face(phantom_face(), 96), aligned_face(moved(phantom_face(), degrees, scale), 96)
    assert found.landmarks_xy == pytest.approx(upright.landmarks_xy, abs=1e-3)
    assert np.abs(found.pixels.astype(int) - upright.pixels).mean() < 2
    assert found.landmarks_xy[36:42].mean(axis=0) / 96 == pytest.approx([0.33, 0.31], abs=0.04)
    assert found.landmarks_xy[42:48].mean(axis=0) / 96 == pytest.approx([0.67, 0.31], abs=0.04)


@pytest.mark.parametrize("side", [50, 400])
def test_landmarks_stay_on_their_pixels(side):
    pixels = np.zeros((200, 200, 3), np.uint8)
    pixels[76:84, 56:64] = 255
    face = boxed_face(Picture(pixels, Scene(np.array([20, 40, 140, 140]), np.tile([60.0, 80.0], (68, 1)))), side)
    moments = cv2.moments(face.pixels[..., 0])
    centre = np.array([moments["m10"], moments["m01"]]) / moments["m00"] + 0.5
    assert face.landmarks_xy[0] == pytest.approx([side / 3, side * 5 / 12])
    assert centre == pytest.approx(face.landmarks_xy[0], abs=0.15)


def test_fine_stripes_shrink_to_grey():
    stripes = np.tile(np.array([0, 255], np.uint8), (640, 320))[..., None].repeat(3, axis=2)
    assert np.ptp(boxed_face(Picture(stripes), 64).pixels) <= 2


@pytest.mark.parametrize("landmarks", [None, np.full((68, 2), 5.0)])
def test_without_usable_landmarks_the_box_is_cropped(landmarks):
    pixels = np.random.default_rng(0).integers(0, 256, (64, 64, 3), dtype=np.uint8)
    face = aligned_face(Picture(pixels, Scene(np.array([8, 16, 40, 48]), landmarks)), 32)
    assert np.array_equal(face.pixels, pixels[16:48, 8:40])
