import cv2
import numpy as np
import pytest

from bedside.faces import weights, yunet_network
from support.privacy import detector_or_skip, face, room


@pytest.mark.parametrize("size_wh", [(640, 480), (517, 403), (421, 700)])
def test_it_gives_opencvs_own_boxes_points_and_scores(size_wh):
    detector_or_skip("yunet")
    pixels = room(*size_wh, (face(), 96, 20, 30), (face(1), 250, 150, 140))
    opencvs = cv2.FaceDetectorYN.create(str(weights.find(weights.YUNET)), "", size_wh, score_threshold=0.25)
    _, expected = opencvs.detect(cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR))
    assert len(expected) >= 2
    np.testing.assert_allclose(yunet_network.detect(pixels, 0.25), expected, atol=0.01)


def test_a_blank_picture_of_one_pixel_has_no_rows():
    detector_or_skip("yunet")
    assert yunet_network.detect(np.zeros((1, 1, 3), np.uint8), 0.25).shape == (0, 15)
