"""Odd data, and a workspace that changes during a review."""

import errno
import io
import shutil

import cv2
import numpy as np
import pytest
from PIL import Image

from bedside.access.paths import record_path
from bedside.core.errors import BedsideError
from bedside.core.files import read_json, write_json
from bedside.dataset.prompted import prompted_test_changes
from bedside.faces.scene import AMBIGUOUS
from bedside.models.probe.settings import Options
from bedside.pipeline.stamps import all_stamps, stale_stamps
from bedside.review.queues import KEPT
from bedside.review.ranking import by_encoder
from bedside.sources.labels import store
from bedside.sources.labels.round_trip import import_labels
from bedside.sources.originals import originals_of
from support.sources import encoded, picture, write, zipped
from support.ward import measurements_in


def set_params(ward, section, name, **given):
    params = read_json(ward.workspace.params_file)
    params[section][name] = params[section].get(name, {}) | given
    write_json(ward.workspace.params_file, params)


def add_source(ward, path, **source):
    set_params(ward, "sources", "new", **source)
    record_path(ward.workspace, "new", path)
    ward.run("collect", key="new")


def import_label(ward, file, label, by_model=False):
    table = write(ward.workspace.private, {"given.csv": f"path,label\n{file},{label}\n"}) / "given.csv"
    import_labels(ward.workspace, "ward", ward.params.sources["ward"], table, by_model)


def test_a_change_that_a_run_picked_up_after_its_check_is_rerun_once_undone(ward, review):
    def check():
        for name, stamp in all_stamps(ward.workspace, ward.params).items():
            write_json(ward.workspace.plan / f"{name}.json", stamp)

    check()
    review.change(ward.sample(ward.MISLABELLED), "label", label="positive")
    review.change(ward.sample(ward.CROWDED), "face", face=0)
    ward.run("collect", "locate")
    for _ in range(2):
        review.undo().raise_for_status()
    assert stale_stamps(ward.workspace, ward.params) == {"collect@ward", "locate@ward"}
    check()
    ward.run("collect", "locate")
    assert stale_stamps(ward.workspace, ward.params) == set()


def test_a_models_prompting_counts_in_a_revert_and_in_an_import(ward, review):
    set_params(ward, "datasets", "ward", split={"folds": 3})
    for file in (ward.MISLABELLED, "neutral/P0_0.jpg"):
        import_label(ward, file, "positive")
    review.change(ward.sample("neutral/P0_0.jpg"), "revert", "browse")
    for _ in range(2):
        review.change(ward.sample(ward.MISLABELLED), "revert", "mistakes")
    assert review.cards()[ward.MISLABELLED]["label"] == "neutral"
    assert prompted_test_changes(dataset := ward.params.dataset(ward.workspace, "ward")) == 1
    import_label(ward, ward.UNLABELLED, "positive", by_model=True)
    import_label(ward, ward.UNLABELLED, "positive")
    ward.run("collect")
    assert prompted_test_changes(dataset) == 2


def test_accepting_one_of_two_copies_settles_the_label_of_both(ward, serve, tmp_path):
    files = {"neutral/A1_0.png": picture(7), "positive/A2_0.png": picture(7), "positive/A3_0.png": picture(8)}
    add_source(ward, write(tmp_path / "new", files), subject_pattern=r"(A\d)_")
    review = serve("new")
    assert review.change(ward.sample("neutral/A1_0.png", "new"), "label", label="neutral") == 2
    assert [(card["label"], card["state"]) for card in review.cards().values()] == [
        ("neutral", "accepted"), ("neutral", "changed"), ("positive", "to review"),
    ]  # fmt: skip
    assert "prompted" not in store.labels_file(ward.workspace, "new").read_text()


def test_labelling_a_recording_leaves_its_excluded_frames_out(serve):
    review = serve("mats")
    frames = review.get("listing", file="sitting/m000_00.csv", reason=KEPT).json()["queue"]["samples"]

    def excluded():
        return [card["is_excluded"] for card in review.get("cards", samples=",".join(frames)).json()]

    review.change(frames[0], "exclude")
    review.change(frames[1], "label", label="left", whole_clip=True)
    assert excluded() == [True, False, False, False]
    review.change(frames[1], "exclude", whole_clip=True)
    review.change(frames[1], "label", label="left", whole_clip=True)
    assert not any(excluded())


