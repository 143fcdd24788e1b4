"""What a bedside does to the picture of a face, drawn afresh for each training batch.

Images are samples × channels × height × width, with levels from 0 to 1. A face fills each one. Places run from -1 at
the left and top to 1 at the right and bottom.
"""

import math
from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional

# As in FER2013's crops.
_MOUTH_Y, _MOUTH_REACH_XY = 0.58, (0.32, 0.15)


def damaged(images: Tensor, share: float) -> Tensor:
    """That share of the faces gets any mix of the kinds of damage. None of them hides the mouth."""
    return _on_some(images, share, _mixed)


def damaged_bytes(inputs: Tensor, share: float) -> Tensor:
    """The same for RGB bytes, with their channels first or last."""
    channels = 1 if inputs.shape[1] == 3 else 3
    return (damaged(inputs.movedim(channels, 1) / 255, share) * 255).round().byte().movedim(1, channels)


def covered(images: Tensor, share: float) -> tuple[Tensor, Tensor]:
    """That share gets something opaque on or near the mouth. Also gives how much of each mouth is hidden."""
    images, hidden = images.clone(), images.new_zeros(len(images))
    for draw, part in ((_sheet, 0.3), (_patch, 0.55), (_stray_patch, 0.15)):
        if len(chosen := _some(images, share * part)):
            canvas = _Canvas(images[chosen])
            depth = draw(canvas)
            mouth = (canvas.x.abs() < _MOUTH_REACH_XY[0]) & ((canvas.y - _MOUTH_Y).abs() < _MOUTH_REACH_XY[1])
            images[chosen] = canvas.behind(depth)
            hidden[chosen] = torch.maximum(hidden[chosen], ((depth > 0) & mouth).sum((1, 2, 3)) / mouth.sum())
    return images, hidden


