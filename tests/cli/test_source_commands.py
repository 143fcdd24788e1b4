"""bedside inspect, add and labels."""

import hashlib
import json
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from typer.testing import CliRunner

from bedside.cli.main import app
from bedside.core.errors import BedsideError
from bedside.faces import weights
from bedside.models.probe.encoder_files import encoder_weights
from bedside.pipeline.params import load_params
from bedside.sources.fingerprint import fingerprint
from bedside.sources.phantoms import mats
from support.sources import collected, pictures, workspace_at, write

BY_NAME = ("--subject-pattern", r"(P\d+)_")
PARAMS = """\
# My study
sources:
    old:   {phantom: {subjects: 3}}   # keep me

# About datasets
datasets: {}  # none yet
experiments: {}
"""


def bedside(*words):
    result = CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
    assert result.exit_code == 0
    return result.stdout


@pytest.fixture
def workspace(tmp_path, monkeypatch):
    workspace = workspace_at(tmp_path / "study")
    workspace.params_file.write_text(PARAMS)
    monkeypatch.chdir(workspace.root)
    monkeypatch.setenv("BEDSIDE_WORKERS", "1")
    return workspace


@pytest.fixture
def photos(tmp_path):
    names = [f"{label}/P0{person}_1.jpg" for label in ("happy", "sad") for person in range(3)]
    return write(tmp_path / "oncology", pictures(*names) | {"sad/P09_1.jpg": ""})


def test_inspect_counts_suggests_a_pattern_and_writes_nothing(tmp_path, workspace, photos):
    before = set(tmp_path.rglob("*"))
    text = bedside("inspect", photos, "--rejected")
    assert "sad/P09_1.jpg: file is empty" in text
    assert json.loads(bedside("inspect", photos, "--json", "--subject-pattern", text.split("'")[1])) == {
        "format": "folders",
        "kind": "photos",
        "samples": 6,
        "subjects": 3,
        "labels": {"happy": 3, "sad": 3},
        "rejected": {"file is empty": 1},
    }
    assert set(tmp_path.rglob("*")) == before


@pytest.mark.parametrize("name", ["ward", "2024", "null"])
def test_add_keeps_every_comment_and_keeps_the_path_out_of_params(workspace, photos, name):
    bedside("add", name, photos, "--subject-pattern", r"/(P\d+)'?_")
    text, params = workspace.params_file.read_text(), load_params(workspace)
    lines = map(str.split, text.splitlines())
    assert all(line.split() in lines for line in PARAMS.replace(" {}", "").splitlines())
    assert "oncology" not in text
    assert params.experiments[name].dataset == name
    assert sum(not row["reason"] for row in collected(workspace, name, **params.sources[name].model_dump())) == 6


def ward_of(folder, people):
    return write(folder, pictures(*(f"{label}/P{n}_1.png" for n in people for label in ("happy", "sad"))))


def test_faces_get_the_probe_beside_the_papers_route_and_a_small_ward_gets_folds(tmp_path, workspace):
    bedside("add", "few", ward_of(tmp_path / "few", range(4)), *BY_NAME)
    bedside("add", "ward", ward_of(tmp_path / "ward", range(10, 16)), *BY_NAME)
    params = load_params(workspace)
    assert params.experiments["ward"].options.encoder == "builtin"
    assert [params.experiments[name].model for name in ("ward", "ward-safe-yolo")] == ["probe", "safe-yolo"]
    assert [params.datasets[name].split.folds for name in ("few", "ward")] == [None, 5]


def test_probe_only_adds_no_detector_and_no_copies_and_is_for_faces(tmp_path, workspace):
    photos = ward_of(tmp_path / "ward", range(4))
    with pytest.raises(BedsideError, match="Leave out --probe-only"):
        bedside("add", "ward", photos, "--kind", "posture-photos", "--probe-only")
    bedside("add", "ward", photos, *BY_NAME, "--probe-only")
    params = load_params(workspace)
    assert (list(params.experiments), params.datasets["ward"].augment.factor) == (["ward"], 1)


def test_a_batch_joins_a_dataset_and_its_ablations_and_is_read_as_its_first_source_is(tmp_path, workspace):
    bedside("add", "ward", ward_of(tmp_path / "ward", range(3)), *BY_NAME)
    with workspace.params_file.open("a") as file:
        file.write("ablations: {blur: {base: ward, vary: {dataset.anonymize.strength: [0.2]}}}\n")
    bedside("ablate")
    before, march = load_params(workspace), ward_of(tmp_path / "march", range(2, 5))
    for words, message in [(("--to", "wards"), "Did you mean 'ward'"), (("--to", "ward"), "--same-people")]:
        with pytest.raises(BedsideError, match=message):
            bedside("add", "march", march, *words)
    assert load_params(workspace) == before
    bedside("add", "march", march, "--to", "ward", "--same-people")
    params = load_params(workspace)
    assert params.datasets["ward"].sources == params.datasets["blur_strength-0p2"].sources == ["ward", "march"]
    assert params.sources["march"].subject_pattern == BY_NAME[1]
    assert (params.datasets.keys(), params.experiments) == (before.datasets.keys(), before.experiments)


