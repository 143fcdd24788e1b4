import os
import sys

import pytest

from bedside.core.errors import BedsideError
from bedside.core.workspace import Workspace
from bedside.pipeline.execution.servers import set_up_prefect
from bedside.pipeline.studies.catalog import create_workspace
from support.ward import Ward
from support.web import reply, serve

FAR = "https://prefect.invalid/api"


def keep_profile(folder, url):
    (folder / "profiles.toml").write_text(
        f'active = "lab"\n[profiles.lab]\nPREFECT_API_URL = "{url}"\nPREFECT_API_KEY = "the-key"\n'
    )
    os.environ["PREFECT_HOME"] = str(folder)


def followed(folder):
    """The server, and whether Prefect will read the user's profiles."""
    set_up_prefect(Workspace(folder / "workspace"))
    assert os.environ["PREFECT_HOME"] == str(folder / "workspace/.bedside/prefect")
    return os.environ.get("PREFECT_API_URL"), os.environ["PREFECT_PROFILES_PATH"] == str(folder / "profiles.toml")


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({}, (None, False)),
        ({"PREFECT_PROFILE": "lab"}, (FAR, True)),
        ({"PREFECT_PROFILE": "ephemeral"}, (None, False)),
        ({"PREFECT_API_URL": FAR}, (FAR, True)),
        ({"PREFECT_API_URL": "https://other.invalid/api"}, ("https://other.invalid/api", False)),
    ],
)
def test_another_machine_gets_runs_only_when_it_is_named(tmp_path, capsys, variables, expected):
    keep_profile(tmp_path, FAR)
    os.environ.update(variables)
    assert followed(tmp_path) == expected
    assert ("set PREFECT_PROFILE=lab" in capsys.readouterr().out) == (not variables)


def test_a_local_server_that_has_stopped_is_passed_over(tmp_path, capsys):
    with serve() as server:
        keep_profile(tmp_path, f"{server.url}/api")
    assert followed(tmp_path) == (None, False)
    assert "is not running" in capsys.readouterr().out


def test_a_misspelt_profile_stops_the_run(tmp_path):
    keep_profile(tmp_path, FAR)
    os.environ["PREFECT_PROFILE"] = "labs"
    with pytest.raises(BedsideError, match="Did you mean 'lab'"):
        followed(tmp_path)


def test_prefect_calls_the_active_local_server_with_its_key_and_a_refusal_is_explained(tmp_path):
    ward = Ward(create_workspace(tmp_path / "workspace", "empty").root)
    with serve() as server:
        server.routes["/api/health"] = reply(status=401)
        keep_profile(tmp_path, f"{server.url}/api")
        output = ward.run(sys.executable, "-m", "bedside.flows.once", succeeds=False)
    assert server.asked("/api/health")[0].headers["Authorization"] == "Bearer the-key"
    assert "check its address and key" in output
