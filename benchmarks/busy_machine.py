"""A training's step on a quiet machine and beside busy processes, with and without Bedside's ways of sharing the cores.

python benchmarks/busy_machine.py
"""

import argparse
import multiprocessing
import subprocess
import sys
import time
from contextlib import ExitStack

from bedside.core.parallel import cores
from bedside.models.experiment import Experiment
from measuring import print_table, spread

WAYS = ("Bedside", "One thread", "PyTorch's own threads")


def steps(way: str, size: int, count: int) -> list[tuple[float, float]]:
    """Milliseconds on the clock and on the CPU, of YOLO11n with a batch of 16."""
    import torch

    from bedside.training import hardware, optimization

    if way == WAYS[2]:
        hardware.spin_only_on_free_cores = optimization.WeightGradients = lambda *_: None
    experiment = Experiment(dataset="faces", model="yolo11n", train={"image_size": size, "device": "cpu"})
    device = hardware.choose_device(experiment.train)
    torch.set_num_threads(1 if way == WAYS[1] else cores())
    network = hardware.on_device(experiment.family.build(experiment, ["a", "b", "c"]), device)
    learner, times = optimization.Learner(network, experiment.train, 100), []
    pixels, boxes = (
        torch.randint(256, (16, size, size, 3), dtype=torch.uint8),
        torch.tensor([[0.2, 0.2, 0.8, 0.8]] * 16),
    )
    learner.start_epoch(0.1)
    for _ in range(3 + count):
        start, cpu_start = time.perf_counter(), time.process_time()
        learner.learn((pixels, torch.randint(3, (16,)), boxes))
        times.append((1000 * (time.perf_counter() - start), 1000 * (time.process_time() - cpu_start)))
    return times[3:]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--others", type=int, nargs="+", default=[0, 1], help="numbers of busy processes to start")
    parser.add_argument("--size", type=int, default=128, help="side of the images")
    parser.add_argument("--steps", type=int, default=30)
    parser.add_argument("--skip-plain", action="store_true", help="leave out PyTorch's own, which can take minutes")
    arguments, rows = parser.parse_args(), []
    for others in arguments.others:
        with ExitStack() as busy:
            for _ in range(others):
                busy.callback(busy.enter_context(subprocess.Popen([sys.executable, "-c", "while True: pass"])).kill)
            for way in WAYS[: 2 if arguments.skip_plain else 3]:
                with multiprocessing.get_context("spawn").Pool(1) as fresh:
                    times = fresh.apply(steps, (way, arguments.size, arguments.steps))
                rows.append([others, way, *map(spread, zip(*times, strict=True))])
    print_table(["Busy processes", "Trainer", "Step, ms", "CPU, ms"], rows)
