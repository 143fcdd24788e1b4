import io
import os
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from bedside.core.errors import BedsideError, Rejected
from bedside.sources.files import frames
from bedside.sources.files.tree import Tree
from bedside.sources.layouts import mat, pmd
from bedside.sources.phantoms import mats as phantom_mats
from bedside.sources.settings import Source
from support.sources import collected, workspace_at, write, zipped

GRID = (5, 4)
TWO = np.arange(40).reshape(2, *GRID) * 7 % 31 / 2
LINES = TWO.reshape(2, -1)
NAMES = ",".join(f"s{index}" for index in range(20))


def text(values, separator=",", before=lambda number: "", end="\n"):
    return "".join(before(n) + separator.join(f"{v:g}" for v in row) + end for n, row in enumerate(values))


def npy(values):
    np.save(buffer := io.BytesIO(), values)
    return buffer.getvalue()


def recording(subject, posture="supine"):
    return phantom_mats.record(subject, posture)


@pytest.mark.parametrize(
    "saved",
    [
        text(LINES),
        text(LINES, "\t", end="\t\r\n"),
        text(LINES, "  ", before=lambda n: " "),
        text(LINES, ";").replace(".", ","),
        text(LINES, " ").replace(".", ","),
        text(LINES, '","', before=lambda n: '"', end='"\n'),
        f"\ufeffWard 3, bed 12\n\n{NAMES}\n,,,\n" + text(LINES, ", "),
        "," + text([range(20)]) + text(LINES, before=lambda n: f"{n},"),
        text(LINES, before=lambda n: f"2024-03-01 10:00:0{n},"),
        text(LINES, before=lambda n: f"170928720{n}.5,{n},"),
        text(LINES, before=lambda n: f"10:00:0{n},") + "Total," + text([LINES.sum(axis=0)]),
        f"Frame 1\n{text(TWO[0])}\nFrame 2\n{text(TWO[1])}",
    ],
)
def test_a_recording_reads_the_same_however_it_was_saved(saved):
    np.testing.assert_array_equal(frames.from_text(saved.encode(), GRID), TWO)


@given(arrays(np.int16, (3, *GRID), elements=st.integers(0, 2000).map(lambda n: 2 * n)), st.sampled_from(",;\t |"))
def test_any_readings_survive_either_layout(values, separator):
    for width in (4, 20):
        saved = text(values.reshape(-1, width), separator).encode()
        np.testing.assert_array_equal(frames.from_text(saved, GRID), values)


@given(st.text('0123456789.,;-e" \t\nx\0', max_size=200))
def test_any_text_gives_frames_or_a_reason(saved):
    try:
        assert frames.from_text(saved.encode(), GRID).shape[1:] == GRID
    except Rejected as reason:
        assert str(reason)


@pytest.mark.parametrize(
    ("saved", "words"),
    [
        (text(np.tile(TWO[0].T, (5, 1))).encode(), "hold 5 values, where `grid` needs 4 or 20"),
        (text(TWO[0][:-1]).encode(), "whole frames of 5 rows"),
        (b"1.204;37;0;950\n" * 5, "thousands separator"),
        (text(LINES).encode("utf-16"), "`encoding`"),
        (NAMES.encode(), "no rows of numbers"),
    ],
)
def test_what_cannot_be_read_says_why(saved, words):
    with pytest.raises(Rejected, match=words):
        frames.from_text(saved, GRID)


@pytest.mark.parametrize(("values", "grid"), [(TWO, None), (TWO, GRID), (LINES, GRID), (TWO[..., None], None)])
def test_arrays_are_stacks_or_rows_of_frames(values, grid):
    np.testing.assert_array_equal(frames.from_npy(npy(values), grid), TWO)


@pytest.mark.parametrize(
    ("data", "grid"),
    [
        (npy(np.array([{}])), None),
        (b"", None),
        (npy(TWO)[:-9], None),
        (npy(TWO), (4, 5)),
        (npy(np.ones((9, 2048))), None),
    ],
)
def test_pickled_damaged_and_misshapen_arrays_are_refused(data, grid):
    with pytest.raises(Rejected):
        frames.from_npy(data, grid)


