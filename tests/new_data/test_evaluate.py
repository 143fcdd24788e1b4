"""`bedside evaluate` and a scheduled run's check, on phantoms."""

import shutil
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from ruamel.yaml import YAML
from typer.testing import CliRunner

import bedside
from bedside.cli.main import app
from bedside.evaluation import home as home_module
from bedside.evaluation.conditions import CONDITIONS
from bedside.evaluation.home import Home
from bedside.evaluation.results import COLUMNS, read_summary
from bedside.export.bundle import read_bundle, write_bundle
from bedside.flows.drift import check_champions
from bedside.pipeline.params import load_params
from bedside.pipeline.studies.catalog import create_workspace
from bedside.readers.settings import Phantom
from bedside.sources.phantoms import faces, mats
from bedside.tracking import registry
from bedside.tracking.notes import note_training
from bedside.tracking.store import experiment_id, open_store
from bedside.training.folds import train
from support.nights import template_export

PATTERN, POSITIONS = r"(Berg\d+)_", ("left", "right", "supine")


def record(folder, people, postures=POSITIONS, is_half_dead=False):
    """`postures` may say in which folder each goes."""
    for posture in postures:
        (place := folder / (postures[posture] if isinstance(postures, dict) else posture)).mkdir(
            parents=True, exist_ok=True
        )
        for person in people:
            frames = mats.record(person, posture, frames=2, spread=0.5)
            frames[:, :, :16] *= not is_half_dead
            np.save(place / f"Berg{person}_{posture}.npy", frames)
    return folder


def figures(out):
    return pd.read_csv(out / "results.csv").set_index(["view", "metric"])["value"].sort_index()


def text_in(out):
    return "".join(file.read_text().lower() for file in out.iterdir())


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """A private source of eight people, cross-validated."""
    workspace = create_workspace(tmp_path_factory.mktemp("new-data") / "study", "empty")
    record(workspace.root.parent / "ward", range(8))
    (workspace.private / "sources.json").write_text('{"version": 1, "paths": {"ward": "../ward"}}')
    given = YAML(typ="safe").load(workspace.params_file)
    given["sources"] = {"ward": {"kind": "frames", "subject_pattern": PATTERN}}
    given["datasets"] = {"ward": {"sources": ["ward"], "split": {"folds": 2}, "labels": {"map": {"supine": "flat"}}}}
    given["experiments"] = {
        "ward": {"dataset": "ward", "model": "posture-cnn", "train": {"epochs": 2, "batch_size": 8}}
    }
    YAML().dump(given, workspace.params_file)
    params = load_params(workspace)
    for stage in (
        "collect",
        "locate",
        "join",
        "split",
        "anonymize",
        "augment",
        "filter",
        "train",
        "evaluate",
        "export",
    ):
        if stage == "train":
            train(experiment := params.experiment(workspace, "ward"), "a" * 32, lambda *_: None)
            note_training(experiment, "a" * 32)
        else:
            import_module(f"bedside.stages.{stage}").main(workspace, params, "ward")
    return experiment


@pytest.fixture
def export(trained):
    return trained.folder("export")


def test_an_export_keeps_its_test_figures_and_aggregates_of_everyone_by_their_own_fold(trained, export):
    home, main = Home.read(export), read_summary(trained).views["main"]
    assert home.figures == main and {one.people for one in home.profile.values()} == {8}
    assert 1 - home.profile["unknown"].mean == pytest.approx(main["answered"].value, abs=1e-3)
    assert "berg" not in (export / "home.json").read_text().lower()


def test_with_few_people_held_out_a_mats_own_measures_still_show_it_half_dead(trained, export, tmp_path, monkeypatch):
    held_out = home_module._held_out(trained, bundle := read_bundle(export))
    monkeypatch.setattr(home_module, "_held_out", lambda *_: held_out[held_out["group"] == held_out["group"].min()])
    (home := home_module.home_of(trained, bundle, read_summary(trained))).write(tmp_path)
    assert "confidence" not in home.profile and {one.people for one in home.profile.values()} == {8}
    for is_half_dead, verdict in [(False, "cannot-tell"), (True, "drift")]:
        data = record(tmp_path / verdict, range(20, 26), is_half_dead=is_half_dead)
        found = bedside.evaluate(export, data, tmp_path / "out", subject_pattern=PATTERN, baseline=tmp_path)
        assert found.verdict == verdict


def test_the_figures_are_those_of_predicts_table_and_a_broken_file_counts_as_wrong(export, tmp_path):
    data = record(tmp_path / "data", range(20, 26))
    (data / "left/Berg20_broken.npy").write_bytes(b"broken")
    record(data, range(20, 26), {"left": "."})
    found = bedside.evaluate(export, data, tmp_path / "out", subject_pattern=PATTERN)
    table = pd.DataFrame(bedside.Predictor(export).predict(data, as_is=True))
    labelled = table[table["source"].str.contains("/")]
    right = labelled["source"].str.partition("/")[0].replace("supine", "flat") == labelled["label"]
    written = figures(tmp_path / "out")
    assert (found.views["main"].samples, found.views["main"].groups, found.samples) == (37, 6, 49)
    assert written["main", "accuracy"] == pytest.approx(right.mean(), abs=1e-4) and written["rejected"].sum() == 1
    assert written["home", "accuracy"] == Home.read(export).figures["accuracy"].value
    assert written["verdict"].to_dict() == {found.verdict: 1} and not found.warnings
    assert tuple(found.results()) == COLUMNS and "berg" not in text_in(tmp_path / "out")


