"""What an earlier release stored opens whole."""

import contextlib
import io
import json
import os
import re
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
from dvc.config import Config
from ruamel.yaml import YAML

import bedside
from bedside.access.identity import links
from bedside.core import manifest
from bedside.core.errors import BedsideError
from bedside.core.files import read_json, remove, write_json
from bedside.pipeline import upgrade as upgrading
from bedside.pipeline.params import load_params
from bedside.pipeline.studies.catalog import DVC_CONFIG, create_workspace, pipeline_text
from bedside.pipeline.upgrade import require_current, upgrade
from bedside.sources.originals import originals_of
from bedside.tracking import registry
from bedside.tracking.overview import publish_overview
from bedside.tracking.registry import describe_models
from bedside.tracking.store import open_store
from support import one_process
from support.sources import write
from support.study import Study
from support.ward import NAME, Ward, photograph

FIRST_RELEASE = "bde28e9"
SECOND_RELEASE = "5cfe0ec"
BEFORE_HEADLINE_METRICS = "7bb352f"
PARAMS = """\
version: 1
sources:
  # Photos of the ward.
  ward: {subject_pattern: '([^/]+)_\\d+\\.jpg$', locate: {profiles: never}}
  mats: {kind: frames, phantom: {subjects: 8, samples_per_class: 1}, public: true, grid: [64, 32], frame_step: 4}
datasets:
  faces: {sources: [ward], anonymize: {size: 160}, audit: {max_people: 0}, augment: {factor: 1}}
  postures: {sources: [mats]}
experiments:
  yolo: {dataset: faces, model: safe-yolo, train: {image_size: 64, epochs: 1}}
  posture: {dataset: postures, model: posture-cnn, train: {epochs: 2}, open_set: {scorer: mahalanobis}}
"""
PREDICT = """
import json, sys
from bedside.export.predictor import Predictor
print(json.dumps([Predictor(model).predict(path) for model, path in zip(sys.argv[1::2], sys.argv[2::2])]))
"""
# In one process, since imports take most of the time.
STORE = f"""
import json, os, pathlib, runpy, sys
import bedside
from bedside.cli.main import app
def command(*words):
    assert not app(list(words), standalone_mode=False)
def repro(*targets):
    code, printed = run_dvc("repro", *targets)
    assert code == 0, printed
run_dvc = runpy.run_path(sys.argv[2])["run_dvc"]
command("init", "workspace", "--study", "empty")
os.chdir("workspace")
pathlib.Path("params.yaml").write_text(sys.argv[1])
command("add", "ward", "../photos")
repro("collect@ward")
command("forget", "{NAME}0", "--yes")
repro()
recording = min(pathlib.Path(".bedside").glob("phantoms/*/left/*.csv"))
rows = bedside.Predictor("data/experiments/posture/export").predict(recording)
print(json.dumps([[row["label"], row["score"]] for row in rows]))
"""


def extract(commit, folder, *paths):
    command = ["git", "-C", Path(__file__).parents[2], "archive", commit, *paths]
    if not shutil.which("git") or (done := subprocess.run(command, capture_output=True, check=False)).returncode:
        pytest.skip(f"needs the git history, with commit {commit}")
    with tarfile.open(fileobj=io.BytesIO(done.stdout)) as archive:
        archive.extractall(folder, filter="data")


def released_code(folder, release=FIRST_RELEASE):
    """The variables under which a release runs in place of ours."""
    extract(release, folder, "src", "stages", "flows")
    for name in ("stages", "flows"):
        (folder / name).rename(folder / "src/bedside" / name)
    return {"PYTHONPATH": str(folder / "src")}


