"""Tiny datasets for any model, and a face whose landmarks are known."""

from functools import cache

import numpy as np

from bedside.core import manifest, shards
from bedside.dataset.samples import Samples
from bedside.faces.locator import locate_photo
from bedside.faces.picture import Picture
from bedside.faces.settings import Locate
from bedside.models.experiment import Experiment
from bedside.sources.phantoms import faces as phantom_faces
from bedside.training.job import Job

CLASSES = ["negative", "positive"]
SIDE, PATCH = 64, 40
SMALL = {
    "sge-efficientnet": {"backbone": "tiny", "image_size": 48},
    "timm/test_resnet": {"image_size": 48},
    "small-resnet": {"width": 8},
    "eau-cnn": {"crop_scale": 0.1},
    "posture-cnn": {"jitter": 0, "cutout": 0},
}


@cache
def phantom_face():
    pixels = phantom_faces.draw(0, "positive")
    scene = locate_photo(pixels, Locate())
    return Picture(pixels, scene)


def patches(folder, count, seed=0, frames=False):
    """On noise, a light red patch with a dark bar for one class, and the reverse in blue for the other."""
    rng, rows = np.random.default_rng(seed), []
    (folder / "anonymize").mkdir(parents=True, exist_ok=True)
    with shards.ShardWriter(folder / "anonymize") as writer:
        for index in range(count):
            x, y = rng.integers(0, SIDE - PATCH, 2).tolist()
            patch, bar = [(255, 170, 170), (10, 10, 120)][:: 1 if index % 2 else -1]
            pixels = rng.integers(100, 140, (SIDE, SIDE, 3), dtype=np.uint8)
            pixels[y : y + PATCH, x : x + PATCH] = patch
            pixels[y + 16 : y + 24, x + 4 : x + PATCH - 4] = bar
            row = {"label": CLASSES[index % 2], "group": str(index), "width": SIDE, "height": SIDE}
            if frames:
                pixels, row = pixels[:, ::2, 0].astype(np.uint16), row | {"width": SIDE // 2}
            else:
                row["box"] = [x, y, x + PATCH, y + PATCH]
            rows.append(row | writer.add(str(index), shards.encode(pixels)))
    return Samples(folder, manifest.from_rows(rows))


def experiment(model="sge-efficientnet", options=None, seed=0, **train):
    quick = {"epochs": 2, "batch_size": 4, "optimizer": "adamw", "learning_rate": 0.002}
    options = SMALL.get(model, {}) | (options or {})
    return Experiment(dataset="patches", model=model, options=options, seed=seed, train=quick | train)


def job(folder, experiment, on_epoch=lambda epoch, measures: None):
    train, val = patches(folder / "train", 8), patches(folder / "val", 4, seed=1)
    return Job(experiment, CLASSES, train, val, folder / "checkpoints", folder / "model", on_epoch)
