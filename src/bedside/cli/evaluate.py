"""`bedside evaluate`: a finished model on new data."""

from pathlib import Path
from typing import Annotated, Any

import typer

import bedside
from bedside.cli.model_options import Basis, ModelArgument
from bedside.cli.source_options import DataPath, also_takes, layout, mat, people
from bedside.core.errors import BedsideError


@also_takes(layout, mat, people)
def command(
    model: ModelArgument,
    path: DataPath,
    out: Annotated[Path, typer.Argument(help="A new folder for index.html and results.csv.")],
    label_map: Annotated[
        list[str] | None,
        typer.Option(metavar="LABEL=CLASS", help="A label's class. With none, it is left out. Repeatable."),
    ] = None,
    ward: Annotated[
        bool, typer.Option("--ward", help="Also score the faces in six simulated ward conditions.")
    ] = False,
    baseline: Annotated[
        Path | None, typer.Option(metavar="DIR", help="An earlier OUT, to judge drift against that data.")
    ] = None,
    one_photo_per_person: Annotated[
        bool, typer.Option("--one-photo-per-person", help="Files without a subject id all show different people.")
    ] = False,
    basis: Basis = None,
    **options: Any,
) -> None:
    """Score a finished model on new data, and say whether the data has drifted. Labels are optional."""
    pairs = [pair.partition("=") for pair in label_map or ()]
    if not all(label.strip() and is_paired for label, is_paired, _ in pairs):
        raise BedsideError("--label-map takes a label and its class, such as smiling=positive.")
    classes = {label: name.strip() or None for label, _, name in pairs}
    options |= {"ward": ward, "baseline": baseline, "one_photo_per_person": one_photo_per_person, "basis": basis}
    found = bedside.evaluate(model, path, out, label_map=classes, **options)
    for answer in found.answers():
        print(answer.lead, *answer.details)
    print(*found.notes, f"Open {out / 'index.html'}.", sep="\n")
