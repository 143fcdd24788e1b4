"""Where `options.pretrained` points on this machine. The stamps and the networks must agree on it."""

import os
from pathlib import Path

from bedside.core.errors import BedsideError

HUB_OWNER = "timm/"
WEIGHTS_FILE = "model.safetensors"


def local_weights(name: str, start: Path = Path()) -> Path | None:
    """`name` is a file or a folder with `model.safetensors`, from `start` or under BEDSIDE_MODELS."""
    places = [start / Path(name).expanduser()]
    if shelf := os.environ.get("BEDSIDE_MODELS"):
        places += [Path(shelf, name), Path(shelf, Path(name).name)]
    return next((file for place in places for file in (place, place / WEIGHTS_FILE) if file.is_file()), None)


def timm_weights(name: str) -> Path:
    """Local weights if there are any, or else `timm/NAME` from Hugging Face."""
    from huggingface_hub import hf_hub_download

    if found := local_weights(name):
        return found
    if not name.startswith(HUB_OWNER):
        raise BedsideError(f"options.pretrained is neither a folder with {WEIGHTS_FILE} nor a name like timm/NAME.")
    try:
        return Path(hf_hub_download(name, WEIGHTS_FILE))
    except (OSError, ValueError):
        raise BedsideError(
            f"Could not download {name} from Hugging Face. Check the name, or put its {WEIGHTS_FILE} in a folder "
            f"called {Path(name).name} under BEDSIDE_MODELS."
        ) from None
