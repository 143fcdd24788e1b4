import os
import sys

import pytest
from distributed import LocalCluster, Scheduler, SpecCluster, Worker, get_worker

from bedside.core.cluster import run_job
from bedside.core.parallel import map_in_order, meanwhile
from bedside.models.pretrained import local_weights
from support.sources import write


def test_a_clusters_workers_find_the_weights_that_the_run_finds(tmp_path, monkeypatch):
    write(tmp_path, {"theirs/shelved.pt": "older", "workspace/shelf/shelved.pt": "newer", "workspace/own.pt": "own"})
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("BEDSIDE_MODELS", "theirs")
    with LocalCluster(n_workers=1, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0") as cluster:
        monkeypatch.setenv("DASK_SCHEDULER_ADDRESS", cluster.scheduler_address)
        monkeypatch.chdir("workspace")
        monkeypatch.setenv("BEDSIDE_MODELS", "shelf")
        found = map_in_order(local_weights, ["own.pt", "shelved.pt"], "weights")
        assert [file.read_text() for file in found] == ["own", "newer"]
        monkeypatch.delenv("BEDSIDE_MODELS")
        assert run_job(local_weights, "shelved.pt", wants_gpu=False).read_text() == "older"


def test_a_training_goes_to_a_worker_with_a_gpu_and_what_it_prints_comes_back(monkeypatch, capsys):
    def job(epochs):
        for epoch in range(epochs):
            print("epoch", epoch)
        return get_worker().name

    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    workers = {
        name: {"cls": Worker, "options": {"nthreads": 1, "resources": resources} | loopback}
        for name, resources in {"kept off it": {"GPU": 0}, "with a card": {}, "also kept off": {"GPU": 0}}.items()
    }
    with SpecCluster(workers, {"cls": Scheduler, "options": loopback}) as cluster:
        monkeypatch.setenv("DASK_SCHEDULER_ADDRESS", cluster.scheduler_address)
        monkeypatch.setattr("bedside.core.cluster.usable_gpus", dict)
        run_job(job, 2, wants_gpu=True)
        assert capsys.readouterr().out == "No worker of the cluster has a GPU.\nepoch 0\nepoch 1\n"
        monkeypatch.setattr("bedside.core.cluster.usable_gpus", lambda: {0: 2**34})
        assert {run_job(job, 50, wants_gpu=True) for _ in range(4)} == {"with a card"}
        assert capsys.readouterr().out == 4 * "".join(f"epoch {epoch}\n" for epoch in range(50))


@pytest.mark.parametrize("workers", [1, 2])
def test_work_meanwhile_takes_a_second_core_only_if_there_is_one(monkeypatch, workers):
    monkeypatch.setenv("BEDSIDE_WORKERS", str(workers))
    with meanwhile(os.getpid) as result:
        assert (result() == os.getpid()) == (workers == 1 or sys.platform != "linux")
