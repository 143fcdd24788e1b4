import sys
from typing import Annotated, Any

import typer

from bedside.cli.inspect import show
from bedside.cli.source_options import DataPath, also_takes, layout, mat, people
from bedside.core.workspace import Workspace


@also_takes(layout, mat, people)
def command(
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
    from bedside.pipeline.ordering import Ordering

    settings |= {
        key: True for key, is_so in {"public": public, "one_photo_per_person": one_photo_per_person}.items() if is_so
    }
    shared_ids = SharedIds(same_people, different_people, same_people_as)
    ordering = Ordering(ordered, order.split(",") if order else [], typer.confirm if sys.stdin.isatty() else None)
    request = Request(name, path, settings, shared_ids, to, probe_only, ordering)
    addition = Addition(Workspace.find(), request)
    show(addition.found)
    for line in addition.carry_out():
        print(line, flush=True)
