"""The one loop, under a classifier and a detector alike."""

import signal
from dataclasses import replace

import numpy as np
import pytest
import torch

from bedside.core.errors import BedsideError
from bedside.models.pretrained import TRAINED_FILE
from bedside.models.settings import Training
from bedside.training.batches import Inputs, balanced_order
from bedside.training.fit import fit
from bedside.training.loop import Loop
from bedside.training.optimization import rate_share
from bedside.training.prediction import load_network, predict
from support.classifier import CLASSES, experiment, job, patches
from support.detector import in_new_process

EVERY_TRICK = {
    "sge-efficientnet": {"options": {"jitter": 0.1, "first_image_size": 32, "early_stages_learn_until": 0.5}},
    "yolov10n": {"image_size": 64, "jitter": 0.1},
}
both = pytest.mark.parametrize("model", EVERY_TRICK)
KILLED = f"""
import os, signal, sys
from pathlib import Path
from support.classifier import experiment, job
from bedside.training.fit import fit

def kill(epoch, measures):
    if epoch == 3:
        os.kill(os.getpid(), signal.SIGKILL)

fit(job(Path(sys.argv[1]), experiment(sys.argv[2], epochs=4, **{EVERY_TRICK}[sys.argv[2]]), kill))
"""


def settings(model, **train):
    return experiment(model, **EVERY_TRICK[model], **train)


def weights(work):
    return (work.out / TRAINED_FILE).read_bytes()


def scripted(monkeypatch, accuracies, losses=None):
    """Validation gives these figures. Returns the list that gets a weight of each epoch's network."""
    seen = []

    def validate(loop, network):
        seen.append(next(network.parameters()).to("cpu", copy=True))
        accuracy, loss = accuracies[len(seen) - 1], losses[len(seen) - 1] if losses else 1.0
        return {"val_loss": loss, "val_accuracy": accuracy, "val_fitness": accuracy}

    monkeypatch.setattr(Loop, "_validate", validate)
    return seen


@both
def test_a_killed_fit_resumes_to_the_same_bytes(tmp_path, model):
    unbroken = job(tmp_path / "unbroken", settings(model, epochs=4))
    expected = fit(unbroken)
    assert in_new_process(KILLED, tmp_path / "killed", model) == -signal.SIGKILL
    epochs = []
    resumed = job(tmp_path / "killed", unbroken.experiment, lambda epoch, _: epochs.append(epoch))
    assert fit(resumed) == expected
    assert weights(resumed) == weights(unbroken)
    assert fit(replace(resumed, out=tmp_path / "again")) == expected
    assert epochs == [4]


def test_a_fit_that_runs_out_of_memory_goes_on_frugally_to_the_same_bytes(tmp_path, capsys):
    def fill(epoch, measures):
        epochs.append(epoch)
        if epoch == 2:
            raise torch.OutOfMemoryError

    roomy, epochs = job(tmp_path / "roomy", experiment(epochs=3)), []
    full = job(tmp_path / "full", roomy.experiment, fill)
    assert (fit(full), weights(full), epochs) == (fit(roomy), weights(roomy), [1, 2, 3])
    assert capsys.readouterr().out.count("short of memory") == 1


def test_another_seed_gives_other_weights_and_the_device_is_named(tmp_path, capsys):
    jobs = [job(tmp_path / str(seed), experiment(seed=seed, epochs=1, device="cpu")) for seed in (0, 1)]
    for work in jobs:
        fit(work)
    assert weights(jobs[0]) != weights(jobs[1])
    assert "Training on 1 core(s) of the CPU" in capsys.readouterr().out


@both
@pytest.mark.parametrize(("keep", "kept_epoch"), [("best", 2), ("last", 4)])
def test_patience_ends_the_fit_and_the_chosen_epoch_is_kept(tmp_path, monkeypatch, model, keep, kept_epoch):
    seen = scripted(monkeypatch, [0.5, 0.9, 0.7, 0.8, 1.0])
    work = job(
        tmp_path, experiment(model, epochs=5, patience=2, keep=keep, **({"image_size": 64} if "yolo" in model else {}))
    )
    found = fit(work)
    kept = next(load_network(work.out, work.experiment, CLASSES).parameters())
    assert (len(found.history), found.best_epoch) == (4, kept_epoch)
    assert [epoch for epoch, each in enumerate(seen, 1) if kept.equal(each)] == [kept_epoch]
    assert [path.name for path in work.out.iterdir()] == [TRAINED_FILE]


