import io
import re
import shutil
import zipfile

import av
import cv2
import numpy as np
import pytest
from PIL import Image

from bedside.anonymize.blur import graded_blur
from bedside.anonymize.settings import Anonymize
from bedside.cli.privacy import blur
from bedside.core.errors import BedsideError
from bedside.faces.identity import SOMEONE_ELSE
from bedside.faces.locator import locate_photo
from bedside.faces.scene import AMBIGUOUS
from bedside.faces.settings import Locate
from bedside.media.tree import Tree
from bedside.media.video import Video
from support.privacy import detector_or_skip, face, read_key, real_data, room


@pytest.fixture
def photos(tmp_path, monkeypatch):
    monkeypatch.setenv("BEDSIDE_WORKERS", "1")
    (tmp_path / "in" / "bed 4").mkdir(parents=True)
    Image.fromarray(face()).save(tmp_path / "in" / "bed 4" / "Ada.jpg", comment="Ada")
    return tmp_path / "in"


def blurred(source, folder):
    blur(source, folder / "out", folder / "key.csv")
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
        ("in", "new/../used", "key.csv", "already holds something"),
        ("in", "out", "used/key.csv", "already exists"),
        ("in", "out", "new/../used/key.csv", "already exists"),
        ("in", "out", "in/bed 4/Ada.jpg", "already exists"),
        ("in", "used/key.csv/out", "key.csv", "is a file"),
    ],
)
def test_nothing_is_overwritten_or_mixed(photos, tmp_path, source, out, key, why):
    (tmp_path / "used").mkdir()
    (tmp_path / "used" / "key.csv").write_text("source,output,status,reason\na.jpg,1f.jpg,kept,\n")
    before = {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}
    with pytest.raises(BedsideError, match=why):
        blur(tmp_path / source, tmp_path / out, tmp_path / key)
    assert {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")} == before


def test_a_real_photo_of_a_flower_is_rejected(tmp_path):
    with pytest.raises(BedsideError, match="no face: 1"):
        blurred(real_data("hard/no-face/flower-2071522_640.jpg"), tmp_path)


def film(path, frames):
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"MJPG"), 5, frames[0].shape[1::-1])
    for frame in frames:
        writer.write(frame[..., ::-1].copy())
    writer.release()
    return path


def test_a_visitor_is_not_taken_for_the_patient_when_the_other_face_is_missed_for_a_moment(tmp_path):
    patient, visitor = (face(), 160, 0, 0), (face(1), 160, 160, 0)
    clip = film(tmp_path / "visit.avi", [room(320, 160, patient, visitor), room(320, 160, visitor)])
    row = blurred(clip, tmp_path)["visit.avi"]
    assert (row["status"], row["reason"]) == ("kept", AMBIGUOUS)


def test_a_video_that_is_cut_short_is_blurred_as_far_as_it_goes_and_says_so(tmp_path, capsys):
    clip = film(tmp_path / "cut.avi", [room(160, 160, (face(), 160, 0, 0))] * 3)
    clip.write_bytes(clip.read_bytes()[:-500])
    row = blurred(clip, tmp_path)["cut.avi"]
    assert (row["status"], row["reason"]) == ("kept", "video ends early")
    assert "1 video(s) end early" in capsys.readouterr().out


def test_a_damaged_stretch_is_grey_and_reported_and_what_follows_keeps_its_time(tmp_path, capsys):
    clip = film(tmp_path / "hole.avi", [room(160, 160, (face(), 160, 0, 0))] * 4)
    data = bytearray(clip.read_bytes())
    second, third = [match.start() for match in re.finditer(b"\xff\xd8\xff", data)][1:3]
    data[second : third - 10] = bytes(third - 10 - second)
    clip.write_bytes(data)
    row = blurred(clip, tmp_path)["hole.avi"]
    assert (row["status"], row["reason"]) == ("kept", "video is damaged")
    assert "1 video(s) are damaged" in capsys.readouterr().out
    with av.open(tmp_path / "out" / row["output"]) as output:
        shown = [(frame.time, np.ptp(frame.to_ndarray(format="rgb24")) < 20) for frame in output.decode(video=0)]
    assert shown == [(0, False), (0.2, True), (0.4, False), (0.6, False)]


