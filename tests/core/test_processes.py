import subprocess
import sys

import psutil
import pytest

from bedside.core.processes import end_group, start_module
from support.ward import wait_until

# As a flow does, it starts its child from a thread that then ends.
COMMAND = """
import threading, time
from bedside.core.processes import start_module
children = []
thread = threading.Thread(target=lambda: children.append(start_module(["stubborn"], {})))
thread.start()
thread.join()
time.sleep(600)
"""
STUBBORN = """
import os, signal, time
signal.signal(signal.SIGINT, signal.SIG_IGN)
if not os.fork() and not os.fork():
    print("ready", flush=True)
time.sleep(600)
"""


def is_running(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_kill_9_ends_every_descendant_even_those_that_ignore_ctrl_c(tmp_path):
    (tmp_path / "stubborn.py").write_text(STUBBORN)
    with subprocess.Popen([sys.executable, "-c", COMMAND], cwd=tmp_path, stdout=subprocess.PIPE, text=True) as command:
        assert command.stdout.readline() == "ready\n"
        family = psutil.Process(command.pid).children(recursive=True)
        assert len(family) == 4 and all(map(is_running, family))
        command.kill()
    wait_until(lambda: not any(map(is_running, family)), "the descendants to end")


@pytest.mark.parametrize("code", [0, 3])
def test_a_finished_child_keeps_its_exit_code_and_leaves_no_watcher(tmp_path, code):
    (tmp_path / "brief.py").write_text(f"raise SystemExit({code})")
    child = start_module(["brief"], {}, cwd=tmp_path)
    child.wait()
    end_group(child)
    assert child.returncode == code
    assert not psutil.pid_exists(child.watcher.pid)
