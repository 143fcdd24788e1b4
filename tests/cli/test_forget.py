import io
import json
import shutil
import sqlite3
from contextlib import closing

import pandas as pd
import pytest
from dvc.repo import Repo

from bedside.access.identity import links
from bedside.cli.privacy import forget
from bedside.core import shards
from bedside.core.errors import BedsideError
from bedside.core.files import write_json, write_text
from bedside.core.memo import memo_file
from bedside.dataset.split.same_person import note_same_people
from bedside.models.experiment import Experiment
from bedside.pipeline.studies.catalog import DVC_CONFIG
from bedside.privacy.release_log import note_release
from bedside.training.stored import StoredExperiment
from support.privacy import Ward, add_person
from support.ward import measurements_in


def build(ward):
    """Run the data stages, and cache their outputs as `dvc repro` would."""
    ward.run("collect", "locate", "join", "split", "anonymize")
    outputs = [*ward.workspace.root.glob("data/*/ward/*/"), ward.workspace.joined]
    with Repo() as repo:
        repo.add([str(path) for path in outputs])
    for pointer in ward.workspace.root.glob("data/**/*.dvc"):
        pointer.unlink()


@pytest.fixture
def ward(tmp_path, monkeypatch):
    monkeypatch.setenv("BEDSIDE_WORKERS", "1")
    made = Ward(tmp_path, 4, anonymize={"size": 160})
    root = made.workspace.root
    write_text(root / ".dvc/config", DVC_CONFIG + "    no_scm = true\n")
    write_text(root / "dvc.yaml", "stages: {}\n")
    write_text(root / "params.yaml", json.dumps(made.given))
    monkeypatch.chdir(root)
    build(made)
    made.cached_without_ada = set(root.glob(".dvc/cache/files/md5/*/*"))
    add_person(made.photos, 9, "Ada Planted")
    build(made)
    return made


def marks_of(ward, name="Ada Planted"):
    """The person's name, ids and stored pictures."""
    own = [link for link in links.read(ward.workspace, "ward") if link["subject_name"] == name]
    rows = ward.stored().set_index("sample").loc[[link["sample"] for link in own]]
    folder = ward.workspace.dataset_folder("ward")
    pictures = [shards.ShardMember.read(folder, row).encoded for row in rows.to_dict("records")]
    return [
        *pictures,
        *(link[key].encode() for link in own for key in ("subject_name", "subject", "content_hash", "sample")),
    ]


def measure(ward):
    """As a probe's training would. Returns some bytes of each photo's measurements, by content hash."""
    settings = Experiment(dataset="ward", model="probe", options={"encoder": "none"})
    samples = StoredExperiment("probe", settings, ward.stored_dataset).samples(ward.stored())
    settings.family.module("fit").measurements(settings, samples)
    return {key.partition(":")[0].encode(): value[64:128] for key, value in measurements_in(ward.workspace).items()}


def descriptors_of(ward, marks):
    """The first numbers of each, as the memo spells them."""
    with closing(sqlite3.connect(memo_file(ward.workspace, "locate", "ward"))) as memo:
        rows = memo.execute("SELECT key, value FROM results").fetchall()
    theirs = (json.loads(value) for key, value in rows if key.partition(":")[0].encode() in marks)
    return [json.dumps(descriptor[:4])[:-1].encode() for found in theirs for descriptor in found["descriptors"]]


def files_with(ward, marks):
    def content(path):
        data = path.read_bytes()
        return pd.read_parquet(io.BytesIO(data)).to_csv().encode() if data.startswith(b"PAR1") else data

    files = [path for path in ward.workspace.root.rglob("*") if path.is_file()]
    return sorted(path.name for path in files if any(mark in content(path) for mark in marks))


def test_only_the_exclusion_remains_and_the_person_stays_out(ward, capsys):
    marks, workspace = marks_of(ward), ward.workspace
    subject, content_hash = marks[3].decode(), marks[4].decode()
    ward.dataset["anonymize"] = {"size": 96}
    build(ward)
    marks += marks_of(ward)
    measured = measure(ward)
    hers = [measured.pop(mark) for mark in set(marks) & measured.keys()]
    assert len(hers) == 2 and files_with(ward, hers) == ["ward.v1.sqlite"]
    descriptors = descriptors_of(ward, marks)
    assert len(descriptors) == 2 and files_with(ward, descriptors) == ["ward.v1.sqlite"]
    marks += hers + descriptors
    for scratch in (
        workspace.checkpoints("x") / "a.jpg",
        workspace.root / "data/.partial-x/a",
        workspace.private / "logs/a",
    ):
        write_text(scratch, subject)
    write_json(workspace.private / "labels/ward.json", {"version": 1, "labels": {content_hash: {"label": "pain"}}})
    note_release(workspace, workspace.root.parent / "shared", workspace.root.parent / "key.csv", [subject])
    assert len(files_with(ward, marks)) > 20

    forget("ada planted", yes=True)
    assert files_with(ward, marks) == ["exclusions.json"]
    assert {value[64:128] for value in measurements_in(workspace).values()} == set(measured.values())
    assert all(path.exists() for path in ward.cached_without_ada), "versions from before she came are kept"
    assert not (workspace.state / "dvc-site").exists()
    assert (ward.photos / "neutral/Ada Planted_00.jpg").exists()
    unreachable = capsys.readouterr().out.partition("It cannot reach:")[2]
    assert "neutral/Ada Planted_00.jpg" in unreachable
    assert "shared" in unreachable

    shutil.copy(ward.photos / "neutral/Ada Planted_00.jpg", ward.photos / "neutral/renamed_00.jpg")
    add_person(ward.photos, 10, "Ada Planted", ["positive"])
    build(ward)
    assert len(ward.stored()) == 8
    assert files_with(ward, marks) == ["exclusions.json"]


def test_someone_whose_photos_are_gone_is_still_found_in_old_copies(ward):
    marks = marks_of(ward)
    for photo in ward.photos.rglob("Ada*"):
        photo.unlink()
    build(ward)
    forget("Ada Planted", yes=True)
    assert files_with(ward, marks) == ["exclusions.json"]


def test_ids_that_were_matched_by_face_are_forgotten_together_and_other_matches_stay(ward, capsys):
    ids = {link["subject_name"]: link["subject"] for link in links.read(ward.workspace, "ward")}
    marks = marks_of(ward) + marks_of(ward, "person0")
    groups = [[ids["Ada Planted"], ids["person0"]], [ids["person1"], ids["person2"]]]
    note_same_people(ward.workspace, "ward", ["ward"], groups)
    forget("Ada Planted", yes=True)
    assert "forget ward:person0 too" in capsys.readouterr().out
    assert files_with(ward, marks) == ["exclusions.json"]
    forget("person2", yes=True)
    ward.run("collect")
    assert {link["subject_name"] for link in links.read(ward.workspace, "ward")} == {"person3"}


def test_nothing_changes_without_a_yes_or_for_a_stranger(ward, monkeypatch, capsys):
    marks = marks_of(ward)
    before = files_with(ward, marks)
    forget("Ada Planted", dry_run=True)
    assert "delete data/datasets/ward" in capsys.readouterr().out
    monkeypatch.setattr("sys.stdin", io.StringIO("n\n"))
    for _answer in ("no", "end of input"):
        with pytest.raises(BedsideError, match="Nothing was changed"):
            forget("Ada Planted")
    with pytest.raises(BedsideError, match="Nobody called 'Ada'"):
        forget("Ada", yes=True)
    assert files_with(ward, marks) == before
