import json

import pytest

from bedside.core import manifest
from bedside.core.errors import BedsideError
from bedside.core.files import read_json
from bedside.dataset.labels import apply_labels
from bedside.dataset.settings import Labels
from bedside.pipeline.params import validate
from bedside.stages import collect, split
from support.sources import pictures, workspace_at, write


def outcome(labels, origin="human-labelled", **settings):
    table = manifest.from_rows({"label": label, "label_origin": label and origin} for label in labels)
    return [row["reason"] or row["label"] for row in manifest.to_rows(apply_labels(table, Labels(**settings)))]


def test_synonyms_merge_and_a_lone_spelling_stays():
    assert outcome(["happy", "smiling", "sad", None]) == ["happiness", "happiness", "sad", "unlabelled"]


@pytest.mark.parametrize(
    ("asked", "expected"),
    [
        ({}, {"anger": 5, "fear": 1, "happy": 2, "surprise": 2}),
        ("seven-to-three", {"negative": 6, "positive": 2}),
        ({"Angry": "Upset", "scared": "upset", "smiling": None}, {"upset": 6, "surprise": 2}),
    ],
)
def test_votes_follow_the_map_and_the_spelling_of_the_classes(asked, expected):
    votes = json.dumps({"anger": 5, "fear": 1, "happiness": 2, "surprise": 2})
    table = manifest.from_rows([{"label": "anger", "votes": votes}, {"label": "happy"}])
    voted, plain = manifest.to_rows(apply_labels(table, Labels(map=asked)))
    assert (json.loads(voted["votes"]), plain["votes"]) == (expected, None)


def test_seven_become_three():
    labels = ["happy", "neutral", "angry", "disgust", "fear", "sadness", "surprised", "positive"]
    assert outcome(labels, map="seven-to-three") == [
        "positive",
        "neutral",
        *["negative"] * 4,
        "label dropped",
        "positive",
    ]


def test_a_map_is_applied_once_and_a_misspelt_key_is_named():
    assert outcome(["left", "right"], map={"Left": "right", "right": "left"}) == ["right", "left"]
    with pytest.raises(BedsideError, match="Did you mean 'supine'"):
        outcome(["supine", "left"], map={"supin": "back"})


def test_a_models_labels_enter_only_when_accepted():
    with pytest.raises(BedsideError, match="bedside labels export"):
        outcome(["sad"], "model-labelled")
    assert outcome(["sad"], "model-labelled", accept_model_labels=True) == ["sad"]


def split_folders(tmp_path, monkeypatch, files, labels=None, **source):
    """Runs collect and split, and gives the classes that reach metrics/."""
    monkeypatch.setenv("BEDSIDE_WORKERS", "1")
    workspace = workspace_at(tmp_path / "study", write(tmp_path / "ward", files))
    dataset = {"sources": ["ward"], "labels": labels}
    params = validate({"sources": {"ward": source}, "datasets": {"ward": dataset}, "experiments": {}})
    collect.main(workspace, params, "ward")
    manifest.write(workspace.joined / "ward", manifest.read(workspace.source("ward", "collect")))
    split.main(workspace, params, "ward")
    assert "berg" not in manifest.read(workspace.dataset("ward", "split")).to_csv()
    return {
        label for side in read_json(workspace.summary("split", "ward"))["sides"].values() for label in side["labels"]
    }


def shown_by_four(*labels):
    return pictures(*(f"{label}/P0{person}_a.jpg" for label in labels for person in range(4)))


BY_PATTERN = {"subject_pattern": r"(P\d+)_"}


@pytest.mark.parametrize("source", [BY_PATTERN, {"one_photo_per_person": True}])
@pytest.mark.parametrize("others", [shown_by_four("happy", "sad"), pictures("Bo Berg/P01_a.jpg", "Al Berg/P02_a.jpg")])
@pytest.mark.parametrize("name", ["Joy Berg", "berg_pain"])
def test_a_patients_folder_never_becomes_a_class(tmp_path, monkeypatch, source, others, name):
    with pytest.raises(BedsideError, match="may be named after a person") as stopped:
        split_folders(tmp_path, monkeypatch, others | pictures(f"{name}/P09_a.jpg", f"{name}/P09_b.jpg"), **source)
    written = [*(tmp_path / "study/metrics").rglob("*.json")]
    assert [path.parent.name for path in written] == ["collect"]
    assert "berg" not in (written[0].read_text() + str(stopped.value)).lower()


def test_unusual_classes_of_several_people_and_known_ones_of_one_are_kept(tmp_path, monkeypatch):
    files = shown_by_four("stoic") | pictures("Severe pain/P01_b.jpg") | {"Ann Berg/P09_a.jpg": "damaged"}
    assert split_folders(tmp_path, monkeypatch, files, **BY_PATTERN) == {"stoic", "severe pain"}


def test_a_class_is_confirmed_by_the_map_or_by_a_table(tmp_path, monkeypatch):
    files, labels = shown_by_four("stoic", "happy"), {"map": {"stoic": "stoic"}}
    assert split_folders(tmp_path / "a", monkeypatch, files, labels, one_photo_per_person=True) == {"stoic", "happy"}
    files = shown_by_four("img")
    files["labels.csv"] = "path,label\n" + "".join(f"{file},stoic\n" for file in files)
    assert split_folders(tmp_path / "b", monkeypatch, files, one_photo_per_person=True) == {"stoic"}


def test_a_misspelt_key_does_not_bring_up_a_name():
    with pytest.raises(BedsideError, match="no sample is labelled") as stopped:
        outcome(["ann berg", "supine"], map={"an": "back"})
    assert "berg" not in str(stopped.value)


def test_a_mistyped_label_stops_the_run_until_the_map_settles_it(tmp_path, monkeypatch):
    files = shown_by_four("smiling", "happy") | pictures("smilling/P01_b.jpg", "smilling/P02_b.jpg")
    with pytest.raises(BedsideError, match="'smilling' looks like a mistyped 'smiling'"):
        split_folders(tmp_path / "a", monkeypatch, files, **BY_PATTERN)
    merged = {"map": {"smilling": "happiness"}}
    assert split_folders(tmp_path / "b", monkeypatch, files, merged, **BY_PATTERN) == {"happiness"}
