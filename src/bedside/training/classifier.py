"""The trainer of every model that is a `Classifier`."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any, cast

import numpy as np
import torch

from bedside.config.experiment import Experiment
from bedside.config.training import ClassifierTraining
from bedside.dataset.example import Example
from bedside.errors import BedsideError
from bedside.models.classifier import Classifier
from bedside.models.registry import MODELS
from bedside.training.checkpoint import save_weights, with_weights
from bedside.training.classifier_data import INFERENCE_BATCH, Prepared, prepare
from bedside.training.classifier_loop import Loop, infer
from bedside.training.hardware import choose_device
from bedside.training.interface import Fit, Job, Predictions
from bedside.training.scorer_choice import with_scorer_chosen


def fit(job: Job) -> Fit:
    if len(job.train) < 2 or not (job.val.targets(job.classes) >= 0).any():
        raise BedsideError(
            "There are too few samples to train and validate on. Add data, or change the split's shares."
        )
    job = with_scorer_chosen(job, fit)
    experiment, settings = job.experiment, cast(ClassifierTraining, job.experiment.train)
    device = choose_device(settings)
    torch.backends.cudnn.deterministic = True
    torch.manual_seed(experiment.seed)
    network = _on_device(build_network(experiment, job.classes), device)
    train = prepare(job.train, experiment, job.classes, job.checkpoints / "train.npy")
    val = prepare(job.val, experiment, job.classes, job.checkpoints / "val.npy")
    rng = np.random.default_rng(experiment.seed)

    loop = Loop(network, job, device)
    kept_epoch = loop.run(train, val.where(val.targets >= 0).thinned(settings.samples_per_clip, rng))

    save_weights(job.out, network.state_dict())
    details = {}
    if experiment.open_set:
        originals = train.where(train.rows["parent"].isna()).thinned(settings.samples_per_clip, rng)
        details = _fit_novelty(network, job, originals, val)
    return Fit(sum(parameter.numel() for parameter in network.parameters()), loop.history, kept_epoch, details)


def predict(folder: Path, experiment: Experiment, classes: list[str], examples: Iterable[Example]) -> Predictions:
    """In full precision, as the exported model runs."""
    network = _on_device(load_network(folder, experiment, classes), choose_device(experiment.train))
    logits, features = infer(network, _input_batches(examples, experiment))
    predictions = Predictions(torch.from_numpy(logits).softmax(dim=1).numpy(), embeddings=features)
    if not experiment.open_set:
        return predictions
    from bedside.evaluation.open_set.detector import NoveltyDetector

    detector = NoveltyDetector.load(folder)
    return replace(
        predictions, novelty=detector.scores(features, logits), unknown=detector.is_unknown(features, logits)
    )


def build_network(experiment: Experiment, classes: list[str]) -> Classifier:
    return MODELS[experiment.model].module("network").Network(experiment.options, classes)


def load_network(folder: Path, experiment: Experiment, classes: list[str]) -> Classifier:
    """The network that `fit` left in `folder`, on the CPU and ready to predict."""
    return with_weights(build_network(experiment, classes), folder)


def _on_device(network: Classifier, device: torch.device) -> Classifier:
    return network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]


def _input_batches(examples: Iterable[Example], experiment: Experiment) -> Iterator[np.ndarray]:
    prepare_one = MODELS[experiment.model].module("inputs").prepare
    inputs = (prepare_one(example, experiment.options) for example in examples)
    while batch := list(islice(inputs, INFERENCE_BATCH)):
        yield np.stack(batch)


def _fit_novelty(network: Classifier, job: Job, train: Prepared, val: Prepared) -> dict[str, Any]:
    from bedside.evaluation.open_set.detector import Observed, fit_detector

    def observe(samples: Prepared) -> Observed:
        logits, features = infer(network, samples.inference_batches())
        return Observed(features, logits, samples.targets, samples.rows["group"].to_numpy())

    open_set, seed = job.experiment.open_set, job.experiment.seed
    assert open_set is not None
    detector = fit_detector(open_set, job.classes, observe(train), observe(val), network.head(), network.dropout, seed)
    detector.save(job.out)
    return detector.details
