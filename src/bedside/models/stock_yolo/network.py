"""An Ultralytics detection model, built from the description that ships with the library.

The architectures and NMS are Ultralytics'. Its trainer is not used: it wants a folder of image files, which
is one more copy of personal data. It also pickles its checkpoints, resumes in half precision, and augments unasked.
"""

import math
import shutil
import tempfile
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from types import SimpleNamespace
from typing import Any, cast

import torch
from PIL import Image
from torch import Tensor
from ultralytics.nn.tasks import DetectionModel, torch_safe_load
from ultralytics.utils import patches
from ultralytics.utils.metrics import bbox_iou
from ultralytics.utils.nms import non_max_suppression
from ultralytics.utils.ops import xywh2xyxy, xyxy2xywh
from ultralytics.utils.torch_utils import intersect_dicts

from bedside.core.errors import BedsideError
from bedside.models.experiment import Experiment
from bedside.models.jitter import Jitter
from bedside.models.network import Network, Optimization
from bedside.models.pretrained import EARLIER_TRAINING, local_weights
from bedside.models.scores import MIN_CONFIDENCE
from bedside.models.stock_yolo.loss import BOX_WEIGHT, DISTRIBUTION_WEIGHT, one_box_loss
from bedside.models.stock_yolo.settings import Options, Training

# Importing Ultralytics replaces this with one that meets a damaged file by trying to install a HEIF plug-in.
Image.open = patches._image_open

NMS_OVERLAP = 0.7  # Ultralytics' default
MAX_DETECTIONS = 30
LEAST_PRETRAINED_SHARE = 0.6


class Detector(Network):
    """Takes images × height × width × RGB bytes, and gives images × (centre, size, class confidences) × anchors."""

    optimization = Optimization(0.937, nesterov=True, max_gradient_norm=10, average_weights=True, loss_is_sum=True)
    takes_published_weights = True

    def __init__(self, architecture: str, experiment: Experiment, classes: list[str]) -> None:
        super().__init__()
        self._options, self._settings = cast(Options, experiment.options), cast(Training, experiment.train)
        self.yolo = DetectionModel(f"{architecture}.yaml", nc=len(classes), verbose=False)
        # YOLOv10 and YOLO26 also train a head that needs no NMS. Reading the usual one scores all models alike.
        self.yolo.end2end = False
        self._has_two_heads = hasattr(self.yolo.model[-1], "one2one_cv2")
        self.why_uncapturable = "a model with two heads uses Ultralytics' own loss" if self._has_two_heads else None

    def forward(self, pixels: Tensor) -> Any:
        """In training mode, the head's raw maps, which the loss takes."""
        # Permuting leaves the batch channels-last in memory, the layout that convolutions are quickest in.
        output = self.yolo(pixels.permute(0, 3, 1, 2).float() / 127.5 - 1)
        return output if self.training else output[0]

    def loss(self, inputs: Tensor, targets: Tensor, *truth: Tensor) -> Tensor:
        (boxes_xyxy,) = truth
        if targets.is_floating_point():  # A box has one class, so a vote is drawn. `multinomial` would ask the host.
            targets = (targets / torch.empty_like(targets).exponential_()).argmax(dim=1)
        if share := self._settings.jitter:
            jitter = Jitter(zoom=share, shift_xy=(2 * share, 2 * share), mirror=True)
            moved, boxes_xyxy = jitter.with_boxes(inputs.permute(0, 3, 1, 2).float(), boxes_xyxy)
            inputs = moved.permute(0, 2, 3, 1).contiguous()
        maps = _in_fp32(self(inputs))
        with torch.autocast(inputs.device.type, enabled=False):
            if not self._has_two_heads:
                return one_box_loss(maps, inputs.shape[1], targets, boxes_xyxy, self._settings.class_weight)
            pictures = torch.arange(len(targets), device=targets.device)
            wanted = {"batch_idx": pictures, "cls": targets, "bboxes": xyxy2xywh(boxes_xyxy)}
            return self._criterion(maps, wanted)[0].sum()

    def measure(self, inputs: Tensor, targets: Tensor, *truth: Tensor) -> dict[str, Tensor]:
        """`fitness` is the true class's share of the confidence, times the best box's overlap with the face."""
        (boxes_xyxy,) = truth
        with torch.autocast(inputs.device.type, enabled=False):
            candidates = self(inputs)
        rows, scores = torch.arange(len(targets), device=targets.device), candidates[:, 4:].amax(dim=2)
        found = scores.amax(dim=1) > MIN_CONFIDENCE
        boxes = xywh2xyxy(candidates[rows, :4, candidates[:, 4:].amax(dim=1).argmax(dim=1)]) / inputs.shape[1]
        overlap = bbox_iou(boxes, boxes_xyxy, xywh=False).flatten()
        share = found * scores[rows, targets] / scores.sum(dim=1).clamp(min=MIN_CONFIDENCE)
        return {"accuracy": found & (scores.argmax(dim=1) == targets), "iou": overlap, "fitness": share * overlap}

    def merit(self, measures: Mapping[str, float]) -> tuple[float, ...]:
        """Accuracy moves in coarse steps on a small validation set, and would often pick a lucky early epoch."""
        return (measures["val_fitness"],)

    def start_fit(self, *sample: Tensor) -> None:
        *_, boxes_xyxy = sample
        self._start_head_at(float((boxes_xyxy[:, 2:] - boxes_xyxy[:, :2]).quantile(0.5)) * self._settings.image_size)
        if self._options.pretrained:
            _load_pretrained(self.yolo, self._options.pretrained)

    def start_epoch(self, progress: float) -> None:
        # A model with two heads moves its loss from one to the other, epoch by epoch.
        while self._has_two_heads and self._criterion.updates < round(progress * self._settings.epochs) - 1:
            self._criterion.update()

    def detections(self, candidates: Tensor) -> list[Tensor]:
        """For each image, rows of x1 y1 x2 y2 confidence class, in the input's pixels."""
        # With its default time limit, NMS drops the rest of a batch when the machine is busy.
        return non_max_suppression(
            candidates, MIN_CONFIDENCE, NMS_OVERLAP, multi_label=True, max_det=MAX_DETECTIONS, max_time_img=math.inf
        )

    @cached_property
    def _criterion(self) -> Any:
        """Made at its first use, since it takes the device that the weights are on."""
        self.yolo.args = SimpleNamespace(
            box=BOX_WEIGHT, cls=self._settings.class_weight, dfl=DISTRIBUTION_WEIGHT, epochs=self._settings.epochs
        )
        return self.yolo.init_criterion()

    @torch.no_grad()
    def _start_head_at(self, face_side: float) -> None:
        """Make the untrained head guess faces of the usual size, in pixels.

        The stock biases suit COCO at 640 px. On a small input their boxes barely overlap a face, and since the loss
        weighs each anchor by its overlap, almost nothing would be learnt in the first few hundred steps.
        """
        head = self.yolo.model[-1]
        for branch in [head.one2many, *([head.one2one] if self._has_two_heads else [])]:
            layers = zip(branch["box_head"], branch["cls_head"], head.stride.tolist(), strict=True)
            for boxes, classes, stride in layers:
                reach = torch.tensor([face_side / 2 / stride], dtype=torch.float64)
                # The head predicts each side's distance as a choice among bins or, with one bin, as a plain number.
                bias = -(torch.arange(head.reg_max) - reach).abs() if head.reg_max > 1 else reach
                boxes[-1].bias.copy_(bias.repeat(4))
                classes[-1].bias.fill_(math.log(1 / head.nc / (self._settings.image_size / stride) ** 2))


