"""`bedside predict`: run an exported model."""

from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

import bedside
from bedside.cli import source_options as options
from bedside.core.errors import BedsideError
from bedside.core.tables import csv_text, write_csv

_HEADER = b"source,label,score"
Model = Annotated[str, typer.Argument(help="An export folder, an experiment's name or NAME@champion.")]


def command(
    model: Model,
    path: Annotated[Path, typer.Argument(help="A photo, video, mat recording, folder or zip file.")],
    csv: Annotated[Path | None, typer.Option(help="Write the table to this file instead of printing it.")] = None,
    frames_per_second: Annotated[float, typer.Option(help="Pictures taken from each second of a video.")] = 1,
    grid: Annotated[
        str | None, typer.Option(metavar="ROWSxCOLUMNS", help="Of a mat other than the one it was trained on.")
    ] = None,
    encoding: Annotated[str, typer.Option(help="Of a text recording, and of names in a zip file.")] = "utf-8",
    basis: Annotated[Path | None, typer.Option(help="The basis.npz that a model of surrogate faces needs.")] = None,
    subject_pattern: options.SubjectPattern = None,
    unrelated_tables: options.Unrelated = None,
) -> None:
    """Label new data. Photos are first anonymized, in memory, as the model's training photos were."""
    from bedside.core.git_exclude import hide_if_in_workspace

    if csv:
        _check_destination(csv)
    rows = bedside.Predictor(model, basis).predict(
        path,
        frames_per_second=frames_per_second,
        grid=options.parse_grid(grid) if grid else None,
        encoding=encoding,
        subject_pattern=subject_pattern,
        unrelated_tables=unrelated_tables or (),
    )
    rejected = Counter(row["reason"] for row in rows if row["reason"])
    reasons = "; ".join(f"{reason} ({count})" for reason, count in rejected.most_common())
    if rejected.total() == len(rows):
        raise BedsideError(f"Nothing could be labelled: {reasons}. Check that this is data the model takes.")
    if csv:
        write_csv(csv, list(rows[0]), rows, owner_only=True)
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
