"""Boxes, their classes and their splits, as annotation tools and detectors write them. Pictures are 160 x 120."""

import json
from pathlib import Path

import pytest

from bedside.core.errors import BedsideError
from bedside.sources.survey import survey
from support.sources import pictures, write, zipped

LINE, PIXELS = "0.25 0.5 0.25 0.5", (20, 30, 60, 90)
LANDMARKS = "0.2 0.4 0.3 0.4 0.25 0.5 0.21 0.65 0.29 0.65"
CORNERS = "0.125 0.25 0.375 0.25 0.375 0.75 0.125 0.75"
TENSORFLOW = "filename,width,height,class,xmin,ymin,xmax,ymax\n"
AFFECTNET = "subDirectory_filePath,face_x,face_y,face_width,face_height,facial_landmarks,expression,valence,arousal\n"


def read(tmp_path, files, **settings):
    return survey(write(tmp_path / "data", files), settings)


def coco(*names, size=(160, 120), box=(20, 30, 40, 60), label="happy", **more):
    images = [{"id": name, "file_name": name, "width": size[0], "height": size[1]} for name in names]
    boxes = [{"image_id": name, "category_id": 1, "bbox": box, **more} for name in names]
    return json.dumps({"images": images, "annotations": boxes, "categories": [{"id": 1, "name": label}]})


def boxed(*stems, number=0):
    return pictures(*(f"{stem}.jpg" for stem in stems)) | {
        f"{stem.replace('images/', 'labels/')}.txt": f"{number} {LINE}" for stem in stems
    }


@pytest.mark.parametrize(
    ("line", "shape", "origin"),
    [
        (LINE, "", None),
        (f"{LINE} {LANDMARKS}", "kpt_shape: [5, 2]", None),
        (LINE + " -1" * 10, "kpt_shape: [5, 2]", None),
        (f"{CORNERS} 0.2 0.5", "task: segment", None),
        ("0.125 0.25 0.375 0.25 0.2 0.75", "task: segment", None),
        (LINE + " 0.2 0.4 2" * 4 + " 0 0 0", "", None),
        (f"{LINE} 0.2 0.4 0.3 0.4", "kpt_shape: [2, 2]", None),
        (CORNERS, "", None),
        *[
            (f"{start} {end}", shape, "model-labelled")
            for start, shape in ((LINE, ""), (CORNERS, ""), (f"{LINE} {LANDMARKS}", "kpt_shape: [5, 2]"))
            for end in ("0.31", "0.91 3", "0.91 1")
        ],
        (f"{LINE} 0.2 0.4 0.3 0.4 0.9", "kpt_shape: [2, 2]", "model-labelled"),
    ],
)
def test_what_follows_a_yolo_box_leaves_it_as_it_is(tmp_path, line, shape, origin):
    (face,) = read(tmp_path, {"a.jpg": None, "a.txt": f"0 {line}", "data.yaml": f"names: [happy]\n{shape}"}).kept
    assert (face.box, face.label_origin) == (PIXELS, origin)


def test_lines_whose_lengths_vary_are_polygons(tmp_path):
    outlines = {f"{more}.txt": f"0 {CORNERS}" + " 0.2 0.5" * more for more in (1, 3)}
    found = read(tmp_path, pictures("1.jpg", "3.jpg") | outlines | {"classes.txt": "happy"})
    assert [face.box for face in found.kept] == [PIXELS, PIXELS]


@pytest.mark.parametrize("other", ["", f"0 {LINE}", f"0 {LINE} {LANDMARKS} 0.9\n0 {LINE}"])
def test_lines_that_could_be_keypoints_or_polygons_are_asked_about(tmp_path, other):
    with pytest.raises(BedsideError, match=r"task: segment.*kpt_shape"):
        read(tmp_path, pictures("a.jpg", "b.jpg") | {"a.txt": f"0 {LINE} {LANDMARKS}", "b.txt": other, **NAMES})


def test_each_folder_has_its_own_classes(tmp_path):
    files = boxed("mon/a") | boxed("tue/images/b", number=1) | boxed("wed/c", number=2)
    files |= {"mon/classes.txt": "happy\nsad", "tue/labels/classes.txt": "sad\nhappy", "classes.txt": "a\nb\nhappy"}
    assert read(tmp_path, files).labels == {"happy": 3}


@pytest.mark.parametrize("other", [{"data.yaml": "names: [sad, happy]"}, boxed("tue/b") | {"wed/classes.txt": "sad"}])
def test_class_lists_that_disagree_about_a_box_stop_the_run(tmp_path, other):
    with pytest.raises(BedsideError, match="disagree about class 0"):
        read(tmp_path, boxed("mon/a") | {"mon/classes.txt": "happy\nsad"} | other)


