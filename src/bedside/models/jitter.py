"""Fresh variation for each training batch, which is cheaper than storing copies."""

from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor
from torch.nn import functional

_BEND_KNOTS = (5, 3)


@dataclass(frozen=True)
class Jitter:
    """The most by which each thing varies, either way. Distances are in halves of the width and height."""

    turn_radians: float = 0
    zoom: float = 0
    stretch_xy: tuple[float, float] = (0, 0)
    shift_xy: tuple[float, float] = (0, 0)
    bend_xy: tuple[float, float] = (0, 0)
    gain: float = 0
    offset: float = 0
    mirror: bool = False
    """Half of the images."""
    padding: str = "border"

    @classmethod
    def of_faces(cls, share: float, *, mirror: bool = True) -> Self:
        """For levels around zero. Shift and scale vary by up to `share`; at 0.1 a face turns by up to 11°."""
        twice = 2 * share
        return cls(twice, share, shift_xy=(twice, twice), gain=twice, offset=twice, mirror=mirror)

    def __call__(self, images: Tensor, size_hw: tuple[int, int] | None = None) -> Tensor:
        """Float images × channels × height × width, resampled to `size_hw` if that is given."""
        return self._varied(images, size_hw or (images.shape[2], images.shape[3]))[0]

    def with_boxes(self, images: Tensor, boxes_xyxy: Tensor) -> tuple[Tensor, Tensor]:
        """A box for each image, in shares of its size, follows. That takes a jitter with no turn and no bend."""
        assert not self.turn_radians and not any(self.bend_xy)
        moved, matrices = self._varied(images, (images.shape[2], images.shape[3]))
        scale_xy, shift_xy = matrices.diagonal(dim1=1, dim2=2)[:, None], matrices[:, None, :, 2]
        corners = ((2 * boxes_xyxy.view(-1, 2, 2) - 1 - shift_xy) / scale_xy + 1) / 2
        return moved, corners.sort(dim=1).values.clamp(0, 1).flatten(1)

    def _varied(self, images: Tensor, size_hw: tuple[int, int]) -> tuple[Tensor, Tensor]:
        """Also each image's matrix from a place in the result to where it was taken from."""

        def drawn(limit: float, *shape: int) -> Tensor:
            return limit * (2 * torch.rand(len(images), *shape, device=images.device) - 1)

        aspect, turn, zoom = size_hw[0] / size_hw[1], drawn(self.turn_radians), 1 + drawn(self.zoom)
        mirror = torch.where(drawn(self.mirror) < 0, -1.0, 1.0)
        across, down = (zoom * (1 + drawn(limit)) for limit in self.stretch_xy)
        # The grid runs from -1 to 1 along both sides, whatever their lengths.
        rows = [across * turn.cos() * mirror, -across * turn.sin() * aspect, drawn(self.shift_xy[0])]
        rows += [down * turn.sin() / aspect * mirror, down * turn.cos(), drawn(self.shift_xy[1])]
        matrices = torch.stack(rows, dim=1).view(-1, 2, 3)
        with torch.autocast(images.device.type, enabled=False):
            grid = functional.affine_grid(matrices, [*images.shape[:2], *size_hw], align_corners=False)
            if any(self.bend_xy):
                knots = torch.stack([drawn(limit, *_BEND_KNOTS) for limit in self.bend_xy], dim=1)
                grid += functional.interpolate(knots, size_hw, mode="bilinear", align_corners=True).permute(0, 2, 3, 1)
            moved = functional.grid_sample(images, grid, padding_mode=self.padding, align_corners=False)
        return moved * (1 + drawn(self.gain, 1, 1, 1)) + drawn(self.offset, 1, 1, 1), matrices


def cut_out(images: Tensor, share: float, reach_xy: tuple[float, float]) -> Tensor:
    """Blank a rectangle in that share of the images. Its reach from its centre is in halves of the width and height."""
    y, x = ((torch.arange(side, device=images.device) * 2 + 1) / side - 1 for side in images.shape[2:])
    centre_x, centre_y, lot = 2 * torch.rand(3, len(images), 1, 1, 1, device=images.device) - 1
    inside = ((x - centre_x).abs() < reach_xy[0]) & ((y[:, None] - centre_y).abs() < reach_xy[1])
    return images.masked_fill(inside & (lot.abs() < share), 0)
