import io
import os
import tracemalloc
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image

from bedside.core.errors import BedsideError, Rejected
from bedside.media.mats import arrays as array_files
from bedside.media.mats import text as text_files
from bedside.media.mats.quality import EMPTY, INCOMPLETE, NOISE
from bedside.media.streams import numbered
from bedside.media.tree import Tree
from bedside.readers.layouts import mat, pmd
from bedside.readers.settings import Source
from bedside.sources.originals import originals_of
from bedside.sources.phantoms import mats as phantom_mats
from bedside.sources.survey import inspect
from support.sources import collected, params_with, workspace_at, write, zipped

GRID = (5, 4)
TWO = np.arange(40).reshape(2, *GRID) * 7 % 31 / 2
LINES = TWO.reshape(2, -1)
NAMES = ",".join(f"s{index}" for index in range(20))


def text(values, separator=",", before=lambda number: "", end="\n"):
    return "".join(before(n) + separator.join(f"{v:g}" for v in row) + end for n, row in enumerate(values))


def npy(values):
    np.save(buffer := io.BytesIO(), values)
    return buffer.getvalue()


def frames_of(saved, grid=GRID):
    data = saved if isinstance(saved, bytes) else saved.encode()
    return list(text_files.frames_in(io.TextIOWrapper(io.BytesIO(data), "utf-8"), grid, None))


def read(saved, grid=GRID):
    return np.array([frame.read() for frame in frames_of(saved, grid)])


def read_array(data, grid):
    return np.array([frame.read() for frame in array_files.frames_in(io.BytesIO(data), grid, None)])


def judged(opened):
    return [str(part) if isinstance(part, Rejected) else part for _, part in numbered(opened, 1)]


def xsensor(*sensors):
    """Each frame has a matrix of each sensor, and then a region's readings."""
    lines = ["Units:,mmHg"]
    for number in range(2):
        lines += [f"FRAME,{number + 1}", "Date,2026-03-14", f"Time,22:00:0{number}"]
        for frames in sensors:
            rows, columns = frames[number].shape
            lines += ["SENSOR,bed", f"Rows,{rows}", f"Columns,{columns}", "SENSELS", text(frames[number])]
            lines += ["GROUP,1", "Name,Sacrum", "Cells,8", "SENSELS", "9,7,9,7", "7,9,7,9"]
    return "\r\n".join(lines)


def tekscan(frames):
    lines = ["DATA_TYPE MOVIE", "ROWS 5", "COLS 4", "SECONDS_PER_FRAME 0.5", "ASCII_DATA @@"]
    lines += [
        f"\nFrame {number}\n{text(frame).replace('nan', 'B')}" for number, frame in zip((1, 4), frames, strict=True)
    ]
    return "\n".join([*lines, "@@"])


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
        text(TWO.reshape(-1, 4), end="\n\n"),
        text(TWO.reshape(-1, 4), before=lambda n: "\n" * (n == 3)),
        text(TWO.reshape(-1, 4), before=lambda n: f"{n % 5 + 1},"),
        text(TWO.reshape(-1, 4), before=lambda n: f"{n % 5 + 1},", end="\n\n"),
        text(TWO.reshape(-1, 4), before=lambda n: "0,1,2,3\n" * (n % 5 == 0)),
        text(TWO.reshape(-1, 4), before=lambda n: f"03:00:0{n // 5}.120 -> "),
        f"bed,{NAMES},posture,total\n" + text(LINES, before=lambda n: "12,", end=",left,88\n"),
        text(LINES, before=lambda n: "DATA: [", end="]\n"),
        "Group: control\nRows: 2\nColumns: 20\n" + text(LINES),
        "Mat: bed 3\nSensor: A\n" + text(TWO.reshape(-1, 4)),
        text(LINES, end=",1773525600\n"),
        ",".join(sorted(NAMES.split(","))) + "\n" + text(LINES[:, sorted(range(20), key=str)]),
        "c3,c1,c4,c2\n" + text(TWO.reshape(-1, 4)[:, [2, 0, 3, 1]]),
        xsensor(TWO),
        xsensor(np.ones((2, 6, 7)), TWO),
        tekscan(TWO),
    ],
)
def test_a_recording_reads_the_same_however_it_was_saved(saved):
    np.testing.assert_array_equal(read(saved), TWO)


