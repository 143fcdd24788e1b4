import csv
import io
from datetime import date

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bedside.access.consent import declarations
from bedside.core.errors import BedsideError
from bedside.media import table
from bedside.media.tree import Tree
from bedside.sources.fingerprint import fingerprint
from bedside.sources.survey import survey
from support.sources import collected, params_with, pictures, workspace_at, write

PHOTOS = pictures("img/a 1.jpg", "img/患者.jpg", "img/c.jpg")
CLEAN = "path,label,subject,consent\nimg/a 1.jpg,happy,007,yes\nimg/患者.jpg,sad,08,yes\nimg/c.jpg,sad,9,no\n"
EXPECTED = [("img/a 1.jpg", "happy", "007"), ("img/患者.jpg", "sad", "08")]


def read(tmp_path, text, name="labels.csv", **settings):
    return survey(write(tmp_path, PHOTOS | {name: text}) / name, settings)


def kept(found):
    return [(entry.file, entry.label, entry.subject) for entry in found.kept]


def workbook(rows, merged=()):
    book = openpyxl.Workbook()
    book.active.append(["Notes on the study"])
    sheet = book.create_sheet()
    for row in rows:
        sheet.append(row)
    for cells in merged:
        sheet.merge_cells(cells)
    book.save(buffer := io.BytesIO())
    return buffer.getvalue()


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", ",,\n\n,,,\n"),
        "Ward 3, spring; photos\n\n" + CLEAN,
        CLEAN.replace("path,label,subject,consent", '"File Name","EXPRESSION","Patient ID","Consent?"'),
        CLEAN.replace("path,label,subject,consent", "文件名,表情,患者编号,知情同意"),
        CLEAN.replace("img/", ".\\img\\"),
        CLEAN.replace("img/", "C:\\Users\\lab\\IMG\\").replace(".jpg", ".JPG"),
        CLEAN.replace("img/", ""),
        CLEAN.replace("yes", "TRUE").replace("happy", "Ｈappy."),
        CLEAN.replace(".jpg", ""),
        CLEAN + CLEAN,
    ],
    ids=range(16),
)
def test_a_table_saved_another_way_reads_the_same(tmp_path, text):
    found = read(tmp_path, text)
    assert kept(found) == EXPECTED
    assert found.counts()["rejected"] == {"consent refused": 1}


def test_a_workbook_reads_like_its_csv(tmp_path):
    rows = [
        ["Photos"],
        [],
        ["Path", "Label", "Subject", "Consent", "Consent expires"],
        ["img/a 1.jpg", "happy", "007", True, date(2999, 1, 1)],
        ["img/患者.jpg", "sad", 8, 1],
        ["img/c.jpg", "sad", 9, "yes", date(2001, 1, 1)],
    ]
    found = read(tmp_path, workbook(rows), "labels.xlsx")
    assert kept(found) == [EXPECTED[0], ("img/患者.jpg", "sad", "8")]
    assert found.counts()["rejected"] == {"consent expired": 1}


def test_a_merged_cell_holds_for_all_its_rows(tmp_path):
    rows = [["Path", "Patient", "Label"], ["img/a 1.jpg", "P1", "sad"], ["img/c.jpg", None, "N/A"]]
    found = read(tmp_path, workbook(rows, merged=["B2:B3"]), "labels.xlsx")
    assert kept(found) == [("img/a 1.jpg", "sad", "P1"), ("img/c.jpg", None, "P1")]


def test_a_sheet_with_a_far_stray_cell_is_refused_unloaded(tmp_path):
    with pytest.raises(BedsideError, match="20,000,000 cells"):
        read(tmp_path, workbook([["path", "label"]], merged=["ZZ90000:ZZ90001"]), "labels.xlsx")


