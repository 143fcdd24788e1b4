"""Labels as a scale, and several labels for a photo: from a table to a split."""

import json
import re
from contextlib import nullcontext

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bedside.core import manifest
from bedside.core.errors import BedsideError
from bedside.core.numerals import in_order
from bedside.core.scale import Scale
from bedside.core.tables import csv_text
from bedside.dataset.labels import apply_labels, classes_in, refuse_typos, with_column
from bedside.dataset.settings import Labels, Split
from bedside.dataset.split.assignment import split_rows
from bedside.dataset.split.partitions import partitions
from bedside.models.probe.settings import Options
from bedside.pipeline.params import load_params, validate
from bedside.pipeline.starter import Ordering
from bedside.privacy.signal import measure_signal
from bedside.readers.typos import several_in_one
from bedside.sources.collection import collect
from bedside.sources.originals import Original
from bedside.sources.survey import inspect
from bedside.stages import split as split_stage
from support.rows import row, table
from support.sources import pictures, write
from support.study import Study


def labelled(*labels):
    return table([row(f"s{at}", f"p{at}", label) for at, label in enumerate(labels)])


@pytest.mark.parametrize(
    ("written", "ordered", "levels", "scores", "labels"),
    [
        ("1E+1 2 3.0 3", True, "2 3 4 5 6 7 8 9 10", [10, 2, 3, 3], "10 2 3 3"),
        ("-2 \N{MINUS SIGN}1 +1", True, "-2 -1 0 1", [-2, -1, 1], "-2 -1 1"),
        ("0.7 1.4 1,5 3", True, "0.5 1 1.5 2 2.5 3", [0.7, 1.4, 1.5, 3], "0.5 1.5 1.5 3"),
        ("3 47 100", True, "0 10 20 30 40 50 60 70 80 90 100", [3, 47, 100], "0 50 100"),
        ("severe none", ["None", "mild", "severe"], "none mild severe", [2, 0], "severe none"),
        ("0.5 2", [2, 1, 0], "0 1 2", [0.5, 2], "1 2"),
    ],
)
def test_a_label_keeps_its_score_and_takes_the_nearest_level(written, ordered, levels, scores, labels):
    settings = Labels(ordered=ordered)
    found = apply_labels(labelled(*written.split()), settings)
    assert classes_in(found, settings.ordered) == levels.split()
    assert found["score"].tolist() == scores and found["label"].tolist() == labels.split()


@given(st.sets(st.integers(-5000, 5000), min_size=2), st.sampled_from([1, 10, 1000]))
def test_a_few_even_levels_cover_any_scores(whole, divisor):
    scores = np.array([*whole]) / divisor
    values = Scale.of(True, scores).values
    assert 2 <= len(values) <= 21 and values[0] <= scores.min() and scores.max() <= values[-1]
    assert np.allclose(np.diff(values), values[1] - values[0])


def test_words_have_no_order_until_one_is_declared_and_a_name_is_never_quoted():
    with pytest.raises(BedsideError, match="ordered: ") as stop:
        apply_labels(labelled("0", "1", "ann berg"), Labels(ordered=True))
    assert "berg" not in str(stop.value)
    found = apply_labels(labelled("none", "2", "asleep"), Labels(ordered=True, map={"none": 0, "asleep": None}))
    assert found["score"].fillna(-1).tolist() == [0, 2, -1]


@pytest.mark.parametrize(("ordered", "stray"), [(True, "99"), (True, "-99"), ([0, 5, 10], "11")])
def test_a_code_for_no_score_stops_the_run_until_it_is_mapped(ordered, stray):
    written = labelled("0", "1", "2", "10", stray)["label"]
    refuse_typos(written[:4], Labels(ordered=ordered))
    with pytest.raises(BedsideError, match=f"score {stray} "):
        refuse_typos(written, Labels(ordered=ordered))
    refuse_typos(written, Labels(ordered=ordered, map={stray: stray}))


def test_numbers_sort_by_value_and_stay_numbers_in_a_table():
    assert in_order(["b", "10", "2", "-1", "a"]) == ["-1", "2", "10", "a", "b"]
    assert csv_text(["x"], [{"x": "-1.5"}, {"x": "-1+2"}]).split() == ["x", "-1.5", "'-1+2"]


def test_folds_are_even_though_no_two_people_share_a_level():
    split = Split(folds=5)
    found, _ = split_rows(apply_labels(labelled(*map(str, range(15))), Labels(ordered=True)), split, {})
    assert [(len(part.test), len(part.val) > 0) for part in partitions(found, split)] == [(3, True)] * 5


def test_a_list_of_labels_is_told_from_a_name_with_a_mark_in_it():
    labels = {"eyes_closed;grimace", "calm", "tired", "calm, tired", "supine, knees up", "1", "5", "1,5"}
    assert several_in_one(labels).keys() == {"eyes_closed;grimace", "calm, tired"}