def test_a_line_cut_short_costs_only_its_own_frame(tmp_path):
    tree = Tree(write(tmp_path, {"a.csv": text(recording(0).reshape(4, -1))[:-900]}))
    *whole, cut = mat.parts(tree, "a.csv", Source(kind="frames", grid=(64, 32)))
    np.testing.assert_array_equal(whole, recording(0)[:3])
    assert str(cut) == "frame has missing values"


def test_own_recordings_take_labels_from_folders(tmp_path):
    files = {
        "Left/ann.CSV": text(recording(0, "left").reshape(-1, 32)),
        "supine/bob.npy": npy(recording(1)),
        "README.txt": "Recorded in 2024",
    }
    workspace = workspace_at(tmp_path / "workspace", write(tmp_path / "mat", files))
    rows = collected(workspace, kind="frames", grid=[64, 32], subject_pattern=r"(\w+)\.")
    found = Counter((row["label"], row["subject_name"], row["height"], row["reason"]) for row in rows)
    assert found == {("left", "ann", 64, None): 4, ("supine", "bob", 64, None): 4}


def test_text_recordings_ask_for_the_grid(tmp_path):
    with pytest.raises(BedsideError, match="--grid 64x32"):
        mat.entries(Tree(write(tmp_path, {"left/a.csv": text(LINES)})), Source(kind="frames"))


@pytest.mark.parametrize("files", [{"left/a.png": None, "sizes.csv": text(LINES)}, {"notes.txt": "Photos follow"}])
def test_a_table_or_a_note_is_not_a_mat(tmp_path, files):
    assert not mat.recognises(Tree(write(tmp_path, files)))


def test_numbered_files_alone_do_not_get_the_posture_names_of_pmd(tmp_path):
    assert not pmd.recognises(Tree(write(tmp_path, {"S1/1.txt": "", "S1/2.txt": ""})))


@pytest.mark.parametrize("packed", [Path, zipped])
def test_both_pmd_experiments_are_read(tmp_path, packed):
    first = np.vstack([np.zeros(2048), recording(0).reshape(4, -1)])
    files = {
        "experiment-i/S12/14.txt": text(first, "\t", end="\t\r\n"),
        "experiment-ii/S3/Air_Mat/Matrix_Air_B10.txt": text(recording(1)[0, :, 2:29], " "),
    }
    workspace = workspace_at(tmp_path / "workspace", packed(write(tmp_path / "pmd", files)))

    def summary(**source):
        rows = collected(workspace, kind="frames", **source)
        return Counter((row["label"], row["subject_name"].upper(), row["reason"] or row["width"]) for row in rows)

    assert summary() == {("left-fetal", "S12", 32): 4, ("left-fetal", "S12", "empty frame"): 1}
    assert summary(pmd_experiment=2) == {("b10", "S3", 27): 1}


def test_phantom_mats_pass_through_the_ordinary_reader(tmp_path):
    phantom = {"subjects": 3, "samples_per_class": 1}
    rows = collected(workspace_at(tmp_path), kind="frames", phantom=phantom, grid=[64, 32], public=True)
    assert Counter(row["reason"] for row in rows) == {None: 3 * 8 * 4, "empty frame": 3 * 8}
    assert len({row["subject"] for row in rows}) == 3


@pytest.mark.skipif(not os.environ.get("BEDSIDE_DATA"), reason="BEDSIDE_DATA does not name a folder with pmd.zip")
def test_the_oddest_real_recordings_lose_their_start_and_nothing_else():
    tree = Tree(Path(os.environ["BEDSIDE_DATA"], "pmd.zip"))
    noise, empty = "start-up noise", "empty frame"
    expected = {"S7/1": [empty, noise, *[empty] * 13], "S7/9": [empty, noise, noise, noise], "S1/1": [empty, noise]}
    for name, reasons in expected.items():
        parts = pmd.parts(tree, tree.matches(rf"{name}\.txt")[0].string, Source())
        assert parts[: len(reasons)] == reasons
        assert all(part.shape == (64, 32) for part in parts[len(reasons) :])