def test_another_encoding_is_named_and_can_be_given(tmp_path):
    with pytest.raises(BedsideError, match="not utf-8 text"):
        read(tmp_path, CLEAN.encode("gbk"))
    assert kept(read(tmp_path, CLEAN.encode("gbk"), encoding="gbk")) == EXPECTED


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("007,yes", "007,ask his son"), "Line 2 .* consent is unclear"),
        (CLEAN.replace("consent", "consent for AI"), "consent_for_ai"),
        (CLEAN.replace("happy", '"happy'), "Line 2 .* quotation mark"),
        (CLEAN.replace("happy", "happy,calm"), "Line 2 .* more cells"),
        (CLEAN.replace("label,subject", "class,emotion"), "could both be the label"),
        (CLEAN.replace("subject", "Label"), "two columns named 'label'"),
        (CLEAN.replace("path", "where").replace("subject,consent", "who,ok"), "`path` and `label`"),
        ("path,label,split\nimg/c.jpg,sad,later\n", "Line 2 .* split is unclear"),
    ],
    ids=range(8),
)
def test_an_unclear_table_names_the_cause(tmp_path, text, message):
    with pytest.raises(BedsideError, match=message):
        read(tmp_path, text)


def test_a_folder_is_not_read_past_a_consent_table_that_makes_no_sense(tmp_path):
    write(tmp_path, PHOTOS | {"list.csv": "what,consent\nsomething,no\n"})
    with pytest.raises(BedsideError, match="consent"):
        survey(tmp_path, {})


@pytest.fixture
def refusal(tmp_path, monkeypatch):
    """Of a table's one row, on 5 June 2030."""
    monkeypatch.setattr(declarations, "date", type("Clock", (), {"today": lambda: date(2030, 6, 5)}))

    def of(cells):
        found = read(tmp_path, f"path,label,{','.join(cells)}\nimg/c.jpg,sad,{','.join(cells.values())}\n")
        return next(iter(found.rejected), None)

    return of


@pytest.mark.parametrize(
    ("cells", "reason"),
    [
        ({"consent": "Yes"}, None),
        ({"consent": ""}, "consent not recorded"),
        ({"consent": "Withdrawn"}, "consent withdrawn"),
        ({"consent": "yes", "consent_withdrawn": "2030-01-02"}, "consent withdrawn"),
        ({"consent": "yes", "consent_withdrawn": "no"}, None),
        ({"consent_expires": "2030-06-05"}, None),
        ({"consent_expires": "2030-06-04"}, "consent expired"),
        ({"consent_expires": "2030年6月4日"}, "consent expired"),
        ({"consent_expires": "4 Jun 2030"}, "consent expired"),
        ({"consent_expires": "01/02/2030"}, "consent expired"),
        ({"consent_expires": "31.12.2030"}, None),
        ({"consent_expires": "2031"}, None),
    ],
)
def test_only_a_clear_and_current_yes_lets_a_row_in(refusal, cells, reason):
    assert refusal(cells) == reason


@pytest.mark.parametrize("written", ["01/12/2030", "2030", "47000", "soon", "12 March"])
def test_an_expiry_that_could_go_either_way_is_not_guessed(refusal, written):
    with pytest.raises(BedsideError, match=r"Line 2 .* YYYY-MM-DD"):
        refusal({"consent_expires": written})


def test_row_order_cannot_choose_between_two_licences(tmp_path):
    text = "path,label,licence\nimg/c.jpg,sad,CC0\nimg/c.jpg,sad,all rights reserved\n"
    found = read(tmp_path, text + "img/a 1.jpg,sad,\nimg/a 1.jpg,sad,CC0\n")
    assert found.counts()["rejected"]["listed twice with different licences"] == 1
    assert [(entry.file, entry.licence) for entry in found.kept] == [("img/a 1.jpg", "CC0")]


