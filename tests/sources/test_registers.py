"""Whatever could be about consent is applied or stops the run."""

import io

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bedside.core.errors import BedsideError
from bedside.privacy.release.gate import may_share
from bedside.sources.files.tree import Tree
from bedside.sources.fingerprint import fingerprint
from bedside.sources.layouts import folders, mat
from bedside.sources.listing import list_entries, with_consent
from bedside.sources.settings import Source
from bedside.sources.survey import survey
from support.sources import collected, params_with, pictures, workspace_at, write, zipped

PHOTOS = pictures("happy/P01_a.jpg", "happy/P02_a.jpg")
PATTERN = {"subject_pattern": r"(P\d+)_"}
REGISTER = "subject,consent\nP01,yes\nP02,withdrawn\n"
LABELS = "path,label,subject\nhappy/P01_a.jpg,happy,P01\nhappy/P02_a.jpg,happy,P02\n"
RECORDING = "0,0,40,90,80,30,0,0\n" * 24


def book(**sheets):
    made = openpyxl.Workbook()
    for name, text in sheets.items():
        sheet = made.create_sheet(name)
        for line in text.splitlines():
            sheet.append(line.split(","))
    made.save(buffer := io.BytesIO())
    return buffer.getvalue()


def labels_with(heading, first, second):
    return "".join(f"{line},{cell}\n" for line, cell in zip(LABELS.split(), (heading, first, second), strict=True))


def admitted(path, **source):
    return [entry.subject for entry in list_entries(Tree(path), Source(**PATTERN, **source)) if not entry.reason]


def named(cases):
    return pytest.mark.parametrize(("name", "content"), cases, ids=[name for name, _ in cases])


@named(
    [
        ("admin/2030/ethics/people.csv", REGISTER),
        ("consent.txt", REGISTER.replace(",", "\t")),
        ("withdrawn.txt", "P02\n"),
        ("Opt-outs 2030.TXT", "Patient ID\r\n\r\n p02 \r\nP17\r\n"),
        ("withdrawn.csv", "Ward 3\n\nPatient;Date;Reason\nP02;2030-01-01;moved away\n"),
        ("do_not_use.csv", "P02,\n"),
        ("withdrawn/ids.txt", "P02"),
        ("撤回名单.txt", "P02"),
        ("list.txt", "Withdrawn:\nP02\n"),
        ("people.csv", "subject,withdrawn\nP02,2030-01-01\n"),
        ("withdrawals.csv", "subject,consent\nP02,no\n"),
        ("study.xlsx", book(Ages="subject,age\nP01,80", Withdrawn="P02")),
        ("labels.xlsx", book(Photos=LABELS, People=REGISTER)),
    ]
)
def test_a_clear_register_or_list_is_applied(tmp_path, name, content):
    folder = write(tmp_path / "ward", PHOTOS | {name: content})
    assert admitted(folder) == admitted(zipped(folder)) == ["P01"]


@named(
    [
        ("consent.csv", ""),
        ("a/consent.csv", "subject,consent\n"),
        ("b/consent.csv", "P01,yes\nP02,withdrawn\n"),
        ("c/consent.csv", "patient,status\nP01,yes\nP02,no\n"),
        ("consent/list.csv", "P01,1\nP02,0\n"),
        ("consent.xlsx", book()),
        ("consent.txt", "P01\n"),
        ("ids.csv", "Study ID,Consent obtained\nP01,yes\nP02,no\n"),
        ("withdrawn.csv", "MRN,withdrawn\nP02,yes\n"),
        ("a/b/c/people.csv", "patient,status\nP01,active\nP02,Withdrawn\n"),
        ("people.tsv", "patient\tphoto permission\nP01\tY\nP02\tN\n"),
        ("患者.csv", "患者,状态\nP02,已撤回\n"),
        ("a/b/c/gbk.csv", "患者,状态\nP02,已撤回\n".encode("gbk")),
        ("wide.txt", "P02 withdrawn".encode("utf-16")),
        ("notes.txt", "On Monday the son of P02 rang to say that she does not consent.\n"),
        ("excluded.txt", "P02\n"),
        ("not withdrawn.txt", "P01\n"),
        ("withdrawn.txt", "48210937\n"),
        ("a/withdrawn.txt", "P2\n"),
        ("b/withdrawn.txt", "P02, P03\n"),
        ("c/withdrawn.txt", "1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20\n"),
        ("d/withdrawn.csv", "subject,consent\nP02,yes\n"),
        ("twice.csv", "subject,consent\nP01,yes\nP02,yes\nP-2,withdrawn\n"),
        ("nobody.csv", "subject,consent\nP01,yes\nP02,yes\n,withdrawn\n"),
        ("remarks.csv", "subject,consent,remark\nP01,yes,\nP02,yes,withdrew in May\n"),
        ("labels.csv", labels_with("status", "", "withdrawn")),
        ("flags.csv", labels_with("Opt out", "no", "x")),
        ("margin.csv", labels_with("", "", "do not use")),
        ("blanks.csv", labels_with("state", "consented", "")),
        ("sheets.xlsx", book(Photos=LABELS, Withdrawn="path,label\nhappy/P02_a.jpg,happy")),
        ("a/b/c/by file.csv", "path,consent\n../../../happy/P02_a.jpg,no\n"),
        ("consent.json", "{}"),
        ("people.json", '{"P02": {"consent": false}}'),
        ("Consent.docx", "PK"),
        ("consent forms/P02 withdrawal.pdf", "%PDF"),
        ("withdrawn/P02_b.jpg", None),
    ]
)
def test_an_unclear_one_stops_until_declared_unrelated(tmp_path, name, content):
    write(tmp_path, PHOTOS | {name: content})
    with pytest.raises(BedsideError, match="unrelated_tables") as logged:
        admitted(tmp_path)
    assert name not in str(logged.value) and "P02" not in str(logged.value)
    with pytest.raises(BedsideError, match="--unrelated-table") as shown:
        survey(tmp_path, PATTERN)
    assert str(shown.value).startswith(name)
    assert set(admitted(tmp_path, unrelated_tables=[f"*{name[-7:].upper()}"])) == {"P01", "P02"}


