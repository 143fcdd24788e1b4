"""A detector in training: Ultralytics' loss and weight average, with a schedule that also suits a few hundred steps."""

import math
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from torch import nn
from ultralytics.utils.ops import xyxy2xywh
from ultralytics.utils.torch_utils import ModelEMA

from bedside.models.stock_yolo.network import Detector
from bedside.models.stock_yolo.settings import Training
from bedside.training.detector_data import Batch
from bedside.training.hardware import use_bf16
from bedside.training.optimizers import build_optimizer

# Ultralytics' defaults.
BOX_WEIGHT, DISTRIBUTION_WEIGHT = 7.5, 1.5
SGD_MOMENTUM = 0.937
MAX_GRADIENT_NORM = 10
WARM_UP_EPOCHS = 3
FINAL_RATE_SHARE = 0.01
# Its 0.03 leaves the running statistics a hundred steps behind the weights.
BATCH_NORM_MOMENTUM = 0.1


class Learner:
    def __init__(self, network: Detector, settings: Training, device: torch.device, steps_per_epoch: int) -> None:
        self.network = network.to(device, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
        for module in network.modules():
            if isinstance(module, nn.BatchNorm2d):
                module.momentum = BATCH_NORM_MOMENTUM
        self._average = ModelEMA(network)
        # Averages over the last tenth of the steps so far. The stock ramp hardly averages for the first 2,000.
        self._average.decay = lambda step: min(0.9999, step / (step + 9))
        network.yolo.args = SimpleNamespace(
            box=BOX_WEIGHT, cls=settings.class_weight, dfl=DISTRIBUTION_WEIGHT, epochs=settings.epochs
        )
        self._loss = network.yolo.init_criterion()
        self._parameters = [parameter for parameter in network.parameters() if parameter.requires_grad]
        self._optimizer = build_optimizer(network, settings, sgd_momentum=SGD_MOMENTUM, nesterov=True)
        self._settings, self._device, self._steps_per_epoch = settings, device, steps_per_epoch
        self._bf16 = use_bf16(settings, device)

    @property
    def averaged(self) -> Detector:
        """The weights that are validated and kept."""
        return self._average.ema

    def step(self, batch: Batch) -> float:
        """Learn from one batch, and return its loss per image."""
        steps, count = self._average.updates, len(batch.targets)
        for group in self._optimizer.param_groups:
            group["lr"] = learning_rate(self._settings, steps, self._steps_per_epoch)
        # A model with two heads moves its loss from one to the other, epoch by epoch.
        while getattr(self._loss, "updates", math.inf) < steps // self._steps_per_epoch:
            self._loss.update()
        with torch.autocast(self._device.type, torch.bfloat16, enabled=self._bf16):
            maps = self.network(torch.from_numpy(batch.pixels).to(self._device))
        truth = {
            "batch_idx": torch.arange(count),
            "cls": torch.from_numpy(batch.targets),
            "bboxes": xyxy2xywh(torch.from_numpy(batch.boxes_xyxy)),
        }
        loss = self._loss(_in_fp32(maps), truth)[0].sum()
        self._optimizer.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(self._parameters, MAX_GRADIENT_NORM, foreach=True)
        self._optimizer.step()
        self._average.update(self.network)
        return loss.item() / count

    def state_dict(self) -> dict[str, Any]:
        return {name: part.state_dict() for name, part in self._parts().items()} | {"steps": self._average.updates}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        for name, part in self._parts().items():
            part.load_state_dict(state[name])
        self._average.updates = state["steps"]

    def _parts(self) -> dict[str, Any]:
        return {"network": self.network, "averaged": self.averaged, "optimizer": self._optimizer}


def learning_rate(settings: Training, step: int, steps_per_epoch: int) -> float:
    """A straight rise over three epochs, or a tenth of the run if that is shorter, then a straight fall."""
    total = settings.epochs * steps_per_epoch
    rise = (step + 1) / min(WARM_UP_EPOCHS * steps_per_epoch, total / 10)
    return settings.learning_rate * min(rise, 1 - (1 - FINAL_RATE_SHARE) * step / total)


@torch.no_grad()
def start_head_at(network: Detector, face_side: float, image_size: int) -> None:
    """Make the untrained head guess faces of the usual size, in pixels.

    The stock biases suit COCO at 640 px. On a small input their boxes barely overlap a face, and since the loss
    weighs each anchor by its overlap, almost nothing would be learnt in the first few hundred steps.
    """
    head = network.yolo.model[-1]
    for branch in [head.one2many, *([head.one2one] if hasattr(head, "one2one_cv2") else [])]:
        for boxes, classes, stride in zip(branch["box_head"], branch["cls_head"], head.stride.tolist(), strict=True):
            reach = face_side / 2 / stride
            # The head predicts each side's distance as a choice among bins or, with one bin, as a plain number.
            bias = -np.abs(np.arange(head.reg_max) - reach) if head.reg_max > 1 else np.array([reach])
            boxes[-1].bias.copy_(torch.from_numpy(bias).repeat(4))
            classes[-1].bias.fill_(math.log(1 / head.nc / (image_size / stride) ** 2))


def _in_fp32(maps: dict[str, Any]) -> dict[str, Any]:
    """In bf16 a box's corners would be off by whole pixels."""
    if "one2many" in maps:
        return {name: _in_fp32(branch) for name, branch in maps.items()}
    return maps | {"boxes": maps["boxes"].float(), "scores": maps["scores"].float()}
