"""A trained network in PyTorch: its weights, which cannot run code, and running it in fp32, as its export runs."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import Any, cast

import numpy as np
import safetensors.torch
import torch

from bedside.core.files import whole
from bedside.core.parallel import progress
from bedside.faces.picture import Picture
from bedside.models.experiment import Experiment
from bedside.models.family import DetectorFamily
from bedside.models.network import Network
from bedside.models.precision import without_tf32
from bedside.models.pretrained import TRAINED_FILE
from bedside.training.hardware import choose_device, on_device


def save_weights(folder: Path, weights: Mapping[str, torch.Tensor]) -> int:
    """Returns their size in bytes."""
    # Copies, since safetensors refuses weights that two layers share.
    copies = {name: value.cpu().clone(memory_format=torch.contiguous_format) for name, value in weights.items()}
    with whole(folder / TRAINED_FILE) as draft:
        return draft.write_bytes(safetensors.torch.save(copies))


def with_weights(network: Network, folder: Path) -> Network:
    """Ready to predict."""
    network.load_state_dict(safetensors.torch.load_file(folder / TRAINED_FILE))
    return network.eval()


def classify(network: Network, experiment: Experiment, samples: Iterable[Picture]) -> list[np.ndarray]:
    """Each of the network's outputs, for all the samples."""
    network, family = on_device(network, choose_device(experiment.train)), experiment.family
    batches = (np.stack([family.input_of(one, experiment) for one in batch]) for batch in _batched(samples, experiment))
    return [*map(np.concatenate, zip(*(infer(network, batch) for batch in batches), strict=True))]


def detect(network: Any, experiment: Experiment, samples: Iterable[Picture]) -> tuple[np.ndarray, list[np.ndarray]]:
    """The scores, and each sample's detections."""
    family = cast(DetectorFamily, experiment.family)
    network, scores, detections = on_device(network, choose_device(experiment.train)), [], []
    for batch in _batched(samples, experiment):
        windows = [family.window(picture, experiment) for picture in batch]
        (candidates,) = infer(network, np.stack([window.pixels for window in windows]))
        scores.append(family.scores(candidates))
        found = map(np.asarray, network.detections(torch.from_numpy(candidates)))
        for rows, window in zip(found, windows, strict=True):
            detections.append(np.c_[window.in_picture(rows[:, :4] / len(window.pixels)), rows[:, 4:]])
    return np.concatenate(scores), detections


@torch.no_grad()
def infer(network: Network, inputs: np.ndarray | torch.Tensor) -> list[np.ndarray]:
    """Each of the network's outputs for one batch."""
    with without_tf32():
        outputs = network(torch.as_tensor(inputs, device=next(network.parameters()).device))
    return [output.float().cpu().numpy() for output in (outputs if isinstance(outputs, tuple) else [outputs])]


def _batched(samples: Iterable[Picture], experiment: Experiment) -> Iterator[list[Picture]]:
    remaining = progress(samples, "testing")
    return iter(lambda: list(islice(remaining, experiment.train.batch_size)), [])