@pytest.mark.parametrize("layout", ["coco", "table"])
@pytest.mark.parametrize(
    ("size", "box", "expected"),
    [
        ((640, 480), (80, 120, 160, 240), PIXELS),
        ((80, 60), (10, 15, 20, 30), PIXELS),
        ((1001, 750), (125, 187, 250, 375), PIXELS),
        ((0, 0), (20, 30, 40, 60), PIXELS),
        ((160, 120), (130, 30, 40, 60), (130, 30, 160, 90)),
        ((160, 120), (150, 30, 40, 60), "box is mostly outside its image"),
        ((120, 160), (20, 30, 40, 60), "image has other proportions than when it was annotated"),
        ((160, 160), (20, 30, 40, 60), "image has other proportions than when it was annotated"),
    ],
)
def test_a_box_is_checked_against_its_picture(tmp_path, layout, size, box, expected):
    row = ",".join(map(str, ["a.jpg", *size, "happy", *box[:2], box[0] + box[2], box[1] + box[3]]))
    listing = {"a.json": coco("a.jpg", size=size, box=box)} if layout == "coco" else {"a.csv": TENSORFLOW + row}
    found = read(tmp_path, pictures("a.jpg") | listing)
    assert [one.reason or one.box for one in found.kept + found.left_out] == [pytest.approx(expected, abs=0.2)]


def test_a_detectors_boxes_are_model_labelled_and_never_replace_a_persons(tmp_path):
    files = pictures("a.jpg", "b.jpg") | {
        "detected.json": coco("a.jpg", "b.jpg", label="sad", score=0.4),
        "drawn.json": coco("a.jpg", score=1),
        "results.json": '[{"image_id": 1, "category_id": 1, "score": 0.5}]',
    }
    assert [(one.label, one.label_origin) for one in read(tmp_path, files).kept] == [
        ("happy", None),
        ("sad", "model-labelled"),
    ]


def test_a_confidence_beside_a_box_marks_a_model(tmp_path):
    text = "image,label,x_min,y_min,x_max,y_max,confidence\na.jpg,sad,0.125,0.25,0.375,0.75,0.8"
    (face,) = read(tmp_path, {"a.jpg": None, "a.csv": text}).kept
    assert (face.box, face.label_origin) == (PIXELS, "model-labelled")


@pytest.mark.parametrize(("consent", "labels"), [("yes", {"happy": 1, "sad": 1}), ("withdrawn", {})])
def test_a_refusal_beside_one_box_holds_for_the_whole_picture(tmp_path, consent, labels):
    text = f"path,label,xmin,ymin,xmax,ymax,consent\na.jpg,happy,1,1,50,50,yes\na.jpg,sad,60,1,99,50,{consent}"
    assert read(tmp_path, {"a.jpg": None, "a.csv": text}).labels == labels


@pytest.mark.parametrize("numbers", ["1.600;1.200;happy;10;10;1.050;900", "1600;1200;happy;10;10;1,050;900"])
def test_a_number_that_may_have_its_thousands_set_apart_is_not_guessed(tmp_path, numbers):
    text = f"{TENSORFLOW.replace(',', ';')}a.jpg;{numbers}"
    assert read(tmp_path, {"a.jpg": None, "a.csv": text}).rejected == {"annotation is damaged": 1}


NAMES = {"classes.txt": "happy"}
TWO = pictures("train/a.jpg", "valid/b.jpg")
# In each, the first picture by name is for training and the second for validation.
SPLITS = {
    "lists named in data.yaml": boxed("images/a", "images/b")
    | {"data.yaml": "names: [happy]\ntrain: x.txt\nval: [y.txt]", "x.txt": "./images/a.jpg", "y.txt": "images/b.jpg\n"},
    "lists from another computer": boxed("obj/a", "obj/b")
    | {"train.txt": "/content/set/images/a.jpg", "val.txt": "D:\\set\\obj\\b.jpg\r\n", **NAMES},
    "a picture in both lists": boxed("a", "b") | {"train.txt": "a.jpg", "val.txt": "a.jpg\nb.jpg", **NAMES},
    "folders named in data.yaml": boxed("images/mon/a", "images/tue/a")
    | {"data.yaml": "names: [happy]\ntrain: ../images/mon\nval: /old/tue"},
    "folders in another letter case": boxed("images/Mon/a", "images/tue/a")
    | {"data.yaml": "names: [happy]\ntrain: images/mon\nval: Images/TUE"},
    "cvat": boxed("obj_Train_data/a", "obj_Validation_data/a") | {"obj.names": "happy"},
    "cvat divided by lists": boxed("obj_train_data/a", "obj_train_data/b")
    | {"obj.names": "happy", "obj.data": "classes = 1\ntrain = data/train.txt\nvalid = data/held.txt\n"}
    | {"train.txt": "data/obj_train_data/a.jpg", "held.txt": "data/obj_train_data/b.jpg"},
    "cvat coco": pictures("images/Train_1/a.jpg", "images/Validation ward/a.jpg")
    | {f"annotations/instances_{name}.json": coco("a.jpg") for name in ("Train_1", "Validation ward")},
    "roboflow darknet": boxed("train/a", "valid/b")
    | {f"{name}/_darknet.labels": "happy" for name in ("train", "valid")},
    "roboflow tensorflow": TWO
    | {f"{file[:-5]}_annotations.csv": f"{TENSORFLOW}{file[-5:]},160,120,happy,20,30,60,90" for file in TWO},
    "roboflow retinanet": TWO | {f"{file[:-5]}_annotations.csv": f"{file[-5:]},20,30,60,90,happy" for file in TWO},
    "roboflow classes": TWO | {f"{file[:-5]}_classes.csv": f"filename, sad, happy\n{file[-5:]}, 0, 1" for file in TWO},
}