def test_a_withdrawal_holds_after_rows_that_disagree(tmp_path):
    text = "path,label,consent\nimg/c.jpg,sad,yes\nimg/c.jpg,happy,yes\nimg/c.jpg,,withdrawn\nimg/a 1.jpg,sad,yes\n"
    assert read(tmp_path, text).counts()["rejected"]["consent withdrawn"] == 1


def test_every_file_and_row_is_accounted_for(tmp_path):
    text = (
        "path,label,consent\nimg/a 1.jpg,happy,yes\nimg/a 1.jpg,sad,yes\ngone.jpg,sad,yes\n,sad,yes\n"
        "img/c.jpg,sad,yes\nIMG/C.JPG,sad,withdrawn\n"
    )
    assert survey(write(tmp_path, PHOTOS | {"labels.csv": text}), {}).counts()["rejected"] == {
        "listed twice with different labels or subjects": 1,
        "file is missing": 1,
        "row has no path": 1,
        "consent withdrawn": 1,
        "not in the table": 1,
    }


def test_a_refusal_holds_however_the_path_is_spelt(tmp_path):
    text = f"path,label,consent\n../img/c.jpg,sad,yes\n{tmp_path}/img/c.jpg,sad,no\n"
    assert read(tmp_path, text, "lists/labels.csv").kept == []


@pytest.mark.parametrize("name", ["night.csv", "NIGHT.CSV", "night.dat"])
def test_a_table_may_list_mat_recordings(tmp_path, name):
    write(tmp_path, {name: "1,2\n3,4\n", "list.csv": f"file,posture\n{name},supine\n"})
    assert survey(tmp_path, {}).kind == "frames"


def test_a_refused_row_carries_nothing_of_its_photo(tmp_path):
    rows = collected(workspace_at(tmp_path / "w", write(tmp_path / "d", PHOTOS | {"labels.csv": CLEAN})))
    refused = next(row for row in rows if row["reason"])
    assert [refused[key] for key in ("label", "content_hash", "near_hash", "consent")] == [None, None, None, "refused"]


def test_a_read_register_people_governs_class_folders(tmp_path):
    files = pictures("happy/p1_a.jpg", "sad/P2_a.jpg", "happy/p2_b.jpg", "sad/p3_a.jpg")
    write(tmp_path, files | {"consent.csv": "Patient;Consent\nP1;sharing\np2;withdrawn\nP2;yes\n"})
    found = survey(tmp_path, {"subject_pattern": r"/(\w\d)_"})
    assert kept(found) == [("happy/p1_a.jpg", "happy", "p1")]
    assert found.kept[0].consent == "sharing"
    assert found.counts()["rejected"] == {"consent withdrawn": 2, "consent not recorded": 1}
    with pytest.raises(BedsideError, match="subject_pattern"):
        survey(tmp_path, {})


@pytest.mark.parametrize(
    ("first", "second", "holds"),
    [("yes", "sharing", "given"), ("sharing", "yes", "given"), ("sharing", "sharing", "sharing")],
)
@pytest.mark.parametrize(("column", "whose"), [("subject", "p1"), ("path", "happy/p1_a.jpg")])
def test_the_narrower_of_two_consents_holds(tmp_path, column, whose, first, second, holds):
    rows = f"{column},consent\n{whose},{first}\n{whose},{second}\n"
    write(tmp_path, pictures("happy/p1_a.jpg") | {"consent.csv": rows})
    assert [entry.consent for entry in survey(tmp_path, {"subject_pattern": r"/(\w\d)_"}).kept] == [holds]


def test_consent_running_out_makes_the_source_stale(tmp_path, monkeypatch):
    write(tmp_path / "d", PHOTOS | {"labels.csv": "path,label,expires\nimg/c.jpg,sad,2990-01-01\n"})
    workspace, source = workspace_at(tmp_path / "w", tmp_path / "d/labels.csv"), params_with().sources["ward"]

    def on(day):
        monkeypatch.setattr(declarations, "date", type("Clock", (), {"today": lambda: day}))
        return fingerprint(workspace, "ward", source)

    assert on(date(2989, 1, 1)) == on(date(2990, 1, 1)) != on(date(2990, 1, 2))