def build(experiment: Experiment, classes: list[str]) -> Detector:
    return Detector(experiment.model, experiment, classes)


def _load_pretrained(yolo: DetectionModel, name: str) -> None:
    """From an Ultralytics checkpoint. Layers that SAFE-YOLO changes, and the last for the classes, stay as they are."""
    if (path := local_weights(name)) is None:
        raise BedsideError(
            "options.pretrained is not a file. Give a local .pt file's path, its name in BEDSIDE_MODELS, "
            f"or {EARLIER_TRAINING}."
        )
    try:
        # Ultralytics rewrites some file names, and goes online when a well-known one is missing or damaged.
        with tempfile.TemporaryDirectory() as scratch:
            checkpoint, _ = torch_safe_load(shutil.copyfile(path, Path(scratch, "start.pt")), safe_only=True)
        stored = (checkpoint.get("ema") or checkpoint["model"]).float().state_dict()
    except (AttributeError, ImportError, KeyError, RuntimeError, TypeError):
        raise BedsideError(
            "options.pretrained is not a plain Ultralytics checkpoint, nor a training of this model. Give another file."
        ) from None
    ours = yolo.state_dict()
    fitting = intersect_dicts(stored, ours)
    share = sum(value.numel() for value in fitting.values()) / sum(value.numel() for value in ours.values())
    if share < LEAST_PRETRAINED_SHARE:
        raise BedsideError("options.pretrained is of another architecture. Give this model's (safe-yolo: yolo11n).")
    yolo.load_state_dict(fitting, strict=False)


def _in_fp32(maps: dict[str, Any]) -> dict[str, Any]:
    """In bf16 a box's corners would be off by whole pixels."""
    if "one2many" in maps:
        return {name: _in_fp32(branch) for name, branch in maps.items()}
    return maps | {"boxes": maps["boxes"].float(), "scores": maps["scores"].float()}
