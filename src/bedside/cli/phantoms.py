from pathlib import Path
from typing import Annotated

import typer


def command(folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new folder.")]) -> None:
    """Write simulated photos, mat recordings and a night, to practise on."""
    from bedside.sources.phantoms import practice

    practice.write(folder)
    print(f"Wrote simulated people into {folder}:\n{practice.CONTENTS}", end="")
