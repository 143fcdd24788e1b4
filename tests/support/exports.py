"""A small workspace of phantoms, taken through to its exports in this process."""

from importlib import import_module

from bedside.config.params import validate
from bedside.config.workspace import Workspace
from bedside.training.experiment import Order, train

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
        "faces": {"sources": ["faces"], "anonymize": {"size": 128}, **_DATASET},
        "mats": {"sources": ["mats"], "split": {"folds": 2}, **_DATASET},
    },
    "experiments": {
        "safe-yolo": {
            "dataset": "faces",
            "model": "safe-yolo",
            "options": {"mqa": True, "face_window": 1.3, "high_pass": 2.5},
            "train": _QUICK | {"image_size": 64},
        },
        "sge-efficientnet": {
            "dataset": "faces",
            "model": "sge-efficientnet",
            "options": {"backbone": "tiny", "image_size": 50, "mirror_average": True},
            "train": _QUICK,
        },
        "eau-cnn": {"dataset": "faces", "model": "eau-cnn", "options": {"crop_scale": 0.1}, "train": _QUICK},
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
        train(Order(workspace, name, experiment, params.datasets[experiment.dataset].split, "any", lambda *_: None))
        run(name, "evaluate", "export")
    return workspace
