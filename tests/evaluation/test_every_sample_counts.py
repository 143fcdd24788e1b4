"""A ward with photos that show no face, through the real stages, with a probe on landmarks alone."""

import csv
import io
import json
import shutil
import subprocess
import sys
from importlib import import_module

import pandas as pd
import pytest
from PIL import Image

from bedside.access.identity import links
from bedside.core import memo
from bedside.core.errors import BedsideError
from bedside.core.workspace import Workspace
from bedside.evaluation import inference, untouched
from bedside.evaluation.comparison import compare
from bedside.evaluation.conditions import CONDITIONS, simulate
from bedside.evaluation.results import Details, Result, Summary, result_rows
from bedside.export.legibility import TOO_SMALL
from bedside.export.predictor import Predictor
from bedside.media.tree import Tree
from bedside.media.video import Video
from bedside.pipeline.params import validate
from bedside.report import formats
from bedside.report.datasets import DatasetFacts
from bedside.report.experiments import ExperimentFacts
from bedside.report.ranking import best_model
from bedside.stages import evaluate
from bedside.timelines.timeline import timeline
from bedside.training.folds import train
from support.privacy import LABELS, Ward, face, real_data
from support.sources import write

PEOPLE = 6


@pytest.fixture(scope="module")
def _strict():
    """A face that is really too small is seldom found, and takes long to miss."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("bedside.export.legibility.LEAST_SIZE", 90)
        yield


@pytest.fixture(scope="module")
def study(tmp_path_factory, _strict):
    """Each person has two faces and a dark photo. One more has only a dark photo and a damaged file.

    Every third one's smile is too small to read.
    """
    ward = Ward(tmp_path_factory.mktemp("ward"), PEOPLE, {"locate": {"profiles": "never"}})
    for person in range(PEOPLE + 1):
        Image.new("RGB", (64, 64)).save(ward.photos / LABELS[person % 2] / f"person{person}_01.jpg")
    for person in range(0, PEOPLE, 3):
        Image.fromarray(face(person, "positive")).resize((160, 160)).save(
            ward.photos / f"positive/person{person}_00.jpg"
        )
    write(ward.photos, {f"positive/person{PEOPLE}_02.jpg": b"cut short", "sad/person0_02.jpg": b"of a dropped class"})
    usual = {"sources": ["ward"], "labels": {"map": {"sad": None}}, "augment": {"factor": 1}}
    usual |= {"filter": {"enabled": False, "max_rejected": 0.5}, "anonymize": {"size": 128}}
    splits = {"plain": {"val": 0.2, "test": 0.3}, "folds": {"folds": 3}}
    probe = {"model": "probe", "options": {"encoder": "none", "unknown": False}, "evaluate": {"ward_photos": 3}}
    params = validate(
        ward.given
        | {"datasets": {name: usual | {"split": split} for name, split in splits.items()}}
        | {"experiments": {name: probe | {"dataset": name} for name in splits}}
    )

    def run(key, *stages):
        for stage in stages:
            import_module(f"bedside.stages.{stage}").main(ward.workspace, params, key)

    run("ward", "collect", "locate", "join")
    for name in splits:
        run(name, "split", "anonymize", "augment", "filter")
        train(params.experiment(ward.workspace, name), name, lambda *_: None)
        run(name, "evaluate")
    run("plain", "export")
    ward.results = {name: Result.read(params.experiment(ward.workspace, name)) for name in splits}
    ward.all_params, ward.export = params, ward.workspace.experiment("plain", "export")
    return ward


def test_the_headline_is_what_predict_scores_on_the_test_peoples_files(study, tmp_path):
    result = study.results["plain"]
    rows = result.experiment.dataset.manifest("split")
    people = set(rows["subject"][rows["split"] == "test"])
    for link in links.read(study.workspace, "ward"):
        if link["subject"] in people and not link["file"].startswith("sad"):
            write(tmp_path, {link["file"]: (study.photos / link["file"]).read_bytes()})
    said = pd.DataFrame(Predictor(study.export).predict(tmp_path))
    right, answered = said["label"] == said["source"].str.split("/").str[0], said["label"].notna()
    figures = {row["metric"]: row["value"] for row in result_rows([result]) if row["view"] == "main"}
    assert 0 < answered.mean() < 1
    assert [figures[name] for name in ("accuracy", "answered", "accuracy_when_answered")] == pytest.approx(
        [right.mean(), answered.mean(), right[answered].mean()], abs=1e-4
    )


def test_under_cross_validation_everyone_counts_even_someone_whose_face_was_never_found(study):
    result = study.results["folds"]
    assert result.details.sizes["main"].model_dump() == {"samples": 20, "groups": PEOPLE + 1}
    assert result.main["answered"].value == 10 / 20
    assert sum(row["(miss)"] for row in result.details.confusion.values()) == 10
    assert (
        pd.read_parquet(result.experiment.folder("evaluate") / "predictions.parquet")["reason"].eq(TOO_SMALL).sum() == 2
    )
    assert result.summary.views["validation"]["answered"].value < 2 / 3 + 1e-4
    data = DatasetFacts.read(result.experiment.dataset, {"split@folds", "anonymize@folds", "filter@folds"})
    assert ExperimentFacts.read(result, {"folds": data}, 1).scored_on[-1] == "Test: 20 samples of 7 people."
    assert data.filtered.rejected_by == {
        "label=neutral": {"no face": 4},
        "label=positive": {"no face": 3, "not an image": 1},
    }


def test_compare_the_report_and_the_card_give_the_share_answered(study):
    result = study.results["folds"]
    table = compare([result])
    assert table.cells()[0]["answered"].startswith("0.500 (")
    row = next(csv.DictReader(io.StringIO(formats.csv([table]))))
    assert float(row["accuracy_when_answered_value"]) == pytest.approx(result.main["accuracy"].value / 0.5, abs=1e-3)
    assert "It gave a class to 50% (" in best_model(table, []).details[0]
    card = next(study.export.glob("*.md")).read_text().replace("\\", "")
    assert "| main | answered |" in card and "| main | accuracy_when_answered |" in card
    assert "exactly who was in training" in card


def test_a_ward_condition_is_what_predict_says_of_the_altered_photos_and_is_searched_once(study, monkeypatch):
    result, model = study.results["plain"], Predictor(study.export)
    tested = pd.read_parquet(result.experiment.folder("evaluate") / "predictions.parquet").dropna(subset="confidence")
    sample = tested["sample"].iloc[0]
    photos = untouched.UntouchedPhotos(result.experiment.dataset)
    ((_, said),) = photos.in_ward(model, pd.Series([sample]))
    (original,) = photos.originals(pd.Series([sample]))
    for name in ("simulated-infrared", "simulated-nasal-tube"):
        pixels = simulate(name, original.load(), original.scene.landmarks_xy, original.row["content_hash"])
        assert said[name] == model.predict_pixels(pixels) and said[name].label
    monkeypatch.delattr(untouched, "locate_photo")
    assert dict(photos.in_ward(model, pd.Series([sample]))) == {sample: said}


def test_every_condition_is_in_the_results_and_the_card_under_cross_validation_too(study):
    for result in study.results.values():
        rows = pd.DataFrame(result_rows([result])).query("metric in ('accuracy', 'answered')").dropna()
        assert rows["view"].value_counts()[list(CONDITIONS)].eq(2).all()
        assert {result.details.sizes[name].samples for name in CONDITIONS} == {result.summary.ward_photos} == {3}
    assert study.results["folds"].details.sizes["simulated-pillow"].groups == 3
    assert "| simulated-pillow | answered |" in next(study.export.glob("*.md")).read_text().replace("\\", "")


def test_a_probes_ward_figures_are_those_of_its_export(study):
    result = study.results["plain"]
    tester, photos = inference.Tester(result.experiment), untouched.UntouchedPhotos(result.experiment.dataset)
    tested = pd.read_parquet(result.experiment.folder("evaluate") / "predictions.parquet").assign(box=None)
    tested = tested[
        tested["sample"].isin(tested["sample"][tested["confidence"].notna()][:1]) | tested["reason"].notna()
    ]
    views = tester.in_ward(tested, len(tested), study.workspace.root)
    said = dict(photos.in_ward(Predictor(study.export), tested["sample"]))
    for name in CONDITIONS:
        ours = views[name].set_index("sample")["confidence"]
        assert len(ours) == len(tested)
        assert ours.dropna().to_dict() == pytest.approx(
            {sample: each[name].score for sample, each in said.items() if each[name].label}, abs=1e-3
        )


ONE_MORE_PROBE = """
import json, sys
from pathlib import Path
from bedside.core.workspace import Workspace
from bedside.pipeline.params import validate
from bedside.sources.originals import Original
from bedside.stages import evaluate, export, train

