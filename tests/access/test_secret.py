import shutil

import pytest
from dvc.repo import Repo

from bedside.access.identity.secret import LostSecretError
from bedside.core.errors import BedsideError
from bedside.core.files import remove, write_json
from bedside.privacy.release_log import note_release
from bedside.stages import check
from support.study import Study


@pytest.fixture
def study(tmp_path, monkeypatch):
    return Study(tmp_path, monkeypatch)


def lose(study, *paths):
    for path in paths:
        remove(study.root / path)


def collected_ward(study, first_release=False):
    study.add("ward", "P01 P02 P03")
    study.collect_as_the_first_release_did() if first_release else study.collect()
    return study.workspace.private / "secret"


@pytest.mark.parametrize("first_release", [False, True])
@pytest.mark.parametrize("replacement", [None, "", "02" * 32])
def test_a_lost_or_foreign_secret_stops_everything_until_it_is_restored(study, first_release, replacement):
    secret = collected_ward(study, first_release)
    original, ids = secret.read_text(), study.ids("ward")
    secret.unlink() if replacement is None else secret.write_text(replacement)
    before = study.state()
    for command in (("forget", "P01", "--yes"), ("labels", "export", "ward", "private/todo.csv"), None):
        with pytest.raises(LostSecretError, match=r"Restore private/.*bedside reset"):
            study.bedside(*command) if command else study.collect()
    assert study.state() == before
    secret.write_text(original)
    study.collect()
    assert study.ids("ward") == ids


@pytest.mark.parametrize(
    "left",
    [
        "secret-check.json", "dvc.lock", "data", "private/links", "private/ledgers", "private/labels",
        "private/trainees", "private/exclusions.json",
    ],
)  # fmt: skip
def test_any_one_trace_of_the_secret_is_enough(study, left):
    collected_ward(study)
    study.lock("ward")
    stored = {
        "ledgers/ward.json": {"pages": {"a": {"sources": ["ward"], "sides": {"ab": "test"}}}},
        "labels/ward.json": {"labels": {"ab": {}}},
        "trainees/a.json": {"used": ["ab"]},
        "exclusions.json": {"subjects": ["ab"]},
    }
    for name, content in stored.items():
        write_json(study.workspace.private / name, {"version": 1, **content})
    private = [f"private/{path.name}" for path in study.workspace.private.iterdir()]
    lose(study, *{"secret-check.json", "dvc.lock", "data", *private} - {left})
    with pytest.raises(LostSecretError, match=f"is missing, and {left}"):
        study.collect()
    assert not (study.root / "private/secret").exists()


@pytest.mark.parametrize("with_links", [False, True])
def test_the_private_folder_of_another_workspace_is_noticed_without_a_check_value(study, tmp_path, with_links):
    collected_ward(study, first_release=True)
    shutil.move(study.root / "data", tmp_path / "ours")
    lose(study, "private/secret", "private/links")
    study.collect_as_the_first_release_did()
    lose(study, "data", *([] if with_links else ["private/links"]))
    shutil.move(tmp_path / "ours", study.root / "data")
    with pytest.raises(LostSecretError, match="is not the one"):
        study.collect()
    study.bedside("reset", "--yes")
    assert study.people() == {"ward": "P01 P02 P03"}


@pytest.mark.parametrize("lost", [["private"], ["private", "data"], ["private/secret"]])
def test_public_and_simulated_data_need_no_secret_nor_does_a_first_private_source(study, lost):
    study.set("drawn", phantom={"subjects": 1, "samples_per_class": 1})
    study.set("open", path=str(study.photos("open", "P01")), public=True)
    study.collect()
    study.lock("drawn", "open")
    lose(study, *lost)
    study.collect()
    lose(study, *lost)
    study.add("ward", "P01 P02")
    study.collect("ward")
    assert sorted(study.ids("ward")) == ["P01", "P02"]


def test_a_secret_that_nothing_was_made_with_may_go(study):
    study.add("ward", "P01")
    check.main(study.workspace)
    study.lock()
    (study.root / "private/secret").unlink()
    assert study.people() == {"ward": "P01"}


@pytest.mark.parametrize("lost", ["private/secret", "private"])
def test_starting_afresh_asks_then_removes_what_nobody_could_be_forgotten_from(study, lost):
    study.add("open", "Q01", "--public")
    collected_ward(study)
    study.bedside("forget", "P03", "--yes")
    study.collect()
    note_release(study.workspace, study.folder / "shared", study.folder / "key.csv", [study.ids("ward")["P01"]])
    for name in ("ward", "open"):
        study.crown(name)
    manifests = {name: study.workspace.source(name, "collect") / "manifest.parquet" for name in ("ward", "open")}
    contents = {name: path.read_bytes() for name, path in manifests.items()}
    pipeline = (study.root / "dvc.yaml").read_text()
    (study.root / "dvc.yaml").write_text("stages: {}\n")
    lose(study, ".gitignore")
    with Repo() as repo:
        for path in manifests.values():
            repo.add([str(path.parent)])
    with pytest.raises(BedsideError, match="Nothing is wrong"):
        study.bedside("reset", "--yes")

    lose(study, lost)
    before = study.state()
    assert "demote version 1 of the model 'ward'" in study.bedside("reset", "--dry-run")
    with pytest.raises(BedsideError, match="Nothing was changed"):
        study.bedside("reset", answer="n\n")
    assert (study.state(), study.champions()) == (before, {"ward", "open"})

    study.bedside("reset", answer="y\n")
    left = [path.read_bytes() for path in study.root.rglob("*") if path.is_file()]
    assert (contents["ward"] in left, contents["open"] in left, study.champions()) == (False, True, {"open"})
    (study.root / "dvc.yaml").write_text(pipeline)
    study.photos("ward", "P03", takes=[3])
    with pytest.raises(BedsideError, match="1 forgotten person"):
        study.bedside("add", "ward", study.folder / "ward")
    study.bedside("forget", "ward:P03", "--yes")
    for name in ("ward", "open"):
        study.bedside("add", name, study.folder / name)
    assert study.people() == {"open": "Q01", "ward": "P01 P02"}
    assert ("the release of" in study.bedside("forget", "P02", "--dry-run")) == (lost != "private")


def test_after_a_reset_nothing_runs_until_those_from_private_sources_are_forgotten_again(study):
    study.add("open", "Q01 Q02", "--public")
    secret = collected_ward(study)
    for person in ("Q02", "P02", "P03"):
        study.bedside("forget", person, "--yes")
    secret.unlink()
    study.bedside("reset", "--yes")
    with pytest.raises(BedsideError, match="Nobody called"):
        study.bedside("forget", "ward:P3", "--yes")
    for waiting, person in ((2, "P02"), (1, "P02"), (1, "P03")):
        with pytest.raises(BedsideError, match=f"{waiting} forgotten person"):
            study.collect()
        study.bedside("forget", person, "--yes")
    assert study.people() == {"open": "Q01", "ward": "P01"}