@pytest.mark.parametrize("split", [Split(), Split(folds=4)])
def test_a_tables_columns_get_one_split_each_by_itself(split):
    rng = np.random.default_rng(0)
    cells = [{"": str(rng.integers(99)) if at % 7 else None, "eyes": "ab"[at % 5 > 0]} for at in range(40)]
    rows = table([row(f"s{at}", f"p{at}", each[""], label_cells=json.dumps(each)) for at, each in enumerate(cells)])
    pain, eyes = (
        split_rows(apply_labels(with_column(rows, labels.column), labels), split, {})[0]
        for labels in (Labels(ordered=True), Labels(column="eyes"))
    )
    side, both = "fold" if split.folds else "split", pain["label"].notna()
    assert both.sum() == 34 and pain[side][both].tolist() == eyes[side][both].tolist()
    assert eyes.groupby(side)["label"].nunique().eq(2).all()


def test_a_tables_columns_validate_on_the_same_people_though_cells_are_blank():
    cells = [{"": str(at % 11) if at % 7 else None, "eyes": "ab"[at % 5 > 0]} for at in range(60)]
    rows = [row(f"s{at}", f"p{at % 30}", each[""], label_cells=json.dumps(each)) for at, each in enumerate(cells)]

    def validated(labels):
        found, _ = split_rows(
            apply_labels(with_column(table(rows), labels.column), labels), split := Split(folds=4), {}
        )
        return [set(part.val["subject"]) for part in partitions(found, split)]

    assert all(people := validated(Labels(ordered=True))) and people == validated(Labels(column="eyes"))


@pytest.fixture
def study(tmp_path, monkeypatch):
    return Study(tmp_path, monkeypatch)


def sheet(study, header, *cells, name="photos"):
    lines = [f"{name}{at}.png,{each}" for at, each in enumerate(cells)]
    files = pictures(*(line.partition(",")[0] for line in lines)) | {"list.csv": "\n".join([f"path,{header}", *lines])}
    return write(study.folder / name, files)


def learned(study):
    datasets = load_params(study.workspace).datasets
    return {name: (one.sources, one.labels.column, one.labels.ordered) for name, one in datasets.items()}


@pytest.mark.parametrize(
    ("cells", "options", "ordered"),
    [
        ("0 1 2", "", False),
        ("0 1", "--ordered", True),
        ("0.7 1.4", "--not-ordered", False),
        ("Severe none", "--order none,mild,severe", ["none", "mild", "severe"]),
        ("0.7 1.4", "", "--ordered"),
        ("none severe", "--ordered", "--order none"),
        ("NA -", "--ordered", "--label-column"),
        ("NA -", "--order 0,1,2", ["0", "1", "2"]),
        ("0 1 2 3 4 5 6 7 8 9 10 11 12 asleep", "--ordered", "asleep"),
        ("none awful", "--order none,severe", "awful"),
        ("calm eyes_closed;grimace", "", "--label-column"),
        ("0 1", "--label-column lable", "'label'"),
    ],
)
def test_add_is_told_whether_labels_are_a_scale(study, cells, options, ordered):
    words = "add", "ward", sheet(study, "label", *cells.split()), "--unrelated-column", "*", *options.split()
    if isinstance(ordered, str):
        with pytest.raises(BedsideError, match=ordered):
            study.bedside(*words)
        assert not learned(study)
    else:
        assert ("Are they scores" in study.bedside(*words)) == (not options)
        assert learned(study) == {"ward": (["ward"], None, ordered)}


@pytest.mark.parametrize("answer", [True, False])
def test_someone_at_the_keyboard_is_asked_about_numbers_only(answer):
    asked = []
    ordering = Ordering(ask=lambda question: asked.append(question) or answer)
    found = ordering.of({"pain": ["10", "2", "0"], "eyes": ["0", "1"], "mood": ["sad", "calm", "glad"]})
    assert found == {"pain": answer, "eyes": False, "mood": False}
    assert len(asked) == 1 and "0 to 10" in asked[0]


def test_the_same_add_can_be_repeated(study):
    for _ in range(2):
        study.bedside("add", "ward", sheet(study, "label", "0", "1", "2"), "--ordered")
    assert learned(study) == {"ward": (["ward"], None, True)}


def test_a_yes_or_no_column_is_asked_about_until_it_is_named_as_a_label(study):
    words = "inspect", sheet(study, "pain,eyes_closed", "0,yes", "5,no", "10,no"), "--json", "--label-column", "pain"
    with pytest.raises(BedsideError, match="eyes_closed"):
        study.bedside(*words)
    assert [*json.loads(study.bedside(*words, "--label-column", "eyes_closed"))["labels"]] == ["0", "5", "10"]