def test_only_known_or_requested_columns_become_attributes(tmp_path):
    text = "path,label,Name,Age,Ward\nimg/c.jpg,sad,Mrs X,83,B\n"
    assert read(tmp_path, text).kept[0].attributes == {"age": "80 and over"}
    assert read(tmp_path, text, attributes=["Ward"]).kept[0].attributes == {"age": "80 and over", "ward": "b"}


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    st.lists(st.tuples(*[st.text('ab0 ,;"|é患', min_size=1).map(lambda text: f"x{text}x")] * 2)),
    st.sampled_from(",;\t"),
)
def test_whatever_the_csv_module_writes_is_read_back(tmp_path_factory, cells, separator):
    path = tmp_path_factory.mktemp("table") / "t.csv"
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=separator).writerows([("path", "label"), *cells])
    rows = table.rows(Tree(path), path.name, {"path", "label"}.issubset)
    assert [(row.cells["path"], row.cells["label"]) for row in rows] == cells


@pytest.mark.parametrize(
    ("text", "layout", "message"),
    [
        ("Patient ID,Consent to research\nP1,no\n", "auto", "consent_to_research"),
        ("filename,Photo consent\nsad/P1_a.jpg,no\n", "auto", "photo_consent"),
        ("path,label,Consent form\nsad/P1_a.jpg,sad,refused\n", "auto", "consent_form"),
    ],
)
def test_consent_that_would_go_unread_stops_the_run(tmp_path, text, layout, message):
    write(tmp_path, pictures("sad/P1_a.jpg") | {"list.csv": text})
    with pytest.raises(BedsideError, match=message):
        survey(tmp_path, {"format": layout, "subject_pattern": r"(P\d)_"})


def test_a_register_beside_the_table_governs_it_and_makes_it_stale(tmp_path):
    photos = write(tmp_path / "photos", PHOTOS | {"labels.csv": CLEAN})
    workspace, source = workspace_at(tmp_path / "study", photos / "labels.csv"), params_with().sources["ward"]
    before = fingerprint(workspace, "ward", source)
    write(photos, {"Consent register.csv": "subject,consent\n007,withdrawn\n08,yes\n"})
    assert kept(survey(photos / "labels.csv", {})) == EXPECTED[1:]
    assert fingerprint(workspace, "ward", source) != before


@pytest.mark.parametrize(("folder", "label"), [("Ann Berg", None), ("in pain", "in pain")])
def test_a_table_without_labels_takes_only_folders_that_name_a_class(tmp_path, folder, label):
    write(tmp_path, pictures(f"{folder}/1.jpg") | {"list.csv": f"path,subject,age\n{folder}/1.jpg,P1,97 years\n"})
    (entry,) = survey(tmp_path, {}).kept
    assert (entry.label, entry.attributes) == (label, {"age": "80 and over"})


def test_an_expression_beside_a_posture_is_still_a_face_to_blur(tmp_path):
    assert survey(write(tmp_path, pictures("pain_supine/1.jpg", "neutral_supine/2.jpg")), {}).kind == "photos"


@pytest.mark.parametrize(
    "table", [{"a.csv": "path,label\n"}, {"a.csv": "File;Emotion\n;\n"}, {"a.xlsx": workbook([["path", "label"]])}]
)
def test_folders_stand_in_for_a_table_without_rows_only_when_asked(tmp_path, table):
    write(tmp_path, pictures("sad/a.jpg") | table)
    with pytest.raises(BedsideError, match="--format folders"):
        survey(tmp_path, {})
    assert survey(tmp_path, {"format": "folders"}).labels == {"sad": 1}
    assert survey(write(tmp_path, {"b.csv": "path,label\nsad/a.jpg,calm"}), {}).labels == {"calm": 1}
