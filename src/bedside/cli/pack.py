from pathlib import Path
from typing import Annotated

import typer

from bedside.cli.model_options import Model


def command(
    model: Model,
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new folder.")],
    machine: Annotated[
        str | None, typer.Option(help="The processor of a Linux computer unlike this one, such as aarch64. Downloads.")
    ] = None,
    python: Annotated[str | None, typer.Option(help="Its Python, if another, such as 3.12. Downloads.")] = None,
) -> None:
    """Gather all that a small computer with no network needs to predict with a model."""
    from bedside.export.packing import pack

    megabytes = pack(model, folder, machine, python) / 1e6
    print(f"Packed {megabytes:.0f} MB into {folder}. Copy it over, and follow its README.md.")
