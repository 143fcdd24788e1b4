"""How a stage ended is known from values, whatever it prints."""

import json

import pytest

from bedside.core.errors import BedsideError
from bedside.core.workspace import Workspace
from bedside.pipeline.execution.single_stage import RAN, RESTORED, UP_TO_DATE
from bedside.pipeline.execution.stages import StageError, StageRunner
from bedside.pipeline.params import Params, validate
from bedside.pipeline.studies.catalog import create_workspace

MISLEADING = "Error: didn't change, is cached, exited with 2"
SCRIPT = f"""
import sys, pathlib
from bedside.core.failures import BedsideError, explained
with explained():
    print({MISLEADING!r})
    if sys.argv[1] != "good":
        raise (BedsideError if sys.argv[1] == "refused" else OSError)("Say Error: twice.\\nThen stop.")
    pathlib.Path("good.txt").write_text("made")
"""


def test_each_way_for_a_stage_to_end(tmp_path):
    workspace, said = create_workspace(tmp_path, "empty"), []
    (tmp_path / "script.py").write_text(SCRIPT)
    stages = {
        name: {"cmd": f"python script.py {name}", "deps": ["script.py"], "outs": [f"{name}.txt"]}
        for name in ("good", "refused", "crashed")
    }
    (tmp_path / "dvc.yaml").write_text(json.dumps({"stages": stages | {"foreign": {"cmd": "exit 2"}}}))

    def run(name):
        with StageRunner(workspace, Params.model_construct(experiments={})) as runner, runner.turn(name):
            return runner.run(name, said.append)

    assert (run("good"), run("good")) == (RAN, UP_TO_DATE)
    (tmp_path / "good.txt").unlink()
    assert run("good") == RESTORED and said == [MISLEADING]
    with pytest.raises(BedsideError, match=r"^Say Error: twice\.\nThen stop\.$"):
        run("refused")
    with pytest.raises(StageError, match="unexpected OSError"):
        run("crashed")
    with pytest.raises(StageError, match="exit 2"):
        run("foreign")


@pytest.mark.parametrize("gpus", [(), (0, 1)])
def test_whatever_runs_a_network_waits_for_a_gpu_and_a_probe_for_nothing(tmp_path, monkeypatch, gpus):
    monkeypatch.setattr("bedside.pipeline.execution.stages.usable_gpus", lambda: dict.fromkeys(gpus, 2**33))
    experiments = {model: {"dataset": "d", "model": model} for model in ("probe", "eau-cnn")}
    params = validate({"sources": {"s": {}}, "datasets": {"d": {"sources": ["s"]}}, "experiments": experiments})
    (runner := StageRunner(Workspace(tmp_path), params)).expect(["evaluate@eau-cnn"])
    needs = [runner._need(stage) for stage in ("train@eau-cnn", "evaluate@eau-cnn", "train@probe")]
    assert [(need.gpus, need.alone) for need in needs] == [(gpus, not gpus), (gpus, False), ((), False)]


def test_probes_share_a_worker_until_one_fails_or_it_is_killed(tmp_path):
    workspace = create_workspace(tmp_path, "empty")
    commands = {"train": "join p", "evaluate": "evaluate absent", "export": "join p"}
    stages = {"plain": {"cmd": "cat"}}  # It finds no input to wait for.
    for name, command in commands.items():
        stages[name] = {"foreach": ["p"], "do": {"cmd": f"python -m bedside.stages.{command}"}}
    probe = {"p": {"dataset": "d", "model": "probe"}}
    params = validate({"sources": {"s": {}}, "datasets": {"d": {"sources": ["s"]}}, "experiments": probe})

    def run(name):
        with runner.turn(name):
            return runner.run(name, print)

    with StageRunner(workspace, params) as runner:
        assert run("check") == RAN
        (tmp_path / "dvc.yaml").write_text(json.dumps({"stages": stages}))
        (worker,) = runner._idle
        assert run("train@p") == run("export@p") == RAN and workspace.joined.is_dir() and runner._idle == [worker]
        with pytest.raises((BedsideError, StageError), match=r"KeyError|absent"):
            run("evaluate@p")
        assert worker.returncode == 1 and run("plain") == RAN
        runner._idle[0].kill()
        with pytest.raises(StageError):
            run("plain")
        assert run("plain") == RAN
    assert all(last.returncode is not None for last in runner._idle)
