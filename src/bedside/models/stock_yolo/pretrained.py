"""Starting from the weights in a local Ultralytics checkpoint, such as yolo11n.pt."""

import shutil
import tempfile
from pathlib import Path

from ultralytics.nn.tasks import DetectionModel, torch_safe_load
from ultralytics.utils.torch_utils import intersect_dicts

from bedside.core.errors import BedsideError
from bedside.models.pretrained import EARLIER_TRAINING, local_weights

LEAST_SHARE = 0.6


def load_pretrained(yolo: DetectionModel, name: str) -> None:
    """Layers that SAFE-YOLO changes, and the last layer for the classes, stay as they were."""
    if (path := local_weights(name)) is None:
        raise BedsideError(
            "options.pretrained is not a file. Give a local .pt file's path, its name in BEDSIDE_MODELS, "
            f"or {EARLIER_TRAINING}."
        )
    try:
        # Ultralytics rewrites some file names, and goes online when a well-known one is missing or damaged.
        with tempfile.TemporaryDirectory() as scratch:
            checkpoint, _ = torch_safe_load(shutil.copyfile(path, Path(scratch, "start.pt")), safe_only=True)
        stored = (checkpoint.get("ema") or checkpoint["model"]).float().state_dict()
    except (AttributeError, ImportError, KeyError, RuntimeError, TypeError):
        raise BedsideError(
            "options.pretrained is not a plain Ultralytics checkpoint, nor a training of this model. Give another file."
        ) from None
    ours = yolo.state_dict()
    fitting = intersect_dicts(stored, ours)
    if sum(value.numel() for value in fitting.values()) < LEAST_SHARE * sum(value.numel() for value in ours.values()):
        raise BedsideError("options.pretrained is of another architecture. Give this model's (safe-yolo: yolo11n).")
    yolo.load_state_dict(fitting, strict=False)