@pytest.mark.parametrize("heading", ["label", "Score"])
def test_a_corrected_score_leaves_the_other_column_alone(study, heading):
    folder = sheet(study, "score,eyes", "0,open", "5,shut", ",open")
    study.bedside("add", "ward", folder, "--label-column", "score", "--label-column", "eyes", "--order", "0,5,10")
    study.bedside("labels", "export", "ward", study.workspace.private / "tasks.json")
    assert re.findall(r'Choice value="(\d+)"', (study.workspace.private / "tasks.xml").read_text()) == ["0", "5", "10"]
    (given := study.workspace.private / "given.csv").write_text(f"path;{heading}\nphotos0.png;2,5\nphotos2.png;10")
    assert "'score'" in study.bedside("labels", "import", "ward", given)
    given.write_text(f"path,{heading},consent\nphotos1.png,0,no")
    with pytest.raises(BedsideError, match="without consent"):
        study.bedside("labels", "import", "ward", given)
    rows = table(collect(study.workspace, "ward", load_params(study.workspace).sources)[1])
    scores = apply_labels(rows, Labels(ordered=True))["score"]
    assert dict(zip(scores, with_column(rows, "eyes")["label"], strict=True)) == {2.5: "open", 5: "shut", 10: "open"}


@pytest.mark.parametrize("version", [2, 3])
def test_released_params_keep_their_classes_of_numbers_and_lists(study, version):
    params = validate(
        {"version": version, "sources": {"ward": {}}, "datasets": {"ward": {"sources": ["ward"]}}, "experiments": {}}
    )
    (joined := study.workspace.joined / "ward").mkdir(parents=True)
    manifest.write(joined, labelled(*["0.7", "10", "99", "a;b"] * 4).assign(source="ward"))
    with pytest.raises(BedsideError, match="a;b") if version == 3 else nullcontext():
        split_stage.main(study.workspace, params, "ward")
        assert classes_in(manifest.read(study.workspace.dataset("ward", "split")), False) == ["0.7", "10", "99", "a;b"]


def test_a_release_is_judged_by_the_thirds_of_a_scale():
    photos = [
        Original({"sample": str(at), "subject": str(at), "label": str(at), "score": at}, {}, None, None)
        for at in range(11)
    ]
    assert measure_signal(photos, {}, Options()).too_rare == ["high scores", "low scores", "middle scores"]


def test_label_columns_share_a_source_however_they_are_added(study):
    header, cells = "Pain Score,eyes,emotion,class", ["10,1,sad,a", "2,0,,b", ",0,happy,a", "0,1,sad,b"]
    folder, plain = sheet(study, header, *cells), ("--probe-only", "--unrelated-column", "emotion")
    plain += ("--unrelated-column", "class")
    study.bedside("add", "ward", folder, "--label-column", "Pain Score", "--label-column", "eyes", "--ordered", *plain)
    study.bedside("add", "mood", folder, "--label-column", "emotion", *plain)
    study.bedside("add", "mood2", folder, "--label-column", "emotion", *plain)
    study.bedside("add", "more", sheet(study, header, *cells, name="more"), "--to", "mood", *plain)
    assert learned(study) == {
        "ward-pain_score": (["ward", "more"], None, True),
        "ward-eyes": (["ward", "more"], "eyes", False),
        "mood": (["ward", "more"], "emotion", False),
    }
    assert [*inspect(folder, label_column="pain score", unrelated_columns=["*"]).labels] == ["0", "2", "10"]


@pytest.mark.parametrize(("named", "own"), [("eyes", None), ("eyes mood", "mood")])
def test_a_batch_never_gives_one_columns_labels_to_anothers_dataset(study, named, own):
    study.bedside("add", "ward", sheet(study, "mood,eyes", "sad,open"), "--label-column=mood", "--label-column=eyes")
    batch, options = (
        sheet(study, "mood,eyes", "glad,shut", name="more"),
        [f"--label-column={one}" for one in named.split()],
    )
    study.bedside("add", "more", batch, "--to", "ward-eyes", "--unrelated-column", "mood", *options)
    source = load_params(study.workspace).sources["more"]
    assert (source.label_column, source.other_label_columns) == (own, ["eyes"])


def test_neither_a_total_nor_a_rejected_photos_code_stretches_the_scale(study):
    folder = sheet(study, "subject,label", *(f"p{at},{at}" for at in range(6)))
    (folder / "list.csv").write_text((folder / "list.csv").read_text() + "\nTotal,,15\ngone.png,p0,99")
    study.bedside("add", "ward", folder, "--ordered")
    params = load_params(study.workspace)
    rows = table(collect(study.workspace, "ward", params.sources)[1])
    assert classes_in(apply_labels(rows, Labels(ordered=True, map={"99": None})), True) == [*"012345"]
    (joined := study.workspace.joined / "ward").mkdir(parents=True)
    manifest.write(joined, rows)
    with pytest.raises(BedsideError, match="99"):
        split_stage.main(study.workspace, params, "ward")


def test_a_label_column_does_not_hide_a_refusal(study):
    folder = sheet(study, "pain,consent", "0,yes", "1,no", "2,yes")
    assert inspect(folder, label_column="pain").labels == {"0": 1, "2": 1}
