"""A table or list that names a source's people or files is understood, is declared, or stops the command."""

import io
import json
import re
import shlex
import shutil
import zipfile

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

import bedside
from bedside.access.admission import admit
from bedside.access.consent.declarations import list_entries
from bedside.cli.main import app
from bedside.core.errors import BedsideError
from bedside.media.tree import Tree
from bedside.privacy.gate import may_share
from bedside.readers.column_shapes import is_answer
from bedside.readers.layouts import folders
from bedside.readers.settings import Source
from bedside.sources.fingerprint import fingerprint
from bedside.sources.survey import survey
from support.sources import collected, params_with, pictures, workspace_at, write, zipped

PHOTOS = pictures("happy/P01_a.jpg", "happy/P02_a.jpg")
PATTERN = {"subject_pattern": r"(P\d+)_"}
REGISTER = "subject,consent\nP01,yes\nP02,withdrawn\n"
LABELS = "path,label,subject\nhappy/P01_a.jpg,happy,P01\nhappy/P02_a.jpg,happy,P02\n"
RECORDING = "0,0,40,90,80,30,0,0\n" * 24
REDCAP = (
    'Record ID,"I agree, of my own will, to photographs",Complete?,Age,Complete?\n'
    'P01,"Yes, I agree",Complete,80,Complete\nP02,"No, I do not agree",Complete,71,Complete\n'
)


def book(**sheets):
    made = openpyxl.Workbook()
    for name, text in sheets.items():
        sheet = made.create_sheet(name)
        for line in text.splitlines():
            sheet.append(line.split(","))
    made.save(buffer := io.BytesIO())
    return buffer.getvalue()


def word_file(*runs):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as parts:
        parts.writestr("word/document.xml", f"<w:p>{''.join(f'<w:t>{run}</w:t>' for run in runs)}</w:p>")
    return buffer.getvalue()


def labels_with(heading, first, second):
    return "".join(f"{line},{cell}\n" for line, cell in zip(LABELS.split(), (heading, first, second), strict=True))


def admitted(path, **source):
    return [entry.subject for entry in list_entries(Tree(path), Source(**PATTERN | source)) if not entry.reason]


def reasons_for_any_reader(tree, source):
    return [entry.reason for entry in admit(tree, source, folders.entries(tree, source), []).entries]


def offered(path, **source):
    """Each option that `inspect` prints, with the keyword that it gives for Python."""
    with pytest.raises(BedsideError) as stopped:
        bedside.inspect(path, **PATTERN | source)
    lines = re.findall(r": (--.*?)    \(in params.yaml or Python, (\w+): (.*)\)", str(stopped.value))
    return {option: {key: json.loads(value)} for option, key, value in lines}


def named(cases):
    return pytest.mark.parametrize(("name", "content"), cases, ids=[name for name, _ in cases])


@named(
    [
        ("admin/2030/ethics/people.csv", REGISTER),
        ("#Admin/consent.csv", REGISTER),
        ("consent.txt", REGISTER.replace(",", "\t")),
        ("withdrawn.txt", "P02\n"),
        ("Opt-outs 2030.TXT", "Patient ID\r\n\r\n p02 \r\nP17\r\n"),
        ("withdrawn.csv", "Ward 3\n\nPatient;Date;Reason\nP02;2030-01-01;moved away\n"),
        ("do_not_use.csv", "P02,\n"),
        ("withdrawn/ids.txt", "P02"),
        ("撤回名单.txt", "P02"),
        ("list.txt", "Withdrawn:\nP02\n"),
        ("people.csv", "subject,withdrawn\nP02,2030-01-01\n"),
        ("still in.csv", "subject,withdrawn\nP01,\n"),
        ("withdrawals.csv", "subject,consent\nP02,no\n"),
        ("study.xlsx", book(Ages="subject,age\nP01,80", Withdrawn="P02")),
        ("labels.xlsx", book(Photos=LABELS, People=REGISTER)),
        ("export.csv", "Record ID,Consent\nP01,1\nP02,0\n"),
        ("a/b/c/by file.csv", "path,consent\n../../../happy/P01_a.jpg,yes\n../../../happy/P02_a.jpg,no\n"),
        (
            "visits.csv",
            "participant_id,redcap_event_name,consent\nP01,first,1\nP01,week_1,\nP02,first,0\nP02,week_1,\n",
        ),
        ("never asked.csv", "subject,visit,consent\nP01,1,NA\nP01,2,yes\nP02,1,\nP02,2,\n"),
        ("changed.csv", "subject,visit,consent\nP01,1,yes\nP02,1,yes\nP02,2,\nP02,3,pending\n"),
        ("lapsed.csv", "subject,consent,expires\nP01,yes,\nP02,yes,\nP02,,2001-01-01\n"),
        ("visits.xlsx", book(First="subject,consent\nP01,yes\nP02,no", Second="subject,consent\nP01,\nP02,")),
    ]
)
def test_a_clear_register_or_list_is_applied(tmp_path, name, content):
    folder = write(tmp_path / "ward", PHOTOS | {name: content})
    assert admitted(folder) == admitted(zipped(folder)) == ["P01"]


