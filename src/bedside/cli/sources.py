"""Looking at data, and taking it into a workspace."""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import bedside
from bedside.cli.options import DataPath, SourceName, also_takes, layout, mat, people, require_agreement
from bedside.core.errors import named
from bedside.core.workspace import Workspace, exclusive

if TYPE_CHECKING:
    from bedside.sources.survey import Survey


@also_takes(layout, mat, people)
def inspect(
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
    _show(found)
    for row in files:
        part = "" if row["part"] is None else f" [{row['part']}]"
        print(f"{row['file']}{part}: {row['reason']}")


def _show(found: "Survey") -> None:
    print(f"{found.samples:,} usable samples of {found.subjects:,} subjects ({found.format}, {found.kind})")
    for title, counts in {"Labels": found.labels, "Rejected": found.rejected}.items():
        if counts:
            print(f"{title}:", *(f"{count:9,}  {name}" for name, count in counts.items()), sep="\n")
    for note in found.notes():
        print(note)


@also_takes(layout, mat, people)
def add(
    name: Annotated[str, typer.Argument(help="For the new source, dataset and experiment.")],
    path: DataPath,
    to: Annotated[
        str | None, typer.Option(metavar="DATASET", help="Add it to this dataset, instead of making a new one.")
    ] = None,
    ordered: Annotated[
        bool | None, typer.Option("--ordered/--not-ordered", help="Labels that are numbers are a scale, or classes.")
    ] = None,
    order: Annotated[
        str | None, typer.Option(metavar="LOW,…,HIGH", help="The levels of a scale, such as none,mild,severe.")
    ] = None,
    one_photo_per_person: Annotated[
        bool, typer.Option("--one-photo-per-person", help="Declare that nobody is in two photos.")
    ] = False,
    public: Annotated[bool, typer.Option("--public", help="The data is published, so reports may show it.")] = False,
    probe_only: Annotated[
        bool, typer.Option("--probe-only", help="For faces: leave out SAFE-YOLO, which takes far longer to train.")
    ] = False,
    same_people: Annotated[
        bool, typer.Option("--same-people", help="An id that another source has too is the same person.")
    ] = False,
    different_people: Annotated[
        bool, typer.Option("--different-people", help="An id that another source has too is someone else.")
    ] = False,
    same_people_as: Annotated[
        str | None, typer.Option(metavar="SOURCE", help="Its ids mean the same people as that source's.")
    ] = None,
    **settings: Any,
) -> None:
    """Add data to params.yaml with starter experiments, or say where an existing source's files are.

    The files are never changed or copied, and their path is kept in private/.
    """
    from bedside.access.identity.people import SharedIds
    from bedside.pipeline.addition import Addition, Request
    from bedside.pipeline.starter import Ordering

    declared = {"public": public, "one_photo_per_person": one_photo_per_person}
    settings |= {key: True for key, is_so in declared.items() if is_so}
    shared_ids = SharedIds(same_people, different_people, same_people_as)
    ordering = Ordering(ordered, order.split(",") if order else [], typer.confirm if sys.stdin.isatty() else None)
    request = Request(name, path, settings, shared_ids, to, probe_only, ordering)
    addition = Addition(Workspace.find(), request)
    _show(addition.found)
    for line in addition.carry_out():
        print(line, flush=True)


def accept(
    source: SourceName,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")] = False,
) -> None:
    """List the files that a source has lost since it was last collected, and let the run go on without them."""
    from bedside.pipeline.params import load_params
    from bedside.sources.collection import accept, holdings, vanished

    workspace = Workspace.find()
    settings = named(load_params(workspace).sources, source, "source")
    with exclusive(workspace):
        lost = vanished(workspace, source, holdings(workspace, source, settings))
        if not lost.files:
            print(f"No file of '{source}' has vanished. Next: dvc repro")
            return
        print("Missing or unreadable:", *lost.files, sep="\n  ")
        print(f"Models will be retrained without these {len(lost.files):,} of {lost.known_files:,} files.")
        print(f"{lost.people:,} of {lost.known_people:,} people have none left. `bedside forget` erases a person.")
        require_agreement(yes)
        accept(workspace, source, lost)
    print("Next: dvc repro")
