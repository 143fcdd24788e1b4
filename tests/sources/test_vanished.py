import shutil

import pytest
from PIL import Image

from bedside.core.errors import BedsideError
from support.sources import write
from support.study import Study

PEOPLE = ["P01", "P02", "P03", "P04"]


@pytest.fixture
def study(tmp_path, monkeypatch):
    made = Study(tmp_path, monkeypatch)
    made.add("ward", " ".join(PEOPLE))
    made.collect()
    return made


def half(study):
    return sorted((study.folder / "ward").rglob("P0[12]*"))


def sheet(study, withdrawn=()):
    rows = [f"sad/{one}_{take}.png,sad,{'no' if one in withdrawn else 'yes'}" for one in PEOPLE for take in (1, 2)]
    write(study.folder / "ward", {"labels.csv": "\n".join(["path,label,consent", *rows])})
    study.set("ward", format="sheet")


@pytest.mark.parametrize("listed", [False, True])
@pytest.mark.parametrize("content", [None, b"", b"\0" * 99])
def test_half_a_disk_stops_every_run_until_it_is_back(study, listed, content):
    if listed:
        sheet(study)
        study.collect()
    for photo in half(study):
        photo.unlink() if content is None else photo.write_bytes(content)
    before = study.state()
    for _attempt in range(2):
        with pytest.raises(BedsideError, match=r"4 of the 8 files.*bedside accept ward"):
            study.collect()
    assert study.state() == before
    study.photos("ward", *PEOPLE)
    assert study.people() == {"ward": "P01 P02 P03 P04"}


def test_a_removal_that_was_meant_is_accepted_once(study):
    for photo in half(study):
        photo.unlink()
    with pytest.raises(BedsideError, match="Nothing was changed"):
        study.bedside("accept", "ward", answer="n\n")
    assert "sad/P02_1.png" in study.bedside("accept", "ward", answer="y\n")
    assert study.people() == {"ward": "P03 P04"}
    shutil.rmtree(study.folder / "ward/sad")
    study.photos("ward", "P09")
    with pytest.raises(BedsideError, match="4 of the 4 files"):
        study.collect()


def forgotten(study):
    for person in PEOPLE[:2]:
        study.bedside("forget", person, "--yes")
    return half(study)


def withdrawn_in_a_sheet(study):
    sheet(study, PEOPLE[:2])
    return half(study)


def withdrawn_in_a_register(study):
    write(study.folder / "ward", {"consent.csv": "subject,consent\nP01,withdrawn\nP02,no\nP03,yes\nP04,yes\n"})
    return half(study)


def moved(study):
    (study.folder / "ward/sad").rename(study.folder / "ward/pain")
    return []


def converted(study):
    for photo in (photos := half(study)):
        Image.open(photo).save(photo.with_suffix(".jpg"))
    return photos


def two_photos(study):
    return half(study)[:2]


@pytest.mark.parametrize(
    "change", [forgotten, withdrawn_in_a_sheet, withdrawn_in_a_register, moved, converted, two_photos]
)
def test_ordinary_changes_pass(study, change):
    for photo in change(study):
        photo.unlink()
    assert study.people()["ward"].endswith("P03 P04")


def test_settings_that_take_fewer_samples_pass(study):
    views = {"neutral_front": 3, "neutral_left_profile": 1}
    london = write(
        study.folder / "london", {f"{view}/00{n}_0{views[view]}.jpg": None for view in views for n in "1234"}
    )
    study.set("london", path=str(london), public=True, format="london")
    study.set("mats", kind="frames", grid=[64, 32], phantom={"subjects": 2, "samples_per_class": 1})
    study.collect()
    study.set("london", views=["front"])
    study.set("mats", frame_step=3, phantom={"subjects": 1, "samples_per_class": 1, "seed": 1})
    assert [len(people.split()) for people in study.people().values()] == [4, 4, 1]
