import cv2
import numpy as np
import pytest
import torch

from bedside.models.jitter import Jitter, cut_out


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


def test_no_jitter_leaves_every_pixel_in_place():
    images = torch.rand(2, 3, 64, 32)
    torch.testing.assert_close(Jitter(padding="zeros")(images), images, atol=1e-4, rtol=0)


def test_the_least_jitter_only_mirrors_some():
    images = torch.rand(32, 1, 6, 10)
    results = Jitter.of_faces(1e-7)(images)
    same, mirrored = ((results - each).abs().amax((1, 2, 3)) < 1e-4 for each in (images, images.flip(3)))
    assert (same ^ mirrored).all()
    assert 8 < mirrored.sum() < 24


def test_a_circle_stays_round_in_a_wide_crop():
    circle = cv2.circle(np.zeros((60, 180), np.float32), (90, 30), 10, 1, -1)
    for result in Jitter.of_faces(0.15)(torch.from_numpy(circle).expand(16, 1, 60, 180)):
        spreads = np.linalg.eigvalsh(np.cov(np.nonzero(result[0].numpy() > 0.5)))
        assert spreads[1] / spreads[0] < 1.15


def test_boxes_follow_their_images():
    corners = torch.randint(2, 70, (36, 2))
    boxes, images = torch.cat([corners, corners + 56], dim=1), torch.zeros(36, 1, 128, 128)
    for image, (left, top, right, bottom) in zip(images, boxes, strict=True):
        image[:, top:bottom, left:right] = 1
    moved, found = Jitter(zoom=0.2, shift_xy=(0.4, 0.4), mirror=True).with_boxes(images, boxes / 128)
    assert (found - boxes / 128).abs().max() > 0.2
    for image, box in zip(moved, found, strict=True):
        ys, xs = np.nonzero(image[0].numpy() > 0.5)
        assert [xs.min(), ys.min(), xs.max() + 1, ys.max() + 1] == pytest.approx(box.numpy() * 128, abs=1)


def test_a_bend_moves_parts_of_an_image_apart_by_no_more_than_its_limit():
    across = torch.arange(100.0).expand(8, 1, 100, 100)
    moves = (Jitter(bend_xy=(0.1, 0))(across) - across)[..., 10:-10]
    assert 3 < moves.abs().max() <= 5.001
    assert moves.flatten(1).std(dim=1).min() > 0.5


def test_a_cut_out_blanks_that_share_of_the_images():
    blanked = (cut_out(torch.ones(400, 1, 16, 8), 0.25, (0.6, 0.3)) == 0).flatten(1).any(dim=1)
    assert 75 < blanked.sum() < 125