def test_a_workspace_its_exports_and_its_mlflow_store_from_the_first_release(tmp_path, monkeypatch):
    old, photos = released_code(tmp_path / "code"), tmp_path / "photos"
    Ward(tmp_path).run("bedside", "init", "workspace", "--study", "empty", **old)
    ward = Ward(tmp_path / "workspace")
    files = [photograph(photos, person, label) for person in range(8) for label in ("neutral", "positive")]
    ward.workspace.params_file.write_text(PARAMS)
    (tmp_path / "labels.csv").write_text(f"path,label\n{files[3].relative_to(photos)},neutral\n")
    ward.run("bedside", "add", "ward", photos, **old)
    ward.run("bedside", "labels", "import", "ward", tmp_path / "labels.csv", **old)
    ward.repro("collect@ward", **old)
    ward.run("bedside", "forget", f"{NAME}0", "--yes", **old)
    ward.repro(**old)
    asked = {
        "faces@champion": files[4],
        "data/experiments/posture/export": next(ward.workspace.state.glob("phantoms/*/left/*.csv")),
    }
    printed = ward.run("python", "-c", PREDICT, *(word for pair in asked.items() for word in pair), **old)
    scores = json.loads(printed.splitlines()[-1])
    tables = {name: manifest.read(ward.workspace.dataset(name, "filter")) for name in ("faces", "postures")}
    reported = pd.read_csv(ward.root / "reports/results.csv")

    def stored_bytes():
        found = ward.bytes_in("data/datasets/faces/anonymize", "private/ledgers")
        return {name: data for name, data in found.items() if not name.endswith(manifest.FILE_NAME)}

    def predicted(model):
        """In the columns that the first release had."""
        return [
            {key: row[key] for key in row.keys() - {"time", "box"}}
            for row in bedside.Predictor(model).predict(asked[model])
        ]

    # With no upgrade and no rerun.
    monkeypatch.chdir(ward.root)
    shards = stored_bytes()
    assert [*map(predicted, asked)] == scores
    assert scores[0][0]["label"] and scores[1][-1]["label"]
    assert bedside.Predictor("faces@champion").predict(files[0])[0]["reason"] == "forgotten"
    pd.testing.assert_frame_equal(bedside.Study().results(), reported)
    with open_store(ward.workspace) as client:
        import mlflow.pyfunc

        stored = mlflow.pyfunc.load_model(registry.champion(client, "faces").source)
    assert stored.predict([str(files[4])])["score"].tolist() == [scores[0][0]["score"]]

    with open_store(ward.workspace) as client:  # As `bedside ui` does.
        describe_models(ward.workspace, client)
        page = publish_overview(ward.workspace, client)
        assert all(page in client.get_experiment_by_name(n).tags["mlflow.note.content"] for n in ("faces", "postures"))
        assert "safe-yolo" in registry.champion(client, "faces").description

    assert "Upgraded" in ward.bedside("upgrade")
    assert "up to date" in ward.bedside("upgrade")
    assert "# Photos of the ward." in ward.workspace.params_file.read_text()
    assert read_json(ward.workspace.private / "exclusions.json")["version"] == 2
    assert stored_bytes() == shards
    ledgers = ward.bytes_in("private/ledgers")
    photograph(photos, 0, "neutral", take=1)
    assert "collect@ward" in ward.repro("filter", "audit")
    assert ward.workspace.headline("audit", "faces").exists()
    for name, table in tables.items():
        now = manifest.read(ward.workspace.dataset(name, "filter"))
        # Mat frames are now stored levelled, and a photo is lit otherwise for the search, which moves its landmarks.
        remeasured = ["quality", "box", "landmarks", "blur_sigma", "offset", "length"]
        pd.testing.assert_frame_equal(*(each.drop(columns=remeasured) for each in (now, table)))
        assert all(np.abs(moved).max() < 4 for moved in now["landmarks"].dropna() - table["landmarks"].dropna())
    assert ward.bytes_in("private/ledgers") == ledgers
    assert tables["faces"]["label"].value_counts()["neutral"] == 8, "seven people, and the imported label"
    assert f"{NAME}0" not in {link["subject_name"] for link in links.read(ward.workspace, "ward")}
    assert predicted("faces@champion") == scores[0]


