import json
import os
import re
import shutil
import signal
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import httpx
import pytest

from bedside.core.workspace import exclusive
from support.ward import read_until, wait_until


def kill_everything(process):
    os.killpg(process.pid, signal.SIGKILL)
    process.communicate()


def test_a_run_killed_in_a_data_stage_ends_as_an_unbroken_one(ward):
    before = ward.bytes_in("data")
    process = ward.start("dvc", "repro", "--force", "--single-item", "augment@faces")
    wait_until(lambda: list(ward.workspace.dataset_folder("faces").glob(".partial-augment.*/augment")), "the stage")
    kill_everything(process)
    assert not ward.workspace.dataset("faces", "augment").exists()
    shutil.rmtree(ward.root / ".dvc/cache")
    assert "augment@faces" in ward.repro("augment@faces")
    assert ward.bytes_in("data") == before


def test_a_run_killed_in_training_resumes_to_the_same_model(ward, tmp_path):
    ward.set("experiments.posture.train", {"epochs": 12})
    unbroken = ward.copy_to(tmp_path / "unbroken")
    unbroken.repro("train@posture")

    process = ward.start("dvc", "repro", "train@posture")
    read_until(process, "posture epoch 3:")
    kill_everything(process)
    ward.repro("train@posture")
    assert "posture epoch 2:" not in ward.output and "posture epoch 12:" in ward.output
    assert ward.bytes_in("data/experiments/posture/train") == unbroken.bytes_in("data/experiments/posture/train")


def test_ctrl_c_leaves_no_child_and_other_params_never_resume(ward):
    ward.set("experiments.posture.train.epochs", 100_000)
    ward.set("experiments.posture.train.patience", 100_000)
    process = ward.start("bedside", "run", "train@posture")
    read_until(process, "posture epoch 2:")
    process.send_signal(signal.SIGINT)
    assert "Traceback" not in process.communicate()[0]
    assert ward.processes() == []

    ward.set("experiments.posture.train.epochs", 4)
    ward.repro("train@posture")
    assert "posture epoch 1:" in ward.output


def test_kill_9_leaves_no_child_and_the_next_run_works(ward):
    """Each command here is the next run after the one before it."""
    ward.set("experiments.posture.train", {"epochs": 100_000, "patience": 100_000})
    for command in [("schedule", "--cron", "* * * * * */5", "--port", "0"), ("run", "train@posture")]:
        process = ward.start("bedside", *command)
        read_until(process, "posture epoch")
        process.kill()
        process.wait()
        wait_until(lambda: not ward.processes(), "the children to end")
    ward.set("experiments.posture.train", {"epochs": 1})
    assert ward.repro("train@posture") == {"train@posture"}


def test_a_full_disk_leaves_the_earlier_results_whole(ward):
    before = ward.bytes_in("data", "reports")
    output = ward.run("sh", "-c", "ulimit -f 16; python -m bedside.stages.augment faces", succeeds=False)
    assert "the disk is full" in output
    assert ward.bytes_in("data", "reports") == before


@pytest.fixture
def webhook():
    calls = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            calls.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(204)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", calls
        server.shutdown()


def test_a_scheduled_run_fires_and_one_failed_experiment_stops_no_other(ward, webhook, guard):
    address, calls = webhook
    ward.set(
        "experiments.broken", {"dataset": "postures", "model": "posture-cnn", "open_set": {"unknown": ["nonsense"]}}
    )
    ward.set("experiments.posture.evaluate.merge", {"sides": {"side": ["left", "right"]}})
    log = ward.root / "attempts.txt"
    variables = guard | {"BEDSIDE_WEBHOOK_URL": address, "GUARD_LOG": str(log)}
    process = ward.start("bedside", "schedule", "--cron", "* * * * * */10", "--port", "0", **variables)
    ui = re.search(r"http://[\d.:]+", read_until(process, "See the runs"))[0]
    threading.Thread(target=process.stdout.read, daemon=True).start()
    wait_until(lambda: calls, "the webhook")
    assert calls[0]["failed"] == ["train@broken"]

    def api(what):
        return httpx.post(f"{ui}/api/{what}/filter", json={}, trust_env=False).json()

    (_first_run, summary, *_) = sorted(api("artifacts"), key=lambda artifact: artifact["created"])
    for line in (
        "`evaluate@broken` | blocked",
        "`evaluate@posture` | ran",
        "`train@yolo` | up to date",
        "`report` | ran",
    ):
        assert line in summary["data"]
    assert "no sample is labelled 'nonsense'" in summary["data"]
    assert {task["run_count"] for task in api("task_runs") if task["name"] == "train@broken"} <= {0, 1}
    assert ",sides,accuracy," in (ward.root / "reports/results.csv").read_text()
    process.terminate()
    process.wait()
    wait_until(lambda: not ward.processes(), "the children to end")
    assert not log.exists()


def test_a_manual_run_is_refused_while_another_holds_the_workspace(ward):
    with exclusive(ward.workspace):
        assert "Another run is using this workspace" in ward.run("bedside", "run", succeeds=False)