@pytest.mark.parametrize("pack", [Path, zipped])
@pytest.mark.parametrize("export", SPLITS)
def test_an_export_keeps_its_splits_and_files(tmp_path, export, pack):
    found = survey(pack(write(tmp_path / "test_data", SPLITS[export])), {})
    assert [(one.label, one.official_split) for one in found.kept] == [("happy", "train"), ("happy", "val")]
    assert {one.box for one in found.kept} == {None if export == "roboflow classes" else PIXELS}
    assert found.rejected == {}


def test_a_list_means_the_sets_own_copy_and_reports_what_is_missing(tmp_path):
    original = write(tmp_path / "original", pictures("images/a.jpg"))
    found = read(tmp_path, boxed("images/a") | NAMES | {"val.txt": f"{original}/images/a.jpg\nimages/b.jpg"})
    assert [(one.file, one.official_split) for one in found.kept] == [("images/a.jpg", "val")]
    assert found.rejected == {"file is missing": 1}


def test_a_coco_subset_never_takes_anothers_picture(tmp_path):
    files = pictures("images/ann/1.jpg", "images/bo/2.jpg") | {"annotations/instances_ann.json": coco("1.jpg", "2.jpg")}
    found = read(tmp_path, files)
    assert [one.file for one in found.kept] == ["images/ann/1.jpg"]
    assert found.rejected == {"file is missing": 1, "not in the table": 1}


COPIES = ("train/a_jpg.rf.01", "valid/a_jpg.rf.02", "valid/b_jpg.rf.03")


@pytest.mark.parametrize(
    "listing",
    [
        {},
        boxed(*COPIES) | NAMES,
        {"a.json": coco(*(f"{stem}.jpg" for stem in COPIES))},
        {"a.csv": "path,label\n" + "".join(f"{stem}.jpg,happy\n" for stem in COPIES)},
    ],
    ids=["folders", "yolo", "coco", "sheet"],
)
def test_roboflows_copies_of_a_picture_are_one_clip(tmp_path, listing):
    found = read(tmp_path, pictures(*(f"{stem}.jpg" for stem in COPIES)) | listing)
    assert [one.clip for one in found.kept] == ["a_jpg", "a_jpg", "b_jpg"]
    assert found.clips_across_splits == 1


def test_two_peoples_copies_of_one_name_are_not_joined(tmp_path):
    found = read(tmp_path, pictures("P1/1.rf.a.jpg", "P1/1.rf.b.jpg", "P2/1.rf.c.jpg"), subject_pattern=r"(P\d)/")
    assert found.kept[0].clip == found.kept[1].clip != found.kept[2].clip


def test_a_picture_with_several_ticks_has_no_one_class(tmp_path):
    text = "filename, Unlabeled, happy, sad\na.jpg, 0, 1, 1\nb.jpg, 1, 0, 0"
    found = read(tmp_path, pictures("a.jpg", "b.jpg") | {"_classes.csv": text})
    assert (found.samples, found.labels, found.rejected) == (1, {}, {"has several labels": 1})


@pytest.mark.parametrize("header", [AFFECTNET, AFFECTNET.upper(), "", "sep=,\n"])
def test_affectnets_lists_need_no_header(tmp_path, header):
    files = pictures("photos/1/a.jpg", "photos/2/b.jpg", "photos/2/c.jpg") | {
        "training.csv": f"{header}1/a.jpg,20,30,40,60,1.5;2;3;4,1,0.5,0.1\n",
        "validation.csv": "2/b.jpg,20,30,40,60,1.5;2;3;4,2,-0.5,0.1\n",
    }
    found = read(tmp_path, files)
    assert [(one.label, one.official_split, one.box) for one in found.kept] == [
        ("happiness", "train", PIXELS),
        ("sadness", "test", PIXELS),
    ]
    assert found.rejected == {"not in the table": 1}
    with pytest.raises(BedsideError, match=r"validation\.csv has no rows, or other columns"):
        read(tmp_path, {"validation.csv": "2/b.jpg,2\n"})


