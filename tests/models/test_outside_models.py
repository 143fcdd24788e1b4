"""Models that Bedside does not define: a user's own module, and timm's classifiers."""

from dataclasses import replace

import numpy as np
import pytest
import timm
import torch
from safetensors.torch import save_file

from bedside.core.errors import BedsideError
from bedside.core.files import write_text
from bedside.core.workspace import Workspace
from bedside.evaluation.heat_maps import draw_heat_maps
from bedside.models.conversion import check_onnx, write_onnx
from bedside.models.own_model.code import own_fingerprint
from bedside.models.runtime import network_input
from bedside.training.fit import fit
from bedside.training.prediction import load_network, predict
from support.classifier import CLASSES, experiment, job, patches

NETS = """
import torch
from torch import nn

from blocks import block


class Small(nn.Module):
    def __init__(self, num_classes, width=4):
        super().__init__()
        self.body, self.head = block(width), nn.LazyLinear(num_classes)

    def forward(self, images):
        maps = self.body(images)
        return self.head(maps.view(len(maps), -1))


def flat(classes):
    return nn.Sequential(nn.Flatten(), nn.Linear(3 * 16 * 16, classes))


def fixed(classes):
    return nn.Sequential(nn.Flatten(), nn.Linear(3 * 16 * 16, 7))


def faulty(classes):
    return undefined
"""
BLOCKS = """
from torch import nn


def block(width):
    return nn.Sequential(nn.Conv2d(3, width, 3, 2), nn.BatchNorm2d(width), nn.ReLU(inplace=True))
"""


@pytest.fixture
def workspace(tmp_path, monkeypatch):
    for name, text in {"params.yaml": "", "dvc.yaml": "", "own/nets.py": NETS, "own/blocks.py": BLOCKS}.items():
        write_text(tmp_path / name, text)
    monkeypatch.chdir(tmp_path)
    return Workspace(tmp_path)


def exported_difference(work, folder):
    network = load_network(work.out, work.experiment, CLASSES)
    inputs = [network_input(example, work.experiment) for example in work.val]
    write_onnx(network, inputs[0], ["logits", "features"], folder / "model.onnx")
    return check_onnx(network, inputs, folder / "model.onnx")


@pytest.mark.parametrize(("frames", "features"), [(False, 8 * 47 * 47), (True, 8 * 31 * 15)])
def test_a_module_learns_from_photos_or_frames_and_exports(workspace, tmp_path, frames, features):
    options = {"arguments": {"width": 8}, "jitter": 0.02}
    work = job(tmp_path, experiment("own/nets.py:Small", options, epochs=3))
    work = replace(work, train=patches(tmp_path / "t", 40, frames=frames), val=patches(tmp_path / "v", 6, 1, frames))
    fit(work)
    found = predict(work.out, work.experiment, CLASSES, work.val)
    assert found.scores.argmax(axis=1).tolist() == work.val.targets(CLASSES).tolist()
    assert found.embeddings.shape == (6, features)
    assert exported_difference(work, tmp_path) < 1e-3
    draw_heat_maps(tmp_path / "heat.png", work.out, work.experiment, CLASSES, [work.val.load(0)], ["x"])
    assert (tmp_path / "heat.png").exists()
    assert not list(tmp_path.rglob("__pycache__"))


def test_a_network_with_no_convolution_gets_no_heat_map(workspace, tmp_path):
    work = job(tmp_path, experiment("own/nets.py:flat", {"image_size": 16}, epochs=1))
    fit(work)
    draw_heat_maps(tmp_path / "heat.png", work.out, work.experiment, CLASSES, [work.val.load(0)], ["x"])
    assert not (tmp_path / "heat.png").exists()


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        ("own/absent.py:Small", {}, "no own/absent.py in the workspace"),
        ("../nets.py:Small", {}, "in the workspace"),
        ("own/nets.py:Large", {}, "no attribute 'Large'"),
        ("own/nets.py:Small", {"arguments": {"depth": 2}}, "unexpected keyword argument 'depth'"),
        ("own/nets.py:faulty", {}, r"NameError.*\(nets.py, line 27\)"),
        ("own/nets.py:flat", {}, r"fails on a batch of shape \(2, 3, 96, 96\)"),
        ("own/nets.py:fixed", {"image_size": 16}, r"2 classes the model gives \(2, 7\)"),
        ("timm/resnet81", {}, "Near it: .*resnet18"),
        ("timm/resnet18.nothing", {}, "It has: .*a1_in1k"),
        ("timm/test_resnet", {"arguments": {"depth": 2}}, "Check options.arguments"),
    ],
)
def test_a_mistake_is_named(workspace, tmp_path, model, options, message):
    with pytest.raises(BedsideError, match=message):
        fit(job(tmp_path, experiment(model, options)))


