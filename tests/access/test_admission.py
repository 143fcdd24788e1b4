"""Every command that opens files honours consent and the workspace's exclusions."""

import re
import shutil
from contextlib import suppress
from functools import partial
from types import SimpleNamespace

import cv2
import numpy as np
import pandas as pd
import pytest

import bedside
from bedside.access.admission import ContentCheck
from bedside.access.identity import links
from bedside.access.identity.secret import LostSecretError
from bedside.anonymize.settings import Anonymize
from bedside.core import invisible
from bedside.core.errors import BedsideError
from bedside.core.files import read_json, remove
from bedside.dataset.split import groups
from bedside.export.inputs import InputFiles
from bedside.export.model import Model, Prediction
from bedside.export.pictures import observe_pictures
from bedside.faces.settings import Locate
from bedside.media.tree import Tree
from bedside.pipeline.params import load_params
from bedside.readers.settings import Source
from bedside.review.samples import read_samples
from bedside.sources import patient_photo
from bedside.sources.patient_photo import descriptor_in
from support.privacy import read_key
from support.sources import write, zipped
from support.study import PATTERN, Study

REGISTER = "subject,consent\nP01,yes\nP02,withdrawn\nP03,yes\n"


@pytest.fixture
def study(tmp_path, monkeypatch):
    study = Study(tmp_path, monkeypatch)
    study.add("ward", "P01 P02 P03")
    study.collect()
    return study


def refused(study, path):
    """By what `predict` reads."""
    model = SimpleNamespace(
        folder=study.workspace.root,
        bundle=SimpleNamespace(kind="posture-photos", anonymize=Anonymize(), locate=Locate()),
        predict_photo=lambda *_: Prediction("any"),
    )
    found = observe_pictures(model, InputFiles.at(path, Source(), model), None, one_subject=False)
    return {each.file.rpartition("/")[2]: each.prediction.reason for each in found if each.prediction.reason}


@pytest.mark.parametrize("part", ["ward", "ward/sad", "ward/sad/P02_1.png", ""])
def test_a_sources_register_holds_for_any_part_of_it_that_is_opened(study, part):
    write(study.folder / "ward", {"consent.csv": REGISTER})
    found = refused(study, study.folder / part)
    assert found["P02_1.png"] == "consent withdrawn"
    assert all(name.startswith("P02") for name in found)


def test_a_file_of_nobody_stays_out_where_there_is_a_register(study):
    write(study.folder / "ward", {"consent.csv": REGISTER, "sad/scan.png": None})
    assert refused(study, study.folder / "ward/sad")["scan.png"] == "consent not recorded"


def test_a_sources_own_consent_holds(study):
    study.set("ward", consent="withdrawn")
    assert len(refused(study, study.folder / "ward/sad")) == 6


def test_a_register_that_has_gone_stops_them_too(study):
    write(study.folder / "ward", {"consent.csv": REGISTER})
    study.collect()
    remove(study.folder / "ward/consent.csv")
    with pytest.raises(BedsideError, match="is gone"):
        refused(study, study.folder / "ward")


def test_a_forgotten_person_is_known_by_id_or_picture_and_a_declared_namesake_is_not(study):
    study.add("other", "P01", "--different-people")
    study.collect()
    study.bedside("forget", "ward:P01", "--yes")
    ward = study.photos("ward", "P01", takes=[3])
    assert refused(study, ward) == {f"P01_{take}.png": "forgotten" for take in (1, 2, 3)}
    assert refused(study, study.folder / "other") == {}
    later = study.photos("later", "P01", "P02", takes=[7])
    shutil.copy(ward / "sad/P01_1.png", later / "sad/renamed.png")
    expected = {"P01_7.png": "has the id of someone forgotten", "renamed.png": "forgotten"}
    assert refused(study, later) == refused(study, zipped(later)) == expected
    assert bedside.inspect(later).rejected == dict.fromkeys(expected.values(), 1)
    assert (bedside.inspect(ward).samples, bedside.inspect(ward).rejected) == (4, {"forgotten": 3})
    remove(study.workspace.private / "secret")
    with pytest.raises(LostSecretError):
        refused(study, ward)


