"""Measuring faces, and fitting a probe's head to the measurements."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from typing import cast

import numpy as np
import torch
from scipy.special import log_softmax

from bedside.core.parallel import progress
from bedside.dataset.samples import Samples
from bedside.dataset.stored import StoredDataset
from bedside.faces.picture import Picture
from bedside.models.builtin import EXPRESSIONS, read_face
from bedside.models.experiment import Experiment
from bedside.models.precision import without_tf32
from bedside.models.probe.familiar import Familiar
from bedside.models.probe.head import LinearHead, fit_head, folds_by_person
from bedside.models.probe.inputs import prepare
from bedside.models.probe.network import Network
from bedside.models.probe.originals import OriginalSamples, measured
from bedside.models.probe.settings import Options
from bedside.sources.originals import Original

# What is kept of a face is its measurements, and then `builtin`'s expressions.
_MEASUREMENTS, _EXPRESSIONS = np.s_[..., : -len(EXPRESSIONS)], np.s_[..., -len(EXPRESSIONS) :]


def fit(
    network: Network, experiment: Experiment, classes: list[str], train: Samples, val: Samples, out: Path
) -> dict[str, float]:
    """Fills the network's head from `train` alone. `val` is scored, and has a say in the limit for `unknown`."""
    settings, targets, people = experiment.train, train.targets(classes), train.rows["group"].to_numpy(str)
    seen, unseen = (_measured(network, samples, settings.batch_size) for samples in (train, val))
    scale = experiment.scale(classes)
    head = fit_head(seen[_MEASUREMENTS], targets, people, len(classes), settings.balance, experiment.seed, scale)
    if network.options.unknown:
        strangers = unseen[~val.rows["group"].isin(people)]
        Familiar.fit(seen[_EXPRESSIONS], targets, people, strangers[_EXPRESSIONS]).save(out)
    with torch.no_grad():
        network.head.weight.copy_(torch.from_numpy(head.weight))
        network.head.bias.copy_(torch.from_numpy(head.bias))
    for name, weight in zip(classes, head.weight.swapaxes(0, 1), strict=True):
        if not weight.any():
            print(f"'{name}' was not learned: too few training people show it clearly. Add people who do.", flush=True)
    said, truth = head.logits(unseen[_MEASUREMENTS]), val.targets(classes)
    return {
        "train_loss": _log_loss(head.logits(seen[_MEASUREMENTS]), targets),
        "val_loss": _log_loss(said, truth),
        "val_accuracy": float(np.mean(said.argmax(axis=1) == truth)),
    }


def answers(
    network: Network, folder: Path, samples: Iterable[Picture], batch_size: int
) -> tuple[np.ndarray, np.ndarray | None]:
    """The logits of the fit in `folder`, and which faces it calls unknown."""
    head = LinearHead(*(each.detach().cpu().numpy() for each in (network.head.weight, network.head.bias)))
    seen, familiar = _measured(network, samples, batch_size), Familiar.load(folder)
    return head.logits(seen[_MEASUREMENTS]), familiar.is_unknown(seen[_EXPRESSIONS]) if familiar else None


def measurements(experiment: Experiment, samples: Samples) -> np.ndarray:
    """What the head is fitted to."""
    network = Network(cast(Options, experiment.options), 2)
    return _measured(network, samples, experiment.train.batch_size)[_MEASUREMENTS]


def held_out_predictions(
    pictures: Iterable[Picture], labels: Sequence[str], people: Sequence[str], options: Options, seed: int = 0
) -> list[str]:
    """Each picture's label from a probe that has not seen its person. Classes count alike. Nothing is stored."""
    classes, targets = np.unique(np.asarray(labels, str), return_inverse=True)
    measurements = _measured(Network(options, len(classes)), pictures, 32)[_MEASUREMENTS]
    owners, predicted = np.asarray(people, str), np.zeros_like(targets)
    folds = folds_by_person(owners, seed)
    for fold in np.unique(folds):
        others = folds != fold
        head = fit_head(measurements[others], targets[others], owners[others], len(classes), 1, seed)
        predicted[~others] = head.logits(measurements[~others]).argmax(axis=1)
    return classes[predicted].tolist()


def measure_originals(
    network: Network, dataset: StoredDataset, originals: Sequence[Original], kept: set[str]
) -> list[np.ndarray]:
    """Through the memo that the dataset's trainings use, which keeps only the content hashes in `kept`."""

    def measure(pictures: Iterable[Picture], count: int) -> list[np.ndarray]:
        # All at once, so that the memo is locked only briefly and `bedside forget` can get at it.
        return list(_measure(network, 32, pictures, count))

    found = measured(dataset, originals, kept, measure, __name__, _memo_settings(network))
    return [each[_MEASUREMENTS] for each in found]


def _memo_settings(network: Network) -> object:
    return [network.options.model_dump(exclude={"unknown"}), network.checksum]


def _measured(network: Network, samples: Iterable[Picture], batch_size: int) -> np.ndarray:
    measure = partial(_measure, network, batch_size)
    if isinstance(samples, OriginalSamples):
        return np.stack(list(samples.measured(measure, __name__, _memo_settings(network))))
    return np.stack(list(measure(samples, None)))


def _measure(network: Network, batch_size: int, pictures: Iterable[Picture], count: int | None) -> Iterator[np.ndarray]:
    pictures = progress(pictures, "measuring", count)
    pairs = ((prepare(picture, network.options), read_face(picture).expressions) for picture in pictures)
    while batch := list(islice(pairs, batch_size)):
        inputs, expressions = map(np.stack, zip(*batch, strict=True))
        with without_tf32():
            found = network.measurements(torch.from_numpy(inputs).to(network.head.bias.device))
        yield from np.hstack([found.cpu().numpy(), expressions])


def _log_loss(said: np.ndarray, targets: np.ndarray) -> float:
    return float(-log_softmax(said, axis=1)[np.arange(len(targets)), targets].mean())
