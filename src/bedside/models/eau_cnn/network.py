"""One small CNN for each group of regions, and a shared head. docs/models.md lists the departures."""

from itertools import pairwise
from typing import cast

import torch
from torch import Tensor, nn
from torch.nn import functional

from bedside.models.classifier import Classifier
from bedside.models.eau_cnn.groups import Group, expression_weights
from bedside.models.eau_cnn.settings import Options
from bedside.models.experiment import Experiment
from bedside.models.jitter import Jitter

# By the number of convolutions. The fifth is a 1×1 back to 64.
POOLED_WIDTHS = {3: (16, 32, 64), 5: (16, 32, 64, 128)}
BRANCH_WIDTH = 64
HEAD_WIDTHS = (2000, 600, 80)
# In squared grey levels. It keeps the noise of a flat crop from being stretched into detail.
_FLAT_VARIANCE = 4.0


class Network(Classifier):
    why_uncapturable = None
    class_weights: Tensor

    def __init__(self, options: Options, classes: list[str]) -> None:
        super().__init__()
        self.options = options
        groups, padded = options.group_list, options.crop_scale < 1
        self.branches = nn.ModuleList(
            _branch(group, size, padded) for group, size in zip(groups, options.crop_sizes_hw, strict=True)
        )
        outputs = [group.outputs for group in groups]
        self.hidden = nn.Sequential()
        for widths in pairwise((sum(outputs), *HEAD_WIDTHS)):
            self.hidden.extend([nn.Linear(*widths), nn.ReLU()])
        # Torch's default shrinks the signal at each of these nine layers, and no normalization restores it.
        for layer in self.modules():
            if isinstance(layer, nn.Conv2d | nn.Linear):
                nn.init.kaiming_normal_(layer.weight, nonlinearity="relu")
        self.classifier = nn.Linear(HEAD_WIDTHS[-1], len(classes))
        by_group = torch.tensor([expression_weights(label, groups, options.bias) for label in classes])
        self.register_buffer("class_weights", by_group.repeat_interleave(torch.tensor(outputs), 1), persistent=False)

    def forward(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        features = self.hidden(self._joined(self._crops(inputs)))
        return self.classifier(features), features

    def loss(self, inputs: Tensor, targets: Tensor, *truth: Tensor) -> Tensor:
        crops = self._crops(inputs)
        if self.options.jitter:
            crops = list(map(Jitter.of_faces(self.options.jitter), crops))
        joined = self._joined(crops)
        if self.options.expression_weights:
            joined = joined * self.class_weights[targets.argmax(dim=1) if targets.is_floating_point() else targets]
        return functional.cross_entropy(self.classifier(self.hidden(joined)), targets)

    def feature_layers(self) -> list[list[nn.Module]]:
        return [[layer for layer in branch.children() if isinstance(layer, nn.ReLU)] for branch in self.branches]

    def _crops(self, sheets: Tensor) -> list[Tensor]:
        """Each standardized by itself, so that neither light nor skin tone sets its level."""
        sizes = self.options.crop_sizes_hw
        bands = sheets.float().split([height for height, _ in sizes], dim=1)
        crops = (band[:, None, :, :width] for band, (_, width) in zip(bands, sizes, strict=True))
        centred = (crop - crop.mean((2, 3), keepdim=True) for crop in crops)
        return [crop * (crop.square().mean((2, 3), keepdim=True) + _FLAT_VARIANCE).rsqrt() for crop in centred]

    def _joined(self, crops: list[Tensor]) -> Tensor:
        return torch.cat([branch(crop) for branch, crop in zip(self.branches, crops, strict=True)], dim=1)


def build(experiment: Experiment, classes: list[str]) -> Network:
    return Network(cast(Options, experiment.options), classes)


def _branch(group: Group, size_hw: tuple[int, int], padded: bool) -> nn.Sequential:
    layers = nn.Sequential()
    widths = POOLED_WIDTHS[group.convolutions]
    for before, after in pairwise((1, *widths)):
        # ReLU after the pool gives the same result as before it, on a quarter of the values.
        layers.extend([nn.Conv2d(before, after, 3, padding=int(padded)), nn.MaxPool2d(2, ceil_mode=padded), nn.ReLU()])
    if widths[-1] != BRANCH_WIDTH:
        layers.extend([nn.Conv2d(widths[-1], BRANCH_WIDTH, 1), nn.ReLU()])
    flat_width = layers(torch.zeros(1, 1, *size_hw)).numel()
    return layers.extend([nn.Flatten(), nn.Linear(flat_width, group.outputs), nn.ReLU()])
