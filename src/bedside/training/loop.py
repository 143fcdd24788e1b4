"""Epochs, validation and checkpoints for any network. The network supplies its loss and its measures."""

import io
import math
from copy import deepcopy

import numpy as np
import torch

from bedside.core.errors import BedsideError
from bedside.core.files import whole
from bedside.core.parallel import progress
from bedside.models.network import Network
from bedside.models.precision import without_tf32
from bedside.training.batches import Inputs
from bedside.training.forward import infer
from bedside.training.graphs import say_uncaptured
from bedside.training.job import Job
from bedside.training.optimization import Learner
from bedside.training.record import Measures
from bedside.training.transfer import start

# Reading the loss makes the CPU wait for the device.
_STEPS_BETWEEN_CHECKS = 50
_SAMPLE = 64
_MOST_REPEATS = 20
# With no gradients to keep, so many batches at once need less memory than one does in training.
_GPU_VALIDATION_BATCHES = 4


class Loop:
    """Each epoch is seeded by its number, so a resumed fit ends with the same weights as an unbroken one."""

    def __init__(
        self, network: Network, job: Job, train: Inputs, val: Inputs, device: torch.device, *, frugal: bool = False
    ) -> None:
        """`frugal` keeps neither inputs nor graphs on a GPU. That is slower, and gives the same weights."""
        self._network, self._job, self._device = network, job, device
        self._scale = job.experiment.scale(job.classes)
        self._train, self._val = train.with_soft_labels(), val
        self._settings = settings = job.experiment.train
        if is_lavish := device.type == "cuda" and not frugal:
            self._train, self._val = self._train.held_on(device), val.held_on(device)
            if network.why_uncapturable:
                say_uncaptured(network.why_uncapturable)
        # Leftover samples join the other batches: batch normalization cannot train on a batch of one.
        self._steps = max(1, len(self._draw(np.random.default_rng(0))) // settings.batch_size)
        start(network, job, train[np.linspace(0, len(train) - 1, _SAMPLE, dtype=int)])
        self._learner = Learner(network, settings, self._steps, replay=is_lavish and not network.why_uncapturable)
        self.history: list[Measures] = []
        self._best_weights: dict[str, torch.Tensor] = {}
        self._checkpoint = job.checkpoints / "last.pt"
        if self._checkpoint.is_file():
            saved = torch.load(self._checkpoint, map_location=device, weights_only=True)  # So it can run no code.
            self.history, self._best_weights = saved["history"], saved["best_weights"]
            self._learner.load_state_dict(saved["learner"])

    def run(self) -> tuple[Network, int, list[Measures]]:
        """Train to the end. Returns the network with the kept epoch's weights, that epoch, and the history."""
        settings, result = self._settings, self._learner.result
        while len(self.history) < min(settings.epochs, self._best_epoch() + settings.patience):
            epoch = len(self.history) + 1
            self.history.append({"train_loss": self._train_epoch(epoch), **self._validate(result)})
            if settings.keep == "best" and self._best_epoch() == epoch:
                self._best_weights = deepcopy(result.state_dict())
            self._save_checkpoint()
            self._job.on_epoch(epoch, self.history[-1])
        if settings.keep == "last":
            return result.eval(), len(self.history), self.history
        result.load_state_dict(self._best_weights)
        return result.eval(), self._best_epoch(), self.history

    def _save_checkpoint(self) -> None:
        state = {"learner": self._learner.state_dict(), "best_weights": self._best_weights, "history": self.history}
        # Through a buffer, since torch.save reports a full disk as an obscure RuntimeError.
        torch.save(state, buffer := io.BytesIO())
        with whole(self._checkpoint) as draft:
            draft.write_bytes(buffer.getbuffer())

    def _best_epoch(self) -> int:
        """From 1, and 0 before any. The later epoch wins a tie."""
        merit = (lambda measures: (-measures["val_mae"],)) if self._scale else self._network.merit
        ranked = ((merit(measures), epoch) for epoch, measures in enumerate(self.history, 1))
        return max(ranked, default=((), 0))[1]

    def _draw(self, rng: np.random.Generator) -> Inputs:
        settings = self._settings
        drawn = self._train.thinned(settings.samples_per_clip, rng)
        repeats = (settings.steps or 0) * settings.batch_size / (settings.epochs * len(drawn))
        return drawn.shuffled(settings.balance, rng, min(max(1, repeats), _MOST_REPEATS))

    def _train_epoch(self, epoch: int) -> float:
        learner, epochs = self._learner, self._settings.epochs
        rng = np.random.default_rng([self._job.experiment.seed, epoch])
        torch.manual_seed(int(rng.integers(2**63)))
        batches = self._draw(rng).batches(self._steps, self._device)
        learner.start_epoch(epoch / epochs)
        for step, batch in enumerate(progress(batches, f"epoch {epoch} of {epochs}", self._steps), 1):
            learner.learn(batch)
            if (step % _STEPS_BETWEEN_CHECKS == 0 or step == self._steps) and not learner.total_loss.isfinite():
                raise BedsideError(f"Training diverged in epoch {epoch}. Lower train.learning_rate.")
        return learner.total_loss.item() / self._steps

    @torch.no_grad()
    def _validate(self, network: Network) -> Measures:
        network.eval()
        size = self._settings.batch_size * (_GPU_VALIDATION_BATCHES if self._device.type == "cuda" else 1)
        count = math.ceil(len(self._val) / size)
        with self._learner.autocast, without_tf32():
            batches = progress(self._val.batches(count, self._device), "validating")
            found = [network.measure(*batch) | self._errors(network, *batch[:2]) for batch in batches]
        return {f"val_{name}": torch.cat([each[name] for each in found]).double().mean().item() for name in found[0]}

    def _errors(self, network: Network, inputs: torch.Tensor, targets: torch.Tensor) -> dict[str, torch.Tensor]:
        """On a scale, how far each expected score is from its true level."""
        if not (scale := self._scale):
            return {}
        with torch.autocast(self._device.type, enabled=False):
            scores = self._job.experiment.family.scores(infer(network, inputs)[0])
        return {"mae": torch.from_numpy(scale.errors(scale.values[targets.cpu().numpy()], scale.expected(scores)))}
