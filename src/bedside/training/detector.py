"""Fits and runs the YOLO detectors.

The models, loss, weight average and NMS are Ultralytics'; the loop is not. Its trainer wants a folder of image files
(one more copy of personal data), pickles its checkpoints, resumes from half-precision weights, and adds augmentation
and callbacks of its own.
"""

import math
from collections.abc import Iterable
from copy import deepcopy
from itertools import islice
from pathlib import Path
from typing import Any, cast

import numpy as np
import torch
from ultralytics.utils.metrics import bbox_iou
from ultralytics.utils.nms import non_max_suppression
from ultralytics.utils.ops import xywh2xyxy

from bedside.config.experiment import Experiment
from bedside.dataset.example import Example
from bedside.errors import BedsideError
from bedside.models.registry import MODELS
from bedside.models.stock_yolo.inputs import MIN_CONFIDENCE, class_scores, prepare
from bedside.models.stock_yolo.network import Detector
from bedside.models.stock_yolo.pretrained import load_pretrained
from bedside.models.stock_yolo.settings import Options, Training
from bedside.parallel import progress
from bedside.training.checkpoint import load_checkpoint, save_checkpoint, save_weights, with_weights
from bedside.training.detector_data import Pictures, jittered
from bedside.training.detector_learner import Learner, start_head_at
from bedside.training.hardware import choose_device
from bedside.training.interface import Fit, Job, Predictions

NMS_OVERLAP = 0.7  # Ultralytics' default
MAX_DETECTIONS = 30


def fit(job: Job) -> Fit:
    experiment, settings = job.experiment, cast(Training, job.experiment.train)
    options = cast(Options, experiment.options)
    train, val = (Pictures(examples, job.classes, options, settings.image_size) for examples in (job.train, job.val))
    learner = _start(job, settings, train)
    history, best_weights = _resume(learner, job.checkpoints)
    while len(history) < min(settings.epochs, _best_epoch(history) + settings.patience):
        epoch = len(history) + 1
        loss = _train_epoch(learner, train, settings, experiment.seed, epoch)
        history.append({"train_loss": loss, **_validate(learner.averaged, val, settings.batch_size)})
        if _best_epoch(history) == epoch:
            best_weights = deepcopy(learner.averaged.state_dict())
        save_checkpoint(
            job.checkpoints, {"learner": learner.state_dict(), "history": history, "best_weights": best_weights}
        )
        job.on_epoch(epoch, history[-1])
    save_weights(job.out, best_weights)
    return Fit(sum(parameter.numel() for parameter in learner.network.parameters()), history, _best_epoch(history))


def load_network(folder: Path, experiment: Experiment, classes: list[str]) -> Detector:
    """The network that `fit` left in `folder`, on the CPU and ready to predict."""
    return with_weights(build_network(experiment, classes), folder)


def predict(folder: Path, experiment: Experiment, classes: list[str], examples: Iterable[Example]) -> Predictions:
    settings = cast(Training, experiment.train)
    network = load_network(folder, experiment, classes).to(choose_device(settings))
    scores, detections = [np.empty((0, len(classes)), np.float32)], []
    windows = (prepare(example, cast(Options, experiment.options), settings.image_size) for example in examples)
    while batch := list(islice(windows, settings.batch_size)):
        candidates = _candidates(network, np.stack([window.pixels for window in batch]))
        scores.append(class_scores(candidates.numpy()))
        # With its default time limit, NMS drops the rest of a batch when the machine is busy.
        found = non_max_suppression(
            candidates, MIN_CONFIDENCE, NMS_OVERLAP, multi_label=True, max_det=MAX_DETECTIONS, max_time_img=math.inf
        )
        for rows, window in zip(map(np.asarray, found), batch, strict=True):
            detections.append(np.c_[window.in_example(rows[:, :4] / settings.image_size), rows[:, 4:]])
    return Predictions(np.concatenate(scores), detections)


def build_network(experiment: Experiment, classes: list[str]) -> Detector:
    return MODELS[experiment.model].module("network").build(experiment, classes)


def _start(job: Job, settings: Training, train: Pictures) -> Learner:
    device = choose_device(settings)
    if device.type == "cuda":
        torch.use_deterministic_algorithms(True, warn_only=True)
    torch.manual_seed(job.experiment.seed)
    network = build_network(job.experiment, job.classes)
    boxes = train.batch(np.linspace(0, len(train) - 1, 64, dtype=int)).boxes_xyxy
    start_head_at(network, float(np.median(boxes[:, 2:] - boxes[:, :2])) * settings.image_size, settings.image_size)
    if pretrained := cast(Options, job.experiment.options).pretrained:
        load_pretrained(network, pretrained)
    return Learner(network, settings, device, _steps_per_epoch(train, settings))


def _steps_per_epoch(train: Pictures, settings: Training) -> int:
    """Left-over pictures are spread over the batches: batch normalization fails on a batch of one."""
    return max(1, len(train) // settings.batch_size)


def _train_epoch(learner: Learner, train: Pictures, settings: Training, seed: int, epoch: int) -> float:
    rng = np.random.default_rng([seed, epoch])
    groups = np.array_split(rng.permutation(len(train)), _steps_per_epoch(train, settings))
    losses = []
    for batch in progress(train.batches(groups), f"epoch {epoch}/{settings.epochs}", len(groups)):
        losses.append(learner.step(jittered(batch, settings.jitter, rng) if settings.jitter else batch))
        if not math.isfinite(losses[-1]):
            raise BedsideError(f"Training diverged in epoch {epoch}. Lower train.learning_rate.")
    return float(np.mean(losses))


def _validate(network: Detector, val: Pictures, batch_size: int) -> dict[str, float]:
    """`val_fitness` picks the checkpoint: the true class's share of the confidence, times the best box's overlap.

    Accuracy moves in coarse steps on a small validation set, and would often pick a lucky early epoch.
    """
    measures = []
    for batch in val.batches(np.array_split(np.arange(len(val)), math.ceil(len(val) / batch_size))):
        candidates, rows = _candidates(network, batch.pixels), np.arange(len(batch.targets))
        scores = class_scores(candidates.numpy())
        share = scores[rows, batch.targets] / scores.sum(axis=1).clip(MIN_CONFIDENCE)
        right = (scores.argmax(axis=1) == batch.targets) & scores.any(axis=1)
        boxes = xywh2xyxy(candidates[rows, :4, candidates[:, 4:].amax(dim=1).argmax(dim=1)]) / batch.pixels.shape[1]
        overlap = bbox_iou(boxes, torch.from_numpy(batch.boxes_xyxy), xywh=False).flatten().numpy()
        measures.append(np.c_[right, overlap, share * overlap])
    means = np.concatenate(measures).mean(axis=0, dtype=float).tolist()
    return dict(zip(("val_accuracy", "val_iou", "val_fitness"), means, strict=True))


@torch.no_grad()
def _candidates(network: Detector, pixels: np.ndarray) -> torch.Tensor:
    return network(torch.from_numpy(pixels).to(next(network.parameters()).device)).cpu()


def _best_epoch(history: list[dict[str, float]]) -> int:
    """From 1, and 0 before any. The later epoch wins a tie."""
    return max(((entry["val_fitness"], epoch) for epoch, entry in enumerate(history, 1)), default=(0, 0))[1]


def _resume(learner: Learner, folder: Path) -> tuple[list[dict[str, float]], dict[str, Any]]:
    if (state := load_checkpoint(folder)) is None:
        return [], {}
    learner.load_state_dict(state["learner"])
    return state["history"], state["best_weights"]