@named(
    [
        ("README.txt", "Everyone gave consent, and may withdraw. Withdrawn patients were removed."),
        ("LICENSE-DATA.txt", "Permission is granted"),
        ("camera.txt", "Blurred frames were excluded by the camera before saving.\nCaf\xe9".encode("cp1252")),
        ("ages.csv", "subject,age,status\nP01,80,discharged\n"),
        ("labels.csv", labels_with("excluded", "no", "")),
        ("consent forms/P01.pdf", "%PDF"),
        ("consent forms/P01_page1.jpg", None),
        ("P01_consent.pdf", "%PDF"),
        ("Consent form template.docx", "PK"),
        ("predictions.csv", "source,label,score,reason\nx.jpg,,,consent withdrawn\n"),
        ("happy/P01_withdrawal_test.txt", "0 0.5 0.5 0.2 0.2\n"),
        ("full.csv", "subject,consent,consent date,notes\nP01,yes,2030-01-01,consent by her son\nP02,yes,,\n"),
    ]
)
def test_innocent_files_change_nothing(tmp_path, name, content):
    assert admitted(write(tmp_path, PHOTOS | {name: content})) == ["P01", "P02"]


def test_a_register_among_mat_recordings_is_applied_and_is_no_recording(tmp_path):
    recordings = {"supine/P01_consented.csv": "Note: consent taken\n" + RECORDING, "supine/P02_a.csv": RECORDING}
    tree, source = Tree(write(tmp_path, recordings | {"withdrawn.txt": "P02"})), Source(grid=(8, 8), **PATTERN)
    for entries in (list_entries(tree, source), with_consent(tree, source, mat.entries(tree, source))):
        assert [entry.reason for entry in entries] == [None, "consent withdrawn"]


@pytest.mark.parametrize("name", ["people.csv", "consent/people.csv", "happy/people.csv"])
def test_a_register_near_a_source_that_is_one_table_counts(tmp_path, name):
    write(tmp_path, PHOTOS | {"labels.csv": LABELS, name: REGISTER})
    assert admitted(tmp_path / "labels.csv") == ["P01"]


def test_declaring_a_sheet_unrelated_leaves_the_consent_beside_it_in_force(tmp_path):
    write(tmp_path / "a", PHOTOS | {"study.xlsx": book(Notes="How consent was taken", People=REGISTER)})
    assert admitted(tmp_path / "a", unrelated_tables=["study.xlsx/Notes"]) == ["P01"]
    tree = Tree(write(tmp_path / "b", PHOTOS | {"labels.csv": labels_with("consent", "yes", "no")}))
    source = Source(unrelated_tables=["labels.csv"])
    assert [one.reason for one in with_consent(tree, source, folders.entries(tree, source))] == [
        None,
        "consent refused",
    ]


def test_a_refusal_of_an_ambiguous_path_stops_the_run(tmp_path):
    files = {"labels.csv": "path,label\na/P01_1.jpg,sad\n", "no.csv": "path,consent\nP01_1.jpg,no\n"}
    with pytest.raises(BedsideError, match="Write the path in full"):
        admitted(write(tmp_path, pictures("a/P01_1.jpg", "b/P01_1.jpg") | files))


