import tracemalloc
from functools import partial

import numpy as np
import pytest
import timm
import torch
from torch.nn import functional

from bedside.core.errors import BedsideError
from bedside.core.failures import explained
from bedside.dataset.samples import Samples
from bedside.models.network import Network
from bedside.models.registry import MODELS
from bedside.models.resampling import resampled
from bedside.models.sge_efficientnet import backbone
from bedside.models.sge_efficientnet.blocks import Depthwise
from bedside.models.sge_efficientnet.settings import Options
from bedside.training import batches
from bedside.training.batches import Inputs
from bedside.training.fit import fit
from bedside.training.forward import infer
from bedside.training.hardware import choose_device, on_device, use_bf16
from bedside.training.job import Job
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
    return fit(job).history[0]["train_loss"], (job.out / "weights.safetensors").read_bytes()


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
    plain = functional.conv2d(maps.float(), layer.weight, stride=stride, padding=1, groups=8)
    (found,), (expected,) = (torch.autograd.grad(out.float().square().sum(), layer.weight) for out in (quick, plain))
    assert (found - expected).norm() < 0.01 * expected.norm()


@pytest.mark.parametrize(("kernel", "stride", "side"), [((3, 3), 1, 2), ((3, 3), 2, 2), ((1, 11), 1, 4)])
def test_a_small_map_that_is_padded_beforehand_gives_the_same_gradients(kernel, stride, side):
    torch.manual_seed(0)
    network, padding = Network(), [length // 2 for length in kernel]
    network.layer = layer = torch.nn.Conv2d(8, 8, kernel, stride, padding, groups=8)
    on_device(network, torch.device("cpu"))
    maps = torch.randn(4, 8, side, side, requires_grad=True)
    outputs = layer(maps), functional.conv2d(maps, layer.weight, layer.bias, stride, padding, groups=8)
    assert layer.padding_mode == "constant"
    torch.testing.assert_close(*(torch.autograd.grad(out.square().sum(), [maps, layer.weight]) for out in outputs))


@pytest.mark.parametrize(("side_hw", "size_hw"), [((8, 4), (4, 2)), ((5, 3), (4, 2)), ((2, 3), (4, 6))])
def test_resampling_by_matrices_is_torchs_pooling_and_interpolation(side_hw, size_hw):
    maps = torch.randn(2, 3, *side_hw, generator=torch.Generator().manual_seed(0))
    pooled = resampled(maps, size_hw, functional.adaptive_avg_pool1d)
    torch.testing.assert_close(pooled, functional.adaptive_avg_pool2d(maps, size_hw))
    stretched = resampled(maps, size_hw, partial(functional.interpolate, mode="linear"))
    torch.testing.assert_close(stretched, functional.interpolate(maps, size_hw, mode="bilinear"))


def test_the_baseline_in_channels_last_learns_as_timms_own_network_does():
    torch.manual_seed(0)
    plain, images = timm.create_model("tf_efficientnetv2_b0", num_classes=0, pad_type=""), torch.randn(4, 3, 64, 64)
    ours = backbone.build(Options(backbone="b0", sge=False)).to(memory_format=torch.channels_last)
    ours.load_state_dict(plain.state_dict())
    found, expected = ours(images.contiguous(memory_format=torch.channels_last)), plain(images)
    assert torch.allclose(found, expected, atol=1e-3)
    (found.square().sum() + expected.square().sum()).backward()
    assert (ours.conv_stem.weight.grad - plain.conv_stem.weight.grad).norm() < 0.01 * plain.conv_stem.weight.grad.norm()


def test_a_fit_streams_the_inputs_that_it_would_prepare_afresh(tmp_path):
    few, settings = patches(tmp_path, 10), experiment(options={"image_size": 96})
    many = Samples(few.folder, few.rows.iloc[np.tile(np.arange(10), 400)])
    fresh = np.stack([settings.family.input_of(example, settings) for example in few])
    tracemalloc.start()
    try:
        prepared = Inputs(many, settings, CLASSES, tmp_path / "cache")
        same = [np.array_equal(inputs, fresh) for inputs, _ in prepared.batches(400, torch.device("cpu"))]
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert same == [True] * 400
    assert peak < 400 * fresh.nbytes / 3  # Python's own tables may grow by 20 MB meanwhile.


@pytest.mark.parametrize("name", ["yolo11n", "sge-efficientnet"])
def test_inputs_past_the_cache_are_read_ahead_and_are_the_same(tmp_path, monkeypatch, name):
    examples, settings = patches(tmp_path, 6), experiment(name, **({"image_size": 64} if name == "yolo11n" else {}))
    whole = Inputs(examples, settings, CLASSES, tmp_path / "whole")
    monkeypatch.setattr(batches, "CACHE_BYTES", (tmp_path / "whole").stat().st_size // 2)
    half = Inputs(examples, settings, CLASSES, tmp_path / "half")
    assert 2 * (tmp_path / "half").stat().st_size == (tmp_path / "whole").stat().st_size
    torch.testing.assert_close(*(list(each.batches(3, torch.device("cpu"))) for each in (whole, half)), rtol=0, atol=0)


@pytest.mark.parametrize(("spare_bytes", "is_held"), [(0, True), (-2, False)])
def test_inputs_are_held_in_half_the_free_memory_and_give_the_same_batches(tmp_path, monkeypatch, spare_bytes, is_held):
    samples, cpu = patches(tmp_path, 70), torch.device("cpu")
    streamed = Inputs(samples, experiment("yolo11n", image_size=32), CLASSES, cache := tmp_path / "cache")
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda device: (2 * cache.stat().st_size + spare_bytes, None))
    drawn = [each.shuffled(1, np.random.default_rng(0)) for each in (streamed.held_on(cpu), streamed)]
    torch.testing.assert_close(*(list(each.batches(9, cpu)) for each in drawn), rtol=0, atol=0)
    assert (drawn[0]._held is not None) == is_held


def gpu_without_kernels(monkeypatch):
    def ones(*_, device):
        raise RuntimeError("CUDA error: no kernel image is available for execution on the device\nMore advice.")

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", ones)


def test_a_gpu_that_cannot_run_an_operation_is_passed_over(monkeypatch, capsys):
    gpu_without_kernels(monkeypatch)
    assert choose_device(experiment().train) == torch.device("cpu")
    assert "no kernel image" in capsys.readouterr().out
    with pytest.raises(BedsideError, match=r"no kernel image.*Set it to 'auto'"):
        choose_device(experiment(device="cuda").train)


def test_a_gpu_that_is_not_there_is_explained():
    with pytest.raises(BedsideError, match="Set it to 'auto'"):
        choose_device(experiment(device="cuda:99").train)


def test_a_full_gpu_is_explained(capsys):
    with pytest.raises(SystemExit), explained():
        raise torch.OutOfMemoryError("CUDA out of memory.")
    assert "Lower train.batch_size" in capsys.readouterr().err


def test_predictions_are_made_without_tf32():
    layer, before, seen = torch.nn.Linear(1, 1), torch.backends.cudnn.conv.fp32_precision, []
    layer.register_forward_hook(lambda *_: seen.append(torch.backends.cudnn.conv.fp32_precision))
    infer(layer, np.ones((1, 1), np.float32))
    assert (seen, torch.backends.cudnn.conv.fp32_precision) == (["ieee"], before)
