"""Making a workspace, upgrading it, and supplying it with weights and data to practise on."""

import shutil
from pathlib import Path
from typing import Annotated

import typer

from bedside.core.errors import BedsideError
from bedside.core.files import whole
from bedside.core.workspace import Workspace, exclusive


def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR")],
    study: Annotated[str, typer.Option(help="A ready params.yaml, such as demo, london, pmd or fer2013.")] = "demo",
) -> None:
    """Make a workspace. For your own data alone, take the study `empty`."""
    from bedside.pipeline.studies.catalog import create_workspace

    create_workspace(folder, study)
    step = "`bedside add NAME PATH`, then " if study == "empty" else ""
    print(f"Made a workspace in {folder} with the study '{study}'. Change to it and run {step}`dvc repro`.")


def upgrade() -> None:
    """Bring a workspace of an earlier release up to date. It is safe to interrupt and to repeat."""
    from bedside.pipeline.upgrade import upgrade

    workspace, changed = Workspace.find(), False
    with exclusive(workspace):
        for line in upgrade(workspace):
            print(line, flush=True)
            changed = True
    print("Upgraded. Run `dvc repro`." if changed else "The workspace is up to date.")


def weights(folder: Annotated[Path, typer.Argument(metavar="DIR")]) -> None:
    """Download the default weights, to carry onto a closed network. Run it again if some are missing."""
    from bedside.faces import weights
    from bedside.models.pretrained import WEIGHTS_FILE, timm_weights
    from bedside.models.probe.settings import DINOV2

    if folder.exists() and not folder.is_dir():
        raise BedsideError(f"{folder} is a file. Name a folder.")
    missing = []
    for name in (*weights.SHA256, f"{Path(DINOV2).name}/{WEIGHTS_FILE}"):
        try:
            found = weights.find(name) if name in weights.SHA256 else timm_weights(DINOV2)
        except BedsideError as error:
            missing.append(str(error))
            continue
        with whole(folder / name) as draft:
            shutil.copyfile(found, draft)
        print(f"{found.stat().st_size / 1e6:5.1f} MB  {name}", flush=True)
    if missing:
        raise BedsideError("\n  ".join([f"{folder} has all the weights but these:", *missing]))
    print(f"Copy {folder} over, and set BEDSIDE_MODELS to it there.")


def phantoms(folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new folder.")]) -> None:
    """Write simulated photos, mat recordings and a night, to practise on."""
    from bedside.sources.phantoms import practice

    practice.write(folder)
    print(f"Wrote simulated people into {folder}:\n{practice.CONTENTS}", end="")
