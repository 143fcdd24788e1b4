"""Epochs, validation and checkpoints for any `Classifier`."""

import copy
import math
from collections.abc import Iterable
from typing import cast

import numpy as np
import torch
from torch.nn import functional

from bedside.config.training import ClassifierTraining
from bedside.errors import BedsideError
from bedside.models.classifier import Classifier
from bedside.parallel import progress
from bedside.training.checkpoint import load_checkpoint, save_checkpoint
from bedside.training.classifier_data import Prepared
from bedside.training.hardware import use_bf16
from bedside.training.interface import Job
from bedside.training.optimizers import build_optimizer

SGD_MOMENTUM = 0.9
BATCH_NORM_MOMENTUM = 0.1


class Loop:
    """Each epoch is seeded by its number, so a resumed fit ends with the same weights as an unbroken one."""

    def __init__(self, network: Classifier, job: Job, device: torch.device) -> None:
        self.history: list[dict[str, float]] = []
        self._network, self._job, self._device = network, job, device
        self._settings = cast(ClassifierTraining, job.experiment.train)
        self._optimizer = build_optimizer(network, self._settings, sgd_momentum=SGD_MOMENTUM)
        self._autocast = torch.autocast(device.type, torch.bfloat16, enabled=use_bf16(self._settings, device))
        self._best_weights: dict[str, torch.Tensor] = {}

    def run(self, train: Prepared, val: Prepared) -> int:
        """Train to the end, leave the kept epoch's weights in the network, and return that epoch."""
        self._start()
        while not self._finished():
            epoch = len(self.history) + 1
            self.history.append({"train_loss": self._train_epoch(train, epoch), **self._validate(val)})
            if self._settings.keep == "best" and best_epoch(self.history) == epoch:
                self._best_weights = copy.deepcopy(self._network.state_dict())
            self._save()
            self._job.on_epoch(epoch, self.history[-1])
        if self._settings.keep == "last":
            return len(self.history)
        self._network.load_state_dict(self._best_weights)
        return best_epoch(self.history)

    def _finished(self) -> bool:
        done = len(self.history)
        return done >= self._settings.epochs or (
            done > 0 and done - best_epoch(self.history) >= self._settings.patience
        )

    def _train_epoch(self, train: Prepared, epoch: int) -> float:
        settings = self._settings
        rng = np.random.default_rng([self._job.experiment.seed, epoch])
        torch.manual_seed(int(rng.integers(2**63)))
        drawn = train.thinned(settings.samples_per_clip, rng).shuffled(settings.balance, rng)
        # Leftover samples join the other batches: batch normalization cannot train on a batch of one.
        steps = max(1, len(drawn.rows) // settings.batch_size)
        self._network.train()
        self._network.start_epoch(epoch / settings.epochs)
        total = 0.0
        for step, batch in enumerate(progress(drawn.batches(steps), f"epoch {epoch} of {settings.epochs}", steps)):
            self._pace_statistics((epoch - 1) * steps + step)
            rate = learning_rate(settings, (epoch - 1 + (step + 0.5) / steps) / settings.epochs)
            total += self._step(*(torch.from_numpy(part).to(self._device) for part in batch), rate=rate)
        return total / steps

    def _pace_statistics(self, steps_done: int) -> None:
        """Running statistics start at a variance of one, which would spoil the predictions of a short fit.

        So the first batch replaces them, and they then follow about the last quarter of the steps so far.
        """
        for layer in self._network.modules():
            if isinstance(layer, torch.nn.BatchNorm1d | torch.nn.BatchNorm2d):
                layer.momentum = max(BATCH_NORM_MOMENTUM, 4 / (steps_done + 4))

    def _step(self, inputs: torch.Tensor, targets: torch.Tensor, *, rate: float) -> float:
        for group in self._optimizer.param_groups:
            group["lr"] = rate
        with self._autocast:
            loss = self._network.loss(inputs, targets)
        if not loss.isfinite():
            raise BedsideError("Training diverged: the loss is no longer a number. Lower train.learning_rate.")
        loss.backward()
        self._optimizer.step()
        self._optimizer.zero_grad()
        return loss.item()

    def _validate(self, val: Prepared) -> dict[str, float]:
        with self._autocast:
            logits, _ = infer(self._network, val.inference_batches())
        return {
            "val_loss": functional.cross_entropy(torch.from_numpy(logits), torch.from_numpy(val.targets)).item(),
            "val_accuracy": float(np.mean(logits.argmax(axis=1) == val.targets)),
        }

    def _start(self) -> None:
        saved = load_checkpoint(self._job.checkpoints, self._device)
        if saved is None:
            self._network.load_pretrained()
            return
        self._network.load_state_dict(saved["network"])
        self._optimizer.load_state_dict(saved["optimizer"])
        self.history, self._best_weights = saved["history"], saved["best_weights"]

    def _save(self) -> None:
        state = {
            "network": self._network.state_dict(),
            "optimizer": self._optimizer.state_dict(),
            "history": self.history,
            "best_weights": self._best_weights,
        }
        save_checkpoint(self._job.checkpoints, state)


def best_epoch(history: list[dict[str, float]]) -> int:
    """The most accurate on validation, counted from 1. The lower loss breaks a tie."""
    return 1 + max(range(len(history)), key=lambda index: (history[index]["val_accuracy"], -history[index]["val_loss"]))


def learning_rate(settings: ClassifierTraining, share_done: float) -> float:
    """A linear rise, then half a cosine."""
    if share_done < settings.warmup:
        return settings.learning_rate * share_done / settings.warmup
    cosine = (1 + math.cos(math.pi * (share_done - settings.warmup) / (1 - settings.warmup))) / 2
    floor = settings.final_learning_rate_share
    return settings.learning_rate * (floor + (1 - floor) * cosine)


@torch.no_grad()
def infer(network: Classifier, batches: Iterable[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Logits and features."""
    network.eval()
    device = next(network.parameters()).device
    outputs = [
        [output.float().cpu().numpy() for output in network(torch.from_numpy(inputs).to(device))]
        for inputs in progress(batches, "predicting batches")
    ]
    logits, features = zip(*outputs, strict=True)
    return np.concatenate(logits), np.concatenate(features)
