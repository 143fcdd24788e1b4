"""Commands that open files outside the pipeline honour consent and the workspace's exclusions."""

import shutil
from types import SimpleNamespace

import pytest

import bedside
from bedside.anonymize.settings import Anonymize
from bedside.core.errors import BedsideError
from bedside.core.files import remove
from bedside.export.inputs import Inputs
from bedside.export.model import Prediction
from bedside.export.pictures import observe_pictures
from bedside.faces.settings import Locate
from bedside.sources.identity.secret import LostSecretError
from bedside.sources.settings import Source
from support.privacy import read_key
from support.sources import write, zipped
from support.study import Study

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
    found = observe_pictures(model, Inputs.at(path, Source(), model), None, one_subject=False)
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
