"""How a batch moves the weights: the optimizer, the learning rate over time, and the running average."""

import math
import warnings
from collections import defaultdict
from collections.abc import Hashable
from copy import deepcopy
from typing import Any

import torch
from torch import nn

from bedside.models.damage import damaged_bytes
from bedside.models.network import Network
from bedside.models.settings import Training
from bedside.training.batches import Batch
from bedside.training.graphs import Replayer
from bedside.training.hardware import use_bf16
from bedside.training.threads import WeightGradients

BATCH_NORM_MOMENTUM = 0.1
_MAX_AVERAGE_DECAY = 0.9999


class Learner:
    """Whatever changes from step to step is a tensor on the device, so that a GPU can replay the step as a graph."""

    def __init__(self, network: Network, settings: Training, steps_per_epoch: int, *, replay: bool = False) -> None:
        self._network, self._how = network, network.optimization
        self._settings, self._steps_per_epoch, self._steps_done = settings, steps_per_epoch, 0
        self._parameters = [parameter for parameter in network.parameters() if parameter.requires_grad]
        device = self._parameters[0].device
        # A graph cannot use autocast's cache of weights.
        self.autocast = torch.autocast(device.type, torch.bfloat16, use_bf16(settings, device), cache_enabled=False)
        self._pull = torch.zeros((), device=device)
        self.total_loss = torch.zeros((), dtype=torch.float64, device=device)
        """Over this epoch's steps, of one sample. Reading it makes the host wait for the device."""
        self._optimizer = _optimizer(self._parameters, network, settings)
        self._norms = [layer for layer in network.modules() if isinstance(layer, nn.BatchNorm1d | nn.BatchNorm2d)]
        self.result = deepcopy(network).requires_grad_(False) if self._how.average_weights else network
        """The network that is validated and kept."""
        self._averages, self._latest = _floats(self.result), _floats(network)
        self._momentum: float | None = None
        self._phase: Hashable = None
        is_threaded = device.type == "cpu" and torch.get_num_threads() > 1
        self._gradients = WeightGradients(network) if is_threaded and not network.why_uncapturable else None
        self._run = Replayer(self._step) if replay else lambda batch, phase: self._step(batch)

    def start_epoch(self, progress: float) -> None:
        self._phase = self._network.train().start_epoch(progress), *(each.requires_grad for each in self._parameters)
        self.total_loss.zero_()

    def learn(self, batch: Batch) -> None:
        settings, done = self._settings, self._steps_done
        rate = settings.learning_rate * rate_share(settings, self._steps_per_epoch, done)
        for group in self._optimizer.param_groups:
            group["lr"].fill_(rate * group["share"])
        # The average is over the last tenth of the steps so far, so that a short fit is averaged too.
        self._pull.fill_(1 - min(_MAX_AVERAGE_DECAY, (done + 1) / (done + 10)))
        self._pace_statistics()
        self._run(batch, (self._phase, self._momentum))
        self._steps_done += 1

    def state_dict(self) -> dict[str, Any]:
        parts: dict[str, Any] = {"network": self._network, "result": self.result, "optimizer": self._optimizer}
        return {name: part.state_dict() for name, part in parts.items()} | {"steps_done": self._steps_done}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._network.load_state_dict(state["network"])
        self.result.load_state_dict(state["result"])
        # The saved groups describe the device that they were saved on, and loading would copy the rate's tensor.
        groups = self._optimizer.param_groups
        self._optimizer.load_state_dict(self._optimizer.state_dict() | {"state": state["optimizer"]["state"]})
        self._optimizer.param_groups = groups
        self._steps_done = state["steps_done"]

    def _pace_statistics(self) -> None:
        """Running statistics start at a variance of one, which would spoil the predictions of a short fit.

        So the first batch replaces them, and they then follow about the last quarter of the steps so far.
        """
        if (momentum := max(BATCH_NORM_MOMENTUM, 4 / (self._steps_done + 4))) != self._momentum:
            self._momentum = momentum
            for layer in self._norms:
                layer.momentum = momentum

    def _step(self, batch: Batch) -> None:
        if self._settings.damage and not self._network.damages_itself:
            batch = damaged_bytes(batch[0], self._settings.damage), *batch[1:]
        try:
            with self.autocast:
                loss = self._network.loss(*batch)
            loss.backward()
            if self._gradients:
                self._gradients.finish()
            if self._how.max_gradient_norm:
                nn.utils.clip_grad_norm_(self._parameters, self._how.max_gradient_norm, foreach=True)
            self._optimizer.step()
        finally:  # A capture that failed leaves gradients that were never computed.
            self._optimizer.zero_grad()
        if self._how.average_weights:
            moves = torch._foreach_sub(self._latest, self._averages)
            torch._foreach_mul_(moves, self._pull)
            torch._foreach_add_(self._averages, moves)
        self.total_loss += loss.detach() / (len(batch[0]) if self._how.loss_is_sum else 1)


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
    shares, rate = network.rate_shares(), torch.zeros((), device=parameters[0].device)
    members = defaultdict(list)
    for each in sorted(parameters, key=lambda each: each.squeeze().ndim <= 1):
        members[each.squeeze().ndim > 1, shares.get(each, 1)].append(each)
    groups = [
        {"params": params, "weight_decay": settings.weight_decay * decays, "share": share, "lr": rate.clone()}
        for (decays, share), params in members.items()
    ]
    if settings.optimizer == "muon":
        from timm.optim import Muon

        return Muon(groups, rate, nesterov=True, normalize_spatial=False, capturable=rate.is_cuda)  # type: ignore[arg-type]
    if settings.optimizer != "sgd":
        adam = torch.optim.AdamW if settings.optimizer == "adamw" else torch.optim.Adam
        # The first steps are never captured, which torch would take for a mistake.
        warnings.filterwarnings("ignore", "This instance was constructed with capturable=True")
        return adam(groups, rate, fused=True, capturable=rate.is_cuda)
    how = network.optimization
    sgd = torch.optim.SGD(groups, rate, how.sgd_momentum, nesterov=how.nesterov, fused=True)
    for each in parameters:  # Fused SGD fails on a weight that gets its first gradient later than the others.
        sgd.state[each]["momentum_buffer"] = torch.zeros_like(each)
    return sgd


def _floats(network: Network) -> list[torch.Tensor]:
    return [tensor for tensor in network.state_dict().values() if tensor.is_floating_point()]
