"""Each reader on a small copy of its layout, both as a folder and zipped."""

import io
import json
import os
from pathlib import Path

import numpy as np
import pytest

from bedside.core.errors import BedsideError
from bedside.sources.survey import survey
from support.sources import collected, picture, pictures, workspace_at, write, zipped


def npy(value):
    np.save(buffer := io.BytesIO(), value)
    return buffer.getvalue()


def levels(level, count=48 * 48):
    return " ".join([str(level)] * count)


def coco(names, *annotations):
    return json.dumps(
        {
            "images": [{"id": number, "file_name": name} for number, name in enumerate(names)],
            "annotations": [{"image_id": image, "category_id": kind, "bbox": box} for image, kind, box in annotations],
            "categories": [{"id": 7, "name": "Happy"}, {"id": 2, "name": "sad"}],
        }
    )


FER = f"emotion,pixels,Usage\n0,{levels(1)},Training\n3,{levels(2)},PublicTest\n6,{levels(3)},PrivateTest\n"
VOTES = "Usage,Image name,neutral,happiness,surprise,sadness,anger,disgust,fear,contempt,unknown,NF\n"
CK_FRAMES = [f"cohn-kanade-images/S005/001/S005_001_0000000{n}.png" for n in range(1, 6)]

# Format, files, then (label, subject, split) of each usable sample, and the rejections.
LAYOUTS = {
    "class folders": (
        "folders",
        pictures("Happy/a b.JPG", "happy/患者.png", "sad/no-extension", "loose.png")
        | {"sad/x.jpg": "text", "sad/._a.jpg": "x", "sad/Thumbs.db": "x", "__MACOSX/sad/a.jpg": "x", "README.md": "x"},
        [("happy", None, None), ("happy", None, None), ("sad", None, None), (None, None, None)],
        {"not an image": 1},
    ),
    "unsorted": ("folders", pictures("a.png"), [(None, None, None)], {}),
    "split folders": (
        "folders",
        pictures("Train/cat/1.png", "valid/dog/1.png", "test/cat/1.png"),
        [("cat", None, "train"), ("dog", None, "val"), ("cat", None, "test")],
        {},
    ),
    "classes under people": (
        "folders",
        pictures("ann/happy/1.png", "bo/sad/1.png"),
        [("happy", None, None), ("sad", None, None)],
        {},
    ),
    "numbered classes": (
        "folders",
        pictures("dataset/train/1/a.png", "dataset/test/2/b.png"),
        [("1", None, "train"), ("2", None, "test")],
        {},
    ),
    "a borrowed photo among one's own": (
        "folders",
        pictures("happy/KA.HA1.29.tiff", "sad/mine.png"),
        [("happy", None, None), ("sad", None, None)],
        {},
    ),
    "london": (
        "london",
        pictures("neutral_front/001_03.jpg", "smiling_left_3quarter/002_07.jpg"),
        [("neutral", "001", None), ("smiling", "002", None)],
        {},
    ),
    "raf-db": (
        "raf-db",
        pictures("basic/Image/aligned/train_00001_aligned.jpg", "basic/Image/aligned/test_0001_aligned.jpg")
        | {
            "basic/EmoLabel/list_patition_label.txt": "train_00001.jpg 5\r\ntrain_00002.jpg 2\r\n\r\ntest_0001.jpg 1",
            "Compound/EmoLabel/list_patition_label.txt": "train_00001.jpg 11",
        },
        [("sadness", None, "train"), ("surprise", None, "test")],
        {"file is missing": 1},
    ),
    "raf-db from kaggle": (
        "raf-db",
        pictures("DATASET/train/4/train_00009_aligned.jpg", "DATASET/test/7/test_0002_aligned.jpg")
        | {"train_labels.csv": "image,label\ntrain_00009_aligned.jpg,4\n"},
        [("happiness", None, "train"), ("neutral", None, "test")],
        {},
    ),
    "affectnet crops": (
        "affectnet",
        pictures("train_set/images/0.jpg", "train_set/images/1.jpg", "train_set/images/2.jpg", "val_set/images/0.jpg")
        | {
            "train_set/annotations/0_exp.npy": npy("2"),
            "train_set/annotations/1_exp.npy": npy("9"),
            "val_set/annotations/0_exp.npy": npy(7),
        },
        [("sadness", None, "train"), ("contempt", None, "test")],
        {"not an expression": 1, "annotation is missing or damaged": 1},
    ),
    "affectnet lists": (
        "affectnet",
        pictures("Manually_Annotated_Images/689/a.jpg", "Manually_Annotated_Images/3/b.jpg")
        | {
            "lists/training.csv": "subDirectory_filePath,face_x,face_y,face_width,face_height,expression\n"
            "689/a.jpg,5,5,50,50,1\n3/b.jpg,NULL,NULL,NULL,NULL,10\n"
        },
        [("happiness", None, "train")],
        {"not an expression": 1},
    ),
    "ck+": (
        "ck-plus",
        pictures(*CK_FRAMES, "cohn-kanade-images/S010/002/S010_002_00000001.png")
        | {"Emotion/S005/001/S005_001_00000005_emotion.txt": "   3.0000000e+00\n"},
        [("neutral", "S005", None), *[("disgust", "S005", None)] * 3],
        {"unlabelled": 2},
    ),
    "ck+ from kaggle": (
        "ck-plus",
        pictures("CK+48/anger/S010_004_00000017.png", "CK+48/happy/S011_006_00000013.png"),
        [("anger", "S010", None), ("happy", "S011", None)],
        {},
    ),
    "jaffe": (
        "jaffe",
        pictures("KA.AN1.39.tiff", "YM.SU3.60.tiff"),
        [("anger", "KA", None), ("surprise", "YM", None)],
        {},
    ),
    "cmu": (
        "cmu-faces",
        pictures("faces/an2i/an2i_left_angry_open.pgm", "faces/an2i/an2i_left_angry_open_4.pgm"),
        [("angry", "an2i", None)],
        {},
    ),
    "fer2013": (
        "fer2013",
        {"fer2013.csv": f"{FER}1,{levels(4, 2000)},Training\n2,{levels(300)},Training\n9,{levels(5)},Training\n"},
        [("anger", None, "train"), ("happiness", None, "val"), ("neutral", None, "test")],
        {"image is damaged": 2, "unknown label number": 1},
    ),
    "fer2013 from icml": (
        "fer2013",
        {"icml_face_data.csv": f"emotion, Usage, pixels\n4,Training,{levels(9)}\n"},
        [("sadness", None, "train")],
        {},
    ),
    "fer+": (
        "fer2013",
        {
            "fer2013.csv": FER,
            "fer2013new.csv": f"{VOTES}Training,a,1,1,1,2,0,0,0,5,0,0\nPublicTest,b,5,5,0,0,0,0,0,0,0,0\n"
            "PrivateTest,,0,0,0,0,0,0,0,0,0,10\n",
        },
        [("contempt", None, "train")],
        {"no majority among the votes": 1, "not an expression": 1},
    ),
    "yolo": (
        "yolo",
        pictures("images/train/a.jpg", "images/train/b.jpg", "images/val/c.jpg", "images/val/d.jpg")
        | {
            "data.yaml": "names: {0: happy, 1: sad}",
            "labels/train/a.txt": "0 0.25 0.5 0.2 0.4\n1 0.6 0.1 0.9 0.1 0.8 0.7\n",
            "labels/train/b.txt": "5 0.5 0.5 0.1 0.1",
            "labels/val/c.txt": "0 40 50 20 20",
        },
        [("happy", None, "train"), ("sad", None, "train"), (None, None, "val")],
        {"annotation is damaged": 2},
    ),
    "yolo from labelimg": (
        "yolo",
        pictures("a.jpg") | {"classes.txt": "calm\nin pain\n", "a.txt": "1 0.5 0.5 0.5 0.5"},
        [("in pain", None, None)],
        {},
    ),
    "coco": (
        "coco",
        pictures("train2017/1.jpg", "train2017/2.jpg", "val2017/1.jpg")
        | {
            "annotations/instances_train2017.json": coco(
                ["1.jpg", "2.jpg"], (0, 7, [10, 20, 30, 40]), (1, 2, [900, 0, 9, 9])
            ),
            "annotations/instances_val2017.json": coco(["1.jpg"], (0, 2, [1, 2, 30, 40])),
        },
        [("happy", None, "train"), ("sad", None, "val")],
        {"box is outside its image": 1},
    ),
}


