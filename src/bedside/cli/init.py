from pathlib import Path
from typing import Annotated

import typer


def command(
    folder: Annotated[Path, typer.Argument(metavar="DIR")],
    study: Annotated[str, typer.Option(help="A ready params.yaml, such as demo, london, pmd or fer2013.")] = "demo",
) -> None:
    """Make a workspace. For your own data alone, take the study `empty`."""
    from bedside.pipeline.studies.catalog import create_workspace

    create_workspace(folder, study)
    step = "`bedside add NAME PATH`, then " if study == "empty" else ""
    print(f"Made a workspace in {folder} with the study '{study}'. Change to it and run {step}`dvc repro`.")