@given(arrays(np.int16, (3, *GRID), elements=st.integers(0, 2000).map(lambda n: 2 * n)), st.sampled_from(",;\t |"))
def test_any_readings_survive_either_layout(values, separator):
    for width in (4, 20):
        saved = text(values.reshape(-1, width), separator)
        np.testing.assert_array_equal(read(saved), values)


@given(st.text('0123456789.,;-e" \t\nx\0', max_size=200))
def test_any_text_gives_frames_or_a_reason(saved):
    try:
        assert all(frame.read().shape == GRID for frame in frames_of(saved))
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
        (f"millis,{NAMES[3:]}\n" + text(LINES[:, 1:], before=lambda n: f"{n},"), "hold 19 values"),
        (text(LINES, before=lambda n: "12,"), "hold 21 values"),
        (text(LINES[:, 1:], before=lambda n: f"22:00:0{n},"), "hold 19 values"),
        (tekscan(TWO).replace("ROWS 5", "ROWS 6"), "states a grid of 6x4"),
        (xsensor(TWO, TWO), "several sensors"),
        (f"Frame 1\n{text(TWO.reshape(-1, 4))}" * 2, "several sensors"),
        (f"{text(TWO.reshape(-1, 4))}\n" * 2, "several sensors"),
        (f"Sensor 1\n{text(TWO[0])}Sensor 2\n{text(TWO[1])}", "several sensors"),
        (f"{text(TWO[0][:4])}\n" * 5, "have 4 rows"),
    ],
)
def test_what_cannot_be_read_says_why(saved, words):
    with pytest.raises(Rejected, match=words):
        read(saved)


@pytest.mark.parametrize("peak", ["1,331", "1.331", "1,331.5", "1.331,5", "1\xa0331", "1'331"])
def test_thousands_that_appear_late_are_neither_decimals_nor_missing_sensors(peak):
    *_, plain, grouped = frames_of(
        "".join("0;7;" * 5 + f"{cell};" + "3;" * 8 + "0\n" for cell in [*"1" * 9, "2.5", peak])
    )
    assert plain.read()[2, 2] == 2.5
    with pytest.raises(Rejected, match="thousands separator"):
        grouped.read()


@pytest.mark.parametrize(
    ("saved", "times"),
    [
        (text(LINES), [None, None]),
        (text(LINES, before=lambda n: f"{n},"), [None, None]),
        (f"timestamp,{NAMES}\n" + text(LINES, before=lambda n: "1773525601,"), ["1773525601"] * 2),
        (f"timestamp,{NAMES}\n" + text(LINES, before=lambda n: ["235959,", "000000,"][n]), ["235959", "000000"]),
        (f"Time,{NAMES}\n" + text(LINES, before=lambda n: f"{2 - n},"), ["2", "1"]),
        (text(LINES, " ", before=lambda n: f"2026-03-14 22:00:0{n} "), ["2026-03-14 22:00:00", "2026-03-14 22:00:01"]),
        (text(LINES, before=lambda n: f"03:00:0{n}.120 -> "), ["03:00:00.120", "03:00:01.120"]),
        (text(LINES, before=lambda n: f"[03:00:0{n}] "), ["03:00:00", "03:00:01"]),
        (text(LINES, before=lambda n: f"03:00:0{n}.5\t"), ["03:00:00.5", "03:00:01.5"]),
        (f"Ward 3{',' * 20}\nmillis,{NAMES}\n" + text(LINES, before=lambda n: ["n/a,", "\uff19,"][n]), ["n/a", "9"]),
        (f"date,time,{NAMES}\n" + text(LINES, before=lambda n: "46095,22:00,"), ["46095 22:00"] * 2),
        (text(LINES, before=lambda n: f"{46095 + n},22:0{n},"), ["22:00", "22:01"]),
        (f"22:00:00\n{text(TWO[0])}22:00:01\n{text(TWO[1])}", ["22:00:00", "22:00:01"]),
        (xsensor(TWO), ["2026-03-14 22:00:00", "2026-03-14 22:00:01"]),
        (xsensor(TWO).replace("2026-03-14", ' "2026 Mar 14"'), ["2026 Mar 14 22:00:00", "2026 Mar 14 22:00:01"]),
        (tekscan(TWO), [0, 1.5]),
    ],
)
def test_each_frame_keeps_its_own_time(saved, times):
    assert [frame.time for frame in frames_of(saved)] == times
    np.testing.assert_array_equal(read(saved), TWO)


