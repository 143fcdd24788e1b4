import shutil

import pytest

from bedside.core.workspace import Workspace
from bedside.tracking.store import open_store


@pytest.fixture(scope="session")
def empty_store(tmp_path_factory):
    """Creating one takes seconds."""
    workspace = Workspace(tmp_path_factory.mktemp("store"))
    with open_store(workspace) as client:
        client.search_registered_models()
    return workspace.root


@pytest.fixture
def workspace(empty_store, tmp_path):
    return Workspace(shutil.copytree(empty_store, tmp_path / "workspace"))
