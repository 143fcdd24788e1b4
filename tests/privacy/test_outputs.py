import subprocess

import pytest

from bedside.core.errors import BedsideError
from bedside.core.git_exclude import hide_if_in_workspace
from bedside.dataset.settings import Dataset
from bedside.pipeline.studies.catalog import create_workspace
from bedside.privacy.forget import rows_of_file
from bedside.privacy.release import check_request
from bedside.privacy.traces import read_tables
from support.sources import collected, params_with, picture, workspace_at, write


@pytest.mark.parametrize("checkout", ["main", "worktree"])
def test_outputs_written_into_a_workspace_stay_out_of_git(tmp_path, checkout):
    main = create_workspace(tmp_path / "main", "empty").root
    for command in (
        "add -A",
        "-c user.name=T -c user.email=t@example.invalid commit -qm Start",
        "worktree add ../worktree",
    ):
        subprocess.run(["git", *command.split()], cwd=main, check=True, capture_output=True)
    root = write(tmp_path / checkout, {"blurred/a.jpg": b"", "key.csv": "", "notes.txt": ""})
    hide_if_in_workspace(root / "blurred", root / "key.csv")
    assert subprocess.check_output(["git", "status", "--short"], cwd=root, text=True) == "?? notes.txt\n"


def test_a_release_cannot_go_into_its_source(tmp_path):
    workspace = workspace_at(tmp_path / "study", write(tmp_path / "photos", {"a.png": None}))
    params = params_with().model_copy(update={"datasets": {"d": Dataset(sources=["ward"])}})
    with pytest.raises(BedsideError, match="inside the source 'ward'"):
        check_request(params.dataset(workspace, "d"), tmp_path / "photos" / "out", tmp_path / "key.csv")


def test_a_file_name_that_two_sources_share_forgets_only_the_one_that_is_named(tmp_path):
    rows = {}
    for seed, name in enumerate(("east", "west")):
        workspace = workspace_at(tmp_path / "study", write(tmp_path / name, {"sad/1.png": picture(seed)}), name)
        (rows[name],) = collected(workspace, name)
    tables = read_tables(workspace.links(name) for name in rows)
    with pytest.raises(BedsideError, match="east:sad/1"):
        rows_of_file("sad/1.png", tables)
    assert set(rows_of_file("west:sad/1.png", tables)["sample"]) == {rows["west"]["sample"]}
