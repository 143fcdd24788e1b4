import cv2
import dlib
import numpy as np
import pytest

from bedside.faces import weights
from bedside.faces.cnn_detector import detect
from bedside.sources.phantoms.faces import draw


@pytest.mark.parametrize(
    ("people", "size_wh"),
    [(1, (136, 136)), (1, (202, 202)), (1, (301, 283)), (1, (150, 203)), (2, (371, 160)), (3, (480, 155))],
)
def test_it_finds_the_boxes_and_scores_that_dlib_finds(people, size_wh):
    photo = np.hstack([draw(person, "neutral") for person in range(people)])
    pixels = cv2.resize(photo, size_wh, interpolation=cv2.INTER_AREA)
    expected = dlib.cnn_face_detection_model_v1(str(weights.find(weights.CNN_DETECTOR)))(pixels, 0)
    found = detect(pixels)
    assert len(found) == people
    assert [box for box, _ in found] == [face.rect for face in expected]
    assert [score for _, score in found] == pytest.approx([face.confidence for face in expected], abs=1e-3)


def test_it_agrees_with_dlib_on_a_tall_narrow_picture():
    pixels = cv2.resize(np.vstack([draw(person, "neutral")[:, 40:280] for person in range(3)]), (115, 460))
    expected = dlib.cnn_face_detection_model_v1(str(weights.find(weights.CNN_DETECTOR)))(pixels, 0)
    assert [box for box, _ in detect(pixels)] == [face.rect for face in expected] != []


@pytest.mark.parametrize("shape", [(80, 80), (80, 480), (480, 80), (81, 97)])
def test_a_blank_picture_of_any_shape_has_no_face(shape):
    assert detect(np.full((*shape, 3), 128, np.uint8)) == []
