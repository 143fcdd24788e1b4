"""Grad-CAM (arXiv 1610.02391) and Grad-CAM++ (arXiv 1710.11063) for any model. The pictures are personal data."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from textwrap import fill
from typing import Any

import cv2
import numpy as np
import torch
from matplotlib.figure import Figure
from torch import Tensor, nn

from bedside.evaluation.plots import WIDTH_INCHES, save
from bedside.faces.picture import Picture
from bedside.models.experiment import Experiment
from bedside.training.prediction import load_network

# Both methods take the deepest layer, but with small inputs that has too few positions to show anything.
LEAST_POSITIONS = 9


def grad_cam(activations: Tensor, gradients: Tensor) -> Tensor:
    """Summing the gradients, where the paper averages, keeps the maps of unequal branches on one scale."""
    return (gradients.sum((1, 2), keepdim=True) * activations).sum(0).relu()


def grad_cam_plus_plus(activations: Tensor, gradients: Tensor) -> Tensor:
    """The paper's closed form, for the exponential of the class's score. It assumes no channel sums below zero."""
    shares = 1 / (2 + activations.sum((1, 2), keepdim=True).relu() * gradients)
    weights = torch.where(gradients > 0, shares * gradients, 0).sum((1, 2), keepdim=True)
    return (weights * activations).sum(0).relu()


METHODS = {"Grad-CAM": grad_cam, "Grad-CAM++": grad_cam_plus_plus}


@dataclass(frozen=True)
class Explanation:
    picture: np.ndarray
    predicted: int
    heat: dict[str, np.ndarray]
    """By method: the picture's size, with its peak at 1."""


def draw_heat_maps(
    target: Path, folder: Path, experiment: Experiment, classes: list[str], samples: list[Picture], captions: list[str]
) -> None:
    """A row for each picture, and a column for each method. A network with no convolution has none."""
    figure = Figure(figsize=(WIDTH_INCHES, 1.3 * len(samples) + 0.3), layout="constrained")
    rows = figure.subplots(len(samples), len(METHODS), squeeze=False)
    network: Any = load_network(folder, experiment, classes)
    if not any(isinstance(layer, nn.Conv2d) for layer in network.modules()):
        return
    for row, picture, caption in zip(rows, samples, captions, strict=True):
        found = explain(network, experiment, picture)
        lines = [*caption.splitlines(), f"map of '{classes[found.predicted]}'"]
        row[0].set_ylabel("\n".join(fill(line, 20) for line in lines), rotation=0, ha="right", va="center", fontsize=9)
        for axes, heat in zip(row, found.heat.values(), strict=True):
            axes.imshow(found.picture, cmap="gray")
            axes.imshow(heat, cmap="turbo", vmin=0, vmax=1, alpha=0.45)
            axes.set(xticks=[], yticks=[])
    for axes, method in zip(rows[0], METHODS, strict=True):
        axes.set_title(method, fontsize=9)
    save(figure, target)


def explain(network: Any, experiment: Experiment, picture: Picture) -> Explanation:
    """What speaks for the class that the network predicts."""
    family = experiment.family
    inputs, options, shown = family.module("inputs"), experiment.options, family.input_of(picture, experiment)
    if family.is_detector:
        predicted, branches = _trace(partial(_detector_logits, network), shown, [network.yolo.model[:-1]])
    else:
        predicted, branches = _trace(lambda batch: network(batch)[0][0], shown, network.feature_layers())
    heat = {}
    for name, method in METHODS.items():
        maps = [method(*branch).numpy() for branch in branches]
        if hasattr(inputs, "on_face"):
            backdrop, values = inputs.on_face(picture, options, maps)
        else:
            # Some inputs are RGB pictures, and some have their channels first.
            backdrop = shown if shown.shape[2] == 3 else shown.mean(axis=0)
            values = cv2.resize(maps[0], backdrop.shape[1::-1])
        heat[name] = values / (values.max() or 1)
    return Explanation(backdrop, predicted, heat)


def _detector_logits(network: Any, batch: Tensor) -> Tensor:
    """Each class's best, read before the sigmoid, which passes no gradient once the detector is sure."""
    raw = {}
    with network.yolo.register_forward_hook(lambda _, given, output: raw.update(output[1])):
        network(batch)
    return raw.get("one2many", raw)["scores"][0].amax(1)


def _trace(
    logits_of: Callable[[Tensor], Tensor], shown: np.ndarray, branches: list[list[nn.Module]]
) -> tuple[int, list[tuple[Tensor, Tensor]]]:
    """The predicted class, and for each branch one layer's activations and their gradients."""
    outputs: dict[nn.Module, Tensor] = {}

    def keep_first(layer: nn.Module, _: object, output: Tensor) -> None:
        # A second call would be for the mirror image.
        if output.ndim == 4 and layer not in outputs:
            outputs[layer] = output.requires_grad_()
            output.retain_grad()

    with ExitStack() as hooks:
        for layer in (layer for layers in branches for layer in layers):
            hooks.enter_context(layer.register_forward_hook(keep_first))
        logits = logits_of(torch.from_numpy(shown[None]))
    logits.max().backward()
    return int(logits.argmax()), [
        _deepest([outputs[layer] for layer in layers if layer in outputs]) for layers in branches
    ]


def _deepest(outputs: list[Tensor]) -> tuple[Tensor, Tensor]:
    """Of those that the prediction depends on: a detector's best box comes from only one of its scales."""
    traced = [(output[0].detach(), output.grad[0]) for output in outputs if output.grad is not None]
    useful = [(values, slopes) for values, slopes in traced if slopes.any() and values[0].numel() >= LEAST_POSITIONS]
    return useful[-1] if useful else traced[0]
