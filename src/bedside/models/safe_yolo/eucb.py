"""The efficient up-convolution block of EMCAD (Rahman et al., 2024)."""

from functools import partial

import torch
from torch import nn
from ultralytics.nn.modules import Conv

from bedside.models.resampling import resampled

# The paper gives no count. Any will do: the 1×1 convolution that follows can undo any order of channels.
SHUFFLE_GROUPS = 4


class EUCB(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.depthwise = Conv(channels, channels, 3, g=channels, act=nn.ReLU())
        self.pointwise = nn.Conv2d(channels, channels, 1)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        if x.is_cuda and self.training:
            x = resampled(x, (2 * x.shape[2], 2 * x.shape[3]), partial(nn.functional.interpolate, mode="linear"))
        else:
            x = nn.functional.interpolate(x, scale_factor=2, mode="bilinear")
        return self.pointwise(self.depthwise(x).unflatten(1, (SHUFFLE_GROUPS, -1)).transpose(1, 2).flatten(1, 2))
