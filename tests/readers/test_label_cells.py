"""Label cells that hold more than meets the eye. Pictures are 160 x 120."""

import csv
import io
import json

import pytest

from bedside.core.errors import BedsideError
from bedside.media import table
from bedside.readers.vocabulary import tidy
from bedside.sources.survey import survey
from support.sources import pictures, write

BOX = {"x": 12.5, "y": 25, "width": 25, "height": 50, "rotation": 0, "rectanglelabels": ["Happy"]}
TURNED = BOX | {"x": 50, "rotation": 90, "original_width": 160, "original_height": 120}


def read(tmp_path, *labels):
    names = [f"{number}.jpg" for number in range(len(labels))]
    cells = [label if isinstance(label, str) else json.dumps(label) for label in labels]
    csv.writer(text := io.StringIO()).writerows([("image", "label"), *zip(names, cells, strict=True)])
    return survey(write(tmp_path, pictures(*names) | {"export.csv": text.getvalue()}), {})


@pytest.mark.parametrize(
    ("cell", "samples"),
    [
        ([BOX], [("happy", (20, 30, 60, 90))]),
        ([TURNED], [("happy", (20, 30, 80, 70))]),
        (
            [BOX, BOX | {"x": 50, "rectanglelabels": ["sad"]}],
            [("happy", (20, 30, 60, 90)), ("sad", (80, 30, 120, 90))],
        ),
        ({"choices": ["happy"]}, [("happy", None)]),
        (["happy"], [("happy", None)]),
        ([], [(None, None)]),
        ("[0, 3)", [("[0, 3)", None)]),
    ],
)
def test_label_studios_cells_give_their_classes_and_boxes(tmp_path, cell, samples):
    assert [(one.label, one.box and tuple(map(round, one.box))) for one in read(tmp_path, cell).kept] == samples


def test_label_studios_cells_are_read_in_every_label_column(tmp_path):
    rows = [("image", "eyes", "label"), ("a.jpg", "open", json.dumps([BOX])), ("b.jpg", "open", '["sad", "calm"]')]
    csv.writer(text := io.StringIO()).writerows(rows)
    write(tmp_path, pictures("a.jpg", "b.jpg") | {"export.csv": text.getvalue()})
    (face,) = survey(tmp_path, {"label_column": "eyes", "other_label_columns": ["label"]}).kept
    assert (face.label_cells, face.box) == ({"": "open", "label": "happy"}, (20, 30, 60, 90))


def test_two_choices_for_one_picture_make_no_class(tmp_path):
    found = read(tmp_path, {"choices": ["happy", "sad"]}, "sad")
    assert (found.labels, sum(found.rejected.values())) == ({"sad": 1}, 1)


@pytest.mark.parametrize("cell", [[{"points": [[1, 2]], "polygonlabels": ["a"]}], '[{"x": 1', "['sad']", {"a": 1}])
def test_other_structures_stop_at_their_line(tmp_path, cell):
    with pytest.raises(BedsideError, match="Line 3"):
        read(tmp_path, "sad", cell)


def test_invisible_characters_make_no_second_class(tmp_path):
    marks = "\0\x1a\x7f\xad\u200b\u200d\u200e\u2060\ufe0f\ufeff"
    found = read(tmp_path, "sad", *(f"sad{mark}" for mark in marks), "s\u200bad", "\u202asad \u202c", "NA\0", "\u200b")
    assert found.labels == {"sad": len(marks) + 3}


def test_a_joiner_that_spells_a_word_stays():
    assert tidy("\u0628\u06cc\u200c\u062f\u0631\u062f\u200c") == "\u0628\u06cc\u200c\u062f\u0631\u062f"


def test_padding_after_the_last_row_is_no_row(tmp_path):
    found = survey(write(tmp_path, {"a.jpg": None, "a.csv": "path,label\na.jpg,sad\n" + "\0" * 200_000}), {})
    assert (found.labels, found.rejected) == ({"sad": 1}, {})


def test_a_table_is_parsed_once_and_its_header_not_for_each_row(tmp_path, monkeypatch):
    calls, parse, pick = [], table._parse, table.pick_columns
    monkeypatch.setattr(table, "_parse", lambda *given: calls.append("parse") or parse(*given))
    monkeypatch.setattr(table, "pick_columns", lambda *given, **more: calls.append("pick") or pick(*given, **more))
    assert read(tmp_path, *["once"] * 12).labels == {"once": 12}
    assert calls.count("parse") == 1 and calls.count("pick") < 6


def test_units_and_totals_are_no_samples(tmp_path):
    text = "path,label,age\n,,years\na.jpg,sad,70\nb.jpg,,71\nTotal,,141"
    found = survey(write(tmp_path, {"a.jpg": None, "a.csv": text}), {})
    assert (found.labels, found.rejected) == ({"sad": 1}, {"file is missing": 1})