DECLARABLE = [
    ("participants.csv", "subject,agreed\nP01,yes\nP02,no\n", "--consent-column agreed=yes"),
    (
        "Einwilligung.csv",
        "Station 3\n\nPatient;Status\nP01;erteilt\nP02;widerrufen\n",
        "--consent-column status=erteilt",
    ),
    ("export.csv", REDCAP, "--consent-column 'i_agree_of_my_own_will_to_photographs=yes, i agree'"),
    ("form.csv", 'Time,Number,"May we\nfilm?"\n9:00,P01,Yes\n9:05,P02,No\n', "--consent-column may_we_film=yes"),
    ("raw.csv", "record_id,foto_ok\nP01,1\nP02,0\nP03,1\n", "--consent-column foto_ok=1"),
    ("согласие.xlsx", book(Лист="Код,Ответ\nP01,Да\nP02,Нет"), "--consent-column 'ответ=да'"),
    ("患者.csv", "编号,状态\nP01,已签署\nP02,已撤回\n", "--consent-column '状态=已签署'"),
    ("ticks.csv", "Nr;Fotos\nP01;x\nP02;\n", "--consent-column fotos=x"),
    ("kinds.csv", "subject,photo\nP01,ja\nP02,nee\n", "--consent-column photo=ja"),
    ("consent.csv", "subject,consent\nP01,oui\nP02,non\n", "--consent-column consent=oui"),
    ("second.csv", "subject,consent,images\nP01,yes,si\nP02,yes,no\n", "--consent-column images=si"),
    ("by file.csv", "Bild,Freigabe\nP01_a.jpg,ja\nP02_a.jpg,nein\n", "--consent-column freigabe=ja"),
    ("labels.csv", labels_with("samtykke", "ja", "nei"), "--consent-column samtykke=ja"),
    ("flags.csv", labels_with("Opt out", "no", "x"), "--consent-column opt_out=no"),
    ("dates.csv", labels_with("Widerruf am", "", "05.01.2030"), "--consent-column 'widerruf_am=(blank)'"),
    ("margin.csv", labels_with("", "", "ikke bruk"), "--consent-column 'unnamed_1=(blank)'"),
    ("notes.csv", labels_with("Notes", "ja", "nein"), "--consent-column notes=ja"),
    ("remark.csv", labels_with("comment", "", "widerrufen"), "--consent-column 'comment=(blank)'"),
    ("wahr.csv", labels_with("Einwilligung", "W", "F"), "--consent-column einwilligung=w"),
    ("coded.csv", "subject,age,einw\nP01,80,2\nP02,71,3\n", "--consent-column einw=2"),
    ("camera.csv", labels_with("camera", "yes", "no"), "--consent-column camera=yes"),
    ("readme.csv", "Kode,Svar\nP01,ja\nP02,nei\n", "--consent-column svar=ja"),
    ("Widerrufe.txt", "Widerrufen seit 2030:\nP02\n", "--withdrawal-list Widerrufe.txt"),
    ("retraits.csv", "Patient;Le\nP02;2030-01-05\n", "--withdrawal-list retraits.csv"),
    ("bajas.csv", "P02,2030-01-05\n", "--withdrawal-list bajas.csv"),
    ("excluded.txt", "P02\n", "--withdrawal-list excluded.txt"),
]


@pytest.mark.parametrize(("name", "content", "option"), DECLARABLE, ids=[name for name, *_ in DECLARABLE])
def test_the_printed_option_keeps_out_whoever_said_no(tmp_path, name, content, option):
    options = offered(write(tmp_path, PHOTOS | {name: content}))
    assert [entry.subject for entry in bedside.inspect(tmp_path, **PATTERN, **options[option]).kept] == ["P01"]
    words = ["inspect", str(tmp_path), "--json", "--subject-pattern", PATTERN["subject_pattern"], *shlex.split(option)]
    assert json.loads(CliRunner().invoke(app, words).stdout)["samples"] == 1
    with pytest.raises(BedsideError):
        bedside.inspect(tmp_path)


