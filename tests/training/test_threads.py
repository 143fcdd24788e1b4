import os
import subprocess
import sys
from copy import deepcopy
from dataclasses import replace

import pytest
import torch
from torch import nn

from bedside.models.pretrained import TRAINED_FILE
from bedside.training import threads
from bedside.training.fit import fit
from support.classifier import experiment, job

SPINNING = """
import time, torch
from bedside.training import threads

def cpu_seconds_with_room(answer):
    threads._has_room = lambda *_: time.sleep(0.01) or answer
    threads.spin_only_on_free_cores()
    time.sleep(1)
    start = time.process_time()
    for _ in range(10):
        torch.ones(100_000)
        time.sleep(0.03)
    return time.process_time() - start

torch.set_num_threads(2)
print(*map(cpu_seconds_with_room, [True, False, True]))
"""
on_two_cores = pytest.mark.skipif(sys.platform != "linux" or len(os.sched_getaffinity(0)) < 2, reason="needs two cores")


@pytest.mark.parametrize("in_bf16", [False, True])
def test_weight_gradients_by_whole_layers_are_torchs_own(in_bf16):
    torch.manual_seed(0)
    twice, frozen = nn.Conv2d(8, 8, 3, padding=2, dilation=2), nn.Conv2d(8, 8, 1).requires_grad_(False)
    depthwise = nn.Conv2d(8, 8, 3, padding=1, groups=8, bias=False, padding_mode="reflect")
    layers = nn.Conv2d(3, 8, 3, 2), nn.ReLU(inplace=True), twice, depthwise, twice, frozen
    plain = nn.Sequential(*layers, nn.Conv2d(8, 4, 3, padding="same")).to(memory_format=torch.channels_last)
    shared, pixels = deepcopy(plain), torch.rand(4, 3, 16, 16)
    gradients = threads.WeightGradients(shared)
    for network in (plain, shared):
        with torch.autocast("cpu", torch.bfloat16, in_bf16, cache_enabled=False):
            network(pixels).float().square().mean().backward()
    assert shared[0].weight.grad is None
    gradients.finish()
    torch.testing.assert_close(*([each.grad for each in network.parameters()] for network in (shared, plain)))


@on_two_cores
def test_a_fit_on_two_threads_resumes_to_the_same_bytes(tmp_path, monkeypatch):
    def stop(epoch, measures):
        raise InterruptedError

    monkeypatch.setenv("BEDSIDE_WORKERS", "2")
    unbroken, broken = (job(tmp_path / name, experiment(device="cpu")) for name in ("unbroken", "broken"))
    try:
        with pytest.raises(InterruptedError):
            fit(replace(broken, on_epoch=stop))
        assert fit(broken) == fit(unbroken)
        assert torch.get_num_threads() == 2
    finally:
        torch.set_num_threads(1)
    assert (broken.out / TRAINED_FILE).read_bytes() == (unbroken.out / TRAINED_FILE).read_bytes()


@on_two_cores
def test_threads_stop_spinning_while_the_cores_are_taken_and_start_again():
    printed = subprocess.run([sys.executable, "-c", SPINNING], capture_output=True, text=True, check=True).stdout
    before, crowded, after = map(float, printed.split())
    assert crowded < min(before, after) / 1.5


@on_two_cores
def test_a_busy_process_leaves_no_room_for_a_thread_on_every_core():
    cpus = set(sorted(os.sched_getaffinity(0))[:2])
    busy = f"import os\nos.sched_setaffinity(0, {cpus})\nprint(flush=True)\nwhile True: pass"
    with subprocess.Popen([sys.executable, "-c", busy], stdout=subprocess.PIPE) as process:
        try:
            process.stdout.readline()
            assert not threads._has_room(2, cpus)
        finally:
            process.kill()