def test_a_workspace_its_export_and_its_mlflow_store_from_the_second_release(tmp_path, monkeypatch):
    old, ward = released_code(tmp_path / "code", SECOND_RELEASE), Ward(tmp_path / "workspace")
    for person in range(3):
        photograph(tmp_path / "photos", person, "neutral")
    write_video(tmp_path / "photos/neutral" / f"{NAME}3_0.avi")
    params = re.sub(r"  (faces|yolo): .*\n", "", PARAMS).replace("version: 1", "version: 2").replace("jpg", r"\w+")
    scores = json.loads(Ward(tmp_path).run("python", "-c", STORE, params, one_process.__file__, **old).splitlines()[-1])
    recording = min(ward.workspace.state.glob("phantoms/*/left/*.csv"))
    stored = {name: pq.read_table(ward.workspace.links(name)).to_pylist() for name in ("ward", "mats")}

    # With no upgrade and no rerun.
    monkeypatch.chdir(ward.root)
    for model in ("postures.posture@champion", "data/experiments/posture/export"):
        assert [[row["label"], row["score"]] for row in bedside.Predictor(model).predict(recording)] == scores
    assert scores[-1][0]
    pd.testing.assert_frame_equal(bedside.Study().results(), pd.read_csv("reports/results.csv"))
    with open_store(ward.workspace) as client:
        import mlflow.pyfunc

        champion = mlflow.pyfunc.load_model(registry.champion(client, "postures.posture").source)
    assert champion.predict([str(recording)])["score"].iloc[-1] == scores[-1][1]
    with pytest.raises(BedsideError, match="Run `bedside upgrade`"):
        links.read(ward.workspace, "ward")

    assert "Upgraded" in ward.bedside("upgrade")
    assert "up to date" in ward.bedside("upgrade")
    for name, kinds in {"ward": {None, "video"}, "mats": {"mat"}}.items():
        now = links.read(ward.workspace, name)
        assert {link["container"] for link in now} == kinds
        assert [link | {"container": 0} for link in now] == [link | {"container": 0} for link in stored[name]]
    rows = manifest.to_rows(manifest.read(ward.workspace.source("ward", "collect")))
    sources = {"ward": load_params(ward.workspace).sources["ward"]}
    assert len(rows) == 4 and all(one.load().size for one in originals_of(ward.workspace, sources, rows))
    ledgers = ward.bytes_in("private/ledgers")
    photograph(tmp_path / "photos", 0, "neutral", take=1)
    assert "collect@ward" in ward.repro("collect@ward", "split@postures")
    assert ward.bytes_in("private/ledgers") == ledgers
    assert f"{NAME}0" not in {link["subject_name"] for link in links.read(ward.workspace, "ward")}


def write_video(path):
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"MJPG"), 1, (64, 48))
    for level in (60, 160):
        writer.write(np.full((48, 64, 3), level, np.uint8))
    writer.release()


@pytest.mark.parametrize("commit", [FIRST_RELEASE, BEFORE_HEADLINE_METRICS])
def test_an_earlier_dvc_yaml_becomes_this_releases(tmp_path, commit):
    workspace = create_workspace(tmp_path, "demo")
    extract(commit, tmp_path, "dvc.yaml")
    with pytest.raises(BedsideError, match="Run `bedside upgrade`"):
        require_current(workspace)
    assert "dvc.yaml now has" in Ward(tmp_path).bedside("upgrade")
    assert YAML(typ="safe").load(tmp_path / "dvc.yaml") == YAML(typ="safe").load(pipeline_text())


@pytest.fixture
def outdated(tmp_path):
    workspace = create_workspace(tmp_path, "empty")
    workspace.params_file.write_text(
        "sources:\n  # Ours.\n  a: {consent: form 12}\n  b: {consent: sharing}\ndatasets: {}\nexperiments: {}\n"
    )
    pipeline = (tmp_path / "dvc.yaml").read_text().replace("stages.join", "stages.merge")
    (tmp_path / "dvc.yaml").write_text(f"{pipeline}\n  mine:\n    cmd: echo mine\n")
    return workspace


def test_a_run_that_needs_an_upgrade_says_so(outdated):
    assert "Run `bedside upgrade`" in Ward(outdated.root).run("dvc", "repro", "check", succeeds=False)
    with pytest.raises(BedsideError, match="stage 'join'"):
        bedside.Study(outdated.root).run()


def test_the_relative_dvc_index_goes_with_the_strays_that_it_left(tmp_path):
    workspace, remote = create_workspace(tmp_path, "empty"), "['remote \"störe\"']\n    url = ../store\n"
    (tmp_path / ".dvc/config").write_text(f"{DVC_CONFIG}    site_cache_dir = .bedside/dvc-site\n{remote}", "utf-8")
    export = write(workspace.experiment("a", "export"), {"model.onnx": "", ".bedside/dvc-site/repo/cache.db": ""})
    assert len(list(upgrade(workspace))) == 2
    assert [path.name for path in export.iterdir()] == ["model.onnx"]
    assert Config.load_file(tmp_path / ".dvc/config")["remote"] == {"störe": {"url": "../store"}}
    assert (tmp_path / ".dvc/config").read_text("utf-8").startswith(DVC_CONFIG + "[")
    assert list(upgrade(workspace)) == []


def test_the_patient_ratio_goes_and_the_other_keys_stay(tmp_path):
    workspace = create_workspace(tmp_path, "empty")
    workspace.params_file.write_text(
        "sources:\n"
        "  a:\n    locate:\n      patient_ratio: 2  # Visitors.\n    consent: sharing\n"
        "  b: {locate: &shared {patient_ratio: 3, profiles: never}}\n"
        "  c: {locate: *shared}\n"
        "  d: {locate: {<<: *shared, landmarks: false}}\n"
        "datasets: {}\nexperiments: {}\n"
    )
    with pytest.raises(BedsideError, match=r"sources\.a\.locate\.patient_ratio .* `bedside upgrade`"):
        require_current(workspace)
    assert sum("patient_ratio is gone" in line for line in upgrade(workspace)) == 4
    require_current(workspace)
    sources = load_params(workspace).sources
    assert [source.locate.profiles for source in sources.values()] == ["fallback", "never", "never", "never"]
    assert (sources["a"].consent, sources["d"].locate.landmarks) == ("sharing", False)
    assert list(upgrade(workspace)) == []