def test_the_fingerprint_follows_code_and_named_files_but_not_comments(workspace, tmp_path):
    settings, found = experiment("own/nets.py:Small", {"arguments": {"start": "start.bin"}}), []
    for name, text in [
        ("start.bin", "one"),
        ("own/blocks.py", f'"""Blocks."""\n# A remark.\n{BLOCKS}'),
        ("own/unused.py", "x = 1"),
        ("own/blocks.py", BLOCKS.replace("3, 2", "5, 2")),
        ("own/nets.py", NETS.replace("width=4", "width=5")),
        ("start.bin", "two"),
    ]:
        write_text(tmp_path / name, text)
        found.append(tuple(own_fingerprint(workspace, settings)))
    assert [found.index(each) for each in found] == [0, 0, 0, 3, 4, 5]
    write_text(tmp_path / "own/blocks.py", "\ndef (")
    with pytest.raises(BedsideError, match=r"blocks\.py, line 2"):
        own_fingerprint(workspace, settings)


@pytest.mark.parametrize("name", ["test_vit", "test_convnext", "test_efficientnet"])
def test_a_timm_classifier_trains_at_our_size_and_exports(tmp_path, name):
    work = job(tmp_path, experiment(f"timm/{name}", {"image_size": 64}, epochs=1))
    assert np.isfinite(fit(work).history[0]["val_loss"])
    assert exported_difference(work, tmp_path) < 1e-3
    draw_heat_maps(tmp_path / "heat.png", work.out, work.experiment, CLASSES, [work.val.load(0)], ["x"])
    assert (tmp_path / "heat.png").exists()


@pytest.mark.parametrize(
    ("model", "options", "loads"),
    [
        ("timm/test_vit.r160_in1k", {}, True),
        ("timm/test_vit", {"pretrained": True}, True),
        ("timm/test_vit", {}, False),
        ("timm/test_vit.r160_in1k", {"pretrained": False}, False),
    ],
)
def test_timm_weights_are_taken_when_the_params_ask(tmp_path, monkeypatch, model, options, loads):
    published = timm.create_model("test_vit")
    (tmp_path / "test_vit.r160_in1k").mkdir()
    save_file(published.state_dict(), tmp_path / "test_vit.r160_in1k" / "model.safetensors")
    monkeypatch.setenv("BEDSIDE_MODELS", str(tmp_path))
    work = job(tmp_path, experiment(model, options | {"image_size": 64}, epochs=1, learning_rate=1e-9))
    fit(work)
    trained = load_network(work.out, work.experiment, CLASSES).module
    assert torch.allclose(trained.blocks[0].attn.qkv.weight, published.blocks[0].attn.qkv.weight, atol=1e-6) == loads


def test_dinov2s_weights_are_renamed_and_early_blocks_learn_slower(tmp_path):
    torch.manual_seed(0)
    shapes = {"embeddings.cls_token": (1, 1, 8), "embeddings.position_embeddings": (1, 1370, 8)}
    layers = {"embeddings.patch_embeddings.projection": (8, 3, 14, 14), "layernorm": (8,)}
    for block in ("encoder.layer.0", "encoder.layer.1"):
        square = ["attention.output.dense", *(f"attention.attention.{part}" for part in ("query", "key", "value"))]
        own = dict.fromkeys(square, (8, 8)) | {"norm1": (8,), "norm2": (8,), "mlp.fc1": (32, 8), "mlp.fc2": (8, 32)}
        layers |= {f"{block}.{name}": shape for name, shape in own.items()}
        shapes |= {f"{block}.layer_scale{number}.lambda1": (8,) for number in (1, 2)}
    for name, shape in layers.items():
        shapes |= {f"{name}.weight": shape, f"{name}.bias": shape[:1]}
    save_file(theirs := {name: torch.randn(shape) for name, shape in shapes.items()}, tmp_path / "model.safetensors")
    arguments = {"embed_dim": 8, "depth": 2, "num_heads": 2}
    options = {"pretrained": str(tmp_path), "image_size": 28, "arguments": arguments}
    train = {
        "epochs": 1,
        "batch_size": 8,
        "precision": "fp32",
        "warmup": 0,
        "final_learning_rate_share": 1,
        "damage": 1,
    }
    work = job(tmp_path, experiment("timm/vit_small_patch14_dinov2", options, **train))
    fit(work)
    blocks = load_network(work.out, work.experiment, CLASSES).module.blocks
    # Adam's first step moves a weight by its learning rate.
    moved = [
        (blocks[at].attn.qkv.weight[16:] - theirs[f"encoder.layer.{at}.attention.attention.value.weight"]).abs().max()
        for at in range(2)
    ]
    assert [each.item() for each in moved] == pytest.approx([0.002 * 0.8**2, 0.002 * 0.8], rel=0.01)
