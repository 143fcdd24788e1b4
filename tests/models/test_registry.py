"""What holds for every model. Registering one puts it under these tests."""

import numpy as np
import pytest
from PIL import Image

from bedside.dataset.samples import Samples
from bedside.evaluation.heat_maps import draw_heat_maps, explain
from bedside.models.registry import MODELS as BUILT_IN
from bedside.models.registry import family_of
from bedside.training.fit import fit
from bedside.training.job import Job
from bedside.training.prediction import load_network, predict
from support.classifier import CLASSES, experiment, patches
from support.detector import in_new_process

# The probe has no loop, and no heat map. test_probe.py has its tests.
MODELS = [*(name for name, family in BUILT_IN.items() if not family.reads_originals), "timm/test_resnet"]
BATCH = 4
# Steps are cheaper than epochs, each of which is validated and saved, so one epoch holds the batch many times.
# Each step draws several copies of it, so that both classes are nearly always there for batch normalization.
STEPS, COPIES = 30, 3
STEPS_OF_THE_DEEPEST = {"yolov9t": 45}

RELOAD = """
import sys
from pathlib import Path

import numpy as np
from bedside.models.experiment import Experiment
from bedside.training.prediction import predict
from support.classifier import CLASSES, patches

for folder in map(Path, sys.argv[1:]):
    experiment = Experiment.model_validate_json((folder / "experiment.json").read_text())
    unseen = patches(folder / "again", 6, seed=1, frames=experiment.model == "posture-cnn")
    np.save(folder / "scores.npy", predict(folder / "model", experiment, CLASSES, unseen).scores)
"""


class Trained:
    def __init__(self, name, folder):
        model, self.folder = family_of(name), folder
        size = {"image_size": 64, "class_weight": 2} if model.is_detector else {}
        self.experiment = experiment(name, epochs=1, batch_size=BATCH * COPIES, **size)
        self.batch = patches(folder / "batch", BATCH, frames=name == "posture-cnn")
        self.unseen = patches(folder / "unseen", 6, seed=1, frames=name == "posture-cnn")
        steps = STEPS_OF_THE_DEEPEST.get(name, STEPS)
        repeated = Samples(self.batch.folder, self.batch.rows.iloc[np.tile(np.arange(BATCH), steps * COPIES)])
        job = Job(self.experiment, CLASSES, repeated, self.batch, folder / "state", folder / "model", lambda *_: None)
        fit(job)
        (folder / "experiment.json").write_text(self.experiment.model_dump_json())

    def scores(self, examples):
        return predict(self.folder / "model", self.experiment, CLASSES, examples).scores


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """All at once, so that one new process can reload them all."""
    with pytest.MonkeyPatch.context() as patch:
        # Otherwise a deep network needs twice the steps, only for its running statistics to catch up.
        patch.setattr("bedside.training.optimization.BATCH_NORM_MOMENTUM", 0.3)
        models = {name: Trained(name, tmp_path_factory.mktemp("model")) for name in MODELS}
    assert in_new_process(RELOAD, *(model.folder for model in models.values())) == 0
    return models


@pytest.mark.parametrize("name", MODELS)
def test_a_model_overfits_a_tiny_batch(trained, name):
    scores = trained[name].scores(trained[name].batch)
    right, wrong = scores[range(BATCH), [0, 1, 0, 1]], scores[range(BATCH), [1, 0, 1, 0]]
    assert (right > 2 * wrong).all()


@pytest.mark.parametrize("name", MODELS)
def test_a_model_reloads_in_a_new_process_to_the_same_outputs(trained, name):
    model = trained[name]
    assert np.load(model.folder / "scores.npy") == pytest.approx(model.scores(model.unseen), abs=1e-5)


@pytest.mark.parametrize("name", MODELS)
def test_shuffled_test_labels_change_no_prediction(trained, name):
    model = trained[name]
    rows = model.unseen.rows
    shuffled = Samples(model.unseen.folder, rows.assign(label=np.roll(rows["label"], 1)))
    assert (shuffled.rows["label"] != rows["label"]).all()
    assert np.array_equal(model.scores(shuffled), model.scores(model.unseen))


@pytest.mark.parametrize("name", MODELS)
def test_heat_maps_explain_the_class_that_a_model_predicts(trained, name):
    model, example = trained[name], trained[name].batch.load(1)
    found = explain(load_network(model.folder / "model", model.experiment, CLASSES), model.experiment, example)
    assert found.predicted == model.scores([example]).argmax()
    assert all(heat.shape == found.picture.shape[:2] and heat.min() >= 0 for heat in found.heat.values())
    assert max(np.ptp(heat) for heat in found.heat.values()) > 0.1


def test_heat_maps_are_drawn_with_labels_as_plain_text(trained, tmp_path):
    model = trained["eau-cnn"]
    shown = list(model.batch)[:2]
    draw_heat_maps(tmp_path / "heat.png", model.folder / "model", model.experiment, CLASSES, shown, ["$^$", "<b>"])
    with Image.open(tmp_path / "heat.png") as picture:
        assert np.ptp(np.array(picture.convert("RGB")), axis=2).max() > 50