@pytest.mark.parametrize("writes", range(5))
def test_an_upgrade_can_be_interrupted_anywhere_and_loses_nothing(outdated, monkeypatch, writes):
    before, write, budget = outdated.params_file.read_text(), upgrading.write_text, iter(range(writes))
    with monkeypatch.context() as patch, contextlib.suppress(KeyboardInterrupt):

        def interrupted(*given):
            if next(budget, None) is None:
                raise KeyboardInterrupt
            write(*given)

        patch.setattr(upgrading, "write_text", interrupted)
        list(upgrade(outdated))
    list(upgrade(outdated))
    assert list(upgrade(outdated)) == []
    require_current(outdated)
    assert [source.consent for source in load_params(outdated).sources.values()] == ["pending", "sharing"]
    assert "# Ours." in outdated.params_file.read_text()
    assert "echo mine" in (outdated.root / "dvc.yaml").read_text()
    assert (outdated.private / "before-upgrade/params.yaml").read_text() == before


def test_tables_that_hold_no_answer_are_declared_and_the_others_are_asked_about(tmp_path, monkeypatch):
    study = Study(tmp_path, monkeypatch)
    study.add("ward", "P01 P02 P03")
    tables = {
        "rooms.csv": "subject,room\nP01,12\nP02,14\nP03,15\n",
        "people.csv": "subject,agreed\nP01,yes\nP02,no\nP03,yes\n",
        "Widerruf.csv": "Patient,Datum\nP01,2030-01-05\n",
        "consent.csv": "subject,consent\nP01,yes\nP02,yes\nP03,no\n",
    }
    takes = [(f"P0{person}", take) for person in (1, 2, 3) for take in (1, 2)]
    rows = "".join(f"sad/{person}_{take}.png,sad,{'front' if take == 1 else 'side'}\n" for person, take in takes)
    write(tmp_path / "ward", tables | {"labels.csv": f"path,label,pose\n{rows}"})
    study.rename("version: 3", "version: 2")
    printed = study.bedside("upgrade")
    assert "--consent-column agreed=yes" in printed and "--withdrawal-list Widerruf.csv" in printed
    source = load_params(study.workspace).sources["ward"]
    assert (source.unrelated_tables, source.unrelated_columns, source.consent_columns) == (["rooms.csv"], ["pose"], {})
    with pytest.raises(BedsideError, match="is not declared"):
        study.collect()
    study.set("ward", consent_columns={"agreed": "yes"}, withdrawal_lists="Widerruf.csv")
    assert bedside.inspect(tmp_path / "ward").rejected == {"consent refused": 4, "consent withdrawn": 2}


def test_a_killed_upgrade_is_refused_and_still_counts_the_forgotten(tmp_path, monkeypatch):
    study = Study(tmp_path, monkeypatch)
    study.add("ward", "P01 P02")
    study.collect()
    older = shutil.copytree(study.workspace.private, tmp_path / "older")
    study.bedside("forget", "P01", "--yes")
    first_format = {key: study.exclusions()[key] for key in ("subjects", "content_hashes")} | {"version": 1}
    replace = os.replace
    for writes in range(1, 100):
        write_json(study.workspace.private / "exclusions.json", first_format)
        remove(study.root / "secret-check.json")
        budget = iter(range(writes))
        with monkeypatch.context() as patch:
            patch.setattr(
                os, "replace", lambda *paths, left=budget: (next(left, None) is None and sys.exit()) or replace(*paths)
            )
            with contextlib.suppress(SystemExit):
                list(upgrade(study.workspace))
                break
        for command in (
            study.collect,
            lambda: bedside.inspect(tmp_path / "ward"),
            lambda: study.bedside("forget", "P02"),
        ):
            with pytest.raises(BedsideError, match="Run `bedside upgrade`"):
                command()
        remove(study.workspace.private)
        shutil.copytree(older, study.root / "private")
        assert "interrupted" in study.bedside("upgrade")
        with pytest.raises(BedsideError, match=r"1 forgotten person\(s\) would return"):
            bedside.inspect(tmp_path / "ward")
    assert writes > 3
    assert read_json(study.root / "secret-check.json")["forgotten"] == 1
