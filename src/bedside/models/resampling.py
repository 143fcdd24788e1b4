"""Resizing feature maps while training on a GPU.

There the gradient of pooling or interpolation is summed in no fixed order, or very slowly in a fixed one. The same
weights as two matrix products are quick, and repeat exactly.
"""

from collections.abc import Callable

import torch
from torch import Tensor


def resampled(maps: Tensor, size_hw: tuple[int, int], resize: Callable[[Tensor, int], Tensor]) -> Tensor:
    """`resize` is a linear way to bring the last of three axes to a length. It is applied down and across."""
    down, across = (
        resize(torch.eye(side, device=maps.device)[None], length)[0].T
        for side, length in zip(maps.shape[2:], size_hw, strict=True)
    )
    rows = across @ maps.permute(0, 2, 3, 1)
    return (down @ rows.flatten(2)).unflatten(2, rows.shape[2:]).permute(0, 3, 1, 2)
