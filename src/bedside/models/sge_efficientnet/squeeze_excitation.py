"""The baseline's gate (Hu, Shen and Sun, arXiv 1709.01507), under the names that timm's weights use."""

from torch import Tensor, nn


class SqueezeExcitation(nn.Module):
    def __init__(self, stock: nn.Module) -> None:
        super().__init__()
        self.conv_reduce, self.conv_expand = stock.get_submodule("conv_reduce"), stock.get_submodule("conv_expand")

    def forward(self, features: Tensor) -> Tensor:
        # timm's mean hands back a channels-first gradient, and adding that to the other costs a tenth of a step.
        means = features.permute(0, 2, 3, 1).mean((1, 2))[:, :, None, None]
        return features * self.conv_expand(nn.functional.silu(self.conv_reduce(means))).sigmoid()
