import json
from typing import TYPE_CHECKING, Annotated

import typer

from bedside.cli import source_options as options

if TYPE_CHECKING:
    from bedside.sources.survey import Survey


def command(
    path: options.DataPath,
    as_json: Annotated[bool, typer.Option("--json", help="Print the counts as JSON.")] = False,
    rejected: Annotated[bool, typer.Option("--rejected", help="Also name each rejected file.")] = False,
    layout: options.Format = None,
    kind: options.Kind = None,
    subject_pattern: options.SubjectPattern = None,
    grid: options.Grid = None,
    encoding: options.Encoding = None,
    unrelated_tables: options.Unrelated = None,
) -> None:
    """Say what a data source holds. Nothing is written."""
    from bedside.sources.survey import survey

    settings = options.settings_from(
        grid,
        format=layout,
        kind=kind,
        subject_pattern=subject_pattern,
        encoding=encoding,
        unrelated_tables=unrelated_tables,
    )
    found = survey(path, settings)
    files = [{"file": entry.file, "part": entry.part, "reason": entry.reason} for entry in found.rejected if rejected]
    if as_json:
        print(json.dumps(found.counts() | ({"rejected_files": files} if rejected else {}), indent=2))
        return
    show(found)
    for row in files:
        part = "" if row["part"] is None else f" [{row['part']}]"
        print(f"{row['file']}{part}: {row['reason']}")


def show(found: "Survey") -> None:
    counts = found.counts()
    print(f"{counts['samples']:,} usable samples of {counts['subjects']:,} subjects ({found.format}, {found.kind})")
    for title in ("labels", "rejected"):
        if counts[title]:
            print(f"{title.capitalize()}:")
            print("\n".join(f"{count:9,}  {name}" for name, count in counts[title].items()))
    for note in found.notes():
        print(note)
