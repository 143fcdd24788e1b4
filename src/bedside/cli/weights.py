import shutil
from pathlib import Path
from typing import Annotated

import typer

from bedside.core.errors import BedsideError
from bedside.core.files import whole


def command(folder: Annotated[Path, typer.Argument(metavar="DIR")]) -> None:
    """Download the default weights, to carry onto a closed network. Run it again if some are missing."""
    from bedside.faces import weights
    from bedside.models.pretrained import WEIGHTS_FILE
    from bedside.models.probe.settings import DINOV2
    from bedside.models.probe.weights import encoder_weights

    if folder.exists() and not folder.is_dir():
        raise BedsideError(f"{folder} is a file. Name a folder.")
    missing = []
    for name in (*weights.SHA256, f"{Path(DINOV2).name}/{WEIGHTS_FILE}"):
        try:
            found = weights.find(name) if name in weights.SHA256 else encoder_weights(DINOV2)
        except BedsideError as error:
            missing.append(str(error))
            continue
        with whole(folder / name) as draft:
            shutil.copyfile(found, draft)
        print(f"{found.stat().st_size / 1e6:5.1f} MB  {name}", flush=True)
    if missing:
        raise BedsideError("\n  ".join([f"{folder} has all the weights but these:", *missing]))
    print(f"Copy {folder} over, and set BEDSIDE_MODELS to it there.")
