import pytest

from bedside.core.errors import BedsideError
from bedside.core.workspace import Workspace
from bedside.tracking import registry
from bedside.tracking.store import experiment_id, open_store


def test_rolling_back_passes_over_a_forgotten_model_and_survives_a_move(tmp_path):
    workspace = Workspace(tmp_path / "before")
    with open_store(workspace) as client:
        client.create_registered_model("ward")
        for number in "123":
            run = client.create_run(experiment_id(workspace, client, "ward")).info
            client.log_text(run.run_id, number, f"model/{registry.BUNDLE_PATH}/which.txt")
            client.create_model_version("ward", f"{run.artifact_uri}/model", run.run_id)
            registry.crown(client, "ward", number)
        client.set_model_version_tag("ward", "2", registry.FORGOTTEN_TAG, "true")
    workspace = Workspace(workspace.root.rename(tmp_path / "after a move"))

    assert (registry.resolve(workspace, "ward@champion") / "which.txt").read_text() == "3"
    registry.roll_back(workspace, "ward")
    assert (registry.resolve(workspace, "ward@champion") / "which.txt").read_text() == "1"
    with pytest.raises(BedsideError, match="no earlier champion"):
        registry.roll_back(workspace, "ward")
    with pytest.raises(BedsideError, match="mean 'ward'"):
        registry.resolve(workspace, "wart@champion")
    assert not (tmp_path / "before").exists()
