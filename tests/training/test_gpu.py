"""What only a real GPU can show. The other tests of training also use one where there is one."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import torch

from bedside.models.network import Network
from bedside.models.precision import without_tf32
from bedside.models.pretrained import TRAINED_FILE
from bedside.models.registry import family_of
from bedside.models.safe_yolo.blocks import CAA, EUCB, UIB, MobileMQA
from bedside.training import batches
from bedside.training.batches import Inputs
from bedside.training.fit import fit
from bedside.training.hardware import choose_device, on_device
from bedside.training.job import Job
from bedside.training.loop import Loop
from bedside.training.prediction import predict
from support.classifier import CLASSES, experiment, patches

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="There is no CUDA GPU.")
MODELS = ["safe-yolo", "yolo26n", "sge-efficientnet", "eau-cnn", "posture-cnn", "timm/test_resnet"]
CAPTURED = {
    "yolo11n": {},
    "safe-yolo": {},
    "sge-efficientnet": {"jitter": 0.1, "first_image_size": 32, "early_stages_learn_until": 0.75},
    "eau-cnn": {"jitter": 0.1},
    "posture-cnn": {"jitter": 1, "cutout": 0.5},
    "timm/test_resnet": {"jitter": 0.1},
}

# Each device draws other random numbers.
UNDISTURBED = {"sge-efficientnet": {"dropout": 0}, "posture-cnn": {"dropout": 0, "mirror": False, "mat_effects": 0}}


def job(folder, model, device="auto", options=None, jitter=0.1):
    size = {"image_size": 96, "jitter": jitter} if family_of(model).is_detector else {}
    train, val = (patches(folder / name, 16, len(name), model == "posture-cnn") for name in ("train", "val"))
    settings = experiment(model, options, epochs=3, batch_size=8, device=device, **size)
    return Job(settings, CLASSES, train, val, folder / "state", folder / "model", lambda *_: None)


def long_job(folder, model, optimizer="adamw"):
    """Past the first 36 steps, which differ from each other, and with batches of both four and five."""
    size = {"image_size": 64, "jitter": 0.1} if family_of(model).is_detector else {}
    train, val = (patches(folder / str(count), count, count, model == "posture-cnn") for count in (86, 8))
    settings = experiment(model, CAPTURED[model], epochs=6, optimizer=optimizer, keep="last", **size)
    return Job(settings, CLASSES, train, val, folder / "state", folder / "model", lambda *_: None)


def outcome(work):
    return fit(work), (work.out / TRAINED_FILE).read_bytes()


def step_by_step(monkeypatch, work):
    with monkeypatch.context() as patch:
        patch.setattr("bedside.training.fit.Loop", partial(Loop, frugal=True))
        return outcome(work)


@pytest.fixture
def replays(monkeypatch):
    seen, replay = [], torch.cuda.CUDAGraph.replay
    monkeypatch.setattr(torch.cuda.CUDAGraph, "replay", lambda graph: seen.append(1) or replay(graph))
    return seen


@pytest.mark.parametrize("optimizer", ["sgd", "adamw"])
@pytest.mark.parametrize("model", CAPTURED)
def test_graphs_give_the_bytes_of_plain_steps_and_so_does_resuming(tmp_path, monkeypatch, replays, model, optimizer):
    def stop(epoch, measures):
        if epoch == 3:
            raise KeyboardInterrupt

    expected = step_by_step(monkeypatch, long_job(tmp_path / "plain", model, optimizer))
    assert not replays
    assert outcome(long_job(tmp_path / "graphed", model, optimizer)) == expected
    assert len(replays) >= 6 * 21 - 36 - 6  # Each size and set of frozen layers has a plain step for either batch.
    resumed = long_job(tmp_path / "resumed", model, optimizer)
    with pytest.raises(KeyboardInterrupt):
        fit(replace(resumed, on_epoch=stop))
    assert outcome(resumed) == expected


def test_inputs_that_do_not_fit_on_the_card_stream_into_the_graph(tmp_path, monkeypatch, replays):
    expected, count = outcome(long_job(tmp_path / "held", "yolo11n")), len(replays)
    monkeypatch.setattr(batches, "HELD_SHARE", 0)
    assert outcome(long_job(tmp_path / "streamed", "yolo11n")) == expected
    assert len(replays) == 2 * count > 0


@pytest.mark.parametrize("spoil", [torch.Tensor.item, torch.nonzero, lambda loss: torch.cuda.synchronize()])
def test_a_capture_that_fails_costs_only_speed(tmp_path, monkeypatch, capsys, replays, spoil):
    expected = step_by_step(monkeypatch, long_job(tmp_path / "plain", "posture-cnn"))
    with monkeypatch.context() as patch:
        backward = torch.Tensor.backward
        patch.setattr(torch.Tensor, "backward", lambda loss: (backward(loss), spoil(loss.detach())))
        assert outcome(long_job(tmp_path / "spoilt", "posture-cnn")) == expected
    assert capsys.readouterr().out.count("capturing it failed") == 1 and not replays
    assert outcome(long_job(tmp_path / "next", "posture-cnn")) == expected and replays


def test_a_full_card_costs_only_speed(tmp_path, monkeypatch, capsys):
    def fill(epoch, measures):
        if epoch == 3:
            torch.empty(2**42, device="cuda")

    expected = outcome(long_job(tmp_path / "roomy", "posture-cnn"))
    assert outcome(replace(long_job(tmp_path / "full", "posture-cnn"), on_epoch=fill)) == expected
    assert "short of memory" in capsys.readouterr().out


def test_a_model_with_two_heads_says_that_it_is_not_captured(tmp_path, capsys):
    fit(job(tmp_path, "yolo26n"))
    assert capsys.readouterr().out.count("without a CUDA graph") == 1


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.filterwarnings("error:.*deterministic")
def test_a_fit_on_a_gpu_repeats_exactly_and_predicts_as_it_does_on_a_cpu(tmp_path, capsys, model):
    first, second = job(tmp_path / "first", model), job(tmp_path / "second", model)
    assert fit(first) == fit(second)
    assert torch.cuda.get_device_name() in capsys.readouterr().out
    assert (first.out / TRAINED_FILE).read_bytes() == (second.out / TRAINED_FILE).read_bytes()
    on_gpu = predict(first.out, first.experiment, CLASSES, first.val)
    on_cpu = predict(first.out, job(tmp_path / "cpu", model, "cpu").experiment, CLASSES, first.val)
    assert on_gpu.scores.any()
    np.testing.assert_allclose(on_gpu.scores, on_cpu.scores, atol=1e-4)


@pytest.mark.parametrize("model", ["yolo11n", "sge-efficientnet", "posture-cnn"])
def test_a_gpu_finds_the_gradients_that_a_cpu_does(tmp_path, model):
    work = job(tmp_path, model, options=UNDISTURBED.get(model), jitter=0)
    batch = Inputs(work.train, work.experiment, CLASSES, tmp_path / "inputs")[np.arange(16)]

    def gradient(device):
        torch.manual_seed(0)
        network = on_device(work.experiment.family.build(work.experiment, CLASSES), torch.device(device)).train()
        network.start_fit(*batch)
        with without_tf32():
            network.loss(*(part.to(device) for part in batch)).backward()
        return torch.cat([each.grad.flatten().cpu() for each in network.parameters() if each.grad is not None])

    found, expected = gradient(choose_device(work.experiment.train)), gradient("cpu")
    assert (found - expected).norm() < 0.01 * expected.norm()


@pytest.mark.parametrize("block", [CAA, EUCB, partial(UIB, expansion=2, kernels=(3, 3)), MobileMQA])
def test_a_gpu_finds_the_gradients_of_safe_yolos_blocks(block):
    """One at a time: a whole untrained SAFE-YOLO turns a rounding error into 2% of its gradient, on a CPU too."""

    def gradient(device):
        torch.manual_seed(0)
        network = Network()
        network.block = block(16)
        maps = torch.randn(4, 16, 6, 8).to(device, memory_format=torch.channels_last).requires_grad_()
        with without_tf32():
            on_device(network, torch.device(device)).block(maps).square().sum().backward()
        return maps.grad.cpu()

    torch.testing.assert_close(gradient("cuda"), gradient("cpu"), atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("model", ["safe-yolo", "sge-efficientnet"])
@pytest.mark.parametrize("devices", [("cuda", "cpu"), ("cpu", "cuda")])
def test_a_fit_that_began_on_one_device_ends_on_the_other(tmp_path, model, devices):
    def stop(epoch, measures):
        raise KeyboardInterrupt

    begun, resumed = (job(tmp_path, model, device) for device in devices)
    with pytest.raises(KeyboardInterrupt):
        fit(replace(begun, on_epoch=stop))
    epochs = []
    fit(replace(resumed, on_epoch=lambda epoch, _: epochs.append(epoch)))
    assert epochs == [2, 3]
