"""What the commands that run a model take."""

from pathlib import Path
from typing import Annotated, Any

import typer

ModelArgument = Annotated[str, typer.Argument(help="builtin, an export folder, an experiment or NAME@champion.")]
Basis = Annotated[Path | None, typer.Option(help="The basis.npz that a model of surrogate faces needs.")]
Patient = Annotated[
    Path | None, typer.Option(metavar="PHOTO", help="A photo of the patient alone. Only their face is used.")
]


def running(
    patient: Patient = None,
    frames_per_second: Annotated[float, typer.Option(help="Frames taken from each second of a video.")] = 1,
    as_is: Annotated[
        bool, typer.Option("--as-is", help="Go on with a recording that looks upside down, or is mostly unknown.")
    ] = False,
    basis: Basis = None,
) -> dict[str, Any]:
    return locals()
