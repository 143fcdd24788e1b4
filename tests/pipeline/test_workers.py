"""The same bytes from one worker, two workers and a cluster. The first run used two."""

import os
import shutil
import sys
from contextlib import chdir
from unittest.mock import patch

import psutil
from distributed import LocalCluster

from support.one_process import run_module
from support.ward import wait_until

STAGES = [("collect", "ward"), ("locate", "ward"), ("anonymize", "faces"), ("augment", "faces"), ("filter", "faces")]


def rebuild(ward, stages, **variables):
    shutil.rmtree(ward.workspace.private / "memos", ignore_errors=True)
    with chdir(ward.root), patch.dict(os.environ, variables):
        for stage, key in stages:
            assert run_module(f"bedside.stages.{stage}", key) == 0


def test_one_worker_gives_the_bytes_of_two(ward):
    before = ward.bytes_in("data", "metrics")
    rebuild(ward, STAGES, BEDSIDE_WORKERS="1")
    assert ward.bytes_in("data", "metrics") == before
    # A flow may have given these stages one core each, while others ran beside them.
    shutil.rmtree(ward.workspace.private / "memos")
    ward.repro("--force", "--single-item", "locate@ward", "anonymize@faces", "augment@faces", BEDSIDE_WORKERS="2")
    assert ward.bytes_in("data", "metrics") == before


def test_a_cluster_gives_the_same_bytes_even_when_a_worker_dies(ward):
    training = [("train", "posture")]
    rebuild(ward, training)  # With the one thread that each of the cluster's workers has.
    before = ward.bytes_in("data", "metrics")
    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0") as cluster:
        address = {"DASK_SCHEDULER_ADDRESS": cluster.scheduler_address}
        locating = ward.start(sys.executable, "-m", "bedside.stages.locate", "ward", **address)
        busy = wait_until(lambda: [w for w in list(cluster.scheduler.workers.values()) if w.processing], "a task")
        psutil.Process(busy[0].pid).kill()
        output = locating.communicate()[0]
        assert locating.returncode == 0, output
        rebuild(ward, STAGES[2:4] + training, **address)
    assert ward.bytes_in("data", "metrics") == before
