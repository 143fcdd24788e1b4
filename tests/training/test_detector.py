import itertools
import signal
from dataclasses import replace

import numpy as np
import pytest
import torch
from ultralytics.nn.tasks import DetectionModel

from bedside.dataset import examples
from bedside.dataset.example import Example
from bedside.errors import BedsideError
from bedside.export.conversion import check_onnx, write_onnx
from bedside.export.runtime import network_input
from bedside.models.registry import STOCK_YOLOS
from bedside.models.stock_yolo.inputs import class_scores
from bedside.models.stock_yolo.settings import Options
from bedside.training import detector, detector_data
from bedside.training.detector_data import Pictures, jittered
from bedside.training.detector_learner import learning_rate
from support.detector import CLASSES, experiment, in_new_process, job, squares

RELOAD = """
import sys, pathlib, numpy
from bedside.config.experiment import Experiment
from bedside.training import detector
from support.detector import CLASSES, squares
root = pathlib.Path(sys.argv[1])
for path in root.glob("*/experiment.json"):
    stored = Experiment.model_validate_json(path.read_text())
    found = detector.predict(path.parent / "model", stored, CLASSES, squares(root / "again", 4, seed=1))
    numpy.save(path.parent / "scores.npy", found.scores)
"""
KILLED = """
import os, pathlib, signal, sys
from bedside.training import detector
from support.detector import experiment, job
def kill(epoch, measures):
    if epoch == 2:
        os.kill(os.getpid(), signal.SIGKILL)
detector.fit(job(pathlib.Path(sys.argv[1]), experiment(epochs=3, jitter=0.1), 16, kill))
"""


def weights(work):
    return (work.out / "weights.safetensors").read_bytes()


def predictions(work, shown):
    return detector.predict(work.out, work.experiment, CLASSES, shown)


def test_all_eight_combinations_train_a_step_and_reload_in_a_new_process(tmp_path):
    scores = {}
    for switches in itertools.product([False, True], repeat=3):
        options = dict(zip(("eucb", "uib", "caa"), switches, strict=True))
        work = job(tmp_path / str(switches), experiment(options=options))
        assert np.isfinite(detector.fit(work).history[0]["train_loss"])
        (work.out.parent / "experiment.json").write_text(work.experiment.model_dump_json())
        scores[str(switches)] = predictions(work, work.val).scores
    assert in_new_process(RELOAD, tmp_path) == 0
    assert len({value.tobytes() for value in scores.values()}) == 8
    for name, expected in scores.items():
        assert np.load(tmp_path / name / "scores.npy") == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("model", STOCK_YOLOS)
def test_every_baseline_trains_predicts_and_converts_to_onnx(tmp_path, model):
    work = job(tmp_path, experiment(model, optimizer="sgd"))
    detector.fit(work)
    found = predictions(work, work.val)
    assert found.scores.shape == (4, 2)
    assert [rows[0, 4] for rows in found.detections] == pytest.approx(found.scores.max(axis=1))
    assert sorted(path.name for path in work.out.iterdir()) == ["weights.safetensors"]
    network = detector.load_network(work.out, work.experiment, CLASSES)
    inputs = [network_input(example, work.experiment) for example in work.val]
    write_onnx(network, inputs[0], ["candidates"], tmp_path / "model.onnx")
    assert check_onnx(network, inputs, tmp_path / "model.onnx") < 1e-4


def test_it_learns_in_a_few_steps_and_answers_in_the_examples_pixels(tmp_path):
    work = job(tmp_path, experiment(epochs=4, class_weight=2), 128)
    fit = detector.fit(work)
    unseen = squares(tmp_path / "test", 10, seed=2)
    # Twice as large, and wider than tall.
    shown = [
        Example(np.pad(e.pixels.repeat(2, 0).repeat(2, 1), [(0, 0), (0, 16), (0, 0)], "symmetric")) for e in unseen
    ]
    found = predictions(work, shown)
    assert found.scores.argmax(axis=1).tolist() == unseen.targets(CLASSES).tolist()
    errors = [rows[0, :4] - 2 * example.box_xyxy for rows, example in zip(found.detections, unseen, strict=True)]
    assert np.abs(errors).mean() < 16
    assert fit.history[-1]["val_accuracy"] == 1


