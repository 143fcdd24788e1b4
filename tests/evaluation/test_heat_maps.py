import cv2
import numpy as np
import pytest
import torch

from bedside.evaluation.heat_maps import explain, grad_cam_plus_plus
from bedside.faces.alignment import aligned_face
from bedside.models.eau_cnn.inputs import FACE_SIDE, on_face, prepare
from support.classifier import CLASSES, experiment, phantom_face


def test_grad_cam_of_a_pooled_linear_head_is_the_class_activation_map():
    torch.manual_seed(0)
    trial = experiment(options={"idp": False, "image_size": 128})
    network, maps = trial.family.build(trial, CLASSES), []
    network.backbone.bn2.register_forward_hook(lambda _, given, output: maps.append(output[0].detach().numpy()))
    found = explain(network, trial, phantom_face())
    weight, bias = network.head()
    assert found.predicted == (weight @ maps[0].mean(axis=(1, 2)) + bias).argmax()
    expected = cv2.resize(np.einsum("c,chw->hw", weight[found.predicted], maps[0]).clip(0), (128, 128))
    assert found.heat["Grad-CAM"] == pytest.approx(expected / expected.max(), abs=1e-4)


def test_grad_cam_plus_plus_matches_values_worked_by_hand():
    activations, gradients = torch.tensor([[[1.0, 3.0]], [[2.0, 0.0]]]), torch.tensor([[[1.0, -1.0]], [[2.0, 0.5]]])
    # Each positive gradient g adds g × g² / (2g² + g³ × the channel's sum).
    first, second = 1 / (2 + 4), 8 / (8 + 8 * 2) + 0.125 / (0.5 + 0.125 * 2)
    assert grad_cam_plus_plus(activations, gradients)[0].tolist() == pytest.approx([first + 2 * second, 3 * first])


def test_eau_crops_go_back_to_where_they_came_from():
    options, face = experiment("eau-cnn", {"crop_scale": 1}).options, phantom_face()
    sheet, maps, top = prepare(face, options).astype(np.float32), [], 0
    for height, width in options.crop_sizes_hw:
        maps.append(sheet[top : top + height, :width])
        top += height
    picture, joined = on_face(face, options, maps)
    x, y = aligned_face(face, FACE_SIDE).landmarks_xy[36:].astype(int).T
    assert np.abs(joined - cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY))[y, x].mean() < 6
    assert not joined[:20].any()