@named(
    [
        ("consent.csv", ""),
        ("a/consent.csv", "subject,consent\n"),
        ("b/consent.csv", "P01,yes\nP02,withdrawn\n"),
        ("rows.csv", "P01,yes\nP02,withdrawn\nP03,no\n"),
        ("consent/list.csv", "P01,1\nP02,0\n"),
        ("consent.xlsx", book()),
        ("consent.txt", "P01\n"),
        ("ids.csv", "MRN,Consent obtained\n48210,yes\n48211,no\n"),
        ("numbers.csv", "record_id,foto_ok\n1,1\n2,0\n3,1\n"),
        ("sideways.csv", "subject,P01,P02\nok,ja,nein\n"),
        ("typed.csv", "Kode,Svar\np-1,ja\np-2,nei\n"),
        ("a/b/c/gbk.csv", "患者,状态\nP02,已撤回\n".encode("gbk")),
        ("wide.txt", "P02 trukket".encode("utf-16")),
        ("notes.txt", "Der Sohn von P02 hat am Montag angerufen.\n"),
        ("not withdrawn.txt", "P01\n"),
        ("withdrawn.txt", "48210937\n"),
        ("a/withdrawn.txt", "P2\n"),
        ("b/withdrawn.txt", "P02, P03\n"),
        ("c/withdrawn.txt", "1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20\n"),
        ("d/withdrawn.csv", "subject,consent\nP02,yes\n"),
        ("twice.csv", "subject,consent\nP01,yes\nP02,yes\nP-2,withdrawn\n"),
        ("nobody.csv", "subject,consent\nP01,yes\nP02,yes\n,withdrawn\n"),
        ("sections.csv", "subject,consent\nP01,yes\nP02,yes\nWiderrufen\nP02\n"),
        ("remarks.csv", "subject,consent,notes\nP01,yes,\nP02,yes,withdrew in May\n"),
        ("ages.csv", "subject,age,status\nP01,80,discharged\n"),
        ("labels.csv", labels_with("glasses", "1", "0")),
        ("sheets.xlsx", book(Photos=LABELS, Withdrawn="path,label\nhappy/P02_a.jpg,happy")),
        ("consent.json", "{}"),
        ("people.json", '{"P02": {"samtykke": false}}'),
        ("happy/P02_a.json", '{"consent": false}'),
        ("Consent.docx", "PK"),
        ("Brief.docx", word_file("Frau P", "02 möchte nicht mehr")),
        ("consent forms/P02 withdrawal.pdf", "%PDF"),
        ("withdrawn/P02_b.jpg", None),
    ]
)
def test_an_unclear_one_stops_until_declared_unrelated(tmp_path, name, content):
    write(tmp_path, PHOTOS | {name: content})
    with pytest.raises(BedsideError, match="`unrelated_") as logged:
        admitted(tmp_path)
    assert name not in str(logged.value) and "P02" not in str(logged.value)
    with pytest.raises(BedsideError, match=f"^{name}"):
        survey(tmp_path, PATTERN)
    (option,) = (option for option in offered(tmp_path) if option.startswith("--unrelated"))
    assert "p02" not in option.lower(), "params.yaml goes to git"
    assert set(admitted(tmp_path, **offered(tmp_path)[option])) == {"P01", "P02"}