def test_a_killed_fit_resumes_to_the_same_bytes(tmp_path):
    unbroken = job(tmp_path / "unbroken", experiment(epochs=3, jitter=0.1), 16)
    expected = detector.fit(unbroken)
    assert in_new_process(KILLED, tmp_path / "killed") == -signal.SIGKILL
    epochs = []
    resumed = job(tmp_path / "killed", unbroken.experiment, 16, lambda epoch, _: epochs.append(epoch))
    assert detector.fit(resumed) == expected
    assert weights(resumed) == weights(unbroken)
    assert detector.fit(replace(resumed, out=tmp_path / "again")) == expected
    assert epochs == [3]


def test_the_best_epoch_is_kept_and_patience_ends_the_fit(tmp_path, monkeypatch):
    fitness, seen = iter([0.2, 0.6, 0.5, 0.4]), []

    def validate(network, *_):
        seen.append(next(network.parameters()).clone())
        return {"val_fitness": next(fitness)}

    monkeypatch.setattr(detector, "_validate", validate)
    work = job(tmp_path, experiment(epochs=9, patience=2))
    fit = detector.fit(work)
    kept = next(detector.load_network(work.out, work.experiment, CLASSES).parameters())
    assert (fit.best_epoch, len(fit.history)) == (2, 4)
    assert [kept.equal(each) for each in seen] == [False, True, False, False]


def test_a_local_checkpoint_starts_the_layers_that_are_unchanged(tmp_path):
    stock = DetectionModel("yolo11n.yaml", verbose=False).half()
    torch.save({"model": stock}, tmp_path / "start.pt")
    options = {"pretrained": str(tmp_path / "start.pt")}
    work = job(tmp_path, experiment(options=options, learning_rate=1e-9))
    detector.fit(work)
    trained = detector.load_network(work.out, work.experiment, CLASSES).yolo
    assert torch.allclose(trained.model[7].conv.weight, stock.model[7].conv.weight.float(), atol=1e-6)
    with pytest.raises(BedsideError, match="another architecture"):
        detector.fit(job(tmp_path / "other", experiment("yolov8n", options)))


@pytest.mark.parametrize(("name", "message"), [("yolo11n.pt", "not a file"), ("notes.pt", "not a plain Ultralytics")])
def test_an_unusable_checkpoint_is_refused_and_not_looked_for_online(tmp_path, name, message):
    (tmp_path / "notes.pt").write_text("not weights")
    with pytest.raises(BedsideError, match=message):
        detector.fit(job(tmp_path, experiment(options={"pretrained": str(tmp_path / name)})))


def test_divergence_is_explained(tmp_path):
    with pytest.raises(BedsideError, match=r"Lower train\.learning_rate"):
        detector.fit(job(tmp_path, experiment(learning_rate=1e30), 32))


def test_pictures_are_decoded_once_as_far_as_the_cache_reaches(tmp_path, monkeypatch):
    loads, load = [], examples.load_example
    monkeypatch.setattr(examples, "load_example", lambda *arguments: loads.append(1) or load(*arguments))
    monkeypatch.setattr(detector_data, "CACHE_BYTES", 4 * 64 * 64 * 3)
    pictures = Pictures(squares(tmp_path, 6), CLASSES, Options(), 64)
    first, second = (pictures.batch(np.arange(6)) for _ in range(2))
    assert len(loads) == 6 + 2
    assert (first.pixels == second.pixels).all()


@pytest.mark.parametrize("seed", range(3))
def test_boxes_follow_the_jitter(tmp_path, seed):
    batch = Pictures(squares(tmp_path, 12, seed), CLASSES, Options(), 128).batch(np.arange(12))
    batch.pixels[:, [0, -1]] = batch.pixels[:, :, [0, -1]] = 120
    moved = jittered(batch, 0.2, np.random.default_rng(seed))
    for pixels, box in zip(moved.pixels, moved.boxes_xyxy, strict=True):
        ys, xs = np.nonzero(pixels[..., 1] < 80)
        assert [xs.min(), ys.min(), xs.max() + 1, ys.max() + 1] == pytest.approx(box * 128, abs=2)


@pytest.mark.parametrize(("epochs", "peak_step"), [(300, 29), (10, 9)])
def test_warm_up_takes_three_epochs_or_a_tenth_of_the_run(epochs, peak_step):
    rates = [learning_rate(experiment(epochs=epochs).train, step, 10) for step in range(10 * epochs)]
    assert np.argmax(rates) == peak_step
    assert rates[-1] < 0.02 * 0.002


def test_a_miss_has_no_scores():
    candidates = np.zeros((2, 6, 3), np.float32)
    candidates[0, 4:], candidates[1, 4:] = [[0.1, 0.5, 0], [0.25, 0, 0]], 0.0005
    assert class_scores(candidates).tolist() == [[0.5, 0.25], [0, 0]]
