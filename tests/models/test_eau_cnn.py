import math

import cv2
import numpy as np
import pytest
import torch
from pydantic import ValidationError
from torch.nn import functional

from bedside.core.errors import BedsideError
from bedside.faces.alignment import aligned_face
from bedside.faces.picture import Picture
from bedside.models.eau_cnn.groups import GROUP_SETS, expression_weights
from bedside.models.eau_cnn.inputs import corners_xy, prepare
from bedside.models.eau_cnn.network import Network
from bedside.models.eau_cnn.settings import Options
from bedside.pipeline.params import validate
from support.classifier import phantom_face

GROUPS = GROUP_SETS["action-units"]
THREE = ["negative", "neutral", "positive"]
LIPS = {"parts": [[37]], "crop_hw": [30, 40], "convolutions": 3, "outputs": 10}


def sheets(options):
    return torch.from_numpy(prepare(phantom_face(), options)[None])


@pytest.mark.parametrize("name", GROUP_SETS)
def test_the_branches_sum_to_4096_at_the_papers_size(name):
    options, widths = Options(groups=name), []
    network = Network(options, list("abcdefg"))
    for branch in network.branches:
        branch.register_forward_hook(lambda _, given, output: widths.append(output.shape[1]))
    assert network(sheets(options))[0].shape == (1, 7)
    assert sum(widths) == 4096
    assert name != "action-units" or widths == [129, 290, 716, 704, 782, 717, 451, 307]


def test_corners_are_landmarks_midpoints_and_raised_points():
    landmarks = np.arange(68.0)[:, None] * [1, 10]
    assert corners_xy([3], landmarks, 256).tolist() == [[21, 200], [27, 250], [27, 270], [21, 210]]
    assert corners_xy([17], landmarks, 256).tolist() == [[39, 390], [16, 160], [29, 290], [28, 280]]


def test_the_43_regions_tile_the_face():
    landmarks = aligned_face(phantom_face(), 512).landmarks_xy
    outlines = [corners_xy([region], landmarks, 512).astype(np.float32) for region in range(1, 44)]
    covered = np.zeros((640, 640), np.uint8)
    for outline in outlines:
        cv2.fillPoly(covered, [outline.round().astype(np.int32)], 1)
    face = cv2.contourArea(cv2.convexHull(np.concatenate(outlines)))
    assert covered.sum() > 0.95 * face
    assert sum(map(cv2.contourArea, outlines)) < 1.05 * covered.sum()


def test_only_the_groups_around_an_eye_see_it():
    face = phantom_face()
    pixels = np.zeros_like(face.pixels)
    cv2.circle(pixels, face.landmarks_xy[36:42].mean(axis=0).round().astype(int).tolist(), 3, (255, 255, 255), -1)
    sheet = prepare(Picture(pixels, face.scene), Options())
    crops = np.split(sheet, np.cumsum([45, 45, 110, 140, 120, 110, 80]))
    assert [number for number, crop in enumerate(crops, 1) if crop.any()] == [1, 2, 3, 4]
    assert not crops[0][:, 45:].any()


def test_the_weights_match_values_worked_by_hand():
    # Disgust has groups 4 and 7, of 140×170 and 80×190.
    expected = [1, 1, 1, 1 + 23800 / 39000 * math.exp(-3), 1, 1, 1 + 15200 / 39000 * math.exp(-3), 1]
    assert expression_weights("disgust", GROUPS, bias=1) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("label", "raised"),
    [
        ("neutral", []),
        ("pain", []),
        ("surprise", [1, 6]),
        ("angry", [1, 2, 8]),
        ("smiling", [3, 5, 6]),
        ("positive", [3, 5, 6]),
        ("negative", [1, 2, 4, 5, 7, 8]),
    ],
)
def test_a_label_raises_its_expressions_groups(label, raised):
    assert [number for number, weight in enumerate(expression_weights(label, GROUPS, 0), 1) if weight > 1] == raised


@pytest.mark.parametrize(("weighted", "label"), [(True, "positive"), (True, "neutral"), (False, "positive")])
def test_the_weights_reach_the_loss_and_never_a_prediction(weighted, label):
    torch.manual_seed(0)
    options, given = Options(crop_scale=0.1, bias=0, expression_weights=weighted), []
    network, targets = Network(options, THREE), torch.tensor([THREE.index(label)])
    network.hidden.register_forward_pre_hook(lambda _, joined: given.append(joined[0][0]))
    plain = functional.cross_entropy(network(sheets(options))[0], targets)
    loss = network.loss(sheets(options), targets)
    fifth = slice(129 + 290 + 716 + 704, 129 + 290 + 716 + 704 + 782)
    raised = weighted and label == "positive"
    assert torch.allclose(given[1][fifth], given[0][fifth] * (1 + raised * 26400 / 74800 * math.exp(-3)))
    assert (loss != plain) == raised


def test_groups_of_ones_own_survive_a_round_trip():
    options = Options.model_validate_json(Options(groups=[LIPS, LIPS]).model_dump_json())
    assert sheets(options).shape == (1, 60, 40)
    assert Network(options, THREE)(sheets(options))[0].shape == (1, 3)


@pytest.mark.parametrize(
    ("groups", "message"),
    [
        ("organ", "Did you mean 'organs'"),
        ([], "unknown set of groups"),
        ([LIPS | {"parts": [[44]]}], "less than or equal to 43"),
        ([LIPS | {"convolutions": 5}], "46 px"),
    ],
)
def test_bad_groups_are_refused(groups, message):
    with pytest.raises(ValidationError, match=message):
        Options(groups=groups)


def test_face_crops_without_landmarks_are_refused_with_the_params():
    params = {"datasets": {"d": {"sources": ["s"]}}, "experiments": {"e": {"dataset": "d", "model": "eau-cnn"}}}
    with pytest.raises(BedsideError, match=r"locate\.landmarks"):
        validate(params | {"sources": {"s": {"kind": "face-crops", "locate": {"landmarks": False}}}})
