from types import SimpleNamespace

import numpy as np
import pytest

from bedside.core import manifest, shards
from bedside.core.workspace import Workspace
from bedside.dataset.samples import Samples
from bedside.dataset.settings import Dataset
from bedside.dataset.stored import StoredDataset
from bedside.evaluation import open_set_plots as plots
from bedside.faces.picture import Picture
from bedside.models.experiment import Experiment
from bedside.models.open_set.metrics import open_set_metrics
from bedside.sources.phantoms.mats import record
from bedside.training.fit import with_scorer_chosen
from bedside.training.folds import train
from bedside.training.job import Job
from bedside.training.prediction import predict
from bedside.training.stored import StoredExperiment

KNOWN = ["left", "right", "supine"]
SIDES = ["train"] * 6 + ["val"] * 3 + ["test"] * 3


def experiment(epochs=2, widths=(8, 8), **open_set):
    train = {"epochs": epochs, "batch_size": 12}
    options = {"widths": widths}
    open_set = {"unknown": ["sitting"], **open_set}
    return Experiment(dataset="mats", model="posture-cnn", options=options, train=train, open_set=open_set)


def mats(root, redrawn=lambda side, posture: False):
    """Twelve people in five postures, in every split."""
    workspace, rows = Workspace(root), []
    (folder := workspace.dataset("mats", "anonymize")).mkdir(parents=True)
    with shards.ShardWriter(folder) as writer:
        for subject, side in enumerate(SIDES):
            for posture in (*KNOWN, "supine-star", "sitting"):
                for number, frame in enumerate(record(subject, posture, seed=int(redrawn(side, posture)))[:2]):
                    row = {
                        "sample": f"{subject}{posture}{number}",
                        "group": str(subject),
                        "label": posture,
                        "width": 32,
                    }
                    rows.append(row | {"split": side} | writer.add(row["sample"], shards.encode(frame)))
    manifest.write(workspace.dataset("mats", "filter"), table := manifest.from_rows(rows))
    return workspace, Samples(workspace.dataset_folder("mats"), table)


def trained(workspace, experiment):
    dataset = StoredDataset(workspace, "mats", Dataset(sources=["mats"]), {})
    train(StoredExperiment("open", experiment, dataset), "fingerprint", lambda *progress: None)
    return workspace.experiment("open", "train") / "model"


@pytest.mark.parametrize("open_set", [{}, {"validation_unknown": ["supine-star"]}])
def test_unknown_test_classes_and_test_people_influence_neither_weights_nor_threshold(tmp_path, open_set):
    def model(name, redrawn):
        folder = trained(mats(tmp_path / name, redrawn)[0], experiment(**open_set))
        return {path.name: path.read_bytes() for path in folder.iterdir()}

    first = model("first", lambda side, posture: False)
    assert model("unknown", lambda side, posture: posture == "sitting" or side == "test") == first
    # Validation does move the threshold, and only that.
    moved = model("validation", lambda side, posture: side == "val")
    assert moved["open_set.json"] != first["open_set.json"]
    assert moved["weights.safetensors"] == first["weights.safetensors"]


def test_the_inner_run_validates_on_classes_that_it_does_not_train_on(tmp_path, monkeypatch):
    examples = mats(tmp_path)[1]
    known = examples.rows["label"].isin(KNOWN)
    train, val = (examples.where(known & (examples.rows["split"] == side)) for side in ("train", "val"))
    job, inner = Job(experiment(), KNOWN, train, val, tmp_path / "state", tmp_path / "model", print), []

    def fit(given):
        inner.append(given)
        return SimpleNamespace(details=SimpleNamespace(scorer="leader"))

    monkeypatch.setattr("bedside.training.fit.fit", fit)
    chosen = with_scorer_chosen(job)
    assert (chosen.experiment.open_set.scorer, chosen.classes) == ("leader", KNOWN)
    assert set(inner[0].train.rows["label"]) == set(inner[0].classes) < set(inner[0].val.rows["label"])
    assert not set(train.rows["group"]) & set(inner[0].val.rows["group"])
    assert with_scorer_chosen(chosen) is chosen


def test_a_trained_model_names_the_postures_it_knows_and_refuses_another(tmp_path):
    workspace, examples = mats(tmp_path)
    settings = experiment(epochs=20, widths=(16, 32, 64), validation_unknown=["supine-star"], scorer="mahalanobis")
    folder = trained(workspace, settings)
    test = examples.where((examples.rows["split"] == "test") & (examples.rows["label"] != "supine-star"))
    predictions, truth = predict(folder, settings, KNOWN, test), test.targets(KNOWN)
    assert np.mean(predictions.scores.argmax(axis=1)[truth >= 0] == truth[truth >= 0]) > 0.85
    assert open_set_metrics(predictions.novelty["mahalanobis"], truth < 0)["auroc"] > 0.8
    assert predictions.unknown[truth >= 0].mean() < 0.5
    across_the_bed = Picture(np.pad(record(0, "supine")[0, :32].T, ((16, 16), (0, 0))))
    assert predict(folder, settings, KNOWN, [across_the_bed]).unknown.all()

    plots.draw(tmp_path, predictions.novelty, truth < 0, "mahalanobis")
    plots.draw_personal(tmp_path, folder, settings, KNOWN, test, predictions)
    assert {path.stem for path in tmp_path.glob("*.png")} == {"open_set_curves", "embedding", "feature_maps"}
