"""3×3 convolutions with BN and LeakyReLU, strided instead of pooled, then pooling, dropout and a linear head.

Departures from the paper, each of which an option turns off:
- Features are pooled over eight regions of the bed, not over all of it, and a narrow linear layer precedes the last.
  Training then leaves more in the features than the classes need, which is what makes an unknown posture stand out.
- Samples are mirrored, and an extra input channel says when. People and mats are not symmetric, so a mirrored left
  is only nearly a right.
"""

import re
from typing import cast

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from bedside.models.classifier import Classifier
from bedside.models.experiment import Experiment
from bedside.models.jitter import Jitter, cut_out
from bedside.models.posture_cnn.inputs import load_channels, load_from
from bedside.models.posture_cnn.settings import REGIONS, Options
from bedside.models.resampling import resampled
from bedside.readers.postures import mirrored_name

NECK_WIDTH = 128
# So that the network cannot lean on one limb.
CUTOUT_XY = (0.6, 0.3)
# A sensor's response is a power of the pressure, between these.
GAMMAS = (0.4, 1.3)
# A soft mattress spreads load over up to so many sensors. The others are the most, as shares of the mean load.
SPREAD, ROW_GAIN, OFFSET, NOISE = 1.3, 0.25, 0.15, 0.15
FAULTY_SHARE = 0.003


