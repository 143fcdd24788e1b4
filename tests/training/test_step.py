"""What lets a GPU replay a step, shown on a CPU. test_gpu.py replays it."""

from copy import deepcopy

import numpy as np
import pytest
import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from bedside.models.network import Network, Optimization
from bedside.models.registry import MODELS, family_of
from bedside.models.settings import Training
from bedside.training import optimization
from bedside.training.batches import Inputs
from bedside.training.optimization import Learner, rate_share
from support.classifier import CLASSES, experiment, patches

TWO_HEADS = {"yolov10n", "yolo26n"}
OPTIONS = {
    "sge-efficientnet": {"jitter": 0.1, "first_image_size": 32, "early_stages_learn_until": 0.75},
    "eau-cnn": {"jitter": 0.1},
    "posture-cnn": {"jitter": 1, "cutout": 0.5},
    "timm/test_resnet": {"jitter": 0.1},
}
aten = torch.ops.aten


class Kernels(TorchDispatchMode):
    """Notes what a graph would hold: each operation, with its tensors' shapes and its Python numbers."""

    def __init__(self, trace, crossings):
        super().__init__()
        self.trace, self.crossings = trace, crossings

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        if operation.namespace == "aten":
            given = tree_leaves((args, kwargs))
            self.trace.append((operation, [each.shape if torch.is_tensor(each) else each for each in given]))
            if operation in (aten.index.Tensor, aten.index_put_.default, aten.index_put.default):
                crosses = any(index is not None and index.dtype == torch.bool for index in args[1])
            else:
                tags = {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape}
                crosses = tags & set(operation.tags) or operation in (aten.lift_fresh.default, aten.multinomial.default)
            self.crossings += [operation] * bool(crosses)
        return operation(*args, **kwargs or {})


class Reads(TorchFunctionMode):
    """On a CPU these reach no kernel."""

    def __init__(self, crossings):
        super().__init__()
        self.crossings = crossings

    def __torch_function__(self, function, types, args=(), kwargs=None):
        self.crossings += [function] * (function.__name__ in ("tolist", "numpy", "cpu", "__array__"))
        return function(*args, **kwargs or {})


def watched(folder, monkeypatch, model, votes=False, **train):
    """A function that takes a step, and returns its phase, its kernels and what in it involved the host."""
    taken = []

    def watch(step):
        def run(batch, phase):
            trace, crossings = [], []
            with Reads(crossings), Kernels(trace, crossings):
                step(batch)
            taken.append((phase, trace, crossings))

        return run

    monkeypatch.setattr(optimization, "Replayer", watch)
    size = {"image_size": 64, "jitter": 0.1} if family_of(model).is_detector else {}
    settings = experiment(model, OPTIONS.get(model), precision="fp32", **size, **train)
    inputs = Inputs(patches(folder, 12, frames=model == "posture-cnn"), settings, CLASSES, folder / "inputs")
    network = settings.family.build(settings, CLASSES)
    learner = Learner(network, settings.train, 100, replay=True)
    learner.load_state_dict(learner.state_dict() | {"steps_done": 50})

    def step(progress):
        pixels, classes, *truth = inputs[np.arange(3) + 3 * (len(taken) % 4)]
        learner.start_epoch(progress)
        learner.learn((pixels, 0.2 + 0.6 * torch.eye(2)[classes] if votes else classes, *truth))
        return taken[-1]

    step(0.1)  # Makes the optimizer's state.
    return network, step


@pytest.mark.parametrize(
    ("model", "votes", "optimizer"),
    [(model, False, "sgd") for model in sorted({*MODELS, *OPTIONS} - TWO_HEADS - {"probe"})]
    + [(model, True, "adamw") for model in ["yolo11n", *OPTIONS]],
)
def test_every_step_is_the_same_kernels_and_none_involves_the_host(tmp_path, monkeypatch, model, votes, optimizer):
    network, step = watched(tmp_path, monkeypatch, model, votes, optimizer=optimizer)
    (phase, trace, crossings), later = step(0.1), step(0.2)
    assert network.why_uncapturable is None
    assert crossings == []
    assert len(trace) > 100 and later == (phase, trace, [])


@pytest.mark.parametrize("model", sorted(TWO_HEADS))
def test_a_model_whose_step_involves_the_host_says_so(tmp_path, monkeypatch, model):
    network, step = watched(tmp_path, monkeypatch, model)
    assert step(0.1)[2] and "two heads" in network.why_uncapturable


def test_a_new_size_or_frozen_layer_is_a_new_phase(tmp_path, monkeypatch):
    _, step = watched(tmp_path, monkeypatch, "sge-efficientnet")
    phases, traces, _ = zip(*map(step, (0.25, 0.5, 0.75, 1)), strict=True)
    assert [phases.index(each) for each in phases] == [traces.index(each) for each in traces] == [0, 0, 2, 3]


class Late(Network):
    """Its second layer gets its first gradient at the third step."""

    optimization = Optimization(0.8, nesterov=True, average_weights=True)

    def __init__(self):
        super().__init__()
        self.first, self.second, self.calls = torch.nn.Linear(3, 3, bias=False), torch.nn.Linear(3, 3, bias=False), 0

    def loss(self, inputs, targets):
        self.calls += 1
        return ((self.second if self.calls > 2 else torch.abs)(self.first(inputs)) - targets).square().mean()


@pytest.mark.parametrize(
    ("name", "plain", "options"),
    [("sgd", torch.optim.SGD, {"momentum": 0.8, "nesterov": True}), ("adamw", torch.optim.AdamW, {})],
)
def test_steps_move_the_weights_and_their_average_as_plain_torch_does(name, plain, options):
    torch.manual_seed(0)
    settings = Training(optimizer=name, learning_rate=0.1, weight_decay=0.1, epochs=1, precision="fp32")
    reference = deepcopy(network := Late())
    learner, optimizer = Learner(network, settings, 6), plain(reference.parameters(), weight_decay=0.1, **options)
    average = reference.first.weight.detach().clone()
    for step, batch in enumerate(torch.randn(6, 2, 4, 3)):
        learner.learn(tuple(batch))
        optimizer.param_groups[0]["lr"] = 0.1 * rate_share(settings, 6, step)
        optimizer.zero_grad()
        reference.loss(*batch).backward()
        optimizer.step()
        average.lerp_(reference.first.weight.detach(), 9 / (step + 10))
    torch.testing.assert_close(network.state_dict(), reference.state_dict())
    torch.testing.assert_close(learner.result.first.weight, average)
