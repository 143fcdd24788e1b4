import cv2
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from bedside.dataset.augmentation import augment
from bedside.dataset.settings import Augment
from bedside.faces.picture import Picture
from bedside.faces.scene import Scene

GEOMETRY_ONLY = {"brightness": 0, "contrast": 0, "saturation": 0, "noise": 0, "greyscale": 0}
RIGHT_EYE_CORNER, LEFT_EYE_CORNER = 36, 45


def marked():
    """A blue disc that fills its box, with a red dot on the right eye's corner and a green one on the left's."""
    pixels = np.zeros((160, 160, 3), np.uint8)
    landmarks = np.full((68, 2), 80, np.float32)
    landmarks[[RIGHT_EYE_CORNER, LEFT_EYE_CORNER]] = (55, 60), (95, 62)
    cv2.circle(pixels, (75, 78), 40, (0, 0, 255), -1)
    cv2.circle(pixels, (55, 60), 3, (255, 0, 255), -1)
    cv2.circle(pixels, (95, 62), 3, (0, 255, 255), -1)
    return Picture(pixels, Scene(np.array([35, 38, 116, 119], np.float32), landmarks))


@given(st.integers(0, 2**63), st.booleans())
def test_the_box_and_landmarks_follow_the_pixels(seed, flip):
    copy = augment(marked(), Augment(flip=flip, **GEOMETRY_ONLY), seed)
    red, green, blue = (np.argwhere(copy.pixels[..., channel] > 127)[:, ::-1] for channel in range(3))
    right, left = (green, red) if flip else (red, green)
    np.testing.assert_allclose(copy.landmarks_xy[RIGHT_EYE_CORNER], right.mean(axis=0), atol=1)
    np.testing.assert_allclose(copy.landmarks_xy[LEFT_EYE_CORNER], left.mean(axis=0), atol=1)
    np.testing.assert_allclose(copy.box_xyxy, [*blue.min(axis=0), *blue.max(axis=0) + 1], atol=2)


def test_a_seed_gives_one_copy_whatever_came_before():
    first = augment(marked(), Augment(), 7).pixels
    other = augment(marked(), Augment(), 8).pixels
    assert np.array_equal(augment(marked(), Augment(), 7).pixels, first)
    assert not np.array_equal(other, first)


def test_a_face_crop_keeps_its_whole_box():
    crop = Picture(marked().pixels, Scene(np.array([0, 0, 160, 160], np.float32)))
    assert augment(crop, Augment(), 1).box_xyxy.tolist() == [0, 0, 160, 160]
