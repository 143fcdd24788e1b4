"""Fitting a probe's head to what is measured on faces, and its answers."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import cast

import numpy as np
from scipy.special import log_softmax, softmax
from threadpoolctl import threadpool_limits

from bedside.dataset.samples import Samples
from bedside.faces.picture import Picture
from bedside.models.experiment import Experiment
from bedside.models.probe.encoder_files import encoder_for
from bedside.models.probe.familiar import Familiar
from bedside.models.probe.head import fit_head, folds_by_person
from bedside.models.probe.head_files import load_head, save_head
from bedside.models.probe.measuring import parts_of, readings
from bedside.models.probe.settings import NO_ENCODER, Options


def fit(experiment: Experiment, classes: list[str], train: Samples, val: Samples, out: Path) -> dict[str, float]:
    """The head learns from `train` alone. `val` is scored, and has a say in the limit for `unknown`."""
    options, balance, scale = cast(Options, experiment.options), experiment.train.balance, experiment.scale(classes)
    targets, people = train.targets(classes), train.rows["group"].to_numpy(str)
    (seen, shown), (unseen, held_out) = (parts_of(options, readings(options, of), scale) for of in (train, val))
    with threadpool_limits(1):  # The same weights on any share of the machine.
        head = fit_head(seen, targets, people, len(classes), balance, experiment.seed, scale)
    save_head(out, head, options)
    if options.unknown:
        Familiar.fit(shown, targets, people, held_out[~val.rows["group"].isin(people)]).save(out)
    for name, weight in zip(classes, head.weight.swapaxes(0, 1), strict=True):
        if not (scale or weight.any()):
            print(f"'{name}' was not learned: too few training people show it clearly. Add people who do.", flush=True)
    said, truth = head.logits(unseen), val.targets(classes)
    measures = {
        "train_loss": _log_loss(head.logits(seen), targets),
        "val_loss": _log_loss(said, truth),
        "val_accuracy": float(np.mean(said.argmax(axis=1) == truth)),
    }
    if scale:
        measures["val_mae"] = float(scale.errors(val.rows["score"], scale.expected(softmax(said, axis=1))).mean())
    return measures


def size_of(options: Options, folder: Path) -> tuple[int, int]:
    """The parameters and the bytes of the fit in `folder`, with its frozen encoder."""
    head = load_head(folder, options)
    parameters, size = head.weight.size + head.bias.size, head.weight.nbytes + head.bias.nbytes
    if options.encoder == NO_ENCODER:
        return parameters, size
    encoder = encoder_for(options)
    return parameters + encoder.parameters, size + len(encoder.content)


def measurements(experiment: Experiment, samples: Iterable[Picture]) -> np.ndarray:
    """What its head takes."""
    options = cast(Options, experiment.options)
    return parts_of(options, readings(options, samples), experiment.ordered)[0]


def answers(experiment: Experiment, folder: Path, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
    """For readings: the logits of the fit in `folder`, and which faces it calls unknown."""
    options = cast(Options, experiment.options)
    (inputs, expressions), familiar = parts_of(options, rows, experiment.ordered), Familiar.load(folder)
    return load_head(folder, options).logits(inputs), familiar.is_unknown(expressions) if familiar else None


def held_out_predictions(
    pictures: Iterable[Picture], labels: Sequence[str], people: Sequence[str], options: Options, seed: int = 0
) -> list[str]:
    """Each picture's label from a probe that has not seen its person. Classes count alike. Nothing is stored."""
    classes, targets = np.unique(np.asarray(labels, str), return_inverse=True)
    inputs, _ = parts_of(options, readings(options, pictures))
    owners, predicted = np.asarray(people, str), np.zeros_like(targets)
    folds = folds_by_person(owners, seed)
    for fold in np.unique(folds):
        others = folds != fold
        head = fit_head(inputs[others], targets[others], owners[others], len(classes), 1, seed)
        predicted[~others] = head.logits(inputs[~others]).argmax(axis=1)
    return classes[predicted].tolist()


def _log_loss(said: np.ndarray, targets: np.ndarray) -> float:
    return float(-log_softmax(said, axis=1)[np.arange(len(targets)), targets].mean())
