"""How a loss moves the weights: the optimizer, the learning rate over time, and the running average."""

import math
from copy import deepcopy
from functools import partial
from typing import Any

import torch
from torch import nn
from torch.optim.lr_scheduler import LambdaLR

from bedside.models.network import Network
from bedside.models.settings import Training

BATCH_NORM_MOMENTUM = 0.1
_MAX_AVERAGE_DECAY = 0.9999


class Learner:
    def __init__(self, network: Network, settings: Training, steps_per_epoch: int) -> None:
        self._network, self._how = network, network.optimization
        self._parameters = [parameter for parameter in network.parameters() if parameter.requires_grad]
        self._optimizer = _optimizer(self._parameters, network, settings)
        self._schedule = LambdaLR(self._optimizer, partial(rate_share, settings, steps_per_epoch))
        self._norms = [layer for layer in network.modules() if isinstance(layer, nn.BatchNorm1d | nn.BatchNorm2d)]
        self.result = deepcopy(network).requires_grad_(False) if self._how.average_weights else network
        """The network that is validated and kept."""
        self._averages, self._latest = _floats(self.result), _floats(network)

    def pace_statistics(self) -> None:
        """Running statistics start at a variance of one, which would spoil the predictions of a short fit.

        So the first batch replaces them, and they then follow about the last quarter of the steps so far.
        """
        for layer in self._norms:
            layer.momentum = max(BATCH_NORM_MOMENTUM, 4 / (self._schedule.last_epoch + 4))

    def step(self, loss: torch.Tensor) -> None:
        loss.backward()
        if self._how.max_gradient_norm:
            nn.utils.clip_grad_norm_(self._parameters, self._how.max_gradient_norm, foreach=True)
        self._optimizer.step()
        self._optimizer.zero_grad()
        self._schedule.step()
        if self._how.average_weights:
            # Over the last tenth of the steps so far, so that a short fit is averaged too.
            steps = self._schedule.last_epoch
            torch._foreach_lerp_(self._averages, self._latest, 1 - min(_MAX_AVERAGE_DECAY, steps / (steps + 9)))

    def state_dict(self) -> dict[str, Any]:
        parts = {name: part.state_dict() for name, part in self._parts().items()}
        return parts | {"schedule": {"last_epoch": self._schedule.last_epoch}}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        for name, part in self._parts().items():
            part.load_state_dict(state[name])
        self._schedule.last_epoch = state["schedule"]["last_epoch"]

    def _parts(self) -> dict[str, Any]:
        return {"network": self._network, "result": self.result, "optimizer": self._optimizer}


def rate_share(settings: Training, steps_per_epoch: int, step: int) -> float:
    """Of the peak learning rate, in the middle of a step: a straight rise, then the schedule's fall."""
    done = min(1, (step + 0.5) / steps_per_epoch / settings.epochs)
    rise = min(settings.warmup, (settings.max_warmup_epochs or math.inf) / settings.epochs)
    if done < rise:
        return done / rise
    fallen = (done - rise) / (1 - rise)
    left = (1 + math.cos(math.pi * fallen)) / 2 if settings.schedule == "cosine" else 1 - fallen
    return settings.final_learning_rate_share + (1 - settings.final_learning_rate_share) * left


def _optimizer(parameters: list[nn.Parameter], network: Network, settings: Training) -> torch.optim.Optimizer:
    """Biases and normalization gains are not decayed."""
    groups = [
        {"params": [each for each in parameters if each.squeeze().ndim > 1], "weight_decay": settings.weight_decay},
        {"params": [each for each in parameters if each.squeeze().ndim <= 1], "weight_decay": 0.0},
    ]
    if settings.optimizer == "sgd":
        how = network.optimization
        return torch.optim.SGD(groups, settings.learning_rate, how.sgd_momentum, nesterov=how.nesterov, foreach=True)
    adam = torch.optim.AdamW if settings.optimizer == "adamw" else torch.optim.Adam
    return adam(groups, settings.learning_rate, fused=True)


def _floats(network: Network) -> list[torch.Tensor]:
    return [tensor for tensor in network.state_dict().values() if tensor.is_floating_point()]
