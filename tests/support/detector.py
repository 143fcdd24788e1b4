"""A task that a detector learns in seconds: find the square, and say its colour."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np

from bedside.core import manifest, shards
from bedside.dataset.samples import Samples
from bedside.models.experiment import Experiment
from bedside.training.job import Job

COLOURS = {"blue": (40, 40, 230), "red": (230, 40, 40)}
CLASSES = list(COLOURS)
SIDE, SQUARE = 128, 56


def squares(folder, count, seed=0):
    rng, rows = np.random.default_rng(seed), []
    (folder / "anonymize").mkdir(parents=True, exist_ok=True)
    with shards.ShardWriter(folder / "anonymize") as writer:
        for index in range(count):
            label, (x, y) = CLASSES[index % 2], rng.integers(0, SIDE - SQUARE, 2).tolist()
            pixels = rng.integers(100, 140, (SIDE, SIDE, 3), dtype=np.uint8)
            pixels[y : y + SQUARE, x : x + SQUARE] = COLOURS[label]
            row = {"label": label, "width": SIDE, "height": SIDE, "box": [x, y, x + SQUARE, y + SQUARE]}
            rows.append(row | writer.add(str(index), shards.encode(pixels)))
    return Samples(folder, manifest.from_rows(rows))


def experiment(model="safe-yolo", options=None, seed=0, **train):
    quick = {"image_size": 64, "epochs": 1, "batch_size": 8, "optimizer": "adamw", "learning_rate": 0.002}
    return Experiment(dataset="squares", model=model, options=options, seed=seed, train=quick | train)


def job(folder, experiment, count=8, on_epoch=lambda epoch, measures: None):
    train, val = squares(folder / "train", count), squares(folder / "val", 4, seed=1)
    return Job(experiment, CLASSES, train, val, folder / "checkpoints", folder / "model", on_epoch)


def in_new_process(code, *arguments):
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1])}
    return subprocess.run([sys.executable, "-c", code, *map(str, arguments)], env=environment, check=False).returncode
