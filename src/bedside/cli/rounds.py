"""`bedside rounds`: a ward's beds by nights."""

from pathlib import Path
from typing import Annotated, Any

import typer

import bedside
from bedside.cli.model_options import ModelArgument
from bedside.cli.source_options import also_takes, mat, people
from bedside.cli.timeline import night


def ward(
    intervals: Annotated[
        Path | None, typer.Option(metavar="TABLE", help="With the columns bed and minutes, for beds with their own.")
    ] = None,
    hours: Annotated[
        str | None, typer.Option(metavar="22:00-06:00", help="In which any time not recorded counts as not known.")
    ] = None,
    as_is: Annotated[bool, typer.Option("--as-is", help="Go on with a recording that looks upside down.")] = False,
) -> dict[str, Any]:
    return {"intervals": intervals and str(intervals.absolute()), "hours": hours, "as_is": as_is}


@also_takes(ward, night, mat, people)
def command(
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
