"""Votes are learned from, and never scored on."""

import json

import numpy as np
import pytest
import torch

from bedside.core import manifest, shards
from bedside.dataset.augmentation import copy_parts
from bedside.dataset.settings import Dataset
from bedside.models.pretrained import TRAINED_FILE
from bedside.training.batches import Inputs
from bedside.training.fit import fit
from support.classifier import CLASSES, SMALL, experiment, job, patches

SPLIT_VOTES = json.dumps({"negative": 6, "positive": 2, "held back": 2})


def test_a_batch_has_each_classes_share_of_the_votes(tmp_path):
    samples = patches(tmp_path, 2)
    samples.rows.loc[0, "votes"] = SPLIT_VOTES
    inputs = Inputs(samples, experiment(), CLASSES, tmp_path / "cache")
    assert inputs.with_soft_labels()[np.arange(2)][1].tolist() == [[0.75, 0.25], [0, 1]]
    assert inputs[np.arange(2)][1].tolist() == [0, 1]


def test_votes_count_in_training_and_not_in_validation(tmp_path):
    outcomes = []
    for side in (None, "val", "train"):
        work = job(tmp_path / str(side), experiment("posture-cnn", epochs=1))
        if side:
            getattr(work, side).rows.loc[::2, "votes"] = SPLIT_VOTES
        outcomes.append((fit(work), (work.out / TRAINED_FILE).read_bytes()))
    assert outcomes[0] == outcomes[1]
    assert outcomes[0][1] != outcomes[2][1]


def loss_of(network, inputs, targets, *truth):
    torch.manual_seed(0)
    return network.loss(inputs, torch.tensor(targets), *truth).item()


@pytest.mark.parametrize("model", SMALL)
def test_a_classifiers_loss_takes_shares(tmp_path, model):
    settings = experiment(model, {"expression_weights": False} if model == "eau-cnn" else {})
    shown = settings.family.input_of(patches(tmp_path, 1).load(0), settings)
    network, inputs = settings.family.build(settings, CLASSES).eval(), torch.tensor(shown[None])
    first, second = (loss_of(network, inputs, [target]) for target in (0, 1))
    assert loss_of(network, inputs, [[0.0, 1.0]]) == pytest.approx(second)
    # KL divergence is cross-entropy less the entropy of the votes.
    entropy = -(0.75 * np.log(0.75) + 0.25 * np.log(0.25)) if model == "sge-efficientnet" else 0
    assert loss_of(network, inputs, [[0.75, 0.25]]) == pytest.approx(0.75 * first + 0.25 * second - entropy, abs=1e-5)


def test_a_detector_draws_one_of_the_votes():
    settings = experiment("yolov8n", image_size=64)
    network, boxes = settings.family.build(settings, CLASSES).train(), torch.tensor([[0.1, 0.1, 0.9, 0.9]] * 2)
    inputs = torch.randint(255, (2, 64, 64, 3), dtype=torch.uint8)
    network.start_fit(boxes)
    assert loss_of(network, inputs, [[0.0, 1.0], [1.0, 0.0]], boxes) == loss_of(network, inputs, [1, 0], boxes)


def test_a_mirrored_postures_votes_change_sides():
    settings = experiment("posture-cnn")
    network = settings.family.build(settings, ["left", "left fetal", "right"])
    torch.manual_seed(0)
    mirrored, targets = network._mirrored_at_random(torch.tensor([[0.75, 0, 0.25], [0.75, 0.25, 0]] * 16))
    assert mirrored[::2].any()
    assert not mirrored[1::2].any()
    assert set(map(tuple, targets[mirrored].tolist())) == {(0.25, 0, 0.75)}


def test_an_augmented_copy_keeps_its_votes(tmp_path):
    rows = patches(tmp_path, 1).rows.assign(sample="a", kind="photos", votes=SPLIT_VOTES)
    (tmp_path / "augment").mkdir()
    with shards.ShardWriter(tmp_path / "augment") as writer:
        (copies,) = copy_parts(rows, tmp_path, Dataset(sources=["s"], augment={"factor": 3}), writer)
    assert [row["votes"] for row in manifest.to_rows(copies)] == [SPLIT_VOTES] * 2
