"""`bedside predict`: run an exported model."""

from collections import Counter
from pathlib import Path
from typing import Annotated, Any

import typer
from pydantic import ValidationError

from bedside.cli.source_options import parse_grid
from bedside.errors import BedsideError
from bedside.spreadsheet import csv_text, write_csv

_HEADER = b"source,label,score"


def command(
    model: Annotated[str, typer.Argument(help="An export folder, an experiment's name or NAME@champion.")],
    path: Annotated[Path, typer.Argument(help="A photo, video, mat recording, folder or zip file.")],
    csv: Annotated[Path | None, typer.Option(help="Write the table to this file instead of printing it.")] = None,
    frames_per_second: Annotated[float, typer.Option(help="Pictures taken from each second of a video.")] = 1,
    grid: Annotated[
        str | None, typer.Option(metavar="ROWSxCOLUMNS", help="Of a mat other than the one it was trained on.")
    ] = None,
    encoding: Annotated[str, typer.Option(help="Of a text recording, and of names in a zip file.")] = "utf-8",
    basis: Annotated[Path | None, typer.Option(help="The basis.npz that a model of surrogate faces needs.")] = None,
) -> None:
    """Label new data. Photos are first anonymized, in memory, as the model's training photos were."""
    from bedside.export.predictor import Predictor
    from bedside.privacy.git_exclude import hide_if_in_workspace

    if csv:
        _check_destination(csv)
    reading: dict[str, Any] = {"frames_per_second": frames_per_second, "encoding": encoding}
    if grid:
        reading["grid"] = parse_grid(grid)
    try:
        rows = Predictor(model, basis).predict(path, **reading)
    except ValidationError as error:
        option = str(error.errors()[0]["loc"][0]).replace("_", "-")
        raise BedsideError(f"That is not a usable --{option}. See `bedside predict --help`.") from None

    rejected = Counter(row["reason"] for row in rows if row["reason"])
    reasons = "; ".join(f"{reason} ({count})" for reason, count in rejected.most_common())
    if rejected.total() == len(rows):
        raise BedsideError(f"Nothing could be labelled: {reasons}. Check that this is data the model takes.")
    if csv:
        write_csv(csv, list(rows[0]), rows)
        hide_if_in_workspace(csv)
        print(
            f"Labelled {len(rows) - rejected.total()} of {len(rows)} into {csv}.", reasons and f"Rejected: {reasons}."
        )
    else:
        print(csv_text(list(rows[0]), rows), end="")


def _check_destination(csv: Path) -> None:
    """Earlier predictions may be replaced. Any other file may be someone's recording or labels."""
    if csv.is_dir() or any(parent.is_file() for parent in csv.parents):
        raise BedsideError(f"No file can be written at {csv}. Give --csv the name of a file in a folder.")
    if csv.exists():
        with csv.open("rb") as file:
            if file.read(len(_HEADER)) not in (b"", _HEADER):
                raise BedsideError(f"{csv} holds something other than predictions. Name another file.")
