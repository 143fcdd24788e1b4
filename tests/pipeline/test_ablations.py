import pytest

from bedside.core.errors import BedsideError
from bedside.core.settings import read_yaml
from bedside.core.workspace import Workspace
from bedside.pipeline.ablations import params_in_step, written_out
from bedside.pipeline.params import load_params
from bedside.pipeline.params_file import write_ablations_out
from bedside.pipeline.prune import prune

PARAMS = """\
# first comment
sources:
  ward: {}
datasets:
  faces:
    sources: [ward]  # second comment
experiments:
  base: {dataset: faces, model: safe-yolo, train: {epochs: 5}}

# third comment
ablations:
  sweep:
    base: base
    vary:
      options.eucb: [false, true]
      dataset.anonymize.strength: [0.05, 0.1]
    seeds: [0, 1]
"""


@pytest.fixture
def workspace(tmp_path):
    (tmp_path / "params.yaml").write_text(PARAMS)
    return Workspace(tmp_path)


def edit(workspace, old, new):
    workspace.params_file.write_text(workspace.params_file.read_text().replace(old, new))


def check(workspace):
    assert params_in_step(read_yaml(workspace.params_file)) == load_params(workspace)


def test_a_grid_becomes_named_experiments_that_share_datasets(workspace):
    written = write_ablations_out(workspace)
    assert written["datasets"] == ["sweep_strength-0p05", "sweep_strength-0p1"]
    assert len(written["experiments"]) == 8
    params = load_params(workspace)
    last = params.experiments["sweep_eucb-on_strength-0p1_s1"]
    assert (last.options.eucb, last.seed, last.train.epochs) == (True, 1, 5)
    assert params.datasets[last.dataset].anonymize.strength == 0.1


def test_params_out_of_step_name_the_command(workspace):
    with pytest.raises(BedsideError, match="bedside ablate"):
        check(workspace)
    write_ablations_out(workspace)
    check(workspace)
    edit(workspace, "seeds: [0, 1]", "seeds: [0]")
    with pytest.raises(BedsideError, match="bedside ablate"):
        check(workspace)


def test_a_base_changed_by_dvc_exp_run_says_why_not_and_how(workspace, monkeypatch):
    write_ablations_out(workspace)
    monkeypatch.setenv("DVC_EXP_NAME", "one-off")
    edit(workspace, "safe-yolo, train: {epochs: 5}}", "safe-yolo, train: {epochs: 6}}")
    with pytest.raises(BedsideError, match=r"because DVC lists.*run `bedside ablate`, then `dvc exp run`"):
        check(workspace)
    write_ablations_out(workspace)
    check(workspace)


def test_rewriting_keeps_comments_and_drops_old_variants(workspace):
    write_ablations_out(workspace)
    edit(workspace, "seeds: [0, 1]", "seeds: [3]")
    write_ablations_out(workspace)
    assert len(load_params(workspace).experiments) == 5
    assert workspace.params_file.read_text().count(" comment") == 3


def test_a_misspelt_switch_leaves_params_alone(workspace):
    edit(workspace, "options.eucb", "options.ecub")
    before = workspace.params_file.read_text()
    with pytest.raises(BedsideError, match="mean 'eucb'"):
        write_ablations_out(workspace)
    assert workspace.params_file.read_text() == before


def test_pruning_removes_only_what_left_params(workspace):
    for name in ("base", "gone"):
        workspace.experiment(name, "train").mkdir(parents=True)
    (workspace.root / "dvc.lock").write_text("stages:\n  check: {}\n  train@base: {}\n  train@gone: {}\n  mine@a: {}\n")
    (workspace.dataset_folder("my photos")).mkdir(parents=True)
    assert prune(workspace, load_params(workspace)) == ["experiments.gone"]
    assert workspace.experiment("base", "train").is_dir()
    assert workspace.dataset_folder("my photos").is_dir()
    assert not workspace.experiment("gone", "train").exists()
    assert list(read_yaml(workspace.root / "dvc.lock")["stages"]) == ["check", "train@base", "mine@a"]


def test_variants_that_would_be_the_same_run_are_refused(workspace):
    edit(workspace, "options.eucb: [false, true]", "seed: [1, 2]")
    with pytest.raises(BedsideError, match="under `seeds`"):
        write_ablations_out(workspace)


def test_numeric_names_and_like_named_keys_still_vary_the_data():
    variants = {"a": {"dataset.split.seed": 1}, "b": {"dataset.augment.seed": 1}}
    given = {"sources": {"s": {}}, "datasets": {"2024": {"sources": ["s"]}}}
    given |= {
        "experiments": {1: {"dataset": 2024, "model": "yolo11n"}},
        "ablations": {"x": {"base": 1, "variants": variants}},
    }
    assert [set(entry) - {"sources", "ablation"} for entry in written_out(given)["datasets"].values()] == [
        {"split"},
        {"augment"},
    ]
