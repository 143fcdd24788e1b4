import shutil
import subprocess
import sys

import pytest

from bedside.access.identity import links
from bedside.access.identity.secret import either_ids
from bedside.access.paths import record_path
from bedside.core.errors import BedsideError
from bedside.core.files import write_json
from bedside.pipeline.params import load_params
from support.study import PATTERN, Study


@pytest.fixture
def study(tmp_path, monkeypatch):
    made = Study(tmp_path, monkeypatch)
    made.add("ward", "P01 P02 P03")
    return made


def add_by_hand(study, source, people, **keys):
    record_path(study.workspace, source, study.photos(source, *people.split()))
    study.set(source, subject_pattern=PATTERN, **keys)


@pytest.mark.parametrize("collected", [False, True])
@pytest.mark.parametrize(("option", "same"), [("--same-people", True), ("--different-people", False)])
def test_add_stops_at_a_shared_id_until_told(study, collected, option, same):
    if collected:
        study.collect()
    before = study.state()
    with pytest.raises(BedsideError, match=r"'ward' has 1 of these.*--same-people.*--different-people"):
        study.add("clinic", "p01 C02")
    assert study.state() == before
    study.add("clinic", "p01 C02", option)
    study.collect()
    assert (study.ids("clinic")["p01"] == study.ids("ward")["P01"]) == same
    assert study.ids("ward")["P01"] == either_ids(study.workspace)[1].of("subject", "p01")[:16]
    study.bedside("add", "clinic", (study.folder / "clinic").rename(study.folder / "moved"))


def test_a_third_source_says_whose_people_it_has(study):
    study.add("clinic", "P01", "--different-people")
    with pytest.raises(BedsideError, match="--same-people-as"):
        study.add("mats", "P01", "--same-people")
    study.add("mats", "P01", "--same-people-as", "clinic")
    study.collect()
    assert study.ids("mats")["P01"] == study.ids("clinic")["P01"] != study.ids("ward")["P01"]


def test_an_overlap_that_arises_later_stops_the_run(study):
    study.add("clinic", "C01")
    study.collect()
    study.photos("clinic", "P01")
    for _attempt in range(2):
        with pytest.raises(BedsideError, match=r"1 subject id.*people: shared.*people: clinic") as raised:
            study.collect()
    assert "p01" not in str(raised.value).lower()
    with pytest.raises(BedsideError, match="nothing says whether"):
        study.bedside("forget", "P01", "--yes")
    study.set("clinic", people="clinic")
    assert study.people() == {"ward": "P01 P02 P03", "clinic": "C01 P01"}
    study.set("clinic", people=None)
    with pytest.raises(BedsideError, match="in common"):
        study.collect()


def test_an_overlap_from_the_first_release_keeps_working_and_is_one_person(study):
    add_by_hand(study, "clinic", "P01 C02")
    study.collect_as_the_first_release_did()
    before = study.ids("clinic")
    study.collect()
    assert study.ids("clinic") == before
    with pytest.raises(BedsideError, match="nothing says whether"):
        study.bedside("forget", "ward:P01", "--yes")
    for _again in range(2):
        study.bedside("forget", "P01", "--yes")
    assert study.people() == {"ward": "P02 P03", "clinic": "C02"}


@pytest.mark.parametrize(("gone", "stays"), [("ward", "clinic"), ("clinic", "ward")])
def test_namesakes_who_once_shared_an_id_are_told_apart(study, gone, stays):
    add_by_hand(study, "clinic", "P01 C02")
    study.collect_as_the_first_release_did()
    for name in (gone, stays):
        study.crown(name)
    study.set("clinic", people="clinic")
    study.bedside("forget", f"{gone}:P01", "--yes")
    assert "P01" in study.ids(stays)
    people = study.people()
    assert ("P01" in people[gone], "P01" in people[stays], study.champions()) == (False, True, {stays})


@pytest.mark.parametrize("option", ["--public", "--different-people"])
@pytest.mark.parametrize(("gone", "stays"), [("ward", "other"), ("other", "ward")])
def test_forgetting_spares_a_namesake(study, option, gone, stays):
    study.add("other", "P01 Q02", option)
    study.collect()
    manifest = study.workspace.source(stays, "collect") / "manifest.parquet"
    for _before_and_after in range(2):
        with pytest.raises(BedsideError, match=r"2 different people.*other:P01, ward:P01"):
            study.bedside("forget", "P01", "--yes")
        study.bedside("forget", f"{gone}: p01", "--yes")
    assert manifest.exists()
    people = study.people()
    assert ("P01" in people[gone], "P01" in people[stays]) == (False, True)
    with pytest.raises(BedsideError, match="Nobody called"):
        study.bedside("forget", "ward:Q02", "--yes")


