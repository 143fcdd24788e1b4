"""A network that gives each input one class."""

from collections.abc import Mapping

import numpy as np
from torch import Tensor, nn
from torch.nn import functional

from bedside.models.network import Network


class Classifier(Network):
    dropout = 0.0
    """Share of the features dropped before the head, in training and in the council vote."""

    def forward(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        """Logits (samples × classes) and features (samples × width). This is what is exported; it sees no label."""
        raise NotImplementedError

    def loss(self, inputs: Tensor, targets: Tensor, *truth: Tensor) -> Tensor:
        return functional.cross_entropy(self(inputs)[0], targets)

    def measure(self, inputs: Tensor, targets: Tensor, *truth: Tensor) -> dict[str, Tensor]:
        logits = self(inputs)[0].float()
        return {
            "loss": functional.cross_entropy(logits, targets, reduction="none"),
            "accuracy": logits.argmax(dim=1) == targets,
        }

    def merit(self, measures: Mapping[str, float]) -> tuple[float, ...]:
        return measures["val_accuracy"], -measures["val_loss"]

    def feature_layers(self) -> list[list[nn.Module]]:
        """For each branch, the layers that a heat map may be drawn from, shallow to deep."""
        return [[layer for layer in self.modules() if isinstance(layer, nn.ReLU | nn.LeakyReLU | nn.SiLU)]]

    def head(self) -> tuple[np.ndarray, np.ndarray] | None:
        """The weight and bias that turn features into logits, for the council vote, which also needs `dropout`."""
        return None
