"""The files to practise on. tests/test_tutorials.py trains on them."""

import pytest

from bedside.core.errors import BedsideError
from bedside.sources.phantoms import practice


@pytest.mark.parametrize("folder", ["../ward", "../ward/photo.jpg", "../ward/photo.jpg/inside", "."])
def test_they_replace_nothing(tmp_path, monkeypatch, folder):
    (tmp_path / "ward").mkdir()
    (tmp_path / "ward/photo.jpg").write_text("mine")
    (tmp_path / "here").mkdir()
    monkeypatch.chdir(tmp_path / "here")
    with pytest.raises(BedsideError, match="Name a new folder"):
        practice.write(tmp_path / "here" / folder)
    assert [path.read_text() for path in tmp_path.rglob("*") if path.is_file()] == ["mine"]
