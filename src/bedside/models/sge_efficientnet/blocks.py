"""The blocks that SGE-EfficientNet swaps into EfficientNetV2."""

import math

import torch
from torch import Tensor, nn

MAX_GROUPS = 64
INITIAL_SHIFT = 1.0
INITIAL_GATE = 1 / (1 + math.exp(-INITIAL_SHIFT))
_EPSILON = 1e-5


class SpatialGroupEnhance(nn.Module):
    """Spatial group-wise enhancement (Li, Hu and Yang, arXiv 1905.09646).

    In each group of channels, strengthens the positions that resemble the group's mean over the image.
    """

    membership: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        groups = math.gcd(MAX_GROUPS, width)
        self.scale = nn.Parameter(torch.zeros(groups))
        self.shift = nn.Parameter(torch.full((groups,), INITIAL_SHIFT))
        # Multiplying by this sums over a group, several times faster than a reduction along so short an axis.
        self.register_buffer("membership", torch.eye(groups).repeat_interleave(width // groups, 0), persistent=False)

    def forward(self, features: Tensor) -> Tensor:
        positions = features.permute(0, 2, 3, 1)
        likeness = ((positions * positions.mean((1, 2), keepdim=True)) @ self.membership).float()
        centred = likeness - likeness.mean((1, 2), keepdim=True)
        standardized = centred * (centred.square().mean((1, 2), keepdim=True) + _EPSILON).rsqrt()
        gate = (standardized * self.scale + self.shift).sigmoid()
        return (positions * (gate @ self.membership.T)).permute(0, 3, 1, 2)


class SqueezeExcitation(nn.Module):
    """The baseline's gate (Hu, Shen and Sun, arXiv 1709.01507), under the names that timm's weights use."""

    def __init__(self, stock: nn.Module) -> None:
        super().__init__()
        self.conv_reduce, self.conv_expand = stock.get_submodule("conv_reduce"), stock.get_submodule("conv_expand")

    def forward(self, features: Tensor) -> Tensor:
        # timm's mean hands back a channels-first gradient, and adding that to the other costs a tenth of a step.
        means = features.permute(0, 2, 3, 1).mean((1, 2))[:, :, None, None]
        return features * self.conv_expand(nn.functional.silu(self.conv_reduce(means))).sigmoid()


class QuadrantResidual(nn.Module):
    """The parallel depthwise convolution residual.

    Local detail from each quadrant of a map, by that quadrant's own two depthwise layers.
    """

    def __init__(self, in_width: int, out_width: int) -> None:
        super().__init__()
        # Only the smaller backbones narrow in their first stage.
        self.narrow = nn.Identity() if in_width == out_width else nn.Conv2d(in_width, out_width, 1, bias=False)
        self.quadrants = nn.ModuleList(nn.Sequential(*_depthwise(out_width), *_depthwise(out_width)) for _ in range(4))
        # Starting at zero leaves pretrained features as they are. A zero in the last BN would not do: ReLU6 passes
        # no gradient there.
        self.gain = nn.Parameter(torch.zeros(out_width, 1, 1))

    def forward(self, features: Tensor) -> Tensor:
        parts = [part for half in self.narrow(features).chunk(2, dim=2) for part in half.chunk(2, dim=3)]
        details = [layers(part) for layers, part in zip(self.quadrants, parts, strict=True)]
        joined = torch.cat([torch.cat(details[:2], dim=3), torch.cat(details[2:], dim=3)], dim=2)
        return joined * self.gain.to(joined.dtype)


def _depthwise(width: int) -> list[nn.Module]:
    return [nn.Conv2d(width, width, 3, padding=1, groups=width, bias=False), nn.BatchNorm2d(width), nn.ReLU6()]


class Depthwise(nn.Conv2d):
    """A 3×3 depthwise convolution that keeps clear of a slow path.

    On a CPU, the bf16 gradient of a strided one, or of one on a map under 3 px, takes 30 times as long as fp32's.
    """

    def __init__(self, width: int, stride: int = 1) -> None:
        super().__init__(width, width, 3, stride, padding=1, groups=width, bias=False)

    def forward(self, features: Tensor) -> Tensor:
        if self.training and features.is_cpu and (self.stride[0] > 1 or features.shape[3] < 3):
            with torch.autocast("cpu", enabled=False):
                return super().forward(features.float()).to(features.dtype)
        return super().forward(features)
