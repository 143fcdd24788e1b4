import zipfile

import numpy as np
import pytest
from PIL import Image

from bedside.cli.blur import command
from bedside.core.errors import BedsideError
from bedside.faces.scene import AMBIGUOUS
from support.privacy import face, read_key, real_data, room


@pytest.fixture
def photos(tmp_path, monkeypatch):
    monkeypatch.setenv("BEDSIDE_WORKERS", "1")
    (tmp_path / "in" / "bed 4").mkdir(parents=True)
    Image.fromarray(face()).save(tmp_path / "in" / "bed 4" / "Ada.jpg", comment="Ada")
    return tmp_path / "in"


def blurred(source, folder):
    command(source, folder / "out", folder / "key.csv")
    return read_key(folder / "key.csv")


def test_every_file_has_a_row_and_only_faces_come_out(photos, tmp_path):
    photo = Image.fromarray(face(1))
    photo.convert("CMYK").save(photos / "print.JPG")
    photo.convert("P").save(photos / "palette.gif")
    photo.convert("RGBA").save(photos / "no-extension", "WEBP")
    Image.fromarray(np.array(photo.convert("L"), np.uint16) * 257).save(photos / "deep.png")
    Image.fromarray(room(660, 320, (face(), 320, 0, 0), (face(), 320, 330, 0))).save(photos / "visit.jpg")
    Image.new("RGB", (64, 64), "teal").save(photos / "wall.png")
    (photos / "cut.jpg").write_bytes((photos / "print.JPG").read_bytes()[:3000])
    (photos / "empty.jpg").touch()
    key = blurred(photos, tmp_path)
    assert {source: (row["status"], row["reason"]) for source, row in key.items()} == {
        **dict.fromkeys(["bed 4/Ada.jpg", "print.JPG", "palette.gif", "no-extension", "deep.png"], ("kept", "")),
        "visit.jpg": ("kept", AMBIGUOUS),
        "wall.png": ("rejected", "no face"),
        "cut.jpg": ("rejected", "image is damaged"),
        "empty.jpg": ("rejected", "file is empty"),
    }
    outputs = list((tmp_path / "out").iterdir())
    assert {path.name for path in outputs} == {row["output"] for row in key.values()} - {""}
    assert {Image.open(path).size for path in outputs} == {(640, 640)}
    assert b"Ada" not in (tmp_path / "out" / key["bed 4/Ada.jpg"]["output"]).read_bytes()[:600]


def test_a_zip_file_and_a_single_photo_work_too(photos, tmp_path):
    with zipfile.ZipFile(tmp_path / "in.zip", "w") as archive:
        archive.write(photos / "bed 4" / "Ada.jpg", "a/b.jpg")
    assert list(blurred(tmp_path / "in.zip", tmp_path / "first")) == ["a/b.jpg"]
    assert list(blurred(photos / "bed 4" / "Ada.jpg", tmp_path / "second")) == ["Ada.jpg"]


def test_producing_nothing_fails_and_can_be_tried_again(photos, tmp_path):
    Image.new("RGB", (64, 64)).save(photos / "dark.png")
    with pytest.raises(BedsideError, match="no face: 1"):
        blurred(photos / "dark.png", tmp_path)
    assert not (tmp_path / "out").exists()
    assert len(blurred(photos, tmp_path)) == 2


@pytest.mark.parametrize(
    ("source", "out", "key", "why"),
    [
        ("missing", "out", "key.csv", "does not exist"),
        ("in", "in/out", "key.csv", "OUT is inside IN"),
        ("in", "out", "out/../out/key.csv", "cannot go inside OUT"),
        ("in", "used", "key.csv", "already holds something"),
        ("in", "out", "used/key.csv", "already exists"),
        ("in", "out", "in/bed 4/Ada.jpg", "already exists"),
        ("in", "used/key.csv/out", "key.csv", "is a file"),
    ],
)
def test_nothing_is_overwritten_or_mixed(photos, tmp_path, source, out, key, why):
    (tmp_path / "used").mkdir()
    (tmp_path / "used" / "key.csv").write_text("source,output,status,reason\na.jpg,1f.jpg,kept,\n")
    before = {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}
    with pytest.raises(BedsideError, match=why):
        command(tmp_path / source, tmp_path / out, tmp_path / key)
    assert {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")} == before


def test_a_real_photo_of_a_flower_is_rejected(tmp_path):
    with pytest.raises(BedsideError, match="no face: 1"):
        blurred(real_data("hard/no-face/flower-2071522_640.jpg"), tmp_path)