del Original.load
for stage in (train, evaluate, export):
    stage.main(Workspace(Path.cwd()), validate(json.loads(sys.argv[1])), "more")
assert not (heavy := {"torch", "timm", "sklearn", "mlflow"} & set(sys.modules)), heavy
"""


def test_one_more_probe_opens_no_photo_and_imports_no_torch(study, tmp_path):
    root, given = shutil.copytree(study.workspace.root, tmp_path / "copy"), study.all_params.model_dump(mode="json")
    given["experiments"]["more"] = {"dataset": "plain", "model": "probe", "evaluate": {"ward_photos": 3}}
    write(root, {".bedside/plan/train/more.json": b"{}"})
    subprocess.run([sys.executable, "-c", ONE_MORE_PROBE, json.dumps(given)], cwd=root, check=True)
    assert Predictor(root / "data/experiments/more/export").bundle.experiment.options.encoder == "builtin"


def test_without_its_source_an_evaluation_stops_and_leaves_the_last_one_whole(study, tmp_path):
    before = study.output_bytes()
    away = study.photos.rename(tmp_path / "away")
    try:
        with pytest.raises(BedsideError, match="Connect their drive"):
            evaluate.main(study.workspace, study.all_params, "plain")
    finally:
        away.rename(study.photos)
    assert study.output_bytes() == before


def test_forgetting_clears_the_faces_that_evaluation_keeps(study, tmp_path):
    (path,) = shutil.copytree(study.workspace.private, tmp_path / "private").glob("memos/evaluate/*.sqlite")
    assert b"landmarks" in path.read_bytes()
    memo.keep_only(Workspace(tmp_path), set())
    assert b"landmarks" not in path.read_bytes()


def test_results_of_an_earlier_release_open_and_compare(study):
    def as_it_was(stored):
        if not isinstance(stored, dict):
            return stored
        return {key: as_it_was(value) for key, value in stored.items() if "answered" not in key}

    now = study.results["folds"]
    summary, details = as_it_was(now.summary.model_dump()), as_it_was(now.details.model_dump()) | {"version": 1}
    earlier = Result(now.experiment, Summary.model_validate(summary), Details.model_validate(details))
    (cells, _) = compare([earlier]).cells()
    assert cells["answered"] == "" and cells["test accuracy"] == compare([now]).cells()[0]["test accuracy"]


@pytest.mark.parametrize("with_photo", [False, True])
def test_predict_and_timeline_answer_on_every_frame_of_a_grimace(study, tmp_path, with_photo):
    video, patient = real_data("hard/pain-synthetic/pain.mp4"), tmp_path / "calm.jpg" if with_photo else None
    if patient:
        Image.fromarray(next(frame.read() for frame in Video(Tree(video), video.name, 1).frames())).save(patient)
    assert [row["reason"] for row in Predictor(study.export).predict(video, patient=patient)] == [None] * 6
    night = timeline(study.export, video, tmp_path / "out", patient=patient, shortest=0)
    assert {episode.state for episode in night.episodes} <= set(LABELS)
