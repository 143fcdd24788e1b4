import pytest

from bedside.access.identity.exclusions import Exclusions
from bedside.core.errors import BedsideError
from bedside.core.files import read_json, write_text
from bedside.core.workspace import Workspace


def test_a_record_is_stored_sorted_with_its_version_in_a_closed_folder(tmp_path):
    workspace = Workspace(tmp_path)
    assert not Exclusions.of(workspace) and not any(tmp_path.iterdir())
    Exclusions(subjects={"c", "a", "b"}).save(workspace)
    stored = read_json(tmp_path / "private/exclusions.json")
    assert stored == {"version": 2, "subjects": ["a", "b", "c"], "content_hashes": [], "people": []}
    assert (tmp_path / "private").stat().st_mode & 0o077 == 0


@pytest.mark.parametrize(
    "text", ["", "[]", "{}", '{"version": 2}', '{"version": 2, "subjects": "a"}', '{"subjects": [']
)
def test_a_damaged_record_is_not_taken_for_an_empty_one(tmp_path, text):
    write_text(tmp_path / "private/exclusions.json", text)
    with pytest.raises(BedsideError, match=r"exclusions\.json is damaged"):
        Exclusions.of(Workspace(tmp_path))