@named(
    [
        ("README.txt", "Everyone gave consent, and may withdraw. P01_a.jpg is the first photo."),
        ("notes.txt", "Do not use flash.\nEveryone gave consent, and may withdraw.\nUse 2 lamps.\n"),
        ("camera.txt", "Blurred frames were excluded by the camera before saving.\nCaf\xe9".encode("cp1252")),
        ("cameras.csv", "bed,model\n1,Canon\n2,Nikon\n3,Sony\n"),
        ("costs.xlsx", book(Costs="item,price\ncamera,80\nphoto,2")),
        ("ages.csv", "subject,age,sex,waist\nP01,80,f,88.5\nP02,71,m,93\n"),
        ("people.csv", "Study ID,Age (years),Gender\nP01,80,Female\nP02,71,Male\n"),
        ("labels.csv", labels_with("Geschlecht", "w", "m")),
        ("notes.csv", labels_with("notes", "", "do not use flash")),
        ("Notizen.csv", labels_with("Bemerkung", "", "bitte keinen Blitz verwenden")),
        ("sums.txt", f"{'0f' * 32}  happy/P01_a.jpg\n"),
        ("consent forms/P01.pdf", "%PDF"),
        ("consent forms/P01_page1.jpg", None),
        ("P01_consent.pdf", "%PDF"),
        ("Consent form template.docx", "PK"),
        ("predictions.csv", "source,label,score,reason\nP02_a.jpg,,,consent withdrawn\n"),
        ("happy/P01_withdrawal_test.txt", "0 0.5 0.5 0.2 0.2\n"),
        ("full.csv", "subject,consent,consent date,notes\nP01,yes,2030-01-01,consent by her son\nP02,yes,,\n"),
        ("#recycle/consent.csv", REGISTER),
        ("signed.csv", "subject,consent,notes\nP01,yes,by son\nP02,yes,\n"),
    ]
)
def test_innocent_files_change_nothing(tmp_path, name, content):
    assert admitted(write(tmp_path, PHOTOS | {name: content})) == ["P01", "P02"]


@pytest.mark.parametrize(
    ("people", "text"),
    [
        (["1", "2", "3"], "Nr,Svar\n1,ja\n2,nei\n3,ja\n"),
        (["1", "2", "3"], "2\n"),
        (["007", "012"], "Die Tochter von 012 hat angerufen.\n"),
        (["Ann Berg", "Bo Lund"], "ann berg vil ikke\n"),
        (["张三", "李四"], "李四不再参加\n"),
    ],
)
@pytest.mark.parametrize("pattern", [r"([^/]+)/[^/]+$", None])
def test_ids_of_any_kind_are_noticed(tmp_path, people, text, pattern):
    write(tmp_path, pictures(*(f"sad/{person}/x.jpg" for person in people)) | {"liste.txt": text})
    assert "--unrelated-table liste.txt" in offered(tmp_path, subject_pattern=pattern)


@pytest.mark.parametrize(
    ("cells", "could_be"),
    [
        (["WAHR", "FALSCH"] * 6, True),
        (["✓"] * 11 + ["✗"], True),
        (["1"] * 11 + ["2"], True),
        (["1", "2", "3", "99"] * 3, True),
        (["1", "2", "3"], False),
        (["nei"] * 12, True),
        (["Jeg vil gjerne være med"] * 11 + [""], True),
        (["ja", "j", "nein", "offen", "widerrufen", "abgelaufen"] * 4, True),
        ([f"{'ja' if day else 'nei'} 2030-01-{day + 1:02}" for day in range(12)], True),
        ([f"2030-01-{day + 1:02}" for day in range(12)], False),
        (list(map(str, range(11))), False),
        (["Bed 4", "Bed 5"] * 6, False),
        (["Ullevål"] * 12, False),
        ([f"restless{'!' * times}" for times in range(12)], False),
    ],
)
def test_which_columns_could_hold_a_yes_or_a_no(cells, could_be):
    assert is_answer(cells) is could_be


def test_a_word_about_one_photo_is_a_remark_and_one_about_a_person_is_asked_about(tmp_path):
    files = [f"happy/P0{person}_{take}.jpg" for person in (1, 2) for take in "ab"]

    def noting(*notes):
        rows = "".join(f"{file},happy,{note}\n" for file, note in zip(files, notes, strict=True))
        return write(tmp_path, pictures(*files) | {"labels.csv": f"path,label,notes\n{rows}"})

    assert len(admitted(noting("", "blurry", "", ""))) == 4
    for notes in (("", "", "nei", "nei"), ("ja", "nei", "ja", "nei")):
        assert "--unrelated-column notes" in offered(noting(*notes))


def test_a_list_of_a_few_is_no_table_of_attributes(tmp_path):
    write(tmp_path, PHOTOS | pictures("happy/P03_a.jpg") | {"Widerrufe.csv": "Patient,Name,DOB\nP02,Berg,1950-01-05\n"})
    assert admitted(tmp_path, **offered(tmp_path)["--withdrawal-list Widerrufe.csv"]) == ["P01", "P03"]


