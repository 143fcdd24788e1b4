"""A model at work on new files. A packed model runs these, so they import only what predicting needs."""

from collections import Counter
from pathlib import Path
from typing import Annotated, Any

import typer

import bedside
from bedside.cli.options import ModelArgument, also_takes, mat, night, people, running, ward
from bedside.core.errors import BedsideError
from bedside.core.tables import csv_text, write_csv

_HEADER = b"source,label,score"


@also_takes(running, mat, people)
def predict(
    model: ModelArgument,
    path: Annotated[Path, typer.Argument(help="A photo, video, mat recording, folder or zip file.")],
    csv: Annotated[Path | None, typer.Option(help="Write the table to this file instead of printing it.")] = None,
    **options: Any,
) -> None:
    """Label new data. Photos are prepared in memory as they were for training."""
    from bedside.core.git_exclude import hide_if_in_workspace
    from bedside.export.model import UNKNOWN
    from bedside.faces.identity import UNCONFIRMED
    from bedside.faces.scene import AMBIGUOUS

    if csv:
        _check_destination(csv.resolve())
    rows = bedside.Predictor(model, options.pop("basis", None)).predict(path, **options)
    others = Counter(row["reason"] or UNKNOWN for row in rows if row["reason"] or row["label"] == UNKNOWN)
    reasons = "; ".join(f"{reason} ({count})" for reason, count in others.most_common())
    if others.total() == len(rows) and not (options["as_is"] and others[UNKNOWN]):
        needs_patient = "patient" not in options and (others[AMBIGUOUS] or others[UNCONFIRMED])
        advice = "Give --patient a photo of the patient" if needs_patient else "Check that this is data the model takes"
        raise BedsideError(f"Nothing could be labelled: {reasons}. {advice}.")
    if csv:
        write_csv(csv, list(rows[0]), rows, owner_only=True)
        hide_if_in_workspace(csv)
        print(f"Labelled {len(rows) - others.total()} of {len(rows)} into {csv}.", reasons and f"The rest: {reasons}.")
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


def _one_night(
    start: Annotated[
        str | None, typer.Option(metavar="TIME", help="Of a recording that does not say, as 2026-03-14T22:00.")
    ] = None,
    consecutive: Annotated[
        bool, typer.Option("--consecutive", help="Files without times follow each other, in the order of their names.")
    ] = False,
) -> dict[str, Any]:
    return locals()


@also_takes(_one_night, night, running, mat, people)
def timeline(
    model: ModelArgument,
    path: Annotated[Path, typer.Argument(help="A mat recording, a video, or a folder or zip file of one night's.")],
    out: Annotated[Path, typer.Argument(help="A new folder for index.html, summary.json and two tables.")],
    **options: Any,
) -> None:
    """Review a night: how long each posture or expression lasted, and when a turn was overdue. It is not an alarm."""
    from bedside.timelines.night import duration
    from bedside.timelines.page import handover

    found = bedside.timeline(model, path, out, **options)
    for state, seconds in found.seconds_in_state.items():
        print(f"{duration(seconds):>12}  {state}")
    if found.turning:
        print(f"Verdict: {found.verdict}, with {len(found.turning.turns)} turn(s).")
    print(*filter(None, [handover(found), found.note, f"Open {out / 'index.html'}. It is personal data."]), sep="\n")


@also_takes(ward, night, mat, people)
def rounds(
    model: ModelArgument,
    path: Annotated[Path, typer.Argument(help="A folder with a folder of recordings for each bed.")],
    out: Annotated[Path, typer.Argument(help="A new folder, or that of earlier rounds.")],
    **options: Any,
) -> None:
    """Review a ward: each bed's verdict on each night, worst first. Only new nights are done. It is not an alarm."""
    found = bedside.rounds(model, path, out, **options)
    for bed, (latest, *_) in found.beds.items():
        print(f"{latest.verdict:>12}  {bed}, {latest.night or 'no date'}: {latest.note}")
    print(f"{found.done} night(s) were new or changed. Open {out / 'index.html'}. It is personal data.")
