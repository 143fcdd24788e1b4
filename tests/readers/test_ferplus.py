"""FER+'s pictures and votes, with the oddities of real copies."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bedside.core.errors import BedsideError
from bedside.media.table import TableRow
from bedside.readers.entry import Entry
from bedside.readers.layouts.ferplus import voted_on
from bedside.readers.settings import Source
from bedside.sources.labels.store import GivenLabels, LabelDecision
from bedside.sources.survey import survey
from support.sources import collected, params_with, pictures, workspace_at, write, zipped

HEADER = "Usage,Image name,neutral,happiness,surprise,sadness,anger,disgust,fear,contempt,unknown,NF\n"
VOTES = HEADER + (
    "Training,fer1.png,1,6,2,0,0,0,0,0,1,0\n"
    "Training,fer2.png,5,5,0,0,0,0,0,0,0,0\n"
    "Training,,0,0,0,0,0,0,0,0,0,10\n"
    "Training,,0,0,0,0,0,0,0,0,0,10\n"
    "Training,fer1.png,1,6,2,0,0,0,0,0,1,0\n"
    "Training,fer3.png,10,0,0,0,0,0,0,0,0,0\n"
    "Training,fer4.png,9,1,0,0,0,0,0,0,0,0\n"
    "Training,fer4.png,8,2,0,0,0,0,0,0,0,0\n"
    "Training,fer5.png,2,0,0,0,0,0,0,0,8,0\n"
    "PublicTest,fer7.png,1,1,1,4,3,0,0,0,0,0\n"
)
PICTURES = pictures(*(f"FER2013Train/fer{number}.png" for number in (1, 2, 4, 5, 6)), "FER2013Valid/fer7.png")
FILES = PICTURES | {"fer2013new.csv": VOTES, "LICENSE.md": "MIT"}
RESAVED = "\ufeffFER+ votes\r\n\r\n" + VOTES.upper().replace(",6,", ",6.0,").replace(",", ";").replace("\n", "\r\n")


@pytest.mark.parametrize("votes", [VOTES, RESAVED], ids=["as published", "saved again"])
@pytest.mark.parametrize("is_zipped", [False, True])
def test_every_picture_and_every_row_is_accounted_for(tmp_path, votes, is_zipped):
    folder = write(tmp_path / "data", FILES | {"fer2013new.csv": votes})
    found = survey(zipped(folder) if is_zipped else folder, {})
    assert (found.format, found.is_anonymous_benchmark) == ("ferplus", True)
    assert [(one.label, one.official_split, one.votes, one.attributes) for one in found.kept] == [
        ("happiness", "train", {"happiness": 6, "neutral": 1, "surprise": 2}, {}),
        ("sadness", "test", {"anger": 3, "happiness": 1, "neutral": 1, "sadness": 4, "surprise": 1}, {}),
    ]
    assert found.rejected == {
        "listed twice with different votes": 1,
        "no majority among the votes": 1,
        "not an expression": 1,
        "not in the table": 1,
        "votes without a picture": 3,
    }


def test_both_test_sets_are_tested_on_and_told_apart(tmp_path):
    more = {"fer2013new.csv": f"{VOTES}PrivateTest,fer8.png,10,0,0,0,0,0,0,0,0,0\n", "FER2013Test/fer8.png": None}
    tested = [one for one in survey(write(tmp_path, FILES | more), {}).kept if one.official_split == "test"]
    assert [one.attributes for one in tested] == [{"test_set": "private"}, {"test_set": "public"}]


def test_either_half_alone_is_explained(tmp_path):
    with pytest.raises(BedsideError, match="pictures are not"):
        survey(write(tmp_path / "a", FILES) / "fer2013new.csv", {})
    with pytest.raises(BedsideError, match="votes are not here"):
        survey(write(tmp_path / "b", PICTURES), {"format": "ferplus"})


def test_votes_beside_the_table_of_pixels_reach_the_manifest(tmp_path):
    faces = f"emotion,pixels,Usage\n0,{' '.join(['9'] * 48 * 48)},Training\n"
    files = {"fer2013.csv": faces, "fer2013new.csv": f"{HEADER}Training,a.png,3,7,0,0,0,0,0,0,0,0\n"}
    (row,) = collected(workspace_at(tmp_path / "w", write(tmp_path / "data", files)))
    assert (row["label"], json.loads(row["votes"])) == ("happiness", {"happiness": 7, "neutral": 3})


def test_a_corrected_label_overrules_the_votes(tmp_path):
    workspace = workspace_at(tmp_path / "w", folder := write(tmp_path / "data", FILES))
    labels = GivenLabels(workspace, "ward", params_with().sources["ward"])
    with labels.editing():
        labels.decide(survey(folder, {}).kept[0].sha256, LabelDecision("surprise", "human-labelled"))
    rows = collected(workspace)
    assert len({row["sample"] for row in rows}) == 9
    assert {row["label"]: bool(row["votes"]) for row in rows if not row["reason"]} == {
        "surprise": False,
        "sadness": True,
    }


@given(st.lists(st.sampled_from(HEADER.lower().strip().split(",")[2:][::2]), min_size=10, max_size=10))
def test_a_label_has_more_of_the_shared_votes_than_all_others_together(ballots):
    cells = {name: str(ballots.count(name)) for name in HEADER.lower().strip().split(",")}
    entry = voted_on(Entry("a.png"), TableRow(2, cells), Source())
    shared = [name for name in ballots if ballots.count(name) > 1]
    winners = {name for name in shared if shared.count(name) > len(shared) - shared.count(name)} - {"unknown"}
    assert {entry.label} - {None} == winners
    assert bool(entry.reason) != bool(entry.votes)


@pytest.mark.parametrize(("usage", "labels"), [("Training", {"happiness": 1}), ("PublicTest", {})])
def test_split_votes_keep_only_training_faces(tmp_path, usage, labels):
    write(tmp_path, {"fer2013new.csv": f"{HEADER}{usage},a.png,3,4,3,0,0,0,0,0,0,0\n", "a.png": None})
    assert (survey(tmp_path, {}).labels, survey(tmp_path, {"split_votes": True}).labels) == ({}, labels)


def test_fer2013s_numbers_may_have_been_saved_with_a_decimal_point(tmp_path):
    write(tmp_path, {"fer2013.csv": f"emotion,pixels,Usage\n3.0,{' '.join(['7'] * 48 * 48)},Training\n"})
    assert survey(tmp_path, {}).labels == {"happiness": 1}
