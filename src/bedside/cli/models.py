"""Testing a finished model, and readying it for use."""

import logging
from pathlib import Path
from typing import Annotated, Any

import typer

import bedside
from bedside.cli.options import Basis, DataPath, ModelArgument, also_takes, layout, mat, people
from bedside.core.errors import BedsideError
from bedside.core.workspace import Workspace, exclusive


@also_takes(layout, mat, people)
def evaluate(
    model: ModelArgument,
    path: DataPath,
    out: Annotated[Path, typer.Argument(help="A new folder for index.html and results.csv.")],
    label_map: Annotated[
        list[str] | None,
        typer.Option(metavar="LABEL=CLASS", help="A label's class. With none, it is left out. Repeatable."),
    ] = None,
    ward: Annotated[
        bool, typer.Option("--ward", help="Also score the faces in six simulated ward conditions.")
    ] = False,
    baseline: Annotated[
        Path | None, typer.Option(metavar="DIR", help="An earlier OUT, to judge drift against that data.")
    ] = None,
    one_photo_per_person: Annotated[
        bool, typer.Option("--one-photo-per-person", help="Files without a subject id all show different people.")
    ] = False,
    basis: Basis = None,
    **options: Any,
) -> None:
    """Score a finished model on new data, and say whether the data has drifted. Labels are optional."""
    pairs = [pair.partition("=") for pair in label_map or ()]
    if not all(label.strip() and is_paired for label, is_paired, _ in pairs):
        raise BedsideError("--label-map takes a label and its class, such as smiling=positive.")
    classes = {label: name.strip() or None for label, _, name in pairs}
    options |= {"ward": ward, "baseline": baseline, "one_photo_per_person": one_photo_per_person, "basis": basis}
    found = bedside.evaluate(model, path, out, label_map=classes, **options)
    for answer in found.answers():
        print(answer.lead, *answer.details)
    print(*found.notes, f"Open {out / 'index.html'}.", sep="\n")


def quantize(
    experiment: Annotated[str, typer.Argument(metavar="EXPERIMENT")],
    out: Annotated[Path, typer.Argument(metavar="OUT", help="A new folder for the copy.")],
) -> None:
    """Write an int8 copy of an export, unless it loses a point of validation accuracy or more."""
    from bedside.pipeline.freshness import fresh_stages
    from bedside.pipeline.params import planned_params
    from bedside.training.quantization import quantize

    logging.getLogger().setLevel(logging.ERROR)  # The quantizer warns of each tensor that it leaves alone.
    workspace = Workspace.find()
    with exclusive(workspace):
        params = planned_params(workspace)
        stored = params.experiment(workspace, experiment)
        # The data must be what the model was fitted on, or it might be validated on people it has seen.
        if f"export@{experiment}" not in fresh_stages(workspace, params):
            raise BedsideError(f"The export of {experiment} is missing or out of date. Run `dvc repro` first.")
        trial = quantize(stored, out)
    print(f"Wrote {out}. Its {trial}. Run it with `bedside predict {out} PATH`.")


def rollback(model: Annotated[str, typer.Argument(help="A registered model: usually its dataset's name.")]) -> None:
    """Make the previous champion the champion again."""
    from bedside.tracking.registry import roll_back

    version = roll_back(Workspace.find(), model)
    print(f"{model}@champion is version {version.version} again.")


def pack(
    model: ModelArgument,
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new folder.")],
    machine: Annotated[
        str | None, typer.Option(help="Download wheels for another 64-bit Linux computer: aarch64 or x86_64.")
    ] = None,
    python: Annotated[str | None, typer.Option(help="Download wheels for another Python, such as 3.13.")] = None,
) -> None:
    """Pack a model with its libraries, to run on a small computer with no network."""
    from bedside.export.pack import pack

    megabytes = pack(model, folder, machine, python) / 1e6
    print(f"Packed {megabytes:.0f} MB into {folder}. Copy it over, and follow its README.md.")