@pytest.mark.parametrize("pack", [Path, zipped])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_layout_is_recognised_and_read(tmp_path, layout, pack):
    name, files, samples, rejected = LAYOUTS[layout]
    found = survey(pack(write(tmp_path / "data", files)), {})
    assert found.format == name
    assert sorted(((e.label, e.subject, e.official_split) for e in found.kept), key=str) == sorted(samples, key=str)
    assert found.counts()["rejected"] == rejected


def test_each_face_of_a_group_photo_is_a_sample_with_its_box_in_pixels(tmp_path):
    rows = collected(workspace_at(tmp_path / "w", write(tmp_path / "data", LAYOUTS["yolo"][1])))
    happy, sad = rows[:2]
    assert happy["box"] == sad["other_boxes"] == pytest.approx([24, 36, 56, 84])
    assert sad["box"] == pytest.approx([96, 12, 144, 84])
    assert happy["clip"] == sad["clip"] is not None
    assert happy["content_hash"] != sad["content_hash"]
    assert happy["near_hash"] != sad["near_hash"]


def test_raf_db_originals_come_with_their_boxes(tmp_path):
    files = pictures("Image/original/train_00001.jpg") | {
        "EmoLabel/list_patition_label.txt": "train_00001.jpg 6",
        "Annotation/boundingbox/train_00001_boundingbox.txt": "10.5 20 90 100 ",
    }
    found = survey(write(tmp_path, files), {})
    assert (found.kind, found.kept[0].label, found.kept[0].box) == ("photos", "anger", (10.5, 20, 90, 100))


