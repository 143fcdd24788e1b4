"""What several commands take. The options that say how to read files are a source's keys in params.yaml."""

import re
from collections.abc import Callable
from functools import wraps
from inspect import signature
from pathlib import Path
from typing import Annotated, Any

import typer

from bedside.core.errors import BedsideError

SourceName = Annotated[str, typer.Argument(help="The name of a source in params.yaml.")]
DataPath = Annotated[Path, typer.Argument(help="A folder, a zip file, a table or a single file.")]
ModelArgument = Annotated[str, typer.Argument(help="builtin, an export folder, an experiment or NAME@champion.")]
Basis = Annotated[Path | None, typer.Option(help="The basis.npz that a model of surrogate faces needs.")]
Patient = Annotated[
    Path | None, typer.Option(metavar="PHOTO", help="A photo of the patient alone. Only their face is used.")
]
_Command = Callable[..., None]


def also_takes(*groups: Callable[..., dict[str, Any]]) -> Callable[[_Command], _Command]:
    """Add each group's options to a command, whose `**keywords` get what the groups make of those that were given."""

    def decorate(command: _Command) -> _Command:
        @wraps(command)
        def with_groups(*arguments: Any, **typed: Any) -> None:
            for group in groups:
                made = group(**{name: typed.pop(name) for name in signature(group).parameters.keys() & typed.keys()})
                typed |= {key: value for key, value in made.items() if value not in (None, "", {})}
            command(*arguments, **typed)

        options = [each for function in (command, *groups) for each in signature(function).parameters.values()]
        named = [each for each in options if each.kind is not each.VAR_KEYWORD]
        with_groups.__signature__ = signature(command).replace(parameters=named)  # type: ignore[attr-defined]
        return with_groups

    return decorate


def layout(
    format: Annotated[str | None, typer.Option(help="The layout, when it is not recognised.")] = None,
    kind: Annotated[
        str | None, typer.Option(help="photos, face-crops, frames, or posture-photos (stored unblurred).")
    ] = None,
    label_column: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="A table's column of labels. Repeat it for each.")
    ] = None,
) -> dict[str, Any]:
    first, *others = label_column or [""]
    return {"format": format, "kind": kind, "label_column": first, "other_label_columns": others or None}


def mat(
    grid: Annotated[
        str | None, typer.Option(metavar="ROWSxCOLUMNS", help="A pressure mat's sensors, such as 64x32.")
    ] = None,
    head: Annotated[
        str | None, typer.Option(metavar="top|bottom|left|right", help="Where the head end is in a mat's frames.")
    ] = None,
    mirrored: Annotated[
        bool | None, typer.Option("--mirrored/--not-mirrored", help="A mat's frames have left and right swapped.")
    ] = None,
) -> dict[str, Any]:
    sides = re.fullmatch(r"(\d+) *[x×,] *(\d+)", (grid or "").strip().lower())
    if grid and not sides:
        raise BedsideError(f"--grid is '{grid}'. Give rows and columns, such as 64x32.")
    return {"head": head, "mirrored": mirrored, "grid": sides and [int(sides[1]), int(sides[2])]}


def people(
    subject_pattern: Annotated[
        str | None, typer.Option(help="A regular expression whose first group finds the person's id in a file's path.")
    ] = None,
    encoding: Annotated[
        str | None, typer.Option(help="The encoding of tables and zip file names, such as gbk.")
    ] = None,
    consent_column: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN=YES", help="A column of consent and a value for yes. Repeatable."),
    ] = None,
    withdrawal_list: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="A list in which everyone has withdrawn. Repeatable.")
    ] = None,
    unrelated_table: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="A file or pattern that is not about consent. Repeatable.")
    ] = None,
    unrelated_column: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="A column that is not about consent. Repeatable.")
    ] = None,
) -> dict[str, Any]:
    """Whose each file is, and how to read the tables that say who has consented."""
    yes: dict[str, list[str]] = {}
    for column, is_paired, value in (option.partition("=") for option in consent_column or ()):
        if not (is_paired and column.strip()):
            raise BedsideError("--consent-column takes a column and a value that means yes, such as agreed=yes.")
        yes.setdefault(column, []).append(value)
    return {
        "subject_pattern": subject_pattern,
        "encoding": encoding,
        "consent_columns": yes,
        "withdrawal_lists": withdrawal_list or None,
        "unrelated_tables": unrelated_table or None,
        "unrelated_columns": unrelated_column or None,
    }


def running(
    patient: Patient = None,
    frames_per_second: Annotated[float, typer.Option(help="Frames taken from each second of a video.")] = 1,
    as_is: Annotated[
        bool, typer.Option("--as-is", help="Go on with a recording that looks upside down, or is mostly unknown.")
    ] = False,
    basis: Basis = None,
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


def require_agreement(yes: bool) -> None:
    try:
        agreed = yes or typer.confirm("Go ahead?")
    except typer.Abort:
        agreed = False
    if not agreed:
        raise BedsideError("Nothing was changed. Answer y, or add --yes, to go ahead.")
