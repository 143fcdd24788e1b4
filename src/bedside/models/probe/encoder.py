"""A frozen, pretrained network that turns an aligned face into features.

DINOv2 is by Oquab et al. (arXiv 2304.07193). Its weights are published for the transformers library, and are renamed
here for timm's `VisionTransformer`.
"""

from pathlib import Path
from typing import Any

import timm
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from timm.data import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD
from timm.layers import resample_abs_pos_embed
from timm.models.vision_transformer import VisionTransformer
from torch import Tensor, nn
from torch.nn import functional

from bedside.core.errors import BedsideError
from bedside.core.files import file_digest
from bedside.models.pretrained import HUB_OWNER
from bedside.models.probe.settings import DINOV2, Options
from bedside.models.probe.weights import encoder_weights

GRID = 4
"""Features are averaged over GRID × GRID parts of the face."""
_PATCH, _WIDTH, _DEPTH, _HEADS = 14, 384, 12, 6
# An earlier block still has local detail that the last has summarized away.
_BLOCKS_READ = (7, 11)
_BLOCK_NAMES = {"attn.proj": "attention.output.dense"} | {
    name: name for name in ("norm1", "norm2", "mlp.fc1", "mlp.fc2")
}


class Encoder(nn.Module):
    mean: Tensor
    std: Tensor

    def __init__(self, options: Options) -> None:
        super().__init__()
        file, self._options = encoder_weights(options.encoder), options
        self.checksum = file_digest(file)
        try:
            self.body = _dinov2(file, options) if options.encoder == DINOV2 else _from_timm(file, options)
        except (KeyError, RuntimeError, SafetensorError) as error:
            raise BedsideError(
                f"The weights found for {options.encoder} are damaged, or are another model's. Download them again."
            ) from error
        published = getattr(self.body, "pretrained_cfg", {"mean": IMAGENET_DEFAULT_MEAN, "std": IMAGENET_DEFAULT_STD})
        for name in ("mean", "std"):
            self.register_buffer(name, 255 * torch.tensor(published[name])[:, None, None])
        self.eval().requires_grad_(False)
        try:
            self.width = self(torch.zeros(1, (3 if options.colour else 1) * options.image_size**2)).shape[1]
        except (AssertionError, RuntimeError, ValueError) as error:
            raise _wrong_size(options) from error

    def forward(self, pixels: Tensor) -> Tensor:
        """From a row of grey levels for each face."""
        side = self._options.image_size
        faces = (pixels.reshape(len(pixels), -1, side, side) - self.mean) / self.std
        if not self._options.mirror:
            return self._features(faces)
        return self._features(torch.cat([faces, faces.flip(3)])).reshape(2, len(pixels), -1).mean(0)

    def _features(self, faces: Tensor) -> Tensor:
        if self._options.encoder == DINOV2:
            blocks = self.body.forward_intermediates(
                faces, list(_BLOCKS_READ), return_prefix_tokens=True, norm=True, intermediates_only=True
            )
            return torch.cat([part for grid, token in blocks for part in (token[:, 0], self._pooled(grid))], 1)
        found = self.body.forward_features(faces)
        if found.ndim == 3:
            tokens = found[:, getattr(self.body, "num_prefix_tokens", 0) :].transpose(1, 2)
            side = int(int(tokens.shape[2]) ** 0.5)  # Any tokens that are left over come first.
            return self._pooled(tokens[:, :, -side * side :].reshape(len(faces), -1, side, side))
        if found.ndim == 4:
            return self._pooled(found.permute(0, 3, 1, 2) if getattr(self.body, "output_fmt", "") == "NHWC" else found)
        return found

    def _pooled(self, grid: Tensor) -> Tensor:
        side = int(grid.shape[3])
        if side > GRID:
            if side % GRID:  # ONNX pools only in windows of one size.
                side += -side % GRID
                grid = functional.interpolate(grid, (side, side), mode="bilinear")
            grid, side = functional.avg_pool2d(grid, side // GRID), GRID
        if self._options.mirror:
            grid = (grid + grid.flip(3))[..., : (side + 1) // 2]
        return grid.flatten(1)


def _dinov2(file: Path, options: Options) -> Any:
    if options.image_size % _PATCH:
        raise BedsideError(f"options.image_size must be a multiple of {_PATCH} for {DINOV2}. Use 112, for example.")
    shape = {"embed_dim": _WIDTH, "depth": _DEPTH, "num_heads": _HEADS}
    body = VisionTransformer(options.image_size, _PATCH, num_classes=0, init_values=1.0, weight_init="skip", **shape)
    theirs = load_file(file)
    positions = resample_abs_pos_embed(theirs["embeddings.position_embeddings"], body.patch_embed.grid_size)
    ours = {"cls_token": theirs["embeddings.cls_token"], "pos_embed": positions}
    layers = {"patch_embed.proj": ["embeddings.patch_embeddings.projection"], "norm": ["layernorm"]}
    for index in range(_DEPTH):
        block, layer = f"blocks.{index}", f"encoder.layer.{index}"
        layers |= {f"{block}.{name}": [f"{layer}.{their_name}"] for name, their_name in _BLOCK_NAMES.items()}
        layers[f"{block}.attn.qkv"] = [f"{layer}.attention.attention.{part}" for part in ("query", "key", "value")]
        ours |= {f"{block}.ls{number}.gamma": theirs[f"{layer}.layer_scale{number}.lambda1"] for number in (1, 2)}
    for name, parts in layers.items():
        for kind in ("weight", "bias"):
            ours[f"{name}.{kind}"] = torch.cat([theirs[f"{part}.{kind}"] for part in parts])
    body.load_state_dict(ours)
    return body


def _from_timm(file: Path, options: Options) -> Any:
    name = options.encoder.removeprefix(HUB_OWNER)
    if not timm.is_model(name):
        raise BedsideError(f"options.encoder: timm has no model '{name}'. Use {DINOV2}, or a name from timm's list.")
    published = timm.get_pretrained_cfg(name)
    size = {"img_size": options.image_size} if published and published.fixed_input_size else {}
    source = {"file": str(file), "custom_load": False}
    try:
        return timm.create_model(name, pretrained=True, pretrained_cfg_overlay=source, num_classes=0, **size)
    except (AssertionError, TypeError) as error:
        raise _wrong_size(options) from error


def _wrong_size(options: Options) -> BedsideError:
    return BedsideError(
        f"{options.encoder} cannot take faces of {options.image_size} px. Set options.image_size to the size that it "
        "was trained at, which is often 224."
    )