def test_a_half_dead_mat_has_drifted_and_folders_named_after_people_are_not_repeated(export, tmp_path):
    data = record(tmp_path / "data", range(20, 26), {"left": "Ann Lund", "supine": "Bo Lund"}, is_half_dead=True)
    found = bedside.evaluate(export, data, tmp_path / "out", subject_pattern=PATTERN)
    assert found.verdict == "drift" and "sideways" in found.drift.moved
    assert "main" not in found.views and "lund" not in text_in(tmp_path / "out")


def test_scattered_dead_sensors_are_drift(export, tmp_path):
    alive = np.random.default_rng(0).random(mats.GRID) < 0.5
    for file in record(tmp_path / "data", range(20, 26)).rglob("*.npy"):
        np.save(file, np.load(file) * alive)
    found = bedside.evaluate(export, tmp_path / "data", tmp_path / "out", subject_pattern=PATTERN)
    assert found.verdict == "drift" and "evenness" in found.drift.moved


def test_training_people_and_renamed_recordings_are_known_only_beside_the_workspace(export, tmp_path):
    data = record(tmp_path / "data", [0, 1, 20, 21])
    for file in data.glob("*/Berg1_*"):
        file.rename(file.with_name(file.name.replace("Berg1", "Berg77")))
    np.save(data / "left/Berg2_new.npy", mats.record(2, "left", take=1, frames=2))
    found = bedside.evaluate(export, data, tmp_path / "out", subject_pattern=PATTERN)
    assert (found.views["main"].groups, found.views["unseen"].groups, len(found.warnings)) == (5, 2, 2)
    away = bedside.evaluate(shutil.copytree(export, tmp_path / "copy"), data, tmp_path / "out", subject_pattern=PATTERN)
    assert "unseen" not in away.views and not away.warnings and away.notes[0] != found.notes[0]


def test_labels_find_their_class_and_one_that_the_model_lacks_is_not_scored(tmp_path):
    model = template_export(tmp_path / "model")
    data = record(tmp_path / "data", [0], {"left": "Left side", "supine": "rest", "right": "prone", "sitting": "out"})
    found = bedside.evaluate(model, data, tmp_path / "out", label_map={"Rest": "supine", "out": None})
    assert {name: view.samples for name, view in found.views.items()} == {"main": 4}
    assert "'prone'" in found.warnings[0]
    with pytest.raises(bedside.BedsideError, match="no class 'flat'"):
        bedside.evaluate(model, data, tmp_path / "out", label_map={"rest": "flat"})


def test_a_tables_groups_get_their_own_figures(tmp_path):
    data = record(tmp_path / "data", range(10), {"left": "."})
    lines = [f"Berg{at}_left.npy,left,P{at},{'fm'[at % 2]}" for at in range(10)]
    (data / "labels.csv").write_text("\n".join(["path,label,subject,sex", *lines]))
    bedside.evaluate(template_export(tmp_path / "model"), data, tmp_path / "out")
    written = figures(tmp_path / "out")
    gap = written["sex=f", "accuracy"] - written["sex=m", "accuracy"]
    assert written["sex=f", "accuracy_gap"] == pytest.approx(gap, abs=1e-3)
    assert "sex=m" in (tmp_path / "out/index.html").read_text()


def test_a_scale_gets_its_error_from_the_exact_scores_that_lie_on_it(tmp_path):
    bundle = read_bundle(model := template_export(tmp_path / "model"))
    experiment = bundle.experiment.model_copy(update={"ordered": True})
    write_bundle(model, bundle.model_copy(update={"classes": ["0", "1", "2"], "experiment": experiment}))
    data = record(tmp_path / "data", [0, 1], {"supine": "0.25", "left": "2.0"})
    table = pd.DataFrame(bedside.Predictor(model).predict(data, as_is=True))
    errors = (table["expected"] - table["source"].str.partition("/")[0].astype(float)).abs()
    found = bedside.evaluate(model, record(data, [0], {"right": "99"}), tmp_path / "out")
    assert (found.views["main"].samples, len(found.warnings)) == (8, 1)
    assert figures(tmp_path / "out")["main", "mae"] == pytest.approx(errors.mean(), abs=1e-3)


