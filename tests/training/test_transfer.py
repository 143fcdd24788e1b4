"""Starting from an earlier training."""

import shutil

import pytest
import torch
from safetensors.torch import load_file

from bedside.access import records
from bedside.core import manifest
from bedside.core.errors import BedsideError
from bedside.core.files import file_digest, read_json, write_json
from bedside.export.retired import Retired
from bedside.models.pretrained import local_weights
from bedside.pipeline.params import validate
from bedside.tracking.notes import note_training, trainings_with, with_descendants
from bedside.training.folds import train
from bedside.training.lineage import ancestors_of, unchecked_start
from support.classifier import SMALL, patches
from support.sources import workspace_at

SIDES = ["train"] * 4 + ["val"] * 2 + ["test"] * 2
OWN = """
from torch import nn
def net(classes):
    return nn.Sequential(nn.AdaptiveAvgPool2d(2), nn.Flatten(), nn.Linear(12, 2), nn.Linear(2, classes))
"""
# The names of the weights that give the classes.
HEADS = {
    "sge-efficientnet": {"classifier.weight"},
    "timm/test_resnet": {"module.fc.weight"},
    "eau-cnn": {"classifier.weight"},
    "posture-cnn": {"members.0.head.3.weight"},
    "net.py:net": {"module.3.weight"},
    "safe-yolo": {f"yolo.model.23.cv3.{scale}.2.weight" for scale in range(3)},
}


class Lab:
    """A workspace whose datasets are eight patches, a person each."""

    def __init__(self, root):
        self.workspace = workspace_at(root)
        (root / "net.py").write_text(OWN)
        self.params = {"sources": {}, "datasets": {}, "experiments": {}}

    def plan(self, name, model="posture-cnn", people="abcdefgh", labels="xy", sides=SIDES, open_set=None, **options):
        """A fit that starts from another moves no weight."""
        rows = patches(self.workspace.dataset_folder(name), 8).rows.assign(
            sample=list(people), subject=list(people), split=sides, label=(list(labels) * 4)[:8]
        )
        rows["content_hash"] = "picture of " + rows["subject"]
        manifest.write(self.workspace.dataset(name, "filter"), rows)
        write_json(self.workspace.summary("filter", name), {"fingerprint": [people, labels]})
        fit = {"epochs": 1, "learning_rate": 1e-12 if "pretrained" in options else 0.01, "precision": "fp32"}
        self.params["sources"][name] = {"kind": "posture-photos" if model == "posture-cnn" else "photos"}
        self.params["datasets"][name] = {"sources": [name]}
        self.params["experiments"][name] = entry = {
            "dataset": name,
            "model": model,
            "seed": len(self.params["experiments"]),
            "options": SMALL.get(model, {}) | options,
            "train": fit | ({"image_size": 64} if "yolo" in model else {}),
            "open_set": open_set,
        }
        params = validate(self.params)
        write_json(self.workspace.plan / "train" / f"{name}.json", entry)
        return params.experiment(self.workspace, name)

    def train(self, name, *given, **others):
        experiment = self.plan(name, *given, **others)
        note_training(experiment, experiment.fingerprint())
        train(experiment, experiment.fingerprint(), lambda *_: None)
        note_training(experiment, experiment.fingerprint())
        return experiment.folder("train")


@pytest.fixture
def lab(tmp_path, monkeypatch):
    lab = Lab(tmp_path / "lab")
    monkeypatch.chdir(lab.workspace.root)
    return lab


def renewed(parent, child):
    before, after = (load_file(folder / "model/weights.safetensors") for folder in (parent, child))
    return {
        name
        for name, value in after.items()
        if value.ndim > 1 and not (value.shape == before[name].shape and torch.allclose(value, before[name], atol=1e-6))
    }


@pytest.mark.parametrize("model", HEADS)
def test_other_classes_get_a_new_head_even_if_they_are_as_many(lab, model):
    parent = lab.train("first", model)
    assert renewed(parent, lab.train("second", model, labels="uv", pretrained="first")) == HEADS[model]


def test_the_same_classes_keep_their_head_and_more_classes_do_not(lab):
    parent = lab.train("first")
    assert renewed(parent, lab.train("same", pretrained="first")) == set()
    assert renewed(parent, lab.train("more", labels="xyz", pretrained="first")) == HEADS["posture-cnn"]


def test_every_way_to_name_a_training_finds_the_same_weights(lab, tmp_path, monkeypatch):
    parent = lab.train("first")
    weights = parent / "model/weights.safetensors"
    shutil.copytree(parent, tmp_path / "shelf/general")
    shutil.copyfile(weights, tmp_path / "loose.safetensors")
    monkeypatch.setenv("BEDSIDE_MODELS", str(tmp_path / "shelf"))
    for name in ["first", "data/experiments/first/train", parent.parent, weights, "general", "../loose.safetensors"]:
        assert file_digest(local_weights(str(name), lab.workspace.root)) == file_digest(weights)
        child = lab.train("second", pretrained=str(name))
        assert renewed(parent, child) == set()
        assert ancestors_of(child) == [read_json(parent / "record.json")["fingerprint"]]
        with pytest.raises(BedsideError, match="flatter"):
            lab.train("leaky", people="hgfedcba", pretrained=str(name))


