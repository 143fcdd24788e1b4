"""One fit of any network: its weights and, for an open set, its novelty detector."""

import math
from contextlib import suppress
from dataclasses import replace

import numpy as np
import torch

from bedside.models.classifier import Classifier
from bedside.models.network import Network
from bedside.models.open_set.detector import NoveltyRule, Observed, fit_detector
from bedside.training.batches import Inputs
from bedside.training.forward import infer, save_weights
from bedside.training.graphs import say_uncaptured
from bedside.training.hardware import choose_device, describe, give_back_memory, on_device, use_bf16
from bedside.training.job import Job
from bedside.training.loop import Loop
from bedside.training.record import Fit, Measures

# Of the inner run that chooses an open-set scorer.
LEFT_OUT_SHARE = 1 / 3
EPOCH_SHARE = 1 / 2


def fit(job: Job) -> Fit:
    job.require_samples()
    job = with_scorer_chosen(job)
    experiment, settings = job.experiment, job.experiment.train
    device = choose_device(settings)
    print(f"Training on {describe(device, use_bf16(settings, device))}.", flush=True)
    train = Inputs(job.train, experiment, job.classes, job.checkpoints / "train.inputs")
    val = Inputs(job.val, experiment, job.classes, job.checkpoints / "val.inputs")
    rng = np.random.default_rng(experiment.seed)
    validated = val.where(val.targets >= 0).thinned(settings.samples_per_clip, rng)
    network, kept_epoch, history = _run_loop(job, train, validated, device)
    give_back_memory(device)
    size = save_weights(job.out, network.state_dict())
    decision = None
    if experiment.open_set and isinstance(network, Classifier):
        originals = train.where(train.rows["parent"].isna()).thinned(settings.samples_per_clip, rng)
        decision = _fit_novelty(network, job, originals, val, device)
    parameters = sum(parameter.numel() for parameter in network.parameters())
    return Fit(parameters=parameters, history=history, best_epoch=kept_epoch, details=decision, weights_bytes=size)


def _untrained(job: Job, device: torch.device) -> Network:
    give_back_memory(device)
    torch.manual_seed(job.experiment.seed)
    return on_device(job.experiment.family.build(job.experiment, job.classes), device)


def _run_loop(job: Job, train: Inputs, val: Inputs, device: torch.device) -> tuple[Network, int, list[Measures]]:
    """Speed never costs a fit: where the GPU fills up, it goes on from its checkpoint with less kept there."""
    with suppress(torch.OutOfMemoryError):
        return Loop(_untrained(job, device), job, train, val, device).run()
    say_uncaptured("the GPU is short of memory")
    return Loop(_untrained(job, device), job, train, val, device, frugal=True).run()


def with_scorer_chosen(job: Job) -> Job:
    """Resolve `scorer: auto` where validation has no unknown class: a shorter inner run leaves some known ones out."""
    open_set = job.experiment.open_set
    if not open_set or open_set.scorer != "auto" or (job.val.targets(job.classes) < 0).any():
        return job
    shown = np.random.default_rng(job.experiment.seed).permutation(sorted(set(job.val.rows["label"]))).tolist()
    if not (left_out := shown[: int(len(shown) * LEFT_OUT_SHARE)]):
        return job
    decision = fit(_inner_job(job, left_out)).details
    assert decision
    chosen = open_set.model_copy(update={"scorer": decision.scorer})
    return replace(job, experiment=job.experiment.model_copy(update={"open_set": chosen}))


def _inner_job(job: Job, left_out: list[str]) -> Job:
    """The training people's samples of those classes go unused: a familiar body would hide an unfamiliar posture."""
    settings, scratch = job.experiment.train, job.checkpoints / "inner"
    shorter = settings.ending_after(max(1, int(settings.epochs * EPOCH_SHARE)))
    return Job(
        job.experiment.model_copy(update={"train": shorter}),
        [name for name in job.classes if name not in left_out],
        job.train.where(~job.train.rows["label"].isin(left_out)),
        job.val,
        checkpoints=scratch,
        out=scratch / "model",
        on_epoch=lambda epoch, measures: None,
    )


def _fit_novelty(network: Classifier, job: Job, train: Inputs, val: Inputs, device: torch.device) -> NoveltyRule:
    def observe(samples: Inputs) -> Observed:
        count = math.ceil(len(samples) / job.experiment.train.batch_size)
        outputs = [infer(network, inputs) for inputs, _ in samples.batches(count, device)]
        logits, features, *_ = map(np.concatenate, zip(*outputs, strict=True))
        return Observed(features, logits, samples.targets, samples.rows["group"].to_numpy())

    open_set, seed = job.experiment.open_set, job.experiment.seed
    assert open_set is not None
    detector = fit_detector(open_set, job.classes, observe(train), observe(val), network.head(), network.dropout, seed)
    detector.save(job.out)
    return detector.decision
