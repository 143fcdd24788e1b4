"""timm's EfficientNetV2, with SGE in place of squeeze-excitation when asked, and its pretrained weights."""

from collections.abc import Iterator
from typing import Any

import timm
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor

from bedside.core.errors import BedsideError
from bedside.models.pretrained import timm_weights
from bedside.models.sge_efficientnet.blocks import INITIAL_GATE, Depthwise, SpatialGroupEnhance, SqueezeExcitation
from bedside.models.sge_efficientnet.settings import Options

EARLY_STAGES = 3
_TINY = {"channel_multiplier": 0.5, "depth_multiplier": 0.2}


def build(options: Options) -> Any:
    backbone = _stock(options)
    for block in _gated_blocks(backbone):
        width, filters = block.conv_dw.out_channels, block.conv_dw.weight
        block.conv_dw = Depthwise(width, block.conv_dw.stride[0])
        block.conv_dw.weight = filters
        block.se = SpatialGroupEnhance(width) if options.sge else SqueezeExcitation(block.se)
    return backbone


def load_pretrained(backbone: Any, options: Options, name: str) -> None:
    """Fill every layer that is unchanged."""
    stock = _stock(options)
    try:
        weights = load_file(timm_weights(name))
        stock.load_state_dict({key: value for key, value in weights.items() if not key.startswith("classifier.")})
    except (RuntimeError, SafetensorError):
        raise BedsideError(
            f"options.pretrained does not hold the weights of backbone '{options.backbone}'. "
            f"Use {stock.pretrained_cfg['hf_hub_id']}, or the backbone that the weights were made for."
        ) from None
    if options.sge:
        for block in _gated_blocks(stock):
            _fold_squeeze_excitation(block)
    backbone.load_state_dict(stock.state_dict(), strict=False)


def _stock(options: Options) -> Any:
    size, scaling = ("b0", _TINY) if options.backbone == "tiny" else (options.backbone, {})
    # TensorFlow's one-sided padding only moves the maps by half a pixel, and it costs a copy of each.
    return timm.create_model(f"tf_efficientnetv2_{size}", num_classes=0, pad_type="", **scaling)


def _gated_blocks(backbone: Any) -> Iterator[Any]:
    """Those of stages 4 to 6."""
    return (block for stage in backbone.blocks[EARLY_STAGES:] for block in stage)


@torch.no_grad()
def _fold_squeeze_excitation(block: Any) -> None:
    """Move each channel's usual gate into the next convolution, which was trained to expect it.

    The usual input needs no data: after batch normalization a channel is close to normal, with a known mean and spread.
    """
    quantiles = torch.special.ndtri((torch.arange(64) + 0.5) / 64)
    usual: Tensor = block.bn2.act(block.bn2.bias + block.bn2.weight * quantiles[:, None]).mean(0).view(1, -1, 1, 1)
    gate = block.se.gate(block.se.conv_expand(block.se.act1(block.se.conv_reduce(usual))))
    block.conv_pwl.weight *= gate / INITIAL_GATE