@pytest.mark.parametrize(
    ("tables", "reasons"),
    [
        ({"labels.csv": LABELS}, [None, None, None]),
        (
            {"labels.csv": labels_with("consent", "yes", "withdrawn")},
            [None, "consent withdrawn", "consent not recorded"],
        ),
        ({"labels.csv": LABELS, "withdrawn.txt": "P02"}, [None, "consent withdrawn", "consent not recorded"]),
        ({"x/y/list.csv": "path,consent\n../../new.jpg,yes\n"}, ["consent not recorded"] * 2 + [None]),
    ],
)
def test_any_readers_entries_get_the_trees_consent(tmp_path, tables, reasons):
    tree, source = Tree(write(tmp_path, PHOTOS | pictures("new.jpg") | tables)), Source()
    assert [entry.reason for entry in with_consent(tree, source, folders.entries(tree, source))] == reasons


@settings(max_examples=40, derandomize=True, deadline=None)
@given(
    st.sampled_from(["consent.csv", "x/y/z/people.txt", "Withdrawn.tsv", "list.csv"]),
    st.sampled_from(["", "subject,consent", "ID,Status", "Patient,Withdrawn", "Ward 3\n\nperson,state"]),
    st.sampled_from(["withdrawn", "WITHDREW", "opted out", "revoked", "撤回", "declined"]),
    st.sampled_from(",;\t| "),
)
def test_a_withdrawn_person_never_gets_in(tmp_path_factory, name, header, word, separator):
    text = f"{header}\nP01,yes\nP02,{word}\n".replace(",", separator)
    try:
        assert "P02" not in admitted(write(tmp_path_factory.mktemp("ward"), PHOTOS | {name: text}))
    except BedsideError as error:
        assert "unrelated_tables" in str(error)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({"consent.csv": REGISTER}, None),
        ({"a/b/withdrawn.txt": "P02"}, None),
        ({"l.csv": labels_with("consent", "y", "n")}, LABELS),
    ],
)
@pytest.mark.parametrize("has_note", [True, False], ids=["noted", "earlier release"])
def test_a_register_that_is_gone_stops_the_run(tmp_path, before, after, has_note):
    workspace = workspace_at(tmp_path / "study", write(tmp_path / "ward", PHOTOS | before))
    source, file = Source(**PATTERN), tmp_path / "ward" / next(iter(before))
    if has_note:
        fingerprint(workspace, "ward", source)
    collected(workspace, **PATTERN)
    file.write_text(after) if after else file.unlink()
    for _ in range(2):
        with pytest.raises(BedsideError, match="in the last run is gone") as stopped:
            fingerprint(workspace, "ward", source)
    assert file.name not in str(stopped.value)
    for record in str(stopped.value).partition("delete ")[2].partition(",")[0].split(" and "):
        (workspace.root / record).unlink()
    assert fingerprint(workspace, "ward", source) == fingerprint(workspace, "ward", source)


def test_an_unclear_list_beside_a_table_makes_it_stale_and_other_files_do_not(tmp_path):
    folder = write(tmp_path / "ward", PHOTOS | {"labels.csv": LABELS})
    workspace = workspace_at(tmp_path / "study", folder / "labels.csv")
    before = fingerprint(workspace, "ward", Source())
    write(folder, {"costs.csv": "item,price\ncamera,80\n"})
    assert fingerprint(workspace, "ward", Source()) == before
    write(folder, {"excluded.txt": "P02"})
    assert fingerprint(workspace, "ward", Source()) != before


@pytest.mark.parametrize("word", ["not given", "no sharing", "maybe", "yes, except P02", ["yes"]])
def test_a_source_takes_only_known_words_for_consent(word):
    with pytest.raises(BedsideError, match="sharing, yes, no, withdrawn, expired, pending, unknown"):
        params_with(consent=word)


@pytest.mark.parametrize(
    ("word", "people", "shared"),
    [
        *((word, 2, True) for word in ("sharing", "Release", "public", "public release")),
        *((word, 2, False) for word in ("research", "unknown", True, "given", 1)),
        *((word, 0, False) for word in (False, "No", "withdrawn", "pending", "none")),
    ],
)
def test_a_sources_word_for_consent(tmp_path, word, people, shared):
    assert len(admitted(write(tmp_path, PHOTOS), consent=word)) == people
    assert may_share(None, Source(consent=word).consent) is shared


def test_a_row_and_a_register_take_the_same_words_as_a_source(tmp_path):
    files = {
        "labels.csv": labels_with("consent", "public", "release"),
        "c.csv": "subject,consent\nP01,share\nP02,research",
    }
    assert [entry.consent for entry in survey(write(tmp_path, PHOTOS | files), {}).kept] == ["sharing", "given"]