class _Canvas:
    """Some images, and random values and shapes with one for each. A shape is each place's depth inside it."""

    def __init__(self, images: Tensor) -> None:
        self.images, self.size_hw = images, images.shape[2:]
        y, self.x = ((torch.arange(side, device=images.device) * 2 + 1) / side - 1 for side in self.size_hw)
        self.y = y[:, None]

    def between(self, low: float, high: float) -> Tensor:
        return low + (high - low) * torch.rand(len(self.images), 1, 1, 1, device=self.images.device)

    def sometimes(self, chance: float) -> Tensor:
        return (self.between(0, 1) < chance).float()

    def blotches(self, across: int) -> Tensor:
        knots = torch.randn(len(self.images), 1, across, across, device=self.images.device)
        return functional.interpolate(knots, self.size_hw, mode="bilinear")

    def along(self, radians: Tensor, x: Tensor | float = 0, y: Tensor | float = 0) -> Tensor:
        """The distance from a place, in a direction. Zero radians is to the right, and a quarter turn is down."""
        return (self.x - x) * radians.cos() + (self.y - y) * radians.sin()

    def blob(self, x: Tensor, y: Tensor, reach_x: Tensor, reach_y: Tensor, turn: Tensor, power: Tensor) -> Tensor:
        """A power of 1 makes a diamond, 2 an ellipse and 8 nearly a box."""
        across, down = self.along(turn, x, y) / reach_x, self.along(turn + math.pi / 2, x, y) / reach_y
        return (1 - (across.abs() ** power + down.abs() ** power) ** (1 / power)) * torch.minimum(reach_x, reach_y)

    def stripes(self, radians: Tensor) -> Tensor:
        """From broad folds to the thin gaps between fingers."""
        phase = self.along(radians) * self.between(3, 18) + self.between(0, 7) + self.blotches(3) * self.between(0, 0.6)
        return phase.sin().abs() ** self.between(0, 3).exp()

    def arc(self, x: Tensor, y: Tensor, radians: Tensor, reach: Tensor, half_width: Tensor) -> Tensor:
        """A bent stroke with its middle at that place, which reaches so far each way."""
        along, across = self.along(radians, x, y), self.along(radians + math.pi / 2, x, y)
        return torch.minimum(half_width - (across - along**2 * self.between(-0.9, 0.9)).abs(), reach - along.abs())

    def painted(self, level: Tensor, depth: Tensor, opacity: Tensor | float = 1) -> Tensor:
        return torch.lerp(self.images, level, (depth * self.between(12, 40) + 0.5).clamp(0, 1) * opacity)

    def behind(self, depth: Tensor) -> Tensor:
        """The shape is cloth or skin: plain, shaded, blotchy, striped, checked, outlined or boldly printed."""
        height, width = self.size_hw
        skin = self.images[..., height * 2 // 5 : height * 2 // 3, width // 4 : -(width // 4)].mean((2, 3), True)
        level = torch.lerp(self.between(0, 1) ** 0.6, skin * self.between(0.75, 1.25), self.sometimes(0.4))
        radians = self.between(-0.5, 0.5) + self.sometimes(0.6) * math.pi / 2 + self.sometimes(0.2) * self.between(0, 3)
        patterns = (
            (self.along(self.between(0, 7), y=_MOUTH_Y), 0.4, 0.3),
            (self.blotches(6), 0.4, 0.2),
            (self.blotches(20), 0.25, 0.15),
            (-self.stripes(radians), 0.5, 0.5),
            (self.stripes(radians + math.pi / 2), 0.12, 0.4),
            (-(1 - depth * 14).clamp(0, 1), 0.35, 0.5),
        )
        shade = sum(pattern * (self.sometimes(chance) * self.between(0, most)) for pattern, chance, most in patterns)
        # Another picture, cut up and on its side, is as rich as a print and shows no mouth.
        bold = self.images.roll(1, 0).transpose(2, 3).roll((height // 2, width // 3), (2, 3))
        bold = functional.interpolate(bold, self.size_hw) + self.blotches(12) * self.between(0, 0.25)
        cloth = torch.lerp(level + shade * (0.2 + 0.8 * level), bold, self.sometimes(0.2))
        return self.painted(cloth.clamp(0, 1), depth)


def _some(images: Tensor, share: float) -> Tensor:
    """Always as many, so that a GPU can replay the step."""
    return torch.rand(len(images), device=images.device).argsort()[: math.ceil(share * len(images))]


def _on_some(images: Tensor, share: float, change: Callable[[_Canvas], Tensor]) -> Tensor:
    chosen = _some(images, share)
    return images.index_copy(0, chosen, change(_Canvas(images[chosen]))) if len(chosen) else images


def _mixed(canvas: _Canvas) -> Tensor:
    images = canvas.images
    for share, change in (
        (0.55, _flat),
        (0.42, _see_through_mask),
        (0.2, _tube),
        (0.25, _pillow),
        (0.25, _tones),
        (0.2, _side_light),
        (0.18, _far_away),
        (0.2, _dim_and_noisy),
    ):
        images = _on_some(images, share, change)
    return images


def _sheet(on: _Canvas) -> Tensor:
    """Drawn up from below. One in five stops at the chin."""
    edge = torch.lerp(on.between(-0.1, 0.42), on.between(0.82, 0.98), on.sometimes(0.2))
    sag = on.x.abs() ** on.between(1, 2) * on.between(-0.2, 0.4) * on.sometimes(0.5)
    return on.along(math.pi / 2 + on.between(-0.3, 0.3), y=edge) - sag + on.blotches(6) * on.between(-0.05, 0.05)


def _patch(on: _Canvas) -> Tensor:
    """A hand, a surgical mask or a dressing, sometimes with an arm."""
    x, y = on.between(-0.12, 0.12), _MOUTH_Y + on.between(-0.08, 0.12)
    reach_xy = on.between(0.42, 0.95), on.between(0.24, 0.62)
    depth = on.blob(x, y, *reach_xy, on.between(-0.6, 0.6) * on.between(0, 1), on.between(0.3, 2).exp())
    radians = on.between(-0.3, math.pi + 0.3)
    arm = torch.minimum(on.between(0.2, 0.4) - on.along(radians + math.pi / 2, x, y).abs(), on.along(radians, x, y))
    return torch.maximum(depth + on.blotches(10) * on.between(0, 0.07) * on.sometimes(0.5), arm - on.sometimes(0.7))


def _stray_patch(on: _Canvas) -> Tensor:
    """On the eyes, the forehead or a cheek, so that a patch as such is no sign of a covered mouth."""
    radians = on.between(math.pi - 0.6, 2 * math.pi + 0.6)
    x, y = 0.85 * radians.cos(), _MOUTH_Y + on.between(0.7, 1.3) * radians.sin()
    return on.blob(x, y, on.between(0.2, 0.6), on.between(0.15, 0.4), on.between(-1, 1), on.between(0.3, 2).exp())


def _pillow(on: _Canvas) -> Tensor:
    """From the left, the right or, less often, the top."""
    side = on.sometimes(0.5) * math.pi + on.between(-0.3, 0.3)
    radians = torch.lerp(side, on.between(-2, -1.1), on.sometimes(0.15))
    bulge = on.along(radians + math.pi / 2) ** 2 * on.between(0, 0.3) * on.sometimes(0.5)
    return on.behind(on.along(radians) - on.between(0.17, 0.75) - bulge)


def _flat(on: _Canvas) -> Tensor:
    """Published crops are stretched from black to white. A camera's face is flatter, so things on it stand out more."""
    contrast = (on.images - on.images.mean((1, 2, 3), True)) * on.between(0.45, 0.9)
    return (contrast + on.between(0.3, 0.65)).clamp(0, 1)


def _see_through_mask(on: _Canvas) -> Tensor:
    """Misted plastic over the nose and mouth, often with straps, a rim, glints and a hose. The head may be turned."""
    x, y, turn = on.between(-0.3, 0.3) * on.between(0, 1), on.between(0.3, 0.6), on.between(-0.2, 0.2)
    taper = 1 + (on.y - y).clamp(-0.7, 0.7) * on.between(0, 0.9) * on.sometimes(0.7)
    depth = on.blob(x, y, on.between(0.3, 0.7) * taper, on.between(0.4, 0.75), turn, on.between(1.7, 3))
    straps = on.between(0.015, 0.05) - (on.y - y + 0.1 + (on.x - x).abs() * on.between(0, 0.5)).abs()
    on.images = on.painted(on.between(0.1, 1), torch.minimum(straps, -depth), on.sometimes(0.5))
    misted = functional.avg_pool2d(functional.pad(on.images, (1, 1, 1, 1), mode="replicate"), 3, 1)
    level, mist = on.between(0.55, 1), on.between(0.15, 0.65) + on.blotches(8) * on.between(0, 0.08)
    on.images = on.painted(torch.lerp(torch.lerp(on.images, misted, on.between(0, 1)), level, mist), depth)
    on.images = on.painted(on.between(0.2, 1.2).clamp(max=1), on.between(0.01, 0.05) - depth.abs(), on.sometimes(0.7))
    for _ in range(4):
        place, radians = (x + on.between(-0.4, 0.4), y + on.between(-0.4, 0.3)), on.between(0, math.pi)
        mark = on.arc(*place, radians, on.between(0.05, 0.45), on.between(0.01, 0.08) * on.between(0.4, 1))
        on.images = on.painted(on.between(0, 1) ** 0.35, mark, on.sometimes(0.45) * on.between(0.3, 1))
    hose = torch.minimum(on.between(0.03, 0.12) - on.along(2 * turn, x, y).abs(), on.y - on.between(0, 0.9))
    return on.painted(level, hose, on.sometimes(0.6) * on.between(0.4, 1))


def _tube(on: _Canvas) -> Tensor:
    """A thin curve, most often from ear to ear under the nose. It may cast a shadow, and be taped down."""
    radians = math.pi / 2 + on.between(-0.15, 0.15) + on.sometimes(0.25) * on.between(-1.5, 1.5)
    bend = (on.x - on.between(-0.3, 0.3) * on.between(0, 1)).abs() ** on.between(1, 2.2) * on.between(-0.1, 0.7)
    curve, half_width = on.along(radians, y=on.between(0.15, 0.5)) + bend, on.between(0.015, 0.06)
    on.images = on.painted(on.between(0, 0.2), half_width - (curve - 0.05).abs(), on.between(-0.4, 0.5).clamp(min=0))
    tape = torch.minimum(on.between(0.06, 0.16) - curve.abs(), 0.09 - (on.x - on.between(-0.8, 0.8)).abs())
    shape = torch.maximum(half_width - curve.abs(), tape - on.sometimes(0.7))
    return on.painted(on.between(0, 1) ** 0.4, shape, on.between(0.6, 1))


def _tones(on: _Canvas) -> Tensor:
    """As other skin, another exposure or an infrared camera would give."""
    grey = on.images.mean(1, keepdim=True).expand_as(on.images)
    levels = torch.lerp(on.images, grey, on.sometimes(0.5)).clamp(min=1e-4) ** on.between(-0.9, 0.9).exp()
    return (levels * on.between(0.8, 1.35)).clamp(0, 1)


def _side_light(on: _Canvas) -> Tensor:
    fall = on.along(on.between(0, 7)) * on.between(0, 1.1) + (on.x**2 + on.y**2) * on.between(0, 0.5)
    return on.images * (fall.amin((2, 3), True) - fall).exp() ** on.between(0.4, 1)


def _far_away(on: _Canvas) -> Tensor:
    small, smaller = (
        functional.interpolate(functional.interpolate(on.images, side, mode="area"), on.size_hw, mode="bilinear")
        for side in (32, 20)
    )
    return torch.lerp(small, smaller, on.sometimes(0.4))


def _dim_and_noisy(on: _Canvas) -> Tensor:
    gain = on.between(math.log(0.2), 0).exp()
    noise = torch.randn_like(on.images) * on.between(0, 0.05) * gain.sqrt()
    return ((on.images * gain + noise).clamp(0, 1) * 255).round() / 255