def test_blur_leaves_out_the_withdrawn_and_the_forgotten(study):
    study.bedside("forget", "P01", "--yes")
    write(study.folder / "ward", {"consent.csv": REGISTER})
    out, key = study.folder / "out", study.folder / "key.csv"
    done = bedside.blur(study.folder / "ward", out, key, size=32, face_crops=True)
    assert (done.written, done.rejected) == (2, {"forgotten": 2, "consent withdrawn": 2})
    assert {name for name, row in read_key(key).items() if row["output"]} == {"sad/P03_1.png", "sad/P03_2.png"}
    assert [path.stat().st_mode & 0o077 for path in (out, key)] == [0, 0]


def test_a_backup_from_before_someone_was_forgotten_stops_the_run(study):
    backup = shutil.copytree(study.workspace.private, study.folder / "backup")
    study.bedside("forget", "P01", "--yes")
    remove(study.workspace.private)
    shutil.copytree(backup, study.root / "private")
    with pytest.raises(BedsideError, match=r"1 forgotten person\(s\) would return"):
        study.collect()
    study.bedside("forget", "P01", "--yes")
    assert study.people() == {"ward": "P02 P03"}


def commands(study, monkeypatch):
    """Each is given P02's files: in their source, in a class's folder and alone. The model is a stand-in."""

    def load(model, *_):
        model.folder = study.root
        model.bundle = SimpleNamespace(
            name="any", kind="posture-photos", classes=["left", "right"], anonymize=Anonymize(), locate=Locate()
        )

    def review():
        for sample in read_samples(
            study.workspace, "ward", load_params(study.workspace).sources["ward"], list
        ).values():
            sample.original.load()

    monkeypatch.setattr(Model, "__init__", load)
    monkeypatch.setattr(Model, "scale", None, raising=False)
    monkeypatch.setattr(Model, "predict_photo", lambda *_: Prediction("left", 1, {"left": 1, "right": 0}))
    ward, out, run = study.folder / "ward", study.folder / "out", study.bedside
    yield "timeline", lambda: run("timeline", "any", ward / "sad/P02_9.mp4", out / "night")
    for number, path in enumerate((ward, ward / "sad", ward / "sad/P02_1.png")):
        blur = ("blur", path, out / str(number), "--key", out / f"{number}.csv", "--face-crops", "--size", 32)
        for words in (("inspect", path), ("predict", "any", path), blur):
            yield f"{words[0]} {path.name}", partial(run, *words)
    yield "review", review
    yield "labels", lambda: run("labels", "export", "ward", "private/todo.csv")
    yield "accept", lambda: run("accept", "ward", "--yes")
    yield "add again", lambda: run("add", "ward", ward)
    yield "collect", study.collect
    yield "add one", lambda: run("add", "one", ward / "sad/P02_1.png", "--subject-pattern", PATTERN, "--same-people")


@pytest.mark.parametrize("state", ["in", "withdrawn", "forgotten", "stale backup"])
def test_no_command_opens_the_files_of_someone_who_has_left(study, monkeypatch, state):
    film = cv2.VideoWriter(str(study.folder / "ward/sad/P02_9.mp4"), cv2.VideoWriter.fourcc(*"mp4v"), 1, (32, 32))
    film.write(np.zeros((32, 32, 3), np.uint8))
    film.release()
    backup = shutil.copytree(study.workspace.private, study.folder / "backup")
    if state == "withdrawn":
        write(study.folder / "ward", {"consent.csv": REGISTER})
    elif state != "in":
        study.bedside("forget", "P02", "--yes")
        study.collect()
    if state == "stale backup":
        remove(study.workspace.private)
        shutil.copytree(backup, study.root / "private")
    opened, real = set(), Tree.open
    monkeypatch.setattr(Tree, "open", lambda tree, name: opened.add(name.rpartition("/")[2][:3]) or real(tree, name))
    for name, command in commands(study, monkeypatch):
        opened.clear()
        expected = pytest.raises(BedsideError, match="would return") if state == "stale backup" else None
        with expected or suppress(BedsideError):  # A command that is left with nothing fails.
            command()
        assert ("P02" in opened) == (state == "in"), name
        if state != "stale backup" and not name.startswith(("timeline", "add one")) and "P02" not in name:
            assert "P01" in opened, name


def test_one_photo_obeys_the_register_beside_it_with_no_workspace(tmp_path):
    write(tmp_path / "in", {"P01_1.png": None, "P02_1.png": None, "consent.csv": REGISTER})
    blur = partial(bedside.blur, subject_pattern=PATTERN, face_crops=True, size=32)
    assert blur(tmp_path / "in/P01_1.png", tmp_path / "a", tmp_path / "a.csv").written == 1
    with pytest.raises(BedsideError, match="consent withdrawn: 1"):
        blur(tmp_path / "in/P02_1.png", tmp_path / "b", tmp_path / "b.csv")


