import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from bedside.core.workspace import BusyError, Workspace, exclusive
from bedside.pipeline.execution import budget, stages
from bedside.pipeline.execution.budget import Allowance, Budget, Need
from bedside.pipeline.execution.single_stage import RAN
from bedside.pipeline.execution.stages import StageError, StageRunner
from bedside.pipeline.params import validate
from support.ward import wait_until

GB = 2**30


@pytest.fixture(autouse=True)
def _no_gathering(monkeypatch):
    monkeypatch.setattr(budget, "_GATHER_SECONDS", 0.005)


def test_stages_never_hold_more_than_there_is():
    machine, held, moments, lock = Budget(4, {0: 13 * GB, 2: 5 * GB}, 16), [], [], threading.Lock()

    def stage(need):
        with machine.share(need) as share:
            with lock:
                held.append((need, share))
                moments.append(list(held))
            threading.Event().wait(0.02)
            with lock:
                held.remove((need, share))
        return share

    needs = [Need(), Need((0, 2)), Need(alone=True), Need((0, 2)), Need((0,), alone=True), Need((2,))] * 4
    with ThreadPoolExecutor(len(needs)) as pool:
        shares = list(pool.map(stage, needs))
    assert shares[2::6] == [Allowance(4)] * 4 and all(share.cores >= 1 for share in shares)
    assert all(share.gpu in (need.gpus or [None]) for need, share in zip(needs, shares, strict=True))
    for moment in moments:
        assert sum(share.cores for _, share in moment) <= 4
        assert sum(1 + need.alone for need, share in moment if share.gpu == 0) <= 2
        assert sum(share.gpu == 2 for _, share in moment) <= 1


def test_trainings_fill_the_gpus_evenly_and_one_that_waits_holds_up_no_other_stage():
    machine = Budget(20, {0: 80 * GB, 1: 12 * GB}, 7)
    with ThreadPoolExecutor(1) as pool, ExitStack() as held:
        shares = [held.enter_context(machine.share(Need((0, 1)))) for _ in range(6)]
        assert shares == [Allowance(2, gpu) for gpu in (0, 1, 0, 1, 0, 0)]
        seventh = pool.submit((waiting := machine.share(Need((0, 1)))).__enter__)
        wait_until(lambda: machine._queue, "the seventh to queue")
        with machine.share(Need()) as share:
            assert share == Allowance(8) and not seventh.done()
    assert seventh.result().gpu is not None and waiting


def test_a_lone_training_gets_every_core_and_a_probe_that_waits_leaves_no_gpu_idle():
    with Budget(16, {0: 80 * GB}, 1).share(Need((0,))) as share:
        assert share == Allowance(16, 0)
    machine = Budget(9, {0: GB, 1: GB}, 2)
    with ThreadPoolExecutor(1) as pool, machine.share(Need((0, 1))):
        probe = pool.submit((waiting := machine.share(Need(alone=True))).__enter__)
        wait_until(lambda: machine._queue, "the probe to queue")
        with machine.share(Need((0, 1))) as second, machine.share(Need()) as other:
            assert (second, other) == (Allowance(3, 1), Allowance(3))
    assert probe.result() == Allowance(9) and waiting


def runner_with(gpus, tmp_path, monkeypatch, **experiments):
    """Its stages succeed where their training has a GPU to itself, or none."""
    shares, mats = [], {"kind": "frames", "phantom": {}, "public": True}
    params = {"sources": {"mats": mats}, "datasets": {"mats": {"sources": ["mats"]}}}
    params["experiments"] = {
        name: {"dataset": "mats", "model": "posture-cnn", "train": {"device": device}}
        for name, device in experiments.items()
    }
    monkeypatch.setenv("BEDSIDE_WORKERS", "9")
    monkeypatch.setattr(stages, "usable_gpus", lambda: gpus)
    runner = StageRunner(Workspace(tmp_path), validate(params))
    runner.expect([f"train@{name}" for name in experiments])

    def reproduce(stage, share, log):
        shares.append(share)
        if runner._budget._taken_seats.get(share.gpu) == 1:
            raise StageError("the GPU ran out of memory.")
        return RAN

    monkeypatch.setattr(runner, "_reproduce", reproduce)
    return runner, shares


@pytest.mark.parametrize(
    ("gpus", "expected"),
    [({}, [Allowance(9)] * 3), ({0: 80 * GB, 1: 80 * GB}, [Allowance(3, 0), Allowance(3, 1), Allowance(9)])],
)
def test_a_training_gets_the_device_that_it_names_and_is_retried_alone(tmp_path, monkeypatch, gpus, expected):
    runner, shares = runner_with(gpus, tmp_path, monkeypatch, any="auto", named="cuda:1", plain="cpu")
    for name, share in zip(("any", "named", "plain"), expected, strict=True):
        with runner.turn(stage := f"train@{name}"):
            if share.gpu is not None:
                with pytest.raises(StageError, match="out of memory"):
                    runner.run(stage, print)
            assert runner.run(stage, print) == RAN
        assert shares[-1] == share
    assert not any(runner._budget._taken_seats.values())


def test_a_second_run_is_refused_until_the_first_ends(tmp_path):
    with exclusive(Workspace(tmp_path)), pytest.raises(BusyError), exclusive(Workspace(tmp_path)):
        pass
    with exclusive(Workspace(tmp_path)):
        pass