def test_an_export_without_aggregates_cannot_tell_until_it_is_given_a_baseline(export, tmp_path):
    model, options = template_export(tmp_path / "model"), {"subject_pattern": PATTERN}
    first = bedside.evaluate(model, record(tmp_path / "may", range(8)), tmp_path / "first", **options)
    june = record(tmp_path / "june", range(8, 14), is_half_dead=True)
    second = bedside.evaluate(model, june, tmp_path / "second", baseline=tmp_path / "first", **options)
    assert (first.verdict, second.verdict) == ("cannot-tell", "drift")
    (model / "model.onnx").write_bytes((export / "model.onnx").read_bytes())
    write_bundle(model, read_bundle(export).model_copy(update={"fingerprint": None}))
    with pytest.raises(bedside.BedsideError, match="--baseline"):
        bedside.evaluate(model, june, tmp_path / "third", baseline=tmp_path / "first")


def test_files_that_may_all_be_one_persons_give_no_measures_and_no_reassurance(export, tmp_path):
    found = bedside.evaluate(export, record(tmp_path / "data", range(20, 26)), tmp_path / "out")
    assert (found.verdict, found.people, Home.read(tmp_path / "out").profile) == ("cannot-tell", None, {})
    assert "measures" not in figures(tmp_path / "out")


def test_a_label_that_training_dropped_is_reported_as_lacking(tmp_path):
    model = template_export(tmp_path / "model")
    Home(fingerprint=None, about="a test", labels={"map": {"sitting": None}}).write(model)
    found = bedside.evaluate(model, record(tmp_path / "data", [0], ("left", "sitting")), tmp_path / "out")
    assert found.views["main"].samples == 2 and "'sitting'" in found.warnings[0]


def test_text_recordings_take_the_training_grid_and_few_people_get_no_measures(tmp_path):
    mats.write(tmp_path / "data", Phantom(subjects=1, samples_per_class=1))
    found = bedside.evaluate(template_export(tmp_path / "model"), tmp_path / "data/left", tmp_path / "out")
    assert (found.samples, found.rejected, found.left_out) == (mats.FRAMES, {}, {"empty frame": 1})
    assert "measures" not in figures(tmp_path / "out") and Home.read(tmp_path / "out").profile == {}


def test_the_wrong_data_or_folder_is_refused_and_nothing_is_lost(tmp_path):
    model, data = template_export(tmp_path / "model"), record(tmp_path / "data", [0])
    for arguments in [
        ("builtin", data, tmp_path / "out"),
        (model, tmp_path / "absent", tmp_path / "out"),
        (model, data, data),
    ]:
        with pytest.raises(bedside.BedsideError):
            bedside.evaluate(*arguments)
    assert not (tmp_path / "out").exists() and len(list(data.rglob("*.npy"))) == 3


def test_builtin_scores_faces_as_predict_does_without_whoever_has_withdrawn(tmp_path):
    faces.write(data := tmp_path / "data", Phantom(subjects=2, samples_per_class=1))
    shutil.rmtree(data / "negative"), shutil.rmtree(data / "neutral")
    (data / "positive").rename(data / "smiling")
    kept, gone = sorted(file.stem.partition("_")[0] for file in data.glob("*/*"))
    (data / "consent.csv").write_text(f"subject,consent\n{kept},yes\n{gone},withdrawn\n")
    words = ["evaluate", "builtin", data, tmp_path / "out", "--subject-pattern", r"([^/_]+)_", "--ward"]
    assert CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False).exit_code == 0
    said = [row["label"] for row in bedside.Predictor("builtin").predict(data, subject_pattern=r"([^/_]+)_")]
    written = figures(tmp_path / "out")
    assert written["main", "accuracy"] == said.count("positive") and written["left-out", "consent withdrawn"] == 1
    assert len(written.loc[[*CONDITIONS], "answered"]) == 6 and written["verdict"].to_dict() == {"cannot-tell": 1}


def test_builtin_ships_with_the_home_of_its_own_weights():
    model = bedside.Predictor("builtin")
    home = Home.read(model.folder)
    assert home.fingerprint == model.bundle.fingerprint, "Run tools/builtin_home.py."
    assert all(name.startswith(("rejected/", "unknown")) and one.people > 1000 for name, one in home.profile.items())


def test_a_scheduled_check_logs_the_champions_verdict_on_what_is_new_once(trained, export):
    workspace = trained.workspace
    with open_store(workspace) as client:
        run = client.create_run(experiment_id(workspace, client, "ward")).info
        client.log_artifacts(run.run_id, str(export), registry.BUNDLE_PATH)
        client.create_registered_model("ward")
        registry.crown(client, "ward", client.create_model_version("ward", run.artifact_uri, run.run_id).version)
    assert check_champions(workspace) == []
    record(Path(workspace.root.parent, "ward"), range(20, 26), is_half_dead=True)
    (line,), again = check_champions(workspace), check_champions(workspace)
    with open_store(workspace) as client:
        (logged,) = client.search_runs([experiment_id(workspace, client, "drift")])
    assert (logged.data.tags["verdict"], logged.data.metrics["size/samples"], again) == ("drift", 36, [])
    assert "berg" not in f"{line}{logged.data}".lower()
