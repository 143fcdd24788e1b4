import hashlib
import json
import pickle
import subprocess
import sys

import pytest

from bedside.access.identity.exclusions import Exclusions
from bedside.access.identity.secret import either_ids
from bedside.access.paths import record_path, recorded_paths
from bedside.core.errors import BedsideError
from bedside.privacy import release_log
from bedside.privacy.forget import rows_of_file
from bedside.privacy.traces import read_tables, trace
from bedside.readers import catalog
from bedside.sources.fingerprint import fingerprint
from bedside.sources.labels.round_trip import import_labels
from bedside.sources.labels.store import erase_labels
from bedside.sources.originals import originals_of
from bedside.tracking.notes import trainings_with
from support.sources import collected, params_with, picture, pictures, workspace_at, write, zipped
from support.web import reply

PHOTOS = pictures("happy/Marlow_1.png", "sad/marlow_2.png", "sad/Quennell_1.png")
PATTERN = r"/(\w+)_\d"


@pytest.fixture
def data(tmp_path):
    return write(tmp_path / "oncology", PHOTOS)


@pytest.fixture
def workspace(tmp_path, data):
    return workspace_at(tmp_path / "w", data)


def stamp(workspace, **source):
    return fingerprint(workspace, "ward", params_with(**source).sources["ward"])


def test_private_ids_differ_between_workspaces_and_public_ones_do_not(tmp_path, data, workspace):
    other = workspace_at(tmp_path / "other", data)
    for key in ("sample", "subject", "content_hash"):
        assert len({collected(one, subject_pattern=PATTERN)[0][key] for one in (workspace, other)}) == 2
    assert collected(workspace, public=True) == collected(other, public=True)


def test_one_name_is_one_person_in_any_case_and_any_source(data, workspace):
    record_path(workspace, "clinic", data)
    ward, clinic = (collected(workspace, name, subject_pattern=PATTERN) for name in ("ward", "clinic"))
    assert [row["subject"] for row in ward] == [row["subject"] for row in clinic]
    assert len({row["subject"] for row in ward}) == 2
    assert len({row["sample"] for row in ward + clinic}) == 6


def test_nothing_outside_the_private_folder_names_a_person_or_file(workspace):
    rows = collected(workspace, subject_pattern=PATTERN)
    shared = [{k: v for k, v in row.items() if k not in ("file", "subject_name", "sha256", "checksum")} for row in rows]
    visible = json.dumps([shared, stamp(workspace), workspace.summary("collect", "ward").read_text()]).lower()
    for secret in ("marlow", "quennell", "oncology", hashlib.sha256(picture(0)).hexdigest()[:16]):
        assert secret not in visible


def test_a_private_path_is_refused_in_params():
    with pytest.raises(BedsideError, match="bedside add NAME PATH"):
        params_with(path="/photos")


def test_the_fingerprint_follows_the_files_and_ignores_litter(data, workspace):
    before = stamp(workspace)
    collected(workspace)
    write(data, {"sad/.DS_Store": "x"})
    assert stamp(workspace) == before
    write(data, {"sad/marlow_2.png": picture(9)})
    assert stamp(workspace) != before


def test_planning_a_source_loads_no_heavy_library():
    code = "import sys, bedside.sources.fingerprint; print(*{'numpy', 'PIL', 'pandas', 'httpx'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""


def test_forgotten_people_and_pictures_have_no_row(workspace):
    before = stamp(workspace)
    rows = {row["file"]: row for row in collected(workspace, subject_pattern=PATTERN)}
    gone = {
        "subjects": [rows["sad/Quennell_1.png"]["subject"]],
        "content_hashes": [rows["sad/marlow_2.png"]["content_hash"]],
    }
    (workspace.private / "exclusions.json").write_text(json.dumps(gone))
    assert [row["file"] for row in collected(workspace, subject_pattern=PATTERN)] == ["happy/Marlow_1.png"]
    assert stamp(workspace) != before


@pytest.mark.parametrize("public", [False, True])
def test_exclusions_hold_after_public_is_changed(workspace, public):
    _, person, photo = collected(workspace, subject_pattern=PATTERN, public=public)
    Exclusions(subjects={person["subject"]}, content_hashes={photo["content_hash"]}).save(workspace)
    left = collected(workspace, subject_pattern=PATTERN, public=not public)
    assert [row["file"] for row in left] == ["happy/Marlow_1.png"]


