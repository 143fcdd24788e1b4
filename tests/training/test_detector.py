import itertools

import numpy as np
import pytest
import torch
from ultralytics.nn.tasks import DetectionModel

from bedside.core.errors import BedsideError
from bedside.faces.picture import Picture
from bedside.models.conversion import check_onnx, write_onnx
from bedside.models.registry import STOCK_YOLOS
from bedside.models.runtime import network_input
from bedside.models.scores import best_confidences
from bedside.training.fit import fit
from bedside.training.optimization import rate_share
from bedside.training.prediction import load_network, predict
from support.detector import CLASSES, experiment, in_new_process, job, squares

RELOAD = """
import sys, pathlib, numpy
from bedside.models.experiment import Experiment
from bedside.training.prediction import predict
from support.detector import CLASSES, squares
root = pathlib.Path(sys.argv[1])
for path in root.glob("*/experiment.json"):
    stored = Experiment.model_validate_json(path.read_text())
    found = predict(path.parent / "model", stored, CLASSES, squares(root / "again", 4, seed=1))
    numpy.save(path.parent / "scores.npy", found.scores)
"""


def predictions(work, shown):
    return predict(work.out, work.experiment, CLASSES, shown)


def test_all_eight_combinations_train_a_step_and_reload_in_a_new_process(tmp_path):
    scores = {}
    for switches in itertools.product([False, True], repeat=3):
        options = dict(zip(("eucb", "uib", "caa"), switches, strict=True))
        work = job(tmp_path / str(switches), experiment(options=options))
        assert np.isfinite(fit(work).history[0]["train_loss"])
        (work.out.parent / "experiment.json").write_text(work.experiment.model_dump_json())
        scores[str(switches)] = predictions(work, work.val).scores
    assert in_new_process(RELOAD, tmp_path) == 0
    assert len({value.tobytes() for value in scores.values()}) == 8
    for name, expected in scores.items():
        assert np.load(tmp_path / name / "scores.npy") == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("model", STOCK_YOLOS)
def test_every_baseline_trains_predicts_and_converts_to_onnx(tmp_path, model):
    work = job(tmp_path, experiment(model, optimizer="sgd"))
    fit(work)
    found = predictions(work, work.val)
    assert found.scores.shape == (4, 2)
    assert [rows[0, 4] for rows in found.detections] == pytest.approx(found.scores.max(axis=1))
    assert sorted(path.name for path in work.out.iterdir()) == ["weights.safetensors"]
    network = load_network(work.out, work.experiment, CLASSES)
    inputs = [network_input(example, work.experiment) for example in work.val]
    write_onnx(network, inputs[0], ["candidates"], tmp_path / "model.onnx")
    assert check_onnx(network, inputs, tmp_path / "model.onnx") < 1e-4


def test_it_learns_in_a_few_steps_and_answers_in_the_examples_pixels(tmp_path):
    work = job(tmp_path, experiment(epochs=4, class_weight=2), 128)
    fitted = fit(work)
    unseen = squares(tmp_path / "test", 10, seed=2)
    # Twice as large, and wider than tall.
    shown = [
        Picture(np.pad(e.pixels.repeat(2, 0).repeat(2, 1), [(0, 0), (0, 16), (0, 0)], "symmetric")) for e in unseen
    ]
    found = predictions(work, shown)
    assert found.scores.argmax(axis=1).tolist() == unseen.targets(CLASSES).tolist()
    errors = [rows[0, :4] - 2 * example.box_xyxy for rows, example in zip(found.detections, unseen, strict=True)]
    assert np.abs(errors).mean() < 16
    assert fitted.history[-1]["val_accuracy"] == 1


def test_a_local_checkpoint_starts_the_layers_that_are_unchanged(tmp_path):
    stock = DetectionModel("yolo11n.yaml", verbose=False).half()
    torch.save({"model": stock}, tmp_path / "start.pt")
    options = {"pretrained": str(tmp_path / "start.pt")}
    work = job(tmp_path, experiment(options=options, learning_rate=1e-9))
    fit(work)
    trained = load_network(work.out, work.experiment, CLASSES).yolo
    assert torch.allclose(trained.model[7].conv.weight, stock.model[7].conv.weight.float(), atol=1e-6)
    with pytest.raises(BedsideError, match="another architecture"):
        fit(job(tmp_path / "other", experiment("yolov8n", options)))


@pytest.mark.parametrize(("name", "message"), [("yolo11n.pt", "not a file"), ("notes.pt", "not a plain Ultralytics")])
def test_an_unusable_checkpoint_is_refused_and_not_looked_for_online(tmp_path, name, message):
    (tmp_path / "notes.pt").write_text("not weights")
    with pytest.raises(BedsideError, match=message):
        fit(job(tmp_path, experiment(options={"pretrained": str(tmp_path / name)})))


@pytest.mark.parametrize(("epochs", "peak_step"), [(300, 30), (10, 10)])
def test_warm_up_takes_three_epochs_or_a_tenth_of_the_run(epochs, peak_step):
    rates = [rate_share(experiment(epochs=epochs).train, 10, step) for step in range(10 * epochs)]
    assert np.argmax(rates) == peak_step
    assert rates[-1] < 0.02


def test_a_miss_has_no_scores():
    candidates = np.zeros((2, 6, 3), np.float32)
    candidates[0, 4:], candidates[1, 4:] = [[0.1, 0.5, 0], [0.25, 0, 0]], 0.0005
    assert best_confidences(candidates).tolist() == [[0.5, 0.25], [0, 0]]
