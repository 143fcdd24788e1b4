"""How long a posture model trains, on which mats, and when it is in doubt."""

import numpy as np
import pytest
import torch

from bedside.dataset.samples import Samples
from bedside.models.experiment import Experiment
from bedside.models.posture_cnn.doubt import Doubt
from bedside.training.batches import Inputs
from bedside.training.fit import fit
from bedside.training.optimization import Learner
from support.classifier import CLASSES, experiment, job, patches


@pytest.mark.parametrize(("train", "steps"), [({}, 4000), ({"epochs": 3}, None), ({"epochs": 3, "steps": 9}, 9)])
def test_the_default_length_is_in_steps_unless_epochs_are_given(train, steps):
    settings = Experiment(dataset="d", model="posture-cnn", train=train)
    assert Experiment(**settings.for_training()).train.steps == steps


@pytest.mark.parametrize(("steps", "taken"), [(None, 4), (2, 4), (10, 10), (4000, 80)])
def test_short_epochs_are_lengthened_but_not_without_end(tmp_path, monkeypatch, steps, taken):
    sizes = []
    monkeypatch.setattr(Learner, "learn", lambda learner, batch: sizes.append(len(batch[0])))
    fit(job(tmp_path, experiment("posture-cnn", {"widths": [4, 4]}, steps=steps)))  # 2 epochs of 8 samples
    assert sizes == [4] * taken


def test_each_mat_has_the_same_share_of_every_batch(tmp_path):
    rows = patches(tmp_path, 24, frames=True).rows.assign(kind="frames", source="public", public=True)
    rows.loc[:3, ["source", "public"]] = [["monday", False]] * 2 + [["tuesday", False]] * 2
    inputs = Inputs(Samples(tmp_path, rows), experiment("posture-cnn"), CLASSES, tmp_path / "inputs")
    own = inputs[np.arange(4)][0]
    for batch, _ in inputs.shuffled(0.5, np.random.default_rng(0)).batches(4, torch.device("cpu")):
        assert (len(batch), (batch[:, None] == own).flatten(2).all(dim=2).sum()) == (6, 3)


def test_the_limit_spares_nearly_all_right_answers_and_goes_by_position(tmp_path):
    classes, sure = ["left", "left-fetal", "supine"], np.linspace(0.505, 1.005, 101).clip(max=1)
    right, wrong = np.c_[sure / 2, sure / 2, 1 - sure] * [1, 1, 0.1], np.tile([0.3, 0.3, 0.4], (50, 1))
    scores, targets = np.r_[right, wrong], np.ones(151, int)
    assert Doubt.chosen(classes, scores, targets, 0.3).limit == 0.3
    Doubt.chosen(classes, scores, targets, 0.8).save(tmp_path)
    doubt = Doubt.load(tmp_path, classes)
    assert doubt.limit == pytest.approx(0.51, abs=0.011)
    assert doubt.is_unknown(np.array([[0.35, 0.33, 0.32], [0.3, 0.3, 0.4]])).tolist() == [False, True]