def test_the_lower_loss_breaks_a_classifiers_tie(tmp_path, monkeypatch):
    scripted(monkeypatch, [0.8, 0.9, 0.9, 0.9], [0.1, 0.5, 0.4, 0.6])
    assert fit(job(tmp_path, experiment(epochs=4))).best_epoch == 3


@both
def test_an_epoch_is_balanced_and_takes_few_frames_of_a_clip(tmp_path, monkeypatch, model):
    work, drawn = job(tmp_path, settings(model, epochs=1, balance=1, samples_per_clip=2)), []
    work = replace(work, train=patches(tmp_path / "more", 20))
    work.train.rows.loc[work.train.rows["label"] == CLASSES[0], "clip"] = "one recording"
    batches = Inputs.batches
    monkeypatch.setattr(Inputs, "batches", lambda inputs, *how: drawn.append(inputs.rows) or batches(inputs, *how))
    fit(work)
    assert drawn[0]["target"].value_counts().to_dict() == {0: 6, 1: 6}
    assert drawn[0].query("target == 0").index.nunique() == 2


def test_validation_measures_the_saved_model_and_skips_unknown_classes(tmp_path):
    work = job(tmp_path, experiment(epochs=1, precision="fp32", optimizer="sgd"))
    work.val.rows.loc[3, "label"] = "stranger"
    found = fit(work)
    scores = predict(work.out, work.experiment, CLASSES, work.val).scores
    assert scores.sum(axis=1) == pytest.approx(1)
    assert found.history[0]["val_loss"] == pytest.approx(-np.log(scores[[0, 1, 2], [0, 1, 0]]).mean(), rel=1e-4)


def test_a_leftover_sample_does_not_train_alone(tmp_path):
    # At 32 px the last maps are one pixel, where batch normalization refuses a single sample.
    assert fit(job(tmp_path, experiment(options={"image_size": 32}, batch_size=7))).history


def test_the_loop_does_not_read_from_the_device_at_every_step(tmp_path, monkeypatch):
    def reads(samples):
        work, count = job(tmp_path / str(samples), experiment("posture-cnn", epochs=1)), []
        frames = patches(tmp_path / f"frames{samples}", samples, frames=True)
        with monkeypatch.context() as patch:
            for name in ("item", "__bool__", "__float__", "cpu"):
                method = getattr(torch.Tensor, name)
                patch.setattr(torch.Tensor, name, lambda tensor, method=method: count.append(1) or method(tensor))
            fit(replace(work, train=frames, val=frames.where(frames.rows.index < 4)))
        return len(count)

    assert reads(80) == reads(8) > 0


@both
def test_divergence_is_explained(tmp_path, model):
    with pytest.raises(BedsideError, match=r"Lower train\.learning_rate"):
        fit(job(tmp_path, settings(model, optimizer="sgd", learning_rate=1e30)))


@both
def test_an_empty_validation_set_is_explained(tmp_path, model):
    work = job(tmp_path, settings(model))
    with pytest.raises(BedsideError, match="too few samples"):
        fit(replace(work, val=work.val.where([False] * 4)))


@pytest.mark.parametrize(
    ("schedule", "step", "rate"),
    [("cosine", 0, 0.5), ("cosine", 2, 0.6944), ("linear", 2, 0.6288), ("linear", 5, 0.01)],
)
def test_the_rate_warms_up_then_falls_to_a_hundredth(schedule, step, rate):
    assert rate_share(Training(epochs=1, warmup=0.2, schedule=schedule), 5, step) == pytest.approx(rate, abs=1e-4)


@pytest.mark.parametrize(("balance", "counts"), [(0, [90, 10]), (0.5, [75, 25]), (1, [50, 50])])
def test_balance_oversamples_the_rare_class_evenly(balance, counts):
    targets = np.repeat([0, 1], [90, 10])
    order = balanced_order(targets, balance, np.random.default_rng(0))
    assert np.bincount(targets[order]).tolist() == counts
    draws = np.bincount(order, minlength=100)
    assert draws[:90].max() == 1
    assert np.ptp(draws[90:]) <= 1


def test_each_epoch_draws_other_frames_of_a_clip_and_every_lone_sample(tmp_path):
    examples = patches(tmp_path, 24)
    examples.rows["clip"] = ["a"] * 20 + ["b"] + [None] * 3
    inputs = Inputs(examples, experiment(), CLASSES, tmp_path / "cache")
    draws = [inputs.thinned(2, np.random.default_rng(seed)).rows.index.tolist() for seed in (0, 1)]
    assert draws[0][2:] == draws[1][2:] == [20, 21, 22, 23]
    assert draws[0] != draws[1]
