"""A small workspace of phantoms, taken through to its exports in this process."""

from importlib import import_module

import numpy as np
import torch
from torch.optim.swa_utils import update_bn

from bedside.core.workspace import Workspace
from bedside.models.runtime import network_input
from bedside.pipeline.params import validate
from bedside.training.folds import train
from bedside.training.forward import save_weights
from bedside.training.prediction import load_network
from bedside.training.quantization import fitting_samples
from bedside.training.record import Record

_QUICK = {"epochs": 2, "batch_size": 4, "optimizer": "adamw", "learning_rate": 0.002}
_DATASET = {"augment": {"factor": 1}, "filter": {"enabled": False}}
FACE_MODELS = ("safe-yolo", "sge-efficientnet", "eau-cnn")
PARAMS = {
    "sources": {
        "faces": {"phantom": {"subjects": 5, "samples_per_class": 1}, "public": True},
        "mats": {
            "phantom": {"subjects": 6, "samples_per_class": 1},
            "public": True,
            "kind": "frames",
            "grid": [64, 32],
        },
    },
    "datasets": {
        "faces": {"sources": ["faces"], "anonymize": {"size": 176}, **_DATASET},
        "mats": {"sources": ["mats"], "split": {"folds": 2}, **_DATASET},
    },
    "experiments": {
        "safe-yolo": {
            "dataset": "faces",
            "model": "safe-yolo",
            "options": {"mqa": True, "face_window": 1.3, "high_pass": 2.5},
            "train": _QUICK | {"image_size": 64},
            "evaluate": {"ward_photos": 1},
        },
        "sge-efficientnet": {
            "dataset": "faces",
            "model": "sge-efficientnet",
            "options": {"backbone": "tiny", "image_size": 50, "mirror_average": True},
            "train": _QUICK,
            "evaluate": {"ward_photos": 0},
        },
        "eau-cnn": {
            "dataset": "faces",
            "model": "eau-cnn",
            "options": {"crop_scale": 0.1},
            "train": _QUICK,
            "evaluate": {"ward_photos": 0},
        },
        "sides": {"dataset": "mats", "model": "posture-cnn", "train": {"epochs": 6, "batch_size": 16}},
        "posture-cnn": {
            "dataset": "mats",
            "model": "posture-cnn",
            "open_set": {"unknown": ["sitting"], "scorer": "mahalanobis"},
            "train": _QUICK | {"batch_size": 16},
        },
    },
}


def exported_workspace(root):
    workspace, params = Workspace(root), validate(PARAMS)
    for marker in ("params.yaml", "dvc.yaml"):
        (root / marker).touch()

    def run(key, *stages):
        for stage in stages:
            import_module(f"bedside.stages.{stage}").main(workspace, params, key)

    for source in params.sources:
        run(source, "collect", "locate")
    run("", "join")
    for dataset in params.datasets:
        run(dataset, "split", "anonymize", "augment", "filter")
    for name, experiment in params.experiments.items():
        train(params.experiment(workspace, name), "any", lambda *_: None)
        if experiment.model == "sge-efficientnet":
            _steady(workspace, params, name)
        run(name, "evaluate", "export")
    return workspace


def _steady(workspace, params, name):
    """Take the network's batch statistics from noise as well as from its photos.

    With those of nine blurred photos alone it is chaotic: one grey level of noise moves its fp32 features by a quarter
    or more, so how near any copy comes depends on the last bits of training, and so on the processor.
    """
    experiment, trained = params.experiments[name], workspace.experiment(name, "train")
    classes = Record.read(trained).classes
    network = load_network(trained / "model", experiment, classes)
    examples, _ = fitting_samples(params.experiment(workspace, name), classes)
    photos = np.concatenate([network_input(example, experiment) for example in examples])
    noise = np.random.default_rng(0).integers(0, 256, photos.shape, np.uint8)
    update_bn([torch.from_numpy(np.concatenate([photos, noise]))], network)
    save_weights(trained / "model", network.state_dict())