@pytest.mark.parametrize("public", [False, True])
def test_a_file_is_traced_to_what_was_stored_before_public_was_changed(tmp_path, workspace, public):
    sheet = write(tmp_path, {"given.csv": "path,label\nhappy/Marlow_1.png,pain\nsad/marlow_2.png,calm\n"}) / "given.csv"
    import_labels(workspace, "ward", params_with(public=public).sources["ward"], sheet, by_model=False)
    before = collected(workspace, public=public)[0]
    old = (workspace.source("ward", "collect") / "manifest.parquet").rename(tmp_path / "old.parquet")
    after = collected(workspace, public=not public)[0]

    tables = read_tables([workspace.links("ward"), old])
    traces = trace(rows_of_file("happy/Marlow_1.png", tables), set(), tables, either_ids(workspace))
    assert (traces.pictures, traces.samples) == (1, {before["sample"], after["sample"]})
    erase_labels(workspace, traces.content_hashes)
    labels = json.loads((workspace.private / "labels/ward.json").read_text())["labels"]
    assert [given["label"] for given in labels.values()] == ["calm"]


@pytest.mark.parametrize(
    ("file", "read"),
    [
        ("exclusions.json", Exclusions.of),
        ("sources.json", recorded_paths),
        ("labels/ward.json", lambda workspace: erase_labels(workspace, set())),
        ("releases.json", lambda workspace: release_log.releases_with(workspace, set())),
        ("trainees/a.json", lambda workspace: trainings_with(workspace, [])),
    ],
)
def test_a_private_file_of_a_newer_format_is_refused(workspace, file, read):
    write(workspace.private, {file: '{"version": 99}'})
    with pytest.raises(BedsideError, match=f"private/{file} was written by a newer Bedside"):
        read(workspace)


def test_one_and_two_workers_write_the_same_bytes_from_a_zip(tmp_path, monkeypatch):
    data = write(tmp_path / "many", {f"happy/{n}.png": picture(n, (16, 16)) for n in range(150)})
    workspace, written = workspace_at(tmp_path / "w", zipped(data)), set()
    for workers in "12":
        monkeypatch.setenv("BEDSIDE_WORKERS", workers)
        assert not any(row["reason"] for row in collected(workspace))
        written.add((workspace.source("ward", "collect") / "manifest.parquet").read_bytes())
    assert len(written) == 1


def test_an_original_travels_to_a_worker(workspace):
    (original,) = originals_of(workspace, params_with().sources, collected(workspace)[:1])
    assert pickle.loads(pickle.dumps(original)).load().shape == (120, 160, 3)


def test_phantoms_come_with_subjects_and_are_called_simulated(tmp_path):
    rows = collected(workspace_at(tmp_path), phantom={"subjects": 2, "samples_per_class": 1})
    assert (len(rows), len({row["subject"] for row in rows})) == (6, 2)
    assert {row["label_origin"] for row in rows} == {"simulated"}


def test_a_source_whose_consent_is_withdrawn_gives_nothing(workspace):
    with pytest.raises(BedsideError, match="consent withdrawn: 3"):
        collected(workspace, consent="withdrawn")


def test_moved_files_are_reported_without_their_path(data, workspace):
    data.rename(data.with_name("moved"))
    with pytest.raises(BedsideError, match="bedside add ward PATH") as raised:
        stamp(workspace)
    assert "oncology" not in str(raised.value)


def test_a_set_that_cannot_be_downloaded_says_where_to_get_it(tmp_path, monkeypatch):
    monkeypatch.setenv("BEDSIDE_DATA", str(tmp_path))
    with pytest.raises(BedsideError, match=r"your own copy of raf-db.* raf-db\.zip"):
        stamp(workspace_at(tmp_path / "w"), data="raf-db")


@pytest.fixture
def publish(tmp_path, server, monkeypatch):
    def offer(files, checksum=None):
        body = zipped(write(tmp_path / "published", files)).read_bytes()
        server.routes["/set.zip"] = reply(body)
        download = catalog.Download("set.zip", f"{server.url}/set.zip", checksum or hashlib.sha256(body).hexdigest())
        monkeypatch.setitem(catalog.CATALOG, "london", catalog.Published("its publisher", (download,)))
        monkeypatch.delenv("BEDSIDE_DATA", raising=False)
        return workspace_at(tmp_path / "w")

    return offer


def test_a_published_set_is_downloaded_once_and_leaves_nothing_stale(publish, server):
    workspace = publish(
        pictures("neutral_front/001_03.jpg", "neutral_front/._001_03.jpg", "smiling_left_profile/001_06.jpg")
    )
    before = stamp(workspace, data="london")
    assert len(collected(workspace, data="london")) == 2
    assert [json.loads(row["attributes"]) for row in collected(workspace, data="london", views=["front"])] == [
        {"view": "front"}
    ]
    assert stamp(workspace, data="london") == before
    assert len(server.log) == 1


@pytest.mark.parametrize(("sums", "checksum"), [("", "md5:00"), ("", "size:5"), ("00 neutral_front/001_03.jpg", None)])
def test_a_download_that_fails_a_checksum_is_not_kept(publish, sums, checksum):
    workspace = publish(pictures("neutral_front/001_03.jpg") | {"SHA256SUMS.txt": sums}, checksum)
    with pytest.raises(BedsideError, match="checksum"):
        collected(workspace, data="london")
    assert not list((workspace.state / "downloads").iterdir())
