"""DINOv2 or a timm model, frozen, which turns an aligned face into features. It is run as ONNX."""

from pathlib import Path
from typing import Any

import onnx
import timm
import torch
from safetensors import SafetensorError
from torch import Tensor, nn
from torch.nn import functional

from bedside.core.errors import BedsideError
from bedside.models.conversion import write_onnx
from bedside.models.pretrained import HUB_OWNER
from bedside.models.probe.onnx_encoder import FEATURES, with_metadata
from bedside.models.probe.settings import DINOV2, Options
from bedside.models.timm_model.published import create

GRID = 4
"""Features are averaged over GRID × GRID parts of the face."""
_DINOV2_IN_TIMM, _PATCH = "vit_small_patch14_dinov2", 14
# An earlier block still has local detail that the last has summarized away.
_BLOCKS_READ = (7, 11)


def as_onnx(file: Path, options: Options, target: Path) -> None:
    encoder = Encoder(file, options)
    write_onnx(encoder, encoder.example.numpy(), [FEATURES], target)
    target.write_bytes(with_metadata(onnx.load(target)))


class Encoder(nn.Module):
    mean: Tensor
    std: Tensor

    def __init__(self, file: Path, options: Options) -> None:
        super().__init__()
        self._options = options
        try:
            self.body = _body(file, options)
        except (KeyError, RuntimeError, SafetensorError) as error:
            raise BedsideError(
                f"The weights found for {options.encoder} are damaged, or are another model's. Download them again."
            ) from error
        for name in ("mean", "std"):
            self.register_buffer(name, 255 * torch.tensor(self.body.pretrained_cfg[name])[:, None, None])
        self.example = torch.zeros(1, (3 if options.colour else 1) * options.image_size**2)
        self.eval().requires_grad_(False)
        try:
            self(self.example)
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


def _body(file: Path, options: Options) -> Any:
    name = _DINOV2_IN_TIMM if options.encoder == DINOV2 else options.encoder.removeprefix(HUB_OWNER)
    if options.encoder == DINOV2 and options.image_size % _PATCH:
        raise BedsideError(f"options.image_size must be a multiple of {_PATCH} for {DINOV2}. Use 112, for example.")
    if not timm.is_model(name):
        raise BedsideError(f"options.encoder: timm has no model '{name}'. Use {DINOV2}, or a name from timm's list.")
    try:
        return create(name, 0, options.image_size, file)
    except (AssertionError, TypeError) as error:
        raise _wrong_size(options) from error


def _wrong_size(options: Options) -> BedsideError:
    return BedsideError(
        f"{options.encoder} cannot take faces of {options.image_size} px. Set options.image_size to the size that it "
        "was trained at, which is often 224."
    )
