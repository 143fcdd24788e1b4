"""Where `options.pretrained` points on this machine. The stamps and the networks must agree on it."""

import os
from collections.abc import Collection
from pathlib import Path

from bedside.core.download import hub_file
from bedside.core.errors import BedsideError
from bedside.core.workspace import Workspace

HUB_OWNER = "timm/"
WEIGHTS_FILE = "model.safetensors"
# Of a Bedside training: the record lies in its train folder, and the weights in a subfolder for each fit.
RECORD_FILE, TRAINED_FILE = "record.json", "weights.safetensors"
# Of an export.
BUNDLE_FILE, NETWORK_FILE = "bundle.json", "model.onnx"
BUILTIN, BUILTIN_FOLDER = "builtin", Path(__file__).with_name("builtin_export")
EARLIER_TRAINING = f"an experiment's name, a train folder or its {TRAINED_FILE}"


def local_weights(name: str, start: Path = Path()) -> Path | None:
    """`given_weights`, or else those of the experiment of that name in the workspace at `start`."""
    return given_weights(name, start) or _weights_at(Workspace(start).experiment(name, "train"))


def given_weights(name: str, start: Path = Path()) -> Path | None:
    """`name` is a file, a folder with `model.safetensors` or a train folder, from `start` or under BEDSIDE_MODELS."""
    places = [start / Path(name).expanduser()]
    if shelf := os.environ.get("BEDSIDE_MODELS"):
        places += [Path(shelf, name), Path(shelf, Path(name).name)]
    return next(filter(None, map(_weights_at, places)), None)


def parent_experiment(options: object, experiments: Collection[str], start: Path) -> str | None:
    """The one of a workspace's `experiments` that a model with these options starts from."""
    name = getattr(options, "pretrained", None)
    return name if isinstance(name, str) and name in experiments and not given_weights(name, start) else None


def timm_weights(name: str) -> Path:
    """Local weights if there are any, or else `timm/NAME` or a DINOv2 from Hugging Face."""
    if found := local_weights(name):
        return found
    if not name.startswith((HUB_OWNER, "facebook/dinov2-")):
        raise BedsideError(
            f"options.pretrained is neither a folder with {WEIGHTS_FILE} nor a name like timm/NAME, "
            f"nor {EARLIER_TRAINING}. Check its spelling."
        )
    return hub_file(name, WEIGHTS_FILE)


def _weights_at(place: Path) -> Path | None:
    files = [place, place / WEIGHTS_FILE, place / TRAINED_FILE]
    for folder in (place, place / "train"):
        if (folder / RECORD_FILE).is_file():
            # The exported fit comes first. It is a fold only where cross-validation left no other.
            fits = folder.glob(f"*/{TRAINED_FILE}")
            files += sorted(fits, key=lambda file: (file.parent.name.startswith("fold-"), file))
    files.append(place / NETWORK_FILE)
    return next((file for file in files if file.is_file()), None)
