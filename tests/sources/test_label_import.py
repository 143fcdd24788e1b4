"""What `labels import` takes besides labels."""

import json
from contextlib import suppress

import pytest

from bedside.core.errors import BedsideError
from bedside.sources.fingerprint import fingerprint
from bedside.sources.labels.round_trip import export_tasks, import_labels
from support.sources import collected, params_with, pictures, workspace_at, write


@pytest.fixture
def workspace(tmp_path):
    return workspace_at(tmp_path / "w", write(tmp_path / "data", pictures("a.png", "b.png")))


def imported(workspace, text, name="done.csv", **source):
    file = write(workspace.private, {name: text}) / name
    return import_labels(workspace, "ward", params_with(**source).sources["ward"], file, by_model=False)


def attributes(workspace):
    return [json.loads(row["attributes"]) for row in collected(workspace)]


def test_attributes_are_kept_with_or_without_a_label_and_other_columns_are_named(workspace):
    table = "Path;Label;Sex;Age;Ward;Notes;Spare\na.png;calm;F;83;North;asleep;\nb.png;;M;;South;;\n"
    done = imported(workspace, table, attributes=["Ward"])
    assert attributes(workspace) == [{"sex": "f", "age": "80 and over", "ward": "north"}, {"sex": "m", "ward": "south"}]
    assert (done.attributes, done.unread) == ({"sex": 2, "age": 1, "ward": 2}, {"notes"})


def test_a_later_import_adds_to_them_and_reruns_collect(workspace):
    imported(workspace, "path,label,sex\na.png,calm,f\n")
    before = fingerprint(workspace, "ward", source := params_with().sources["ward"])
    done = imported(workspace, "path,label,age,sex\na.png,calm,70,\nb.png,,,f\nb.png,,,m\n")
    assert attributes(workspace) == [{"sex": "f", "age": "65 to 79"}, {}]
    assert done.skipped["values of sex disagree"] == 1
    assert fingerprint(workspace, "ward", source) != before


def test_label_studio_gives_them_as_further_questions_or_task_data(workspace):
    result = [{"from_name": name, "value": {"choices": [said]}} for name, said in (("label", "calm"), ("Sex", "F"))]
    full = {"data": {"path": "a.png", "age": 30}, "annotations": [{"result": result}]}
    imported(workspace, json.dumps([full, {"path": "b.png", "label": "pain", "sex": "m"}]), "done.json")
    assert [row["label"] for row in collected(workspace)] == ["calm", "pain"]
    assert attributes(workspace) == [{"sex": "f", "age": "25 to 34"}, {"sex": "m"}]


@pytest.mark.parametrize(("column", "cells"), [("consent", ("yes", "no")), ("samtykke", ("ja", "nei"))])
def test_a_no_in_an_imported_table_is_not_dropped(workspace, column, cells):
    with pytest.raises(BedsideError, match=r"^done\.csv"):
        imported(workspace, "path,label,{}\na.png,calm,{}\nb.png,calm,{}\n".format(column, *cells))
    assert [row["label"] for row in collected(workspace)] == [None, None]


@pytest.fixture
def two_columns(tmp_path):
    """Imports into a table with two label columns, and gives the labels of the first."""

    def after(text, first, second, name="done.csv"):
        listed = f"path,{first},{second}\na.png,0,open\nb.png,,shut\n"
        workspace = workspace_at(tmp_path / "w", write(tmp_path / "d", pictures("a.png", "b.png") | {"l.csv": listed}))
        source = {"label_column": None if first == "label" else first, "other_label_columns": [second]}
        with suppress(BedsideError):
            imported(workspace, text, name, **source)
        return [row["label"] for row in collected(workspace, **source)]

    return after


@pytest.mark.parametrize(
    ("first", "second", "text", "labels"),
    [
        ("label", "posture", "path,posture\na.png,left", ["0", None]),
        ("face", "label", "path,label\na.png,half", ["0", None]),
        ("face", "label", "path,face,label\na.png,2,half", ["2", None]),
        ("face", "eyes", "path,label,face\na.png,smile,2", ["2", None]),
        ("face", "eyes", "path,label\na.png,shut\nb.png,1", ["0", "1"]),
        ("score", "eyes", "source,label,score\nb.png,2,0.93", ["0", "2"]),
        ("score", "label", "path,label,score\na.png,half,2", ["2", None]),
    ],
)
def test_another_columns_labels_never_replace_the_first(two_columns, first, second, text, labels):
    assert two_columns(text, first, second) == labels


@pytest.mark.parametrize(("question", "label"), [("Eyes", "0"), ("choice", "2")])
def test_nor_do_the_answers_to_a_question_that_is_named_after_it(two_columns, question, label):
    result = [{"from_name": question, "value": {"choices": ["2"]}}]
    export = json.dumps([{"data": {"path": "a.png"}, "annotations": [{"result": result}]}])
    assert two_columns(export, "face", "eyes", "done.json") == [label, None]


def test_an_export_says_which_of_several_columns_it_is_for(tmp_path):
    files = pictures("a.png") | {"l.csv": "path,Face,label\na.png,,open\n"}
    workspace, columns = workspace_at(tmp_path / "w", write(tmp_path / "d", files)), ["label"]
    source = params_with(label_column="Face", other_label_columns=columns).sources["ward"]
    export_tasks(workspace, "ward", source, todo := tmp_path / "todo.csv", [], lambda *_: [None])
    assert todo.read_text() == "path,Face,proposed\na.png,,\n"
