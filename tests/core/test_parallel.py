from distributed import LocalCluster

from bedside.core.parallel import map_in_order, run_job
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
        assert run_job(local_weights, "shelved.pt").read_text() == "older"
