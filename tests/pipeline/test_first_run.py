import csv
import json
import re
import shutil
import sqlite3

import mlflow.pyfunc
import numpy as np
import pandas as pd
import pytest
from mlflow.exceptions import MlflowException
from mlflow.pyfunc.scoring_server import invocations
from PIL import Image
from playwright.sync_api import sync_playwright
from ruamel.yaml import YAML

from bedside.core import manifest
from bedside.tracking import registry
from bedside.tracking.store import open_store
from bedside.training.record import Record
from support.ward import LABELS, MARKUP_LABEL, PEOPLE, photograph


def test_the_run_ends_with_the_results_and_where_to_look(built, shared):
    assert (shared / "output.txt").read_text().endswith(built.workspace.summary_text.read_text())
    assert "reports/index.html" in built.workspace.summary_text.read_text()
    with (built.root / "reports/results.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert ",".join(rows[0]) == "experiment,dataset,model,protocol,seed,view,metric,value,low,high"
    figures = {(row["view"], row["metric"]): row for row in rows if row["experiment"] == "yolo"}
    for metric in ("accuracy", "precision", "recall", "f1", "mAP50", "mAP50-95"):
        for view in ("main", "untouched", "validation"):
            low, value, high = (float(figures[view, metric][key]) for key in ("low", "value", "high"))
            assert 0 <= low <= value <= high <= 1
    assert figures["commonest-class", "accuracy"]["value"] == "0.5"
    assert "(commonest class)" in built.workspace.summary_text.read_text()


def test_every_photo_has_a_row_and_only_training_photos_have_copies(built):
    table = manifest.read(built.workspace.dataset("faces", "filter"))
    originals, copies = table[table["parent"].isna()], table[table["parent"].notna()]
    assert len(originals) == PEOPLE * len(LABELS)
    assert sorted(copies["parent"]) == sorted(2 * originals["sample"][originals["split"] == "train"].tolist())


def test_prefect_ran_one_task_for_each_dvc_stage(built):
    stages = YAML(typ="safe").load(built.root / "dvc.lock")["stages"]
    assert len(stages) == 3 + 2 * (2 + 5 + 3)
    database = sqlite3.connect(built.root / ".bedside/prefect/prefect.db")
    assert sorted(database.execute("SELECT name, state_type FROM task_run")) == sorted((s, "COMPLETED") for s in stages)


def test_a_tasks_duration_leaves_out_its_wait_for_cores_and_results_lead_the_summary(built):
    database = sqlite3.connect(built.root / ".bedside/prefect/prefect.db")
    tasks = database.execute("SELECT name, start_time, end_time FROM task_run").fetchall()
    # A training has every core, so any task that ran meanwhile would have been waiting.
    for training, start, end in (task for task in tasks if task[0].startswith("train@")):
        assert [name for name, since, until in tasks if since < end and until > start] == [training]
    (summary,) = database.execute("SELECT data FROM artifact").fetchone()
    assert re.findall("^### (.*)", json.loads(summary), re.MULTILINE) == ["Results", "Stages"]
    assert re.search(r"^\*\*postures: .* champion\.\*\*", json.loads(summary), re.MULTILINE)
    assert not re.search(r"(?<!\\)<img", json.loads(summary))


def test_mlflow_holds_one_complete_run_for_an_experiment(ward):
    with open_store(ward.workspace) as client:
        (run,) = client.search_runs([client.get_experiment_by_name("faces").experiment_id])
        assert [metric.step for metric in client.get_metric_history(run.info.run_id, "train_loss")] == [1, 2]
        assert {item.path for item in client.list_artifacts(run.info.run_id)} == {"model", "plots"}
    assert (run.info.status, run.data.params["train.epochs"]) == ("FINISHED", "2")
    assert run.data.tags["mlflow.source.git.commit"] == ward.run("git", "rev-parse", "HEAD").strip()
    assert run.data.tags["dataset_fingerprint"] in ward.workspace.summary("filter", "faces").read_text()
    assert {"accuracy_low", "untouched/accuracy", "audit/parrot/rank1", "size_mb"} <= set(run.data.metrics)
    assert {"validation/accuracy", "commonest-class/accuracy"} <= set(run.data.metrics)


def test_mlflow_shows_the_curves_first_with_the_kept_epoch_and_a_model_with_its_card(ward):
    fit = Record.read(ward.workspace.experiment("posture", "train")).fits["model"]
    with open_store(ward.workspace) as client:
        (run,) = client.search_runs([client.get_experiment_by_name("postures").experiment_id])
        curve = client.get_metric_history(run.info.run_id, "0_training/val_accuracy")
        model, version = client.get_registered_model("faces"), client.get_model_version("faces", "1")
    assert min(run.data.metrics).startswith("0_training/")
    assert [point.value for point in curve] == [epoch["val_accuracy"] for epoch in fit.history]
    assert run.data.metrics["kept_epoch"] == fit.best_epoch
    assert version.description.startswith("# yolo")
    assert "&#60;img" in version.description and "<img" not in version.description
    assert "was yolo11n," in version.description and "champion" in model.description


def test_the_champion_loads_through_pyfunc_and_agrees_with_predict(ward, tmp_path):
    ward.crown("faces", "1")
    photo = photograph(tmp_path / "new", 50, "neutral")
    ward.run("bedside", "predict", "faces@champion", str(photo), "--csv", "said.csv")
    with (ward.root / "said.csv").open() as file:
        score = float(next(csv.DictReader(file))["score"])
    with open_store(ward.workspace) as client:
        model = mlflow.pyfunc.load_model(registry.champion(client, "faces").source)
    pixels = np.asarray(Image.open(photo))
    for given in ([str(photo)], photo, pd.DataFrame({"path": [photo]}), pixels[None]):
        said = model.predict(given)
        assert said["score"].tolist() == [score]
        assert set(model.metadata.get_output_schema().input_names()) <= set(said)

    def ask(**body):
        """As `mlflow models serve` does with a request."""
        answer = invocations(json.dumps(body), "application/json", model, model.metadata.get_input_schema())
        return [row["score"] for row in json.loads(answer.response)["predictions"]]

    blank = np.zeros((90, 90, 3), int).tolist()
    assert ask(inputs=[pixels.tolist()]) == ask(instances=[str(photo)]) == [score]
    assert ask(dataframe_records=[{"image": blank}, {"image": str(photo)}, {"image": blank[:80]}]) == [
        None,
        score,
        None,
    ]
    for wrong in ([[[[0.5] * 3]]], [[[[256] * 3]]], blank):
        with pytest.raises(MlflowException, match="RGB values 0-255"):
            ask(inputs=wrong)


def test_a_quantized_copy_is_judged_on_validation_and_predicts(ward, tmp_path, monkeypatch):
    # One of these 80 frames is over a point, and rounding moves a few. test_export.py tries the real limit.
    monkeypatch.setattr("bedside.training.quantization.MAX_POINTS_LOST", 25)
    said = ward.bedside("quantize", "posture", tmp_path / "small")
    assert "validation samples" in said
    recording = next((ward.workspace.state / "phantoms").rglob("left/*.csv"))
    assert "source,label,score" in ward.bedside("predict", tmp_path / "small", recording)


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH")
def test_the_report_asks_for_nothing_and_shows_markup_as_text(built):
    address, asked = (built.root / "reports/index.html").as_uri(), []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page(offline=True)
        page.on("request", lambda request: asked.append(request.url))
        page.goto(address)
        assert f"recall/{MARKUP_LABEL}" in page.inner_text("body")
        assert page.evaluate("document.images.length && [...document.images].every(image => image.naturalWidth)")
    assert [url for url in asked if not url.startswith("data:")] == [address]
