"""Learning and scoring a scale."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from sklearn.metrics import cohen_kappa_score

from bedside.core.errors import BedsideError
from bedside.core.scale import Scale
from bedside.evaluation.outcomes import outcomes_of_predict
from bedside.evaluation.views import constant, headline
from bedside.export.model import UNKNOWN, Prediction
from bedside.models.probe.head import fit_head
from bedside.models.probe.inputs import GEOMETRY, MISSING
from bedside.training.batches import Inputs
from bedside.training.fit import fit
from bedside.training.forward import with_weights
from support.classifier import CLASSES, experiment, job

SCALE = Scale([str(level) for level in range(11)])


def test_no_answer_counts_as_the_far_end_in_mae_and_kappa():
    truth = [0, 2.4, 7, 10, 3, 8]
    said = [Prediction(str(round(each)), 0.5, expected=each) for each in (1.2, 2.0, 5.9, 10.0)]
    said += [Prediction(reason="no face"), Prediction(UNKNOWN, 1, {"8": 1})]
    rows = pd.DataFrame({"score": truth, "label": [str(round(each)) for each in truth], "group": [*"abcdef"]})
    table = outcomes_of_predict(rows, said, SCALE.levels, SCALE)
    found = {name: each.value for name, each in headline(table, SCALE.levels).estimates().items()}
    assert found["mae"] == pytest.approx((1.2 + 0.4 + 1.1 + 0 + 7 + 8) / 6)
    assert found["mae_when_answered"] == pytest.approx(2.7 / 4)
    pairs = [0, 2, 7, 10, 3, 8], [1, 2, 6, 10, 10, 0]
    assert found["kappa"] == pytest.approx(cohen_kappa_score(*pairs, labels=range(11), weights="quadratic"))
    assert constant(table, SCALE.levels, "2").estimates()["kappa"].value == pytest.approx(0, abs=1e-9)


def measured(levels):
    rows = np.zeros((len(levels), GEOMETRY + 12), np.float32)
    rows[:, MISSING] = 1
    rows[:, GEOMETRY:] = levels[:, None] + np.random.default_rng(0).normal(0, 1, (len(levels), 12))
    return rows


def test_the_probe_places_scores_that_it_never_saw_between_their_neighbours():
    shown = np.array([0, 1, 2, 4, 6, 8] * 8 + [10])
    head = fit_head(measured(shown), shown, np.arange(len(shown)), 11, 0.5, 0, SCALE)
    expected = SCALE.expected(softmax(head.logits(measured(new := np.repeat([3, 5, 7], 20))), axis=1))
    assert expected.reshape(3, -1).mean(axis=1) == pytest.approx(np.unique(new), abs=0.6)


def test_the_probe_learns_no_scale_that_only_one_person_climbs():
    shown = np.array([0] * 9 + [3, 6, 9])
    with pytest.raises(BedsideError, match="Add people"):
        fit_head(measured(shown), shown, np.minimum(np.arange(12), 9), 11, 0.5, 0, SCALE)


def test_a_network_prefers_a_scores_neighbour_to_a_far_level_though_it_saw_neither(tmp_path):
    levels = ["negative", "near negative", "middle", "near positive", "positive"]
    settings = experiment("small-resnet", epochs=25, learning_rate=0.01, keep="last").model_copy(
        update={"ordered": levels}
    )
    fit(work := replace(job(tmp_path, settings), classes=levels))
    network = with_weights(settings.family.build(settings, levels), work.out)
    shown, targets = Inputs(work.train, settings, levels, tmp_path / "cache")[np.arange(8)]
    logits = network(shown)[0]
    leaning = logits[:, 3] - logits[:, 1]
    assert leaning[targets == 0].max() < -1 and leaning[targets == 4].min() > 1


@pytest.mark.parametrize("model", [("small-resnet", {}), ("yolov8n", {"image_size": 64})], ids=lambda model: model[0])
def test_a_network_learns_neighbours_and_keeps_the_epoch_of_least_error(tmp_path, model):
    work = job(tmp_path, experiment(model[0], **model[1]).model_copy(update={"ordered": CLASSES}))
    levels = [CLASSES[0], "neutral", CLASSES[1]]
    shares = Inputs(work.train, work.experiment, levels, tmp_path / "cache").with_soft_labels()[np.arange(1)][1][0]
    assert shares[0] > 0.8 > shares[1] > 0.02 > shares[2] and shares.sum() == pytest.approx(1)
    found = fit(work)
    errors = [epoch["val_mae"] for epoch in found.history]
    assert errors[found.best_epoch - 1] == min(errors)