def test_a_batch_from_a_mat_that_is_not_mirrored_does_not_inherit_the_mirroring(tmp_path, workspace):
    for name in ("first", "same", "other"):
        (tmp_path / name / "left").mkdir(parents=True)
        np.save(tmp_path / name / "left" / f"{name}.npy", mats.record(len(name), "left"))
    bedside("add", "first", tmp_path / "first", "--mirrored")
    bedside("add", "same", tmp_path / "same", "--to", "first")
    bedside("add", "other", tmp_path / "other", "--to", "first", "--not-mirrored")
    sources = load_params(workspace).sources
    assert [sources[name].mirrored for name in ("first", "same", "other")] == [True, True, False]


def test_weights_are_gathered_where_bedside_models_finds_them(tmp_path, monkeypatch):
    monkeypatch.setitem(weights.SHA256, weights.YUNET, hashlib.sha256(b"y").hexdigest())
    monkeypatch.delenv("BEDSIDE_MODELS", raising=False)
    with pytest.raises(BedsideError, match=r"(?s)all the weights but these.*yunet.*facebook/dinov2-small"):
        bedside("weights", tmp_path / "usb")
    assert (tmp_path / "usb" / weights.LANDMARKS).exists()
    shelf = write(tmp_path / "models", {"dinov2-small/model.safetensors": "x", weights.YUNET: "y"})
    monkeypatch.setenv("BEDSIDE_MODELS", str(shelf))
    bedside("weights", tmp_path / "usb")
    monkeypatch.setenv("BEDSIDE_MODELS", str(tmp_path / "usb"))
    assert all(
        file.is_relative_to(tmp_path / "usb") for file in [encoder_weights(), *map(weights.find, weights.SHA256)]
    )


def test_add_again_only_moves_the_source(workspace, photos):
    assert "one_photo_per_person" in bedside("add", "ward", photos)
    text = workspace.params_file.read_text()
    bedside("add", "ward", photos.rename(photos.with_name("moved")))
    assert workspace.params_file.read_text() == text
    assert len(collected(workspace)) == 7


def test_private_photos_inside_the_workspace_are_hidden_from_git(workspace):
    subprocess.run(["git", "init", "-q"], check=True)
    write(workspace.root, pictures("ward [3]/sad/a.png", "b.png") | {"list.csv": "path,label\nb.png,sad"})
    bedside("add", "one", "ward [3]")
    bedside("add", "two", "list.csv")
    seen = subprocess.check_output(["git", "ls-files", "-o", "--exclude-standard", "-x", "private"], text=True)
    assert seen.split() == ["dvc.yaml", "params.yaml"]


def test_a_mat_is_added_with_its_grid_and_a_posture_model(tmp_path, workspace):
    recording = "0,0,40,90,80,30,0,0\n" * 8 * 3
    bedside("add", "mat", write(tmp_path / "mat", {"supine/a.csv": recording}), "--grid", "8x8")
    params = load_params(workspace)
    assert (params.sources["mat"].kind, params.sources["mat"].grid) == ("frames", (8, 8))
    assert params.experiments["mat"].model == "posture-cnn"


def test_a_benchmark_is_added_ready_to_run_under_its_own_split(tmp_path, workspace):
    bedside(
        "add", "raf", write(tmp_path / "raf", pictures("DATASET/train/1/train_01_aligned.jpg", "DATASET/test/2/b.jpg"))
    )
    params = load_params(workspace)
    assert (params.sources["raf"].kind, params.sources["raf"].one_photo_per_person) == ("face-crops", True)
    assert params.datasets["raf"].split.protocol == "official"


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (("old", "."), "already has"),
        (("my ward", "."), "cannot be a name"),
        (("ward", "nowhere"), "nothing at nowhere"),
        (("ward", "."), "Nothing usable"),
        (("ward", ".", "--format", "raf"), "Did you mean 'raf-db'"),
        (("ward", ".", "--subject-pattern", "("), "not a regular expression"),
    ],
)
def test_a_refused_add_changes_nothing(workspace, words, message):
    with pytest.raises(BedsideError, match=message):
        bedside("add", *words)
    assert workspace.params_file.read_text() == PARAMS