def test_votes_that_do_not_line_up_with_the_faces_are_refused(tmp_path):
    write(tmp_path, {"fer2013.csv": FER, "fer2013new.csv": f"{VOTES}Training,a,10,0,0,0,0,0,0,0,0,0\n"})
    with pytest.raises(BedsideError, match="1 rows of votes for 3 faces"):
        survey(tmp_path, {})


@pytest.mark.parametrize(
    ("files", "kind"),
    [
        ({"happy/a.png": picture(size=(48, 48))}, "face-crops"),
        (pictures("supine/a.png", "left/b.png"), "photos"),
        (pictures("left/a.png", "right/b.png"), "photos"),
    ],
)
def test_the_kind_is_worked_out(tmp_path, files, kind):
    assert survey(write(tmp_path, files), {}).kind == kind


def test_a_folder_that_the_subject_pattern_claims_is_not_a_class(tmp_path):
    write(tmp_path, pictures("p1/calm/a.png", "p2/tense/b.png", "stray/calm/c.png"))
    found = survey(tmp_path, {"subject_pattern": r"^(p\d+)/"})
    assert [(entry.subject, entry.label) for entry in found.kept] == [("p1", "calm"), ("p2", "tense")]
    assert found.counts()["rejected"] == {"subject_pattern does not match": 1}


@pytest.mark.skipif("BEDSIDE_DATA" not in os.environ, reason="BEDSIDE_DATA names no folder of real data")
@pytest.mark.parametrize(("name", "samples", "subjects"), [("london", 612, 102), ("cmu-faces.zip", 624, 20)])
def test_real_sets_have_their_published_counts(name, samples, subjects):
    path = Path(os.environ["BEDSIDE_DATA"], name)
    if not path.exists():
        pytest.skip(f"BEDSIDE_DATA has no {name}")
    counts = survey(path, {}).counts()
    assert (counts["samples"], counts["subjects"], counts["rejected"]) == (samples, subjects, {})


def test_hlppdats_numbers_may_end_in_a_zero_decimal(tmp_path):
    text = "FileName,Class,SubClass,SubjectId\n1.0,4.0,1.0,7.0\n2,2,1,7\n"
    found = survey(
        write(tmp_path, pictures("pressure_maps/01.png", "pressure_maps/02.png") | {"Targets.csv": text}), {}
    )
    assert [(one.label, one.subject) for one in found.kept + found.left_out] == [("prone", "7"), ("left", "7")]
