import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import bedside
from bedside.cli.source_options import DataPath, also_takes, layout, mat, people

if TYPE_CHECKING:
    from bedside.sources.survey import Survey


@also_takes(layout, mat, people)
def command(
    path: DataPath,
    as_json: Annotated[bool, typer.Option("--json", help="Print the counts as JSON.")] = False,
    rejected: Annotated[bool, typer.Option("--rejected", help="Also name each rejected file.")] = False,
    draw: Annotated[
        Path | None, typer.Option(metavar="FILE.png", help="Draw a few mat frames with the head and sides marked.")
    ] = None,
    **options: Any,
) -> None:
    """Say what a data source holds. Nothing is written but what --draw asks for."""
    found = bedside.inspect(path, **options)
    if draw:
        found.draw(draw)
    files = [{"file": entry.file, "part": entry.part, "reason": entry.reason} for entry in found.left_out if rejected]
    if as_json:
        print(json.dumps(found.counts() | ({"rejected_files": files} if rejected else {}), indent=2))
        return
    show(found)
    for row in files:
        part = "" if row["part"] is None else f" [{row['part']}]"
        print(f"{row['file']}{part}: {row['reason']}")


def show(found: "Survey") -> None:
    print(f"{found.samples:,} usable samples of {found.subjects:,} subjects ({found.format}, {found.kind})")
    for title, counts in {"Labels": found.labels, "Rejected": found.rejected}.items():
        if counts:
            print(f"{title}:", *(f"{count:9,}  {name}" for name, count in counts.items()), sep="\n")
    for note in found.notes():
        print(note)