def test_a_stream_of_jpegs_comes_out_whole_as_h264_for_browsers(tmp_path):
    Image.fromarray(room(160, 160, (face(), 160, 0, 0))).save(jpeg := io.BytesIO(), "JPEG", comment="Ada Lovelace")
    (clip := tmp_path / "night.bin").write_bytes(jpeg.getvalue() * 3)
    data = (tmp_path / "out" / blurred(clip, tmp_path)["night.bin"]["output"]).read_bytes()
    assert data.index(b"moov") < data.index(b"mdat")
    assert b"Lovelace" not in data
    with av.open(io.BytesIO(data)) as output:
        (track,) = output.streams
        assert (track.codec_context.name, track.pix_fmt, track.frames) == ("h264", "yuv420p", 3)
        assert output.duration == 120_000


def test_a_patients_photo_is_not_silently_ignored_for_crops(photos, tmp_path):
    with pytest.raises(BedsideError, match="Leave one of them out"):
        blur(photos, tmp_path / "out", tmp_path / "key.csv", face_crops=True, patient=photos / "bed 4" / "Ada.jpg")


def test_a_video_comes_out_frame_for_frame_and_one_without_a_face_is_blurred_all_over(tmp_path):
    stripes = np.tile(np.uint8([[0], [255]]).repeat(4, axis=0)[..., None], (20, 160, 3))
    clip = film(tmp_path / "Ada.avi", [stripes, *[room(160, 160, (face(), 160, 0, 0))] * 3])
    row = blurred(clip, tmp_path)["Ada.avi"]
    assert row["reason"] == ""
    output = tmp_path / "out" / row["output"]
    times, frames = zip(
        *((each.time, each.read()) for each in Video(Tree(output), output.name, None).frames()), strict=True
    )
    assert times == (0, 0.2, 0.4, 0.6)
    assert np.ptp(frames[0][20:-20]) < 10
    graded = graded_blur(shown := room(160, 160, (face(), 160, 0, 0)), locate_photo(shown, Locate()), Anonymize())
    assert np.abs(frames[1].astype(float) - graded).mean() < 4
    assert b"Ada" not in output.read_bytes()


def test_a_visitor_who_crosses_a_busy_room_gets_their_blur_in_their_only_frame(tmp_path, monkeypatch):
    patient, visitor = (face()[40:280, 40:280], 110, 0, 0), (face(7)[40:280, 40:280], 200, 200, 0)
    frames = [room(400, 200, patient, *[visitor] * (number == 6)) for number in range(8)]
    for frame in frames[::2]:
        frame[170:, :100] = 0
    sizes = []
    monkeypatch.setattr(
        "bedside.anonymize.video.graded_blur", lambda *given: sizes.append(given[1].largest_size) or given[0]
    )
    blurred(film(tmp_path / "busy.avi", frames), tmp_path)
    assert [size > 1.4 * sizes[0] for size in sizes] == [number == 6 for number in range(8)]


@pytest.mark.parametrize("detector", ["dlib", "yunet"])
def test_the_patients_photo_says_whose_features_stay_lightly_blurred(tmp_path, detector):
    patient, visitor = (real_data(f"london/smiling_front/{name}_08.jpg") for name in ("001", "002"))
    faces = [np.array(Image.open(photo)) for photo in (patient, visitor)]
    (tmp_path / "in").mkdir()
    Image.fromarray(room(900, 600, (faces[0], 300, 0, 0), (faces[1], 600, 300, 0))).save(tmp_path / "in/both.jpg")
    shutil.copy(visitor, tmp_path / "in/visitor.jpg")
    reference = real_data("london/neutral_front/001_03.jpg")
    blur(
        tmp_path / "in", tmp_path / "out", tmp_path / "key.csv", patient=reference, detector=detector_or_skip(detector)
    )
    assert [row["reason"] for row in read_key(tmp_path / "key.csv").values()] == ["", SOMEONE_ELSE]