def test_the_photo_that_says_who_the_patient_is_passes_the_same_gate(study, monkeypatch):
    def why(photo, **source):
        with pytest.raises(BedsideError, match="cannot be used") as stopped:
            descriptor_in(photo, Locate(), Source(**source), ContentCheck())
        return str(stopped.value).partition(": ")[2].partition(".")[0]

    monkeypatch.setattr(patient_photo, "find_faces", lambda *_: [])
    ward = write(study.folder / "ward", {"consent.csv": REGISTER, "patient.png": None})
    copy = shutil.copy(ward / "sad/P01_1.png", study.folder / "copy.png")
    study.bedside("forget", "P01", "--yes")
    assert why(ward / "sad/P02_1.png") == "consent withdrawn"
    assert why(ward / "sad/P01_1.png") == why(copy) == "forgotten"
    assert why(ward / "patient.png") == why(ward / "sad/P03_1.png", consent_columns={"ok": "ja"}) == "it shows 0 faces"


@pytest.mark.parametrize("written", ["P01\u200b", "\u202aP01\u202c", "P\u200e01"])
def test_an_id_that_was_stored_with_invisible_characters_stays_forgotten_or_keeps_its_side(study, monkeypatch, written):
    def rows(*takes):
        ward, names = (
            study.photos("ward", "P01", "P02", takes=takes),
            {"P01": written, "P02": written.replace("1", "2")},
        )
        lines = [f"sad/{one}_{take}.png,sad,{name}" for one, name in names.items() for take in takes]
        write(ward, {"labels.csv": "\n".join(["path,label,subject", *lines, "sad/P03_1.png,sad,P03"])})
        study.collect()
        return pd.DataFrame(links.read(study.workspace, "ward")).query("reason.isna()").assign(clip=None)

    study.set("ward", format="sheet")
    with monkeypatch.context() as earlier:
        earlier.setattr(invisible, "_INVISIBLE", re.compile("(?!)"))
        before = rows(1, 2)
        study.bedside("forget", written, "--yes")
    now = rows(1, 2, 3)
    assert set(now["file"].str[4:7]) == {"P02", "P03"}
    sides = groups.link(now, {}, dict.fromkeys([*before["subject"], *before["content_hash"]], "test"))["side"]
    assert set(sides) == {"test"}


def test_add_records_declarations_for_a_new_source_and_for_one_that_exists(study):
    write(study.folder / "ward", {"Samtykke.csv": "Kode;Svar\nP01;ja\nP02;nei\nP03;ja\n"})
    with pytest.raises(BedsideError, match="`consent_columns`"):
        study.collect()
    assert bedside.inspect(study.folder / "ward/sad", consent_columns={"svar": "ja"}).subjects == 2
    study.bedside("add", "ward", study.folder / "ward", "--consent-column", "Svar=ja")
    write(study.folder / "other", {"Widerruf.txt": "Q2\n", "Zimmer.csv": "Kode,Zimmer\nQ1,12\nQ2,14\n"})
    study.add("other", "Q1 Q2", "--withdrawal-list", "Widerruf.txt", "--unrelated-table", "Zimmer.csv")
    study.collect()
    for name, left_out in {"ward": {"consent refused": 2}, "other": {"consent withdrawn": 2}}.items():
        assert read_json(study.workspace.summary("collect", name))["rejected"] == left_out
        assert bedside.inspect(study.folder / name).rejected == left_out


def test_a_withdrawal_in_one_source_holds_where_the_person_is_shared(study):
    study.add("other", "P02 P04", "--same-people")
    write(study.folder / "ward", {"consent.csv": REGISTER})
    study.collect()
    assert refused(study, study.folder / "other") == {f"P02_{take}.png": "consent withdrawn" for take in (1, 2)}


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("sources: [ward]", "sources: the value should be a valid dictionary"),
        ("- ward", "expected keys and values"),
        ("sources: {2030: {public: maybe}}", "sources.2030.public: "),
    ],
)
def test_params_that_cannot_say_what_the_sources_are_stop_a_command(study, text, problem):
    study.workspace.params_file.write_text(text)
    with pytest.raises(BedsideError, match=f"params.yaml needs fixing: {problem}"):
        bedside.inspect(study.folder / "ward")
