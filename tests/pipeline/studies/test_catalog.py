from pathlib import Path

import pytest

from bedside.core.errors import BedsideError
from bedside.core.settings import read_yaml
from bedside.pipeline.ablations import params_in_step
from bedside.pipeline.params import load_params
from bedside.pipeline.studies.catalog import DVC_CONFIG, IGNORES, create_workspace, study_names, study_text

CHECKOUT = Path(__file__).parents[3]


@pytest.mark.parametrize("study", study_names())
def test_every_study_makes_a_valid_workspace(tmp_path, study):
    workspace = create_workspace(tmp_path, study)
    params = load_params(workspace)
    assert params_in_step(read_yaml(workspace.params_file)) == params
    assert bool(params.datasets) == (study != "empty")


def test_the_checkout_is_the_demo_workspace():
    assert (CHECKOUT / "params.yaml").read_text() == study_text("demo")
    assert (CHECKOUT / "dvc.yaml").read_text() == study_text("pipeline")
    assert (CHECKOUT / ".dvc/config").read_text() == DVC_CONFIG
    assert (CHECKOUT / ".dvcignore").read_text() == IGNORES[".dvcignore"]


def test_init_loses_nothing(tmp_path):
    (tmp_path / ".gitignore").write_text("mine")
    create_workspace(tmp_path, "empty")
    assert {"mine", "/private/"} <= set((tmp_path / ".gitignore").read_text().splitlines())
    with pytest.raises(BedsideError, match="already has params"):
        create_workspace(tmp_path, "demo")
    assert (tmp_path / "params.yaml").read_text() == study_text("empty")
