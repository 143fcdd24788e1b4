"""Each block against the same sums in NumPy and SciPy, and the parameter counts that the paper fixes."""

import numpy as np
import pytest
import torch
from pydantic import ValidationError
from scipy import ndimage, special
from torch import nn

from bedside.models.safe_yolo.blocks import CAA, EUCB, UIB, MobileMQA
from bedside.models.safe_yolo.network import build
from bedside.models.stock_yolo import network as stock
from support.detector import experiment

SEVEN = list("abcdefg")
OFF = {"eucb": False, "uib": False, "caa": False}


def run(block, channels=8):
    """A random input, and the block's output with random weights and statistics."""
    torch.manual_seed(0)
    for name, value in block.state_dict().items():
        if value.is_floating_point():
            value.uniform_(*((0.5, 2) if name.endswith("running_var") else (-1, 1)))
    x = 3 * torch.randn(1, channels, 9, 13, dtype=torch.float64)
    return x[0].numpy(), array(block.double().eval()(x)[0])


def array(tensor):
    return tensor.detach().numpy()


def biased(conv, x):
    return x if conv.bias is None else x + array(conv.bias)[:, None, None]


def pointwise(conv, x):
    return biased(conv, np.einsum("oi,ihw->ohw", array(conv.weight)[:, :, 0, 0], x))


def depthwise(conv, x):
    kernels = array(conv.weight)[:, 0]
    return biased(conv, np.stack([ndimage.correlate(*pair, mode="constant") for pair in zip(x, kernels, strict=True)]))


def normalized(bn, x):
    mean, variance, gain, bias = (
        array(v)[:, None, None] for v in (bn.running_mean, bn.running_var, bn.weight, bn.bias)
    )
    return (x - mean) / np.sqrt(variance + bn.eps) * gain + bias


def parameters(network):
    return sum(parameter.numel() for parameter in network.parameters())


def safe_yolo(**options):
    return build(experiment(options=options), SEVEN)


def test_eucb():
    block = EUCB(8)
    x, output = run(block)
    doubled = ndimage.zoom(x, (1, 2, 2), order=1, grid_mode=True, mode="nearest")
    filtered = normalized(block.depthwise.bn, depthwise(block.depthwise.conv, doubled)).clip(0)
    assert output == pytest.approx(pointwise(block.pointwise, filtered[[0, 2, 4, 6, 1, 3, 5, 7]]))


@pytest.mark.parametrize("kernels", [(3, 3), (5, 0), (0, 5), (0, 0)])
def test_uib(kernels):
    block = UIB(8, 2.5, kernels)
    x, output = run(block)
    y = normalized(block.first.bn, depthwise(block.first.conv, x)) if kernels[0] else x
    y = normalized(block.expand.bn, pointwise(block.expand.conv, y)).clip(0, 6)
    assert len(y) == 24, "8 × 2.5, rounded up to a multiple of 8"
    y = normalized(block.middle.bn, depthwise(block.middle.conv, y)).clip(0, 6) if kernels[1] else y
    assert output == pytest.approx(x + normalized(block.project.bn, pointwise(block.project.conv, y)))


def test_caa():
    block = CAA(8)
    x, output = run(block)
    context = pointwise(block.mix, ndimage.uniform_filter(x, (1, 7, 7), mode="constant"))
    gate = pointwise(block.gate, depthwise(block.column, depthwise(block.row, context)))
    assert (block.row.kernel_size, block.column.kernel_size) == ((1, 11), (11, 1))
    assert output == pytest.approx(x * special.expit(gate))


def test_mobile_mqa():
    block = MobileMQA(8)
    x, output = run(block)
    key, value = (
        pointwise(mix, normalized(shrink.bn, depthwise(shrink.conv, x)[:, ::2, ::2])).reshape(2, -1)
        for shrink, mix in (block.key, block.value)
    )
    queries = pointwise(block.query, x).reshape(4, 2, -1)
    heads = [special.softmax(query.T @ key / np.sqrt(2), axis=1) @ value.T for query in queries]
    assert output == pytest.approx(x + pointwise(block.project, np.hstack(heads).T.reshape(x.shape)))


def test_parameter_counts():
    baseline = parameters(safe_yolo(**OFF))
    added = {switch: parameters(safe_yolo(**OFF | {switch: True})) - baseline for switch in OFF}
    assert baseline == 2_591_205
    assert added["eucb"] == 86_528
    assert added["caa"] == 2 * (128 * 128 + 128) + 2 * (11 * 128 + 128)
    assert added["uib"] < 0
    assert parameters(safe_yolo()) == baseline + sum(added.values()) <= 2_800_000


def test_with_every_switch_off_it_is_yolo11n():
    assert repr(safe_yolo(**OFF)) == repr(stock.build(experiment("yolo11n"), SEVEN))


def test_every_block_of_a_kind_is_replaced():
    kinds = [type(module) for module in safe_yolo(mqa=True).modules()]
    assert [kinds.count(kind) for kind in (EUCB, UIB, CAA, MobileMQA, nn.Upsample)] == [2, 8, 1, 5, 0]


def test_mqa_without_uib_is_refused():
    with pytest.raises(ValidationError, match="uib: true"):
        experiment(options={"mqa": True, "uib": False})