@pytest.mark.parametrize(
    ("names", "cells", "times"),
    [
        ("start_time", ["2026-03-14 22:00:00"] * 3, [None] * 3),
        ("start_time", ["1773525600"] * 3, [None] * 3),
        ("start_time,millis", [f"2026-03-14 22:00:00,{n}" for n in (0, 5, 9)], ["0", "5", "9"]),
        ("start_time,time", [f"22:00,22:0{n}" for n in (0, 5, 9)], ["22:00", "22:05", "22:09"]),
        ("time", ["22:00", "22:01", "22:01"], ["22:00", "22:01", "22:01"]),
    ],
)
def test_a_time_that_never_changes_is_no_clock_but_one_that_stops_is(tmp_path, names, cells, times):
    saved = f"{names},{NAMES}\n" + text(LINES[[0, 1, 0]], before=lambda n: f"{cells[n]},")
    opened = mat.parts(Tree(write(tmp_path, {"a.csv": saved})), "a.csv", Source(kind="frames", grid=GRID))
    np.testing.assert_array_equal(opened.sample, TWO[[0, 1, 0]])
    assert list(opened.times.values()) == times


def test_a_header_states_when_the_recording_began():
    header = ["SECONDS_PER_FRAME 20", "TIME Thursday, 16 February 2017 6:00:00 p.m."]
    assert text_files.stated_start(header) == "16 February 2017 6:00:00 p.m."
    assert text_files.stated_start(["Exported 2026-03-15 09:00", "Time, 22:00:00", "Frame 1", *header]) is None


def test_nuls_in_a_log_cost_no_frame_and_no_memory(tmp_path):
    with (tmp_path / "a.log").open("wb") as file:
        file.write(text(LINES).strip().encode() + bytes(3_000_000) + text(LINES).encode())
        file.truncate(300_000_000)
    tracemalloc.start()
    found = [frame.read() for frame in mat.parts(Tree(tmp_path), "a.log", Source(kind="frames", grid=GRID)).frames()]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    np.testing.assert_array_equal(found, [*TWO, *TWO])
    assert peak < 10_000_000


def test_a_file_that_states_its_grid_needs_none_and_absent_sensors_take_their_neighbours_mean():
    frames = np.full((2, *GRID), 6.0)
    frames[0, 0, 0], frames[0, 1, 1], frames[1, 2] = np.nan, 9, np.nan
    found = read(tekscan(frames), grid=None)
    assert (found[0, 0, 0], found[1, 2].tolist()) == (7, [6] * 4)


@given(st.integers(0, 4), st.integers(0, 4), st.sampled_from(["", "Frame\n", "---\n"]))
def test_a_log_cut_in_mid_frame_never_gives_a_frame_stitched_from_two(first_row, rows_at_end, between):
    blocks = [TWO[0][first_row:], TWO[1], TWO[0], TWO[1][:rows_at_end]]
    parts = [frame.part() for frame in frames_of((between or "\n").join(map(text, blocks)))]
    whole = [part for part in parts if not isinstance(part, Rejected)]
    np.testing.assert_array_equal(whole, [TWO[0], TWO[1], TWO[0]][bool(first_row) :])
    assert len(parts) == 3 + bool(rows_at_end)


