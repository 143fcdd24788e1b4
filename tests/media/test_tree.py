import zipfile

import pytest

from bedside.core.errors import BedsideError
from bedside.media.tree import MAX_FILE_BYTES, Tree
from bedside.sources.survey import survey
from support.sources import picture, pictures, workspace_at, write


def archive(path, files):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as opened:
        for name, data in files.items():
            opened.writestr(name, data)
    return path


def test_an_archive_writes_nothing_wherever_its_names_point(tmp_path):
    (tmp_path / "inner").mkdir()
    path = archive(tmp_path / "inner/a.zip", {"../up.png": picture(), f"{tmp_path}/root.png": picture(), "a\\b": b""})
    counts = survey(path, {}).counts()
    assert counts["samples"] + sum(counts["rejected"].values()) == 3
    assert sorted(tmp_path.rglob("*")) == [tmp_path / "inner", path]


def test_an_archive_that_expands_too_far_is_refused_unread(tmp_path, monkeypatch):
    monkeypatch.setattr("bedside.media.tree.FREE_EXPANSION_BYTES", 10**5)
    with pytest.raises(BedsideError, match="200 times its size"):
        survey(archive(tmp_path / "a.zip", {"happy/a.png": bytes(10**6)}), {})


def test_a_cut_archive_says_so(tmp_path):
    path = archive(tmp_path / "a.zip", {"happy/a.png": picture()})
    path.write_bytes(path.read_bytes()[:-30])
    with pytest.raises(BedsideError, match="damaged or incomplete"):
        survey(path, {})


def test_a_huge_file_and_a_dead_link_are_rejected_rows(tmp_path):
    write(tmp_path, pictures("happy/a.png"))
    with (tmp_path / "happy/huge.tif").open("wb") as sparse:
        sparse.truncate(MAX_FILE_BYTES + 1)
    (tmp_path / "happy/dead.png").symlink_to("nowhere")
    assert survey(tmp_path, {}).counts()["rejected"] == {"file is larger than 500 MB": 1, "file is missing": 1}


def test_links_are_followed_but_not_in_circles_or_into_a_workspace(tmp_path):
    write(tmp_path, pictures("data/happy/a.png", "elsewhere/b.png"))
    (tmp_path / "data/sad").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "data/happy/again").symlink_to(tmp_path / "data")
    workspace_at(tmp_path / "data/study")
    assert Tree(tmp_path / "data").files == ["happy/a.png", "sad/b.png"]


SYSTEM_FOLDERS = (
    "#recycle", "#snapshot/GMT+01-2030.01.05-07.00.00", "@Recycle", "@Recently-Snapshot", "@eaDir", "@sharebin",
    "@GMT-2030.01.05-07.00.00", "~snapshot/hourly.0", ".snapshot/daily.0", ".zfs/snapshot/auto", ".recycle/nurse",
    "trashbox", "Network Trash Folder", "files_trashbin", "$RECYCLE.BIN/S-1-5-21", "RECYCLER", "Recycle Bin",
    "DfsrPrivate/ConflictAndDeleted", ".Trashes/501", "Backups.backupdb", ".Trash-1000/files", "lost+found",
    "@tmp", "@__thumb",
)  # fmt: skip


def test_bins_and_snapshots_are_not_data_and_peoples_folders_are(tmp_path):
    data = ["#12/a.png", "#P12/sad/a.png", "@home/a.png", "sad/#a.png", "sad/trash.png", "snapshots/a.png", "~1/a.png"]
    deleted = [f"{above}{folder}/sad/P04_a.png" for folder in SYSTEM_FOLDERS for above in ("", "sad/")]
    deleted += ["@Papierkorb/sad/P04_a.png", "~versions/monday/sad/P04_a.png"]
    folder = write(tmp_path / "share", dict.fromkeys([*data, *deleted], b""))
    assert Tree(folder).files == Tree(archive(tmp_path / "a.zip", dict.fromkeys([*data, *deleted], b""))).files == data
    assert "#recycle" in survey(folder, {}).notes()[0]