@pytest.fixture
def unlabelled(tmp_path, workspace):
    folder = write(tmp_path / "found", pictures("=a.png", "b c.png", "d.png", "e.png"))
    assert "bedside labels export" in bedside("add", "ward", folder)
    return folder


def labels(workspace):
    return [(row["label"], row["label_origin"]) for row in collected(workspace)]


def test_labels_round_trip_through_a_csv_and_survive_a_rename(workspace, unlabelled):
    sheet, source = Path("private/todo.csv"), load_params(workspace).sources["ward"]
    bedside("labels", "export", "ward", sheet)
    before = fingerprint(workspace, "ward", source)
    sheet.write_text(
        sheet.read_text().replace("'=a.png,", "'=a.png,Happy").replace("c.png,", "c.png,sad").replace(",", ";")
    )
    assert "2  skipped: no label" in bedside("labels", "import", "ward", sheet)
    assert fingerprint(workspace, "ward", source) != before
    (unlabelled / "b c.png").rename(unlabelled / "b.png")
    assert labels(workspace) == [("happy", "human-labelled"), ("sad", "human-labelled"), (None, None), (None, None)]


def test_predictions_are_model_labelled_and_never_replace_a_persons(workspace, unlabelled):
    write(workspace.private, {"a.csv": "path,label\nd.png,sad", "b.csv": "source,label,score\nd.png,x,.9\ne.png,x,.8"})
    for file in ("a.csv", "b.csv"):
        bedside("labels", "import", "ward", workspace.private / file)
    assert labels(workspace)[2:] == [("sad", "human-labelled"), ("x", "model-labelled")]


def test_an_export_leaves_an_existing_interface_alone(workspace, unlabelled):
    write(workspace.private, {"tasks.xml": "<View>mine</View>"})
    with pytest.raises(BedsideError, match=r"would replace private/tasks\.xml"):
        bedside("labels", "export", "ward", "private/tasks.json")
    assert (workspace.private / "tasks.xml").read_text() == "<View>mine</View>"
    assert not (workspace.private / "tasks.json").exists()


def test_labels_round_trip_through_label_studio(workspace, unlabelled):
    def chose(label, **rest):
        return {"result": [{"type": "choices", "value": {"choices": [label]}}], **rest}

    file = Path("private/tasks.json")
    bedside("labels", "export", "ward", file, "--classes", 'calm, "<pain>"')
    assert [c.get("value") for c in ElementTree.parse(file.with_suffix(".xml")).iter("Choice")] == ["calm", '"<pain>"']
    tasks = json.loads(file.read_text())
    assert tasks[1]["data"]["image"] == "/data/local-files/?d=found/b%20c.png"
    tasks[0] |= {"annotations": [chose("calm"), chose("pain", was_cancelled=True)], "predictions": [chose("pain")]}
    tasks[1] |= {"annotations": [chose("calm"), chose("pain")], "predictions": [12]}
    tasks[2] |= {"annotations": [], "predictions": [chose("pain")]}
    file.write_text(json.dumps([*tasks, {**tasks[3]["data"], "label": "calm"}]))
    assert "1  skipped: labels disagree" in bedside("labels", "import", "ward", file)
    assert labels(workspace) == [
        ("calm", "human-labelled"),
        (None, None),
        ("pain", "model-labelled"),
        ("calm", "human-labelled"),
    ]


@pytest.mark.parametrize(("file", "message"), [("todo.csv", "git would see it"), ("private/sources.json", "exists")])
def test_an_export_neither_leaks_nor_overwrites(unlabelled, file, message):
    with pytest.raises(BedsideError, match=message):
        bedside("labels", "export", "ward", file)


def test_only_the_user_chooses_to_store_photos_unblurred(tmp_path, workspace):
    folder = write(tmp_path / "bodies", pictures("supine/P01_a.jpg", "lateral/P02_a.jpg"))
    assert "--kind posture-photos" in bedside("add", "guessed", folder)
    bedside("add", "told", folder, "--kind", "posture-photos")
    sources = load_params(workspace).sources
    assert (sources["guessed"].kind, sources["told"].kind) == ("photos", "posture-photos")


def test_add_names_a_doubtful_list_and_keeps_the_declaration(workspace, photos):
    write(photos, {"Excluded Cameras.txt": "patient,camera\nA7,2\n"})
    with pytest.raises(BedsideError, match=r"Excluded Cameras\.txt: "):
        bedside("add", "ward", photos)
    bedside("add", "ward", photos, "--unrelated-table", "Excluded C*")
    assert len(collected(workspace, **load_params(workspace).sources["ward"].model_dump())) == 7
