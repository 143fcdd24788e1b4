"""What the training loop asks of a network. A batch is inputs, classes and any further truth, such as boxes."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass

from torch import Tensor, nn


@dataclass(frozen=True)
class Optimization:
    """The parts of a paper's training that params do not set."""

    sgd_momentum: float = 0.9
    nesterov: bool = False
    max_gradient_norm: float | None = None
    average_weights: bool = False
    """Validate and keep a running average of the weights."""
    loss_is_sum: bool = False
    """The loss grows with the batch. It is reported for one sample all the same."""
    channels_last: bool = True


class Network(nn.Module):
    optimization = Optimization()
    takes_published_weights = False
    """`start_fit` loads an `options.pretrained` that is no Bedside training."""
    damages_itself = False
    """Its `loss` applies `train.damage`. Any other network is given batches that have it already."""
    why_uncapturable: str | None = "the model is not known to do the same work at every step"
    """None promises that `loss` can be replayed as a CUDA graph: its shapes do not depend on a batch's values, it
    moves nothing between the host and the device, and within an epoch its Python takes the same path each time."""

    def loss(self, inputs: Tensor, targets: Tensor, *truth: Tensor) -> Tensor:
        """One training batch's loss. Augmentation and all that needs a label go here, using torch's global seed.

        `targets` are class indices or, where the data has votes, soft labels: samples × each class's share.
        """
        raise NotImplementedError

    def measure(self, inputs: Tensor, targets: Tensor, *truth: Tensor) -> dict[str, Tensor]:
        """Each validation sample's `accuracy`, and whatever else is worth following. The loop takes their means."""
        raise NotImplementedError

    def merit(self, measures: Mapping[str, float]) -> tuple[float, ...]:
        """What an epoch is ranked by, from the means of `measure` with `val_` before their names. Higher is better."""
        raise NotImplementedError

    def rate_shares(self) -> dict[nn.Parameter, float]:
        """Of the learning rate, for the weights that get less than all of it."""
        return {}

    def start_fit(self, *sample: Tensor) -> None:
        """Called with a batch of the training data when a fit starts, and nowhere else.

        Published weights are loaded here, so that a trained model never needs a download.
        """

    def start_epoch(self, progress: float) -> Hashable:
        """Called in training mode, with the share of the epochs that will be done when this one ends.

        Returns whatever it sets that changes the work of `loss`, such as a size. Frozen weights are noticed anyway.
        """
        return None