def test_a_new_label_takes_the_next_key_and_a_mapped_one_is_no_typo(ward, review):
    def keys():
        return [label for label, _ in review.get("listing").json()["labels"]]

    assert keys() == ["neutral", "positive"]
    set_params(ward, "datasets", "ward", labels={"map": {"neutrals": "neutrals"}})
    for label in ("anger", "neutrals"):
        review.change(ward.sample(ward.MISLABELLED), "label", label=label)
        assert keys()[-1] == label
    assert keys() == ["neutral", "positive", "anger", "neutrals"]


def test_a_change_that_could_not_be_saved_is_not_shown(ward, review, monkeypatch):
    def full_disk(*_):
        raise OSError(errno.ENOSPC, "")

    monkeypatch.setattr(store, "write_text", full_disk)
    reply = review.attempt(ward.sample(ward.MISLABELLED), "exclude")
    assert "disk is full" in reply.json()["error"]
    assert not review.cards()[ward.MISLABELLED]["is_excluded"]


def test_an_undo_waits_for_a_source_that_is_disconnected(ward, review, tmp_path):
    review.change(sample := ward.sample(ward.MISLABELLED), "exclude")
    shutil.move(ward.photos, tmp_path / "away")
    assert "Connect their drive" in review.undo().json()["error"]
    shutil.move(tmp_path / "away", ward.photos)
    assert review.undo().json() == sample


def test_a_photo_whose_chosen_face_is_no_longer_found_shows_as_rejected(ward, review):
    review.change(ward.sample(ward.CROWDED), "face", face=0)
    assert review.cards()[ward.CROWDED]["reason"] is None
    stored = read_json(path := store.labels_file(ward.workspace, "ward"))
    next(iter(stored["labels"].values()))["face_xyxy"] = [200, 0, 280, 60]
    write_json(path, stored)
    assert review.cards()[ward.CROWDED]["reason"] == AMBIGUOUS


def test_a_withdrawal_also_hides_a_photo_that_its_table_now_rejects(ward, serve, tmp_path):
    table = "path,label,subject\na.png,neutral,A1\nb.png,neutral,A1\nc.png,neutral,A2\n"
    add_source(ward, write(tmp_path / "new", {"a.png": None, "b.png": None, "c.png": None, "labels.csv": table}))
    register = "subject,consent\nA1,withdrawn\nA2,yes\n"
    write(tmp_path / "new", {"labels.csv": f"{table}b.png,positive,A1\n", "consent.csv": register})
    assert list(serve("new").cards()) == ["c.png"]


def test_the_probe_stops_and_keeps_nothing_of_someone_who_leaves_while_it_measures(ward):
    dataset = ward.params.dataset(ward.workspace, "ward")
    rows = [ward.split()[file] for file in ("neutral/P0_0.jpg", "neutral/P1_0.jpg")]
    staying, leaving = (row["content_hash"] for row in rows)
    originals = originals_of(ward.workspace, dataset.sources, rows)
    measured = by_encoder(originals, Options(encoder="none"), dataset, iter([{staying, leaving}, {staying}]).__next__)
    with pytest.raises(BedsideError, match="Rank again"):
        next(measured)
    assert [key.partition(":")[0] for key in measurements_in(ward.workspace)] == [staying]


def test_a_turned_photo_and_a_video_are_shown_from_a_zip(ward, serve, tmp_path):
    sideways, exif = Image.new("L", (120, 80)), Image.Exif()
    sideways.paste(255, (0, 0, 60, 80))
    exif[0x0112] = 6  # Its left edge is the top.
    folder = write(tmp_path / "new", {"neutral/turned.jpg": encoded(sideways, "JPEG", exif=exif)})
    video = cv2.VideoWriter(str(folder / "neutral/film.avi"), cv2.VideoWriter.fourcc(*"MJPG"), 1, (96, 64))
    for level in (40, 120, 200):
        video.write(np.full((64, 96, 3), level, np.uint8))
    video.release()
    add_source(ward, zipped(folder), one_photo_per_person=True, frames_per_second=1)
    review = serve("new")
    *frames, photo = review.get("listing").json()["queue"]["samples"]

    def shown(sample):
        return Image.open(io.BytesIO(review.get(f"picture/{sample}/original").content)).convert("L")

    assert [shown(frames[at]).getpixel((0, 0)) for at in (2, 0, 1)] == pytest.approx([200, 40, 120], abs=4)
    assert shown(photo).size == tuple(review.cards()["wrapper/neutral/turned.jpg"]["geometry"]["size_wh"]) == (80, 120)
    assert shown(photo).getpixel((70, 10)) > 200 > shown(photo).getpixel((10, 110))
    assert review.change(frames[0], "exclude", whole_clip=True) == 3
