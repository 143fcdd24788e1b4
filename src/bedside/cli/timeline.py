"""`bedside timeline`: a night's recording as episodes."""

from pathlib import Path
from typing import Annotated, Any

import typer

import bedside
from bedside.cli.model_options import ModelArgument, running
from bedside.cli.source_options import also_takes, mat, people


def _one_night(
    start: Annotated[
        str | None, typer.Option(metavar="TIME", help="Of a recording that does not say, as 2026-03-14T22:00.")
    ] = None,
    consecutive: Annotated[
        bool, typer.Option("--consecutive", help="Files without times follow each other, in the order of their names.")
    ] = False,
) -> dict[str, Any]:
    return locals()


def night(
    rate: Annotated[float | None, typer.Option(help="Frames a second, of a recording with no times.")] = None,
    ignore_times: Annotated[
        bool, typer.Option("--ignore-times", help="Go by --start and --rate, though the recording has times.")
    ] = False,
    time_unit: Annotated[
        str | None, typer.Option(metavar="UNIT", help="Of times that are bare numbers, such as seconds or hours.")
    ] = None,
    date_order: Annotated[str | None, typer.Option(metavar="dmy|mdy|ymd", help="Of dates such as 03/04/2026.")] = None,
    timezone: Annotated[
        str | None, typer.Option(metavar="ZONE", help="The local time zone, such as Europe/Oslo.")
    ] = None,
    turn_every: Annotated[
        float, typer.Option(metavar="MINUTES", help="In one position, after which a turn is overdue.")
    ] = 120,
    relief: Annotated[
        float, typer.Option(metavar="MINUTES", help="Out of a position, after which its time starts again.")
    ] = 15,
    shortest: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="Of an episode: 60 for postures, 5 for expressions.")
    ] = None,
    all_classes: Annotated[
        bool, typer.Option("--all-classes", help="Do not merge postures into supine, left and right.")
    ] = False,
    title: Annotated[str | None, typer.Option(metavar="TEXT", help="The page's heading, such as 'Bed 4'.")] = None,
) -> dict[str, Any]:
    return locals()


@also_takes(_one_night, night, running, mat, people)
def command(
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
