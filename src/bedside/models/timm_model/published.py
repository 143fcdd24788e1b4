"""A timm model, new or with published weights.

DINOv2 (Oquab et al., arXiv 2304.07193) is published for the transformers library, so its weights are renamed for timm.
"""

from pathlib import Path
from typing import Any

import timm
import torch
from safetensors.torch import load_file
from torch import Tensor

_BLOCK_NAMES = {"attn.proj": "attention.output.dense"} | {
    name: name for name in ("norm1", "norm2", "mlp.fc1", "mlp.fc2")
}


def create(name: str, classes: int, size: object, weights: Path | None = None, **arguments: Any) -> Any:
    """timm's own loading drops the old head, and fits position embeddings to `size`."""
    published = timm.get_pretrained_cfg(name)
    if published and published.fixed_input_size:
        arguments = {"img_size": size} | arguments
    if weights:
        state = load_file(weights) if weights.suffix == ".safetensors" else {}
        source = {"state_dict": _dinov2(state)} if "embeddings.cls_token" in state else {"file": str(weights)}
        arguments |= {"pretrained": True, "pretrained_cfg_overlay": source | {"custom_load": False}}
    return timm.create_model(name, num_classes=classes, **arguments)


def _dinov2(theirs: dict[str, Tensor]) -> dict[str, Tensor]:
    ours = {"cls_token": theirs["embeddings.cls_token"], "pos_embed": theirs["embeddings.position_embeddings"]}
    layers = {"patch_embed.proj": ["embeddings.patch_embeddings.projection"], "norm": ["layernorm"]}
    for index in range(sum(name.endswith(".norm1.bias") for name in theirs)):
        block, layer = f"blocks.{index}", f"encoder.layer.{index}"
        layers |= {f"{block}.{name}": [f"{layer}.{their_name}"] for name, their_name in _BLOCK_NAMES.items()}
        layers[f"{block}.attn.qkv"] = [f"{layer}.attention.attention.{part}" for part in ("query", "key", "value")]
        ours |= {f"{block}.ls{number}.gamma": theirs[f"{layer}.layer_scale{number}.lambda1"] for number in (1, 2)}
    for name, parts in layers.items():
        for kind in ("weight", "bias"):
            ours[f"{name}.{kind}"] = torch.cat([theirs[f"{part}.{kind}"] for part in parts])
    return ours