class Network(Classifier):
    why_uncapturable = None
    partners: Tensor
    mirrorable: Tensor

    def __init__(self, options: Options, classes: list[str]) -> None:
        super().__init__()
        self.options, self.dropout = options, options.dropout
        self.members = nn.ModuleList(Member(options, len(classes)) for _ in range(options.members))
        partners = mirror_partners(classes) if options.mirror else [None] * len(classes)
        self.register_buffer("mirrorable", torch.tensor([partner is not None for partner in partners]))
        self.register_buffer("partners", torch.tensor([partner or 0 for partner in partners]))
        # A sample's class is not known when predicting, so one class without a partner rules the mirror out.
        self._views = (False, True) if options.mirror_average and None not in partners else (False,)

    def forward(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        logits, features = [], []
        for mirrored in self._views:
            view = _as_floats(inputs).flip(3) if mirrored else _as_floats(inputs)
            for member in self.members:
                scores, found = member(_flagged(view, view.new_tensor([float(mirrored)])))
                logits.append(scores[:, self.partners] if mirrored else scores)
                features.append(found)
        return torch.stack(logits).mean(dim=0), torch.cat(features, dim=1)

    def loss(self, inputs: Tensor, targets: Tensor, *truth: Tensor) -> Tensor:
        mirrored, targets = self._mirrored_at_random(targets)
        with torch.autocast(inputs.device.type, enabled=False):
            if inputs.is_floating_point() and self.options.scaling == "load" and self.options.mat_effects:
                inputs = on_other_mats(inputs, self.options.mat_effects)
            inputs = _as_floats(inputs)
            inputs = torch.where(mirrored.view(-1, 1, 1, 1), inputs.flip(3), inputs)
            if self.options.jitter:
                inputs = _jitter(self.options.jitter)(inputs)
            inputs = _flagged(cut_out(inputs, self.options.cutout, CUTOUT_XY), mirrored.float())
        logits = torch.cat([member(inputs)[0] for member in self.members])
        smoothing = self.options.label_smoothing
        return functional.cross_entropy(logits, torch.cat([targets] * len(self.members)), label_smoothing=smoothing)

    def head(self) -> tuple[np.ndarray, np.ndarray]:
        heads = [member.linear_head() for member in self.members]  # type: ignore[operator]
        rows = [self.partners if mirrored else slice(None) for mirrored in self._views]
        weight = torch.cat([weight[order] for order in rows for weight, _ in heads], dim=1)
        biases = torch.stack([bias[order] for order in rows for _, bias in heads])
        return (weight / len(biases)).cpu().numpy(), biases.mean(dim=0).cpu().numpy()

    def feature_maps(self, inputs: Tensor) -> Tensor:
        """What the first member's first stage makes of each input."""
        inputs = _as_floats(inputs)
        return self.get_submodule("members.0.early.0")(_flagged(inputs, inputs.new_zeros(1)))

    def _mirrored_at_random(self, targets: Tensor) -> tuple[Tensor, Tensor]:
        """Which samples to mirror, and the targets once they are. Every class with a vote needs its partner."""
        drawn = torch.rand(len(targets), device=targets.device) < 0.5
        if targets.is_floating_point():
            mirrored = drawn & (self.mirrorable | (targets == 0)).all(dim=1)
            return mirrored, torch.where(mirrored[:, None], targets[:, self.partners] * self.mirrorable, targets)
        mirrored = drawn & self.mirrorable[targets]
        return mirrored, torch.where(mirrored, self.partners[targets], targets)


class Member(nn.Module):
    def __init__(self, options: Options, classes: int) -> None:
        super().__init__()
        stages = [_stage(*pair) for pair in zip([4, *options.widths], options.widths, strict=False)]
        self.early, self.last = nn.Sequential(*stages[:-1]), stages[-1]
        self._regions = REGIONS if options.pooling == "regions" else (1, 1)
        self._early_width, self._width = (width * self._regions[0] * self._regions[1] for width in options.widths[-2:])
        layers: list[nn.Module] = [nn.Linear(self._width, classes)]
        if options.pooling == "regions":
            neck = nn.Linear(self._width, NECK_WIDTH, bias=False)
            layers = [neck, nn.BatchNorm1d(NECK_WIDTH), nn.Linear(NECK_WIDTH, classes)]
        self.head = nn.Sequential(nn.Dropout(options.dropout), *layers)

    def forward(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        early = self.early(inputs)
        features = self._pooled(self.last(early))
        logits = self.head(features)
        if self.training or self._regions != REGIONS:
            return logits, features
        # The stage before the last is less bent to the known classes. It joins the features at equal length.
        before = functional.normalize(self._pooled(early)) * features.norm(dim=1, keepdim=True)
        return logits, torch.cat([features, before], dim=1)

    @torch.no_grad()
    def linear_head(self) -> tuple[Tensor, Tensor]:
        """Outside training the head is one affine map, so probing it with each feature alone reads it off."""
        probes = torch.eye(self._width + 1, self._width, device=next(self.parameters()).device)
        answers = self.head(probes)
        weight, bias = (answers[:-1] - answers[-1]).T, answers[-1]
        return functional.pad(weight, (0, self._early_width if self._regions == REGIONS else 0)), bias

    def _pooled(self, maps: Tensor) -> Tensor:
        if maps.is_cuda and self.training:
            return resampled(maps, self._regions, functional.adaptive_avg_pool1d).flatten(1).float()
        return functional.adaptive_avg_pool2d(maps, self._regions).flatten(1).float()


def build(experiment: Experiment, classes: list[str]) -> Network:
    return Network(cast(Options, experiment.options), classes)


def mirror_partners(classes: list[str]) -> list[int | None]:
    """For each class, the index of its mirror image, or None if it must not be mirrored.

    A name without a side is its own partner, but only where other names pair up: classes called 1, 2 and 3 may well
    have sides that their names do not tell.
    """
    names = [re.sub(r"^\d+[\W_]+", "", name.lower()) for name in classes]  # As in `02_left` and `03_right`.
    swapped = list(map(mirrored_name, names))
    if len(set(names)) < len(names) or not any(
        new in names for old, new in zip(names, swapped, strict=True) if new != old
    ):
        return [None] * len(classes)
    return [names.index(name) if name in names else None for name in swapped]


def on_other_mats(inputs: Tensor, share: float) -> Tensor:
    """That share of a batch of frames' channels, each as another mat and mattress would have recorded it."""

    def drawn(low: float, high: float) -> Tensor:
        return low + (high - low) * torch.rand(len(inputs), 1, 1, 1, device=inputs.device)

    load = _over_mean(_spread(load_from(inputs[:, :1], torch), drawn(0.1, SPREAD)) ** drawn(*GAMMAS))
    for line in (load[..., :1], load[..., :1, :]):
        load = load * (1 + drawn(0, ROW_GAIN) * torch.randn_like(line)).clamp(min=0)
    load = load + drawn(-OFFSET, OFFSET) + drawn(0, NOISE) * torch.randn_like(load)
    load = torch.where(torch.rand_like(load) < FAULTY_SHARE, 10 * torch.rand_like(load) ** 3, load)
    changed = torch.cat(load_channels(_over_mean(load.clamp(min=0)), torch), dim=1)
    return torch.where(drawn(0, 1) < share, changed, inputs)


def _spread(load: Tensor, sigma: Tensor) -> Tensor:
    """A Gaussian blur, of another width for each frame."""
    taps = torch.exp(-0.5 * (torch.arange(-2, 3, device=load.device) / sigma) ** 2)
    frames = load.transpose(0, 1)
    for kernel, padding in ((taps, (0, 2)), (taps.transpose(2, 3), (2, 0))):
        frames = functional.conv2d(frames, kernel, padding=padding, groups=len(load))
    return frames.transpose(0, 1).clamp(min=0)


def _over_mean(load: Tensor) -> Tensor:
    return load / load.mean(dim=(2, 3), keepdim=True).clamp(min=1e-6)


def _jitter(strength: float) -> Jitter:
    """It is mild, because where a body lies on the bed says much about its posture."""
    return Jitter(
        turn_radians=0.085 * strength,
        stretch_xy=(0.085 * strength, 0.055 * strength),
        shift_xy=(0.1 * strength, 0.04 * strength),
        bend_xy=(0.06 * strength, 0.03 * strength),
        gain=0.1 * strength,
        padding="zeros",
    )


def _stage(channels: int, width: int) -> nn.Sequential:
    def layer(given: int, stride: int) -> list[nn.Module]:
        return [nn.Conv2d(given, width, 3, stride, 1, bias=False), nn.BatchNorm2d(width), nn.LeakyReLU(0.1, True)]

    return nn.Sequential(*layer(channels, 2), *layer(width, 1))


def _as_floats(inputs: Tensor) -> Tensor:
    """A photo's bytes are standardized, which evens out the light and makes what jitter blanks an average grey."""
    if inputs.dtype != torch.uint8:
        return inputs
    centred = inputs.float() - inputs.float().mean(dim=(2, 3), keepdim=True)
    return centred / (centred.square().mean(dim=(1, 2, 3), keepdim=True).sqrt() + 1)


def _flagged(inputs: Tensor, mirrored: Tensor) -> Tensor:
    flag = torch.zeros_like(inputs[:, :1]) + mirrored.view(-1, 1, 1, 1) - 0.5
    return torch.cat([inputs, flag], dim=1).contiguous(memory_format=torch.channels_last)
