"""A residual network (He et al., 2016) of 1.5 million weights, with one more output for a covered mouth."""

from typing import cast

import torch
from timm.layers import ConvNormAct
from timm.models.resnet import BasicBlock, downsample_avg
from torch import Tensor, nn
from torch.nn import functional

from bedside.models.classifier import Classifier
from bedside.models.damage import covered, damaged
from bedside.models.experiment import Experiment
from bedside.models.jitter import Jitter
from bedside.models.small_resnet.settings import Options

_ENLARGED_HW = (64, 64)
_JITTER = Jitter(turn_radians=0.2, zoom=0.15, stretch_xy=(0.05, 0.05), shift_xy=(0.15, 0.15), mirror=True)
_COVERED_SHARE, _COVER_LOSS_WEIGHT, _DRIFT_LOSS_WEIGHT = 0.26, 0.5, 1.0
# A mouth of which a share between these is hidden teaches neither answer.
_CLEAR_BELOW, _COVERED_ABOVE = 0.4, 0.75


class Network(Classifier):
    damages_itself = True
    why_uncapturable = None

    def __init__(self, width: int, damage: float, classes: int) -> None:
        super().__init__()
        self._damage = damage
        self.body = nn.Sequential(
            ConvNormAct(1, width // 2, 5, stride=2),
            ConvNormAct(width // 2, width, 3, stride=2),
            BasicBlock(width, width),
            _halving(width),
            BasicBlock(2 * width, 2 * width),
            _halving(2 * width),
        )
        self.classifier, self.cover = nn.Linear(4 * width, classes), nn.Linear(4 * width, 1)

    def forward(self, inputs: Tensor) -> tuple[Tensor, Tensor, Tensor]:  # type: ignore[override]
        """Also the probability that the mouth is covered. Features are the mean of a face's and its mirror image's."""
        images = functional.interpolate(inputs / 255, _ENLARGED_HW, mode="bilinear")
        features = (self._features(images) + self._features(images.flip(3))) / 2
        return self.classifier(features), features, self.cover(features)[:, 0].sigmoid()

    def loss(self, inputs: Tensor, targets: Tensor, *truth: Tensor) -> Tensor:
        """Each face is seen clear and damaged. A probe learns on clear faces, so damage must not move features."""
        with torch.autocast(inputs.device.type, enabled=False):
            images, hidden = covered(inputs / 255, _COVERED_SHARE)
            images = _JITTER(torch.cat([inputs / 255, damaged(images, self._damage)]), _ENLARGED_HW)
        features = self._features(images)
        clear, spoilt = features.float().chunk(2)
        drift = (spoilt - clear.detach()).square().mean(1) / clear.detach().square().mean().clamp(min=1e-6)
        drift_loss = (drift * (hidden < _CLEAR_BELOW)).mean()
        hidden = torch.cat([torch.zeros_like(hidden), hidden])
        is_covered = hidden > _COVERED_ABOVE
        cover_loss = functional.binary_cross_entropy_with_logits(
            self.cover(features)[:, 0].float(), is_covered.float(), (is_covered | (hidden < _CLEAR_BELOW)).float()
        )
        class_loss = functional.cross_entropy(self.classifier(features).float(), torch.cat([targets, targets]))
        return class_loss + _COVER_LOSS_WEIGHT * cover_loss + _DRIFT_LOSS_WEIGHT * drift_loss

    def _features(self, images: Tensor) -> Tensor:
        centred = images - images.mean((2, 3), keepdim=True)
        standard = centred / (centred.square().mean((2, 3), keepdim=True).sqrt() + 0.004)
        return self.body(standard.contiguous(memory_format=torch.channels_last)).mean((2, 3))


def build(experiment: Experiment, classes: list[str]) -> Network:
    return Network(cast(Options, experiment.options).width, experiment.train.damage, len(classes))


def _halving(width: int) -> BasicBlock:
    return BasicBlock(width, 2 * width, stride=2, downsample=downsample_avg(width, 2 * width, 1, stride=2))
