"""EfficientNetV2 with the paper's three switches. docs/models.md lists the departures."""

from typing import cast

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from bedside.models.classifier import Classifier
from bedside.models.experiment import Experiment
from bedside.models.jitter import Jitter
from bedside.models.sge_efficientnet import backbone
from bedside.models.sge_efficientnet.blocks import Depthwise, QuadrantResidual
from bedside.models.sge_efficientnet.settings import Options

SIZE_STEP = 16
DICE_SMOOTHING = 1.0
_SMALLEST_PROBABILITY = 1e-7


class Network(Classifier):
    why_uncapturable = None
    takes_published_weights = True
    level_mean: Tensor
    level_spread: Tensor

    def __init__(self, options: Options, classes: list[str]) -> None:
        super().__init__()
        self.options, self.dropout = options, options.dropout
        self.backbone = backbone.build(options)
        stem_width, width = self.backbone.conv_stem.out_channels, self.backbone.num_features
        first_stage_width = self.backbone.blocks[0][-1].conv.out_channels
        self.pdwres = QuadrantResidual(stem_width, first_stage_width) if options.pdwres else None
        self.idp = _depthwise_head(width) if options.idp else nn.Identity()
        # Also IDP's pointwise convolution, which gives the same result after pooling as before it.
        self.classifier = nn.Linear(width, len(classes))
        for name, key in {"level_mean": "mean", "level_spread": "std"}.items():
            self.register_buffer(name, torch.tensor(self.backbone.pretrained_cfg[key]).view(3, 1, 1), persistent=False)
        self._training_size = options.image_size

    def forward(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        images = self._normalized(inputs)
        features = self._features(images)
        if self.options.mirror_average:
            features = (features + self._features(images.flip(3))) / 2
        return self.classifier(features), features

    def loss(self, inputs: Tensor, targets: Tensor, *truth: Tensor) -> Tensor:
        options, images, side = self.options, self._normalized(inputs), self._training_size
        if options.jitter:
            images = Jitter.of_faces(options.jitter)(images, (side, side)).contiguous(memory_format=torch.channels_last)
        elif side != options.image_size:
            images = functional.interpolate(images, side, mode="bilinear", antialias=True)
        logits = self.classifier(functional.dropout(self._features(images), self.dropout, self.training)).float()
        classes, smoothing = logits.shape[1], options.label_smoothing
        shares = targets if targets.is_floating_point() else torch.eye(classes, device=targets.device)[targets]
        truth = shares * (1.0 - smoothing) + smoothing / classes
        if options.loss == "combo":
            return combo_loss(logits, truth, options.alpha, options.beta)
        return kl_loss(logits, truth)

    def start_fit(self, *sample: Tensor) -> None:
        if self.options.pretrained:
            backbone.load_pretrained(self.backbone, self.options, self.options.pretrained)

    def start_epoch(self, progress: float) -> int:
        """Grow the images, giving each size an equal share of the epochs, and freeze the early stages when due."""
        last = self.options.image_size
        sizes = [*range(self.options.first_image_size or last, last, SIZE_STEP), last]
        self._training_size = sizes[int(np.ceil(round(progress * len(sizes), 6))) - 1]
        early = [self.backbone.conv_stem, self.backbone.bn1, self.backbone.blocks[: backbone.EARLY_STAGES], self.pdwres]
        for part in filter(None, early):
            part.requires_grad_(progress <= self.options.early_stages_learn_until)
        return self._training_size

    def feature_layers(self) -> list[list[nn.Module]]:
        """Activations that no residual path skips. A stage's output is linear, and its sign means nothing."""
        return [[*(stage[0].bn1 for stage in self.backbone.blocks), self.backbone.bn2]]

    def head(self) -> tuple[np.ndarray, np.ndarray]:
        return self.classifier.weight.numpy(force=True), self.classifier.bias.numpy(force=True)

    def _normalized(self, inputs: Tensor) -> Tensor:
        return (inputs.permute(0, 3, 1, 2).float() / 255 - self.level_mean) / self.level_spread

    def _features(self, images: Tensor) -> Tensor:
        stem = self.backbone.bn1(self.backbone.conv_stem(images))
        first, *later = self.backbone.blocks
        maps = first(stem) if self.pdwres is None else first(stem) + self.pdwres(stem)
        for stage in later:
            maps = stage(maps)
        return self.idp(self.backbone.bn2(self.backbone.conv_head(maps))).mean((2, 3))


def build(experiment: Experiment, classes: list[str]) -> Network:
    return Network(cast(Options, experiment.options), classes)


def kl_loss(logits: Tensor, truth: Tensor) -> Tensor:
    """`truth` is each sample's distribution over the classes. Where that is one-hot, this equals cross-entropy."""
    return functional.kl_div(logits.log_softmax(dim=1), truth, reduction="batchmean")


def combo_loss(logits: Tensor, truth: Tensor, alpha: float, beta: float) -> Tensor:
    """Combo (Taghanaki et al., arXiv 1805.02798): the mean of each class's weighted binary cross-entropy, and Dice."""
    scores = logits.softmax(dim=1)
    missed = -truth * logits.log_softmax(dim=1)
    false_alarms = -(1 - truth) * torch.log((1 - scores).clamp(min=_SMALLEST_PROBABILITY))
    dice = (2 * (scores * truth).sum() + DICE_SMOOTHING) / (scores.sum() + truth.sum() + DICE_SMOOTHING)
    return alpha * (beta * missed + (1 - beta) * false_alarms).mean() + (1 - alpha) * (1 - dice)


def _depthwise_head(width: int) -> nn.Module:
    """IDP's filtering half. Its kernels start by passing each channel through."""
    filters = Depthwise(width)
    with torch.no_grad():
        filters.weight.zero_()[:, :, 1, 1] = 1
    return nn.Sequential(filters, nn.BatchNorm2d(width), nn.SiLU())