@pytest.mark.parametrize("counter", [lambda n: n % 5, lambda n: n // 5], ids=["rows", "frames"])
def test_a_counter_shows_where_frames_begin(counter):
    lines = text(np.tile(TWO, (2, 1, 1)).reshape(-1, 4), before=lambda n: f"{counter(n)},").splitlines()
    first, *whole, last = (frame.part() for frame in frames_of("\n".join(["number,a1,a2,a3,a4", *lines[2:-3]])))
    np.testing.assert_array_equal(whole, TWO[::-1])
    assert str(first) == str(last) == text_files.CUT_SHORT


@pytest.mark.parametrize("between", ["\n", "Frame\n"])
def test_a_lost_parting_costs_nothing_and_a_restart_only_its_own_frames(between):
    blocks = [TWO[0], TWO.reshape(-1, 4), TWO.reshape(-1, 4)[2:], TWO[1]]
    *whole, cut, last = (frame.part() for frame in frames_of("".join(between + text(each) for each in blocks)))
    np.testing.assert_array_equal([*whole, last], TWO[[0, 0, 1, 1]])
    assert str(cut) == text_files.CUT_SHORT


@pytest.mark.parametrize(
    ("values", "grid"),
    [(TWO, None), (TWO, GRID), (LINES, GRID), (TWO[..., None], None), (np.asfortranarray(TWO), None)],
)
def test_arrays_are_stacks_or_rows_of_frames(values, grid):
    np.testing.assert_array_equal(read_array(npy(values), grid), TWO)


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
        read_array(data, grid)


def test_a_line_cut_short_costs_only_its_own_frame(tmp_path):
    tree = Tree(write(tmp_path, {"a.csv": text(recording(0).reshape(4, -1))[:-900]}))
    *whole, cut = judged(mat.parts(tree, "a.csv", Source(kind="frames", grid=(64, 32))))
    np.testing.assert_array_equal(whole, recording(0)[:3])
    assert cut == INCOMPLETE


@pytest.mark.parametrize("resting_level", [0, 500])
def test_an_empty_bed_is_known_by_its_load_however_long_it_is_empty(tmp_path, resting_level):
    body = recording(0)[0]
    frames = np.array([body * 30, *[body / 30] * 60, body, body * 0.7, body, body * 1.3]) + resting_level
    found = judged(mat.parts(Tree(write(tmp_path, {"a.npy": npy(frames)})), "a.npy", Source(kind="frames")))
    assert found[:61] == [NOISE] + [EMPTY] * 60
    np.testing.assert_array_equal(found[61:], frames[61:])


def test_a_recording_may_be_larger_than_any_table(tmp_path, monkeypatch):
    monkeypatch.setattr("bedside.media.tree.MAX_FILE_BYTES", 1000)
    night = write(tmp_path, {"night.csv": text(recording(0).reshape(4, -1))}) / "night.csv"
    assert inspect(night, grid=(64, 32)).samples == inspect(tmp_path, grid=(64, 32)).samples == 4


def test_frames_are_found_again_in_any_order(tmp_path):
    opened = mat.parts(Tree(write(tmp_path, {"a.csv": text(LINES)})), "a.csv", Source(kind="frames", grid=GRID))
    np.testing.assert_array_equal([opened[number] for number in (1, 1, 0, 1)], TWO[[1, 1, 0, 1]])
    with pytest.raises(IndexError):
        opened[2]


@pytest.mark.parametrize("name", ["a.asf", "a.LOG", "a.rec", "a"])
def test_a_recording_is_known_by_its_content_too(tmp_path, name):
    files = {name: text(recording(0).reshape(4, -1)), "b.bin": b"\0" * 9, "c.png": None}
    assert mat.recordings(Tree(write(tmp_path, files))) == [name]


@pytest.mark.parametrize(("head", "turns"), [("top", 0), ("left", 1), ("bottom", 2), ("right", 3)])
@pytest.mark.parametrize("mirrored", [False, True])
def test_a_source_is_stored_head_up_and_from_its_resting_level(tmp_path, head, turns, mirrored):
    body = recording(0, "left")[0]
    saved = np.rot90(np.fliplr(body) if mirrored else body, turns) + 44
    workspace = workspace_at(tmp_path / "workspace", write(tmp_path / "mat", {"left/a.npy": npy(saved)}))
    source = {"kind": "frames", "head": head, "mirrored": mirrored}
    (original,) = originals_of(workspace, params_with(**source).sources, collected(workspace, **source))
    np.testing.assert_array_equal(original.untouched(0).pixels, body)


def test_inspect_draws_frames_for_their_owner_alone(tmp_path):
    found = inspect(write(tmp_path / "mat", {"left/a.npy": npy(recording(0, "left")[:, ::-1, ::-1])}), head="bottom")
    found.draw(drawn := tmp_path / "frames.png")
    first = np.array(Image.open(drawn).convert("L").crop((28, 28, 188, 348)).resize((32, 64)), float)
    assert np.corrcoef(first.ravel(), recording(0, "left")[0].ravel())[0, 1] < -0.9
    assert drawn.stat().st_mode & 0o077 == 0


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
    assert summary(pmd_experiment=2) == {("supine", "S3", 27): 1}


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
        parts = judged(pmd.parts(tree, tree.matches(rf"{name}\.txt")[0].string, Source()))
        assert parts[: len(reasons)] == reasons
        assert all(part.shape == (64, 32) for part in parts[len(reasons) :])
