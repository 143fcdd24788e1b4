"""Probes on one encoder keep it on the disk once."""

import shutil

from bedside.core.files import store_once, write_text
from bedside.core.workspace import Workspace
from bedside.tracking.publication import store_encoders_once


def test_equal_encoders_are_one_file_and_each_export_stays_whole(tmp_path):
    logged = ".bedside/mlflow/artifacts/ward/1/artifacts/model/data/export"
    contents = {
        f"data/experiments/{name}/export": text for name, text in {"a": "same", "b": "same", "c": "else"}.items()
    }
    files = {tmp_path / folder / "encoder.onnx": text for folder, text in (contents | {logged: "same"}).items()}
    for file, text in files.items():
        write_text(file, text)
    for _ in range(2):
        store_encoders_once(Workspace(tmp_path))
    assert [file.stat().st_nlink for file in files] == [3, 3, 1, 3]
    first, *others = files
    assert not first.stat().st_mode & 0o222
    shutil.rmtree(first.parent)
    assert [file.read_text() for file in others] == ["same", "else", "same"]


def test_a_symbolic_link_into_dvcs_cache_is_not_passed_on(tmp_path):
    write_text(cached := tmp_path / "cached", "same")
    write_text(logged := tmp_path / "logged", "same")
    (exported := tmp_path / "exported").symlink_to(cached)
    store_once([exported, logged])
    cached.unlink()
    assert logged.read_text() == "same"
