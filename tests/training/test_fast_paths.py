import tracemalloc

import numpy as np
import pytest
import timm
import torch

from bedside.dataset.examples import Examples
from bedside.models.registry import MODELS
from bedside.models.sge_efficientnet import backbone
from bedside.models.sge_efficientnet.depthwise import Depthwise
from bedside.models.sge_efficientnet.settings import Options
from bedside.training import classifier_data
from bedside.training.hardware import use_bf16
from bedside.training.interface import Job
from support.classifier import CLASSES, experiment, patches

PAPER_MODELS = ["safe-yolo", "sge-efficientnet", "eau-cnn", "posture-cnn"]


def hardware_has_bf16(monkeypatch, answer):
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: answer)


def first_step(folder, name, precision):
    """The loss of one batch, and the weights after learning from it."""
    model = MODELS[name]
    size = {"image_size": 96} if model.is_detector else {}
    settings = experiment(name, epochs=1, batch_size=16, precision=precision, device="cpu", **size)
    batch = patches(folder / "batch", 16, frames="frames" in model.kinds)
    job = Job(settings, CLASSES, batch, batch, folder / "state", folder / "model", lambda *_: None)
    return model.load_trainer().fit(job).history[0]["train_loss"], (job.out / "weights.safetensors").read_bytes()


@pytest.mark.parametrize("name", PAPER_MODELS)
def test_bf16_gives_nearly_the_loss_of_fp32_and_exactly_that_where_it_is_missing(tmp_path, monkeypatch, name):
    loss, weights = first_step(tmp_path / "plain", name, "fp32")
    hardware_has_bf16(monkeypatch, False)
    assert first_step(tmp_path / "missing", name, "auto") == (loss, weights)
    hardware_has_bf16(monkeypatch, True)
    quick_loss, quick_weights = first_step(tmp_path / "quick", name, "auto")
    assert quick_weights != weights
    assert quick_loss == pytest.approx(loss, rel=0.03)


@pytest.mark.parametrize("native", [False, True])
def test_a_gpu_gets_bf16_only_where_it_is_native(monkeypatch, native):
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda including_emulation=True: native or including_emulation)
    assert use_bf16(experiment().train, torch.device("cuda")) == native


@pytest.mark.parametrize(("stride", "side"), [(2, 8), (1, 2)])
def test_the_detour_round_slow_depthwise_gradients_gives_the_same_ones(stride, side):
    torch.manual_seed(0)
    layer, maps = Depthwise(8, stride), torch.randn(4, 8, side, side).bfloat16()
    with torch.autocast("cpu", torch.bfloat16):
        quick = layer(maps)
    plain = torch.nn.functional.conv2d(maps.float(), layer.weight, stride=stride, padding=1, groups=8)
    (found,), (expected,) = (torch.autograd.grad(out.float().square().sum(), layer.weight) for out in (quick, plain))
    assert (found - expected).norm() < 0.01 * expected.norm()


def test_the_baseline_in_channels_last_learns_as_timms_own_network_does():
    torch.manual_seed(0)
    plain, images = timm.create_model("tf_efficientnetv2_b0", num_classes=0, pad_type=""), torch.randn(4, 3, 64, 64)
    ours = backbone.build(Options(backbone="b0", sge=False)).to(memory_format=torch.channels_last)
    ours.load_state_dict(plain.state_dict())
    found, expected = ours(images.contiguous(memory_format=torch.channels_last)), plain(images)
    assert torch.allclose(found, expected, atol=1e-3)
    (found.square().sum() + expected.square().sum()).backward()
    assert (ours.conv_stem.weight.grad - plain.conv_stem.weight.grad).norm() < 0.01 * plain.conv_stem.weight.grad.norm()


def test_a_classifier_streams_the_inputs_that_it_would_prepare_afresh(tmp_path):
    few, settings = patches(tmp_path, 10), experiment(options={"image_size": 96})
    many = Examples(few.folder, few.rows.iloc[np.tile(np.arange(10), 200)])
    fresh = np.stack([MODELS[settings.model].module("inputs").prepare(example, settings.options) for example in few])
    tracemalloc.start()
    try:
        prepared = classifier_data.prepare(many, settings, CLASSES, tmp_path / "inputs.npy")
        same = [np.array_equal(inputs, fresh) for inputs, _ in prepared.batches(200)]
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert same == [True] * 200
    assert peak < prepared.inputs.nbytes / 5