@pytest.mark.parametrize(
    ("written", "file", "is_found"),
    [
        ("..\\..\\server\\media\\upload\\2\\1a2b3c4d-a.jpg", "images/1a2b3c4d-a.jpg", True),
        ("http://localhost:8080/data/upload/2/1a2b3c4d-a.jpg", "images/1a2b3c4d-a.jpg", True),
        ("/data/local-files/?d=ward/P01/a%20b.jpg", "P01/a b.jpg", True),
        ("/data/local-files/?d=ward/P01/a.jpg", "P02/a.jpg", False),
        ("/data/upload/2/1a2b3c4d-a.jpg", "P02/a.jpg", False),
        ("/data/upload/2/a.jpg", "P02/a.jpg", False),
    ],
)
@pytest.mark.parametrize("layout", ["coco", "table"])
def test_label_studios_address_finds_the_file_and_no_namesake(tmp_path, layout, written, file, is_found):
    listing = {"a.json": coco(written)} if layout == "coco" else {"a.csv": f"image,label\n{written},happy"}
    assert [one.file for one in read(tmp_path, pictures(file) | listing).kept] == [file] * is_found


@pytest.mark.parametrize("pack", [Path, zipped])
def test_a_source_of_ignored_files_says_which_and_why(tmp_path, pack):
    found = survey(pack(write(tmp_path / "data", {"a.XML": "<a/>", ".photos/b.jpg": None})), {})
    assert {one.file.removeprefix("wrapper/"): one.reason for one in found.left_out} == {
        "a.XML": "not read by the folders format (.xml file)",
        ".photos/b.jpg": "hidden or system file",
    }


def test_coco_numbers_may_be_text_and_a_null_is_no_class(tmp_path):
    text = coco("a.jpg", box=("20", "30", "40", "60"), category_id="1", iscrowd="0")
    found = read(tmp_path, pictures("a.jpg", "b.jpg") | {"a.json": text, "b.json": coco("b.jpg", label=None)})
    assert ([face.box for face in found.kept], found.labels) == ([PIXELS], {"happy": 1})


@pytest.mark.parametrize(
    ("rows", "faces"),
    [
        (["calm,open,20", "pain,shut,80", "calm,open,20"], [("calm", "open", 20), ("pain", "shut", 80)]),
        (["calm,open,20", ",shut,80"], [("calm", "open", 20), (None, "shut", 80)]),
        ([",,20"], [(None, None, 20)]),
        (["calm,open,20", "calm,shut,20"], []),
    ],
)
def test_a_rows_box_holds_whatever_its_labels(tmp_path, rows, faces):
    text = "path,face,eyes,xmin,ymin,xmax,ymax\n" + "".join(f"a.jpg,{row},30,120,90\n" for row in rows)
    found = read(tmp_path, {"a.jpg": None, "a.csv": text}, label_column="face", other_label_columns=["eyes"])
    assert [(one.label, one.label_cells["eyes"], one.box[0]) for one in found.kept] == faces


@pytest.mark.parametrize("title", ["", "sep=,\n", "Ward 3,spring,,,,\n\n"])
def test_a_table_without_a_header_keeps_first_rows_that_have_blanks(tmp_path, title):
    text = f"{title}a.jpg\nb.jpg,,,,,\nc.jpg,20,30,,90,sad\nd.jpg,20,30,60,90,happy\n"
    found = read(tmp_path, pictures("a.jpg", "b.jpg", "c.jpg", "d.jpg") | {"_annotations.csv": text})
    assert [(one.file, one.label) for one in found.kept] == [("a.jpg", None), ("b.jpg", None), ("d.jpg", "happy")]
    assert found.rejected == {"annotation is damaged": 1}


@pytest.mark.parametrize(("column", "origin"), [("score", None), ("label", "model-labelled")])
def test_a_score_that_is_the_label_is_no_confidence(tmp_path, column, origin):
    text = "path,label,score,xmin,ymin,xmax,ymax\na.jpg,sad,0.5,20,30,60,90"
    (face,) = read(tmp_path, {"a.jpg": None, "a.csv": text}, label_column=column, unrelated_columns="label").kept
    assert (face.box, face.label_origin) == (PIXELS, origin)