def test_another_workspaces_training_is_taken_unless_it_saw_the_test_pictures(lab, tmp_path):
    model = "sge-efficientnet"
    parent = Lab(tmp_path / "other").train("first", model)
    assert renewed(parent, lab.train("second", model, pretrained=str(parent))) == set()
    with pytest.raises(BedsideError, match="flatter"):
        lab.train("leaky", model, people="hgfedcba", pretrained=str(parent))
    # Without its record, the classes are unknown.
    shutil.copyfile(parent / "model/weights.safetensors", tmp_path / "loose")
    assert renewed(parent, lab.train("third", model, pretrained=str(tmp_path / "loose"))) == HEADS[model]


@pytest.mark.parametrize("people", ["ijklamno", "ijklmnoa", "ijklmnoe"], ids=["val", "test", "its val in test"])
def test_nobody_held_out_here_was_learned_from_by_any_ancestor(lab, people):
    lab.train("first")
    lab.train("second", people="stuvwxyz", pretrained="first")
    for name in ("first", "second"):
        with pytest.raises(BedsideError, match="validation or test"):
            lab.train("third", people=people, pretrained=name)


def test_a_start_from_elsewhere_is_marked_as_unchecked(lab, tmp_path):
    foreign = Lab(tmp_path / "other").train("theirs", labels="xyz")
    shutil.copyfile(foreign / "model/weights.safetensors", tmp_path / "loose")
    starts = {"own": "first", "foreign": str(foreign), "heir": "foreign", "loose": str(tmp_path / "loose")}
    folders = {"first": lab.train("first")} | {name: lab.train(name, pretrained=it) for name, it in starts.items()}
    assert [name for name in folders if unchecked_start(folders[name], lab.workspace)] == ["foreign", "heir", "loose"]


def test_a_note_that_may_not_be_read_is_passed_over_only_in_someone_elses_workspace(lab, tmp_path, monkeypatch):
    def read_unless_theirs(path):
        if path.is_relative_to(theirs.workspace.root):
            raise PermissionError(path)
        return read_json(path)

    parent = (theirs := Lab(tmp_path / "theirs")).train("first")
    fingerprint = read_json(parent / "record.json")["fingerprint"]
    monkeypatch.setattr(records, "read_json", read_unless_theirs)
    assert ancestors_of(lab.train("second", pretrained=str(parent))) == [fingerprint]
    with pytest.raises(PermissionError):
        note_training(theirs.plan("first"), fingerprint)


def test_the_overlap_within_an_official_split_is_no_reason_to_refuse(lab):
    parent = lab.train("first", people="abcdefga")
    assert renewed(parent, lab.train("second", people="abcdefga", pretrained="first")) == set()


def test_a_parent_must_be_found_and_accounted_for(lab):
    with pytest.raises(BedsideError, match="was not found"):
        lab.train("second", pretrained="frist")
    fingerprint = read_json(lab.train("first") / "record.json")["fingerprint"]
    (lab.workspace.private / "trainees" / f"{fingerprint}.json").unlink()
    with pytest.raises(BedsideError, match="no note of whom"):
        lab.train("second", pretrained="first")


def test_forgetting_someone_reaches_every_training_that_descends_from_them(lab):
    folders = [
        lab.train("first"),
        lab.train("second", people="ijklmnop", pretrained="first"),
        lab.train("third", people="stuvwxyz", pretrained="second"),
    ]
    first, second, third = (read_json(folder / "record.json")["fingerprint"] for folder in folders)
    assert with_descendants(lab.workspace, trainings_with(lab.workspace, ["a"])) == sorted([first, second, third])
    assert with_descendants(lab.workspace, trainings_with(lab.workspace, ["i"])) == sorted([second, third])
    Retired(lab.workspace).add({first: []})
    with pytest.raises(BedsideError, match="since been forgotten"):
        lab.train("fourth", people="12345678", pretrained="third")


def test_another_architecture_is_named(lab):
    lab.train("first")
    with pytest.raises(BedsideError, match="a training of posture-cnn, another architecture"):
        lab.train("second", "sge-efficientnet", pretrained="first")
    with pytest.raises(BedsideError, match=r"another architecture \(these options differ: widths\)"):
        lab.train("second", widths=[8, 32, 64], pretrained="first")
    with pytest.raises(BedsideError, match="is damaged"):
        lab.train("second", pretrained="net.py")


def test_a_class_that_is_held_back_as_unknown_was_never_learned(lab):
    lab.train("first", labels="xyz")
    with pytest.raises(BedsideError, match="has learned 'z'"):
        lab.train("second", labels="xyz", open_set={"unknown": ["z"], "scorer": "mahalanobis"}, pretrained="first")
