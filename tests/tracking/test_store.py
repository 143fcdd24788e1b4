import os
import shutil
import sqlite3
from contextlib import closing

import pytest
from sqlalchemy import make_url

from bedside.core.workspace import Workspace
from bedside.pipeline.execution.servers import set_up_prefect
from bedside.tracking import registry
from bedside.tracking.store import artifacts_uri, experiment_id, open_store

AWKWARD = ["Ward%203", "who?x=1", "a#b c+d;é病房", "100% ${x}", "a%2Fb"]


@pytest.fixture(scope="module")
def used_store(tmp_path_factory):
    with open_store(workspace := Workspace(tmp_path_factory.mktemp("store"))) as client:
        client.create_registered_model("ward")
    return workspace


@pytest.mark.parametrize("name", AWKWARD)
def test_both_stores_lie_in_the_workspace_whatever_its_path(used_store, tmp_path, name):
    workspace = Workspace(shutil.copytree(used_store.root, tmp_path / name / "study"))
    with open_store(workspace) as client:
        run = client.create_run(experiment_id(workspace, client, "ward")).info
        client.log_text(run.run_id, "this", f"model/{registry.BUNDLE_PATH}/which.txt")
        client.create_model_version("ward", f"{run.artifact_uri}/model", run.run_id)
        registry.crown(client, "ward", "1")
    assert (registry.resolve(workspace, "ward@champion") / "which.txt").read_text() == "this"
    assert [path.name for path in tmp_path.iterdir()] == [name]
    set_up_prefect(workspace)
    url = make_url(os.environ["PREFECT_API_DATABASE_CONNECTION_URL"])
    assert url.database == str(workspace.state / "prefect/prefect.db")


@pytest.mark.parametrize("moved", [False, True])
@pytest.mark.parametrize(("name", "stray"), [("Ward%203", "Ward 3/.bedside/mlflow/mlflow.db"), ("who?", "who")])
def test_a_store_that_was_written_outside_is_brought_in(used_store, tmp_path, name, stray, moved):
    (workspace := Workspace(tmp_path / name)).mlflow.mkdir(parents=True)
    (workspace.mlflow / "location.txt").write_text(artifacts_uri(workspace))
    (tmp_path / stray).parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(used_store.mlflow / "mlflow.db", tmp_path / stray)
    if moved:
        workspace = Workspace(workspace.root.rename(tmp_path / "plain"))
    with open_store(workspace) as client:
        assert [model.name for model in client.search_registered_models()] == ["ward"]


def test_so_is_prefects(tmp_path):
    (stray := tmp_path / "Ward 3/.bedside/prefect").mkdir(parents=True)
    with closing(sqlite3.connect(stray / "prefect.db")) as database:
        database.execute("CREATE TABLE flow_run (name)")
    set_up_prefect(workspace := Workspace(tmp_path / "Ward%203"))
    assert b"flow_run" in (workspace.state / "prefect/prefect.db").read_bytes()
