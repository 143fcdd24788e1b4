"""What only a real GPU can show. The other tests of training also use one where there is one."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import torch

from bedside.models.network import Network
from bedside.models.precision import without_tf32
from bedside.models.registry import family_of
from bedside.models.safe_yolo.caa import CAA
from bedside.models.safe_yolo.eucb import EUCB
from bedside.models.safe_yolo.mqa import MobileMQA
from bedside.models.safe_yolo.uib import UIB
from bedside.training.batches import Inputs
from bedside.training.checkpoint import WEIGHTS_FILE
from bedside.training.fit import fit
from bedside.training.hardware import choose_device, on_device
from bedside.training.job import Job
from bedside.training.prediction import predict
from support.classifier import CLASSES, experiment, patches

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="There is no CUDA GPU.")
MODELS = ["safe-yolo", "yolo26n", "sge-efficientnet", "eau-cnn", "posture-cnn", "timm/test_resnet"]

# Each device draws other random numbers.
UNDISTURBED = {"sge-efficientnet": {"dropout": 0}, "posture-cnn": {"dropout": 0, "mirror": False, "mat_effects": 0}}


def job(folder, model, device="auto", options=None, jitter=0.1):
    size = {"image_size": 96, "jitter": jitter} if family_of(model).is_detector else {}
    train, val = (patches(folder / name, 16, len(name), model == "posture-cnn") for name in ("train", "val"))
    settings = experiment(model, options, epochs=3, batch_size=8, device=device, **size)
    return Job(settings, CLASSES, train, val, folder / "state", folder / "model", lambda *_: None)


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.filterwarnings("error:.*deterministic")
def test_a_fit_on_a_gpu_repeats_exactly_and_predicts_as_it_does_on_a_cpu(tmp_path, capsys, model):
    first, second = job(tmp_path / "first", model), job(tmp_path / "second", model)
    assert fit(first) == fit(second)
    assert torch.cuda.get_device_name() in capsys.readouterr().out
    assert (first.out / WEIGHTS_FILE).read_bytes() == (second.out / WEIGHTS_FILE).read_bytes()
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