@pytest.mark.parametrize("typed", ["P01", "clinic:P01", "pseudonym"])
def test_one_person_in_two_sources_is_forgotten_in_both(study, typed):
    study.add("clinic", "P01 C02", "--same-people")
    study.collect()
    study.bedside("forget", typed.replace("pseudonym", study.ids("ward")["P01"]), "--yes")
    study.photos("clinic", "P01", takes=[3])
    assert study.people() == {"ward": "P02 P03", "clinic": "C02"}


def forget_as_the_first_release_did(study):
    rows = [row for row in links.read(study.workspace, "ward") if row["subject_name"] == "P01"]
    hashes = [ids.content(row["sha256"]) for ids in either_ids(study.workspace) for row in rows]
    stored = {"version": 1, "subjects": [rows[0]["subject"]], "content_hashes": hashes}
    write_json(study.workspace.private / "exclusions.json", stored)


@pytest.mark.parametrize("first_release", [False, True])
@pytest.mark.parametrize("change", [{"public": True}, {"people": "east"}, {"people": "east", "public": True}])
@pytest.mark.parametrize("renamed", [False, True])
def test_new_photos_of_a_forgotten_person_stay_out_when_their_source_changes(study, first_release, change, renamed):
    study.collect()
    forget_as_the_first_release_did(study) if first_release else study.bedside("forget", "P01", "--yes")
    for photo in (study.folder / "ward").rglob("P01*"):
        photo.unlink()
    study.photos("ward", "P01", takes=[3])
    study.set("ward", **change)
    if renamed:
        study.rename("ward", "icu")
        study.bedside("add", "icu", study.folder / "ward")
    assert list(study.people().values()) == ["P02 P03"]


def test_old_exclusions_hold_in_private_sources_and_spare_a_public_namesake(study):
    study.collect()
    forget_as_the_first_release_did(study)
    with pytest.raises(BedsideError, match="--different-people"):
        study.add("clinic", "P01")
    study.add("open", "P01", "--public")
    study.add("clinic", "P01", "--different-people")
    assert study.people() == {"ward": "P02 P03", "open": "P01", "clinic": "P01"}


@pytest.mark.parametrize(("word", "left"), [("shared", "C01"), ("clinic", "C01 P01")])
def test_a_forgotten_id_that_turns_up_in_another_source_is_not_guessed_at(study, word, left):
    study.add("clinic", "C01")
    study.collect()
    study.bedside("forget", "P01", "--yes")
    study.photos("clinic", "P01")
    with pytest.raises(BedsideError, match="1 forgotten person"):
        study.collect()
    study.set("ward", people="shared")
    study.set("clinic", people=word)
    assert study.people() == {"ward": "P02 P03", "clinic": left}


def test_their_pictures_give_a_forgotten_person_away_in_another_source(study):
    study.collect()
    study.bedside("forget", "P01", "--yes")
    shutil.copytree(study.folder / "ward", study.folder / "copy")
    shutil.copy(study.folder / "ward/sad/P01_1.png", study.folder / "copy/sad/P02_9.png")
    study.photos("copy", "P01", takes=[3])
    study.add("copy", "", "--public")
    assert study.people()["copy"] == "P02 P03"
    assert len(links.read(study.workspace, "copy")) == 4


def test_asking_who_is_forgotten_needs_no_heavy_library():
    heavy = "{'pandas', 'pyarrow', 'bedside.pipeline.params'}"
    code = f"import sys, bedside.access.identity.exclusions; print(*{heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""


def test_add_keeps_comments_with_what_they_describe_and_writes_lists(study):
    text = study.workspace.params_file.read_text()
    text = text.replace("\n\ndatasets:", "\n    # encoding: gbk\n\n# Datasets\ndatasets:") + "# The end\n"
    study.workspace.params_file.write_text(text)
    study.add("clinic", "P01", "--same-people", "--unrelated-table", "it's: a, b.csv", "--unrelated-table", "*.txt")
    after = study.workspace.params_file.read_text()
    assert "# encoding: gbk\n  clinic:\n" in after and "\n\n# Datasets\ndatasets:" in after
    assert after.endswith("\n# The end\n")
    lines = iter(after.splitlines())
    assert all(line in lines for line in text.splitlines())
    assert load_params(study.workspace).sources["clinic"].unrelated_tables == ["it's: a, b.csv", "*.txt"]