@named(
    [
        ("consent.csv", REGISTER),
        ("withdrawn.txt", "P02"),
        ("study.xlsx", book(People=REGISTER)),
        ("files.csv", "path,consent\nphotos/happy/P01_a.jpg,yes\nphotos/happy/P02_a.jpg,no\n"),
    ]
)
def test_a_register_beside_a_zip_file_or_a_folder_of_photos_counts(tmp_path, name, content):
    folder = write(tmp_path / "photos", PHOTOS)
    write(tmp_path, {name: content, "costs.csv": "item,price\ncamera,80\n"})
    for path in (folder, shutil.make_archive(folder, "zip", tmp_path, "photos")):
        assert [entry.subject for entry in bedside.inspect(path, **PATTERN).kept] == ["P01"]


def test_a_declaration_that_fits_no_table_stops(tmp_path):
    write(tmp_path, PHOTOS)
    for declared in ({"consent_columns": {"agreed": "yes"}}, {"withdrawal_lists": "gone.txt"}):
        with pytest.raises(BedsideError, match="is not in the source"):
            bedside.inspect(tmp_path, **declared)


def test_every_declared_column_needs_its_own_yes(tmp_path):
    text = "subject,study,photos\nP01,true,\nP01,,1.0\nP02,true,\nP02,,\n"
    write(tmp_path, PHOTOS | {"visits.csv": text})
    assert admitted(tmp_path, consent_columns={"Study": True, "photos": [1]}) == ["P01"]


def test_a_register_among_mat_recordings_is_applied_and_is_no_recording(tmp_path):
    recordings = {"supine/P01_consented.csv": "Patient: P01\n" + RECORDING, "supine/P02_a.csv": RECORDING}
    tree, source = Tree(write(tmp_path, recordings | {"withdrawn.txt": "P02"})), Source(grid=(8, 8), **PATTERN)
    assert [entry.reason for entry in list_entries(tree, source)] == [None, "consent withdrawn"]
    write(tmp_path, {"export.csv": f"id,{','.join('abcdefgh')}\nP01,{RECORDING[:20]}P02,{RECORDING[:20]}"})
    assert "--unrelated-table export.csv" in offered(tmp_path, grid=(8, 8))


@pytest.mark.parametrize("name", ["people.csv", "consent/people.csv", "Ethik/people.csv", "happy/people.csv"])
def test_a_register_near_a_source_that_is_one_table_counts(tmp_path, name):
    write(tmp_path, PHOTOS | {"labels.csv": LABELS, name: REGISTER})
    assert admitted(tmp_path / "labels.csv") == ["P01"]


@pytest.mark.parametrize("part", ["happy", "happy/P02_a.jpg"])
@named([("happy/consent.csv", REGISTER), ("withdrawn.txt", "P02"), ("labels.csv", labels_with("consent", "yes", "no"))])
def test_a_part_of_a_folder_follows_the_tables_beside_and_above_it(tmp_path, part, name, content):
    write(tmp_path, PHOTOS | {name: content})
    kept = [entry.subject for entry in bedside.inspect(tmp_path / part, **PATTERN).kept]
    assert kept == ["P01"] * (part == "happy")


def test_declaring_a_sheet_unrelated_leaves_the_consent_beside_it_in_force(tmp_path):
    write(tmp_path / "a", PHOTOS | {"study.xlsx": book(Notes="P01 was moved", People=REGISTER)})
    assert admitted(tmp_path / "a", unrelated_tables=["study.xlsx/Notes"]) == ["P01"]
    tree = Tree(write(tmp_path / "b", PHOTOS | {"labels.csv": labels_with("consent", "yes", "no")}))
    assert reasons_for_any_reader(tree, Source(unrelated_tables=["labels.csv"])) == [None, "consent refused"]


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
    assert reasons_for_any_reader(tree, source) == reasons


@settings(max_examples=80, derandomize=True, deadline=None)
@given(
    st.sampled_from(["consent.csv", "x/y/z/people.txt", "Withdrawn.tsv", "list.csv"]),
    st.sampled_from(["", "subject,consent", "ID,Status", "Patient,Withdrawn", "Ward 3\n\nperson,state"]),
    st.sampled_from(["withdrawn", "WITHDREW", "opted out", "revoked", "撤回", "nein", "لا"]),
    st.sampled_from(",;\t| "),
)
def test_a_withdrawn_person_never_gets_in(tmp_path_factory, name, header, word, separator):
    text = f"{header}\nP01,yes\nP02,{word}\n".replace(",", separator)
    try:
        assert "P02" not in admitted(write(tmp_path_factory.mktemp("ward"), PHOTOS | {name: text}))
    except BedsideError as error:
        assert "`unrelated_" in str(error)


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
