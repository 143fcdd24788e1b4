"""DVC's own commands, as its users know them."""

import json

from bedside.core.files import read_json
from bedside.pipeline.studies.catalog import create_workspace
from support.ward import Ward


def test_a_clone_pulls_the_models_and_dvc_writes_nothing_in_the_folder_it_is_run_from(ward, tmp_path):
    with (ward.root / ".dvc/config").open("a") as config:
        config.write(f"    remote = store\n['remote \"store\"']\n    url = {tmp_path / 'remote'}\n")
    before = ward.bytes_in("data")
    Ward(ward.workspace.experiment("posture", "export")).run("dvc", "push")
    assert ward.bytes_in("data") == before

    for command in (("add", "--all"), ("commit", "-qm", "Results"), ("clone", "-q", ".", tmp_path / "clone")):
        ward.run("git", *command)
    (clone := Ward(tmp_path / "clone")).run("dvc", "pull", "train", "export")
    models = [f"data/experiments/{name}/{stage}" for name in ("yolo", "posture") for stage in ("train", "export")]
    assert clone.bytes_in("data") == ward.bytes_in(*models)


def test_dvcs_metrics_are_the_headline_figures_alone(ward):
    files = json.loads(ward.run("dvc", "metrics", "show", "--json"))[""]["data"]
    shown = {name.removeprefix("metrics/headline/"): file["data"] for name, file in files.items()}
    assert {name: len(figures) for name, figures in shown.items()} == {
        "audit/faces.json": 4,
        "audit/postures.json": 0,
        "evaluate/posture.json": 7,
        "evaluate/yolo.json": 9,
    }
    full = read_json(ward.workspace.summary("evaluate", "posture"))["views"]["main"]["accuracy"]
    assert [shown["evaluate/posture.json"][f"accuracy{end}"] for end in ("", "_low", "_high")] == [*full.values()]
    attacks = read_json(ward.workspace.summary("audit", "faces"))["attacks"].values()
    assert shown["audit/faces.json"]["reidentified"] == max(attack["rank1"]["value"] for attack in attacks)


def test_an_experiment_in_a_temporary_copy_is_refused_with_the_reason(tmp_path):
    ward = Ward(create_workspace(tmp_path, "empty").root)
    for command in ("config user.name Tests", "config user.email tests@example.invalid", "add -A", "commit -qm Start"):
        ward.run("git", *command.split())
    assert "work in a copy without private/" in ward.run("dvc", "exp", "run", "--temp", succeeds=False)


def test_release_has_dvc_bring_its_dataset_up_to_date_before_the_gate_refuses_blur(ward, tmp_path):
    ward.set("datasets.faces.audit.max_people", 2)
    audited = ward.workspace.summary("audit", "faces").read_bytes()
    output = ward.run("bedside", "release", "faces", tmp_path / "out", "--key", tmp_path / "key.csv", succeeds=False)
    assert ward.workspace.summary("audit", "faces").read_bytes() != audited, output
    assert not (tmp_path / "out").exists() and not (tmp_path / "key.csv").exists()
