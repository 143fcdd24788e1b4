"""`bedside quantize`: a smaller, quicker copy of an export."""

import logging
from pathlib import Path
from typing import Annotated

import typer

from bedside.errors import BedsideError, suggest


def command(
    experiment: Annotated[str, typer.Argument(metavar="EXPERIMENT")],
    out: Annotated[Path, typer.Argument(metavar="OUT", help="A new folder for the copy.")],
) -> None:
    """Copy an export with its network in int8, if that loses under a point of validation accuracy."""
    from bedside.config.params import planned_params
    from bedside.config.workspace import Workspace
    from bedside.export.quantizing import quantize
    from bedside.plan.freshness import fresh_stages
    from bedside.running.locking import exclusive

    logging.getLogger().setLevel(logging.ERROR)  # The quantizer warns of each tensor that it leaves alone.
    workspace = Workspace.find()
    with exclusive(workspace):
        params = planned_params(workspace)
        if experiment not in params.experiments:
            raise BedsideError(f"Unknown experiment '{experiment}'. {suggest(experiment, params.experiments)}")
        # The data must be what the model was fitted on, or it might be validated on people it has seen.
        if f"export@{experiment}" not in fresh_stages(workspace, params):
            raise BedsideError(f"The export of {experiment} is missing or out of date. Run `dvc repro` first.")
        trial = quantize(workspace, params, experiment, out)
    print(f"Wrote {out}. Its accuracy is {trial}. Run it with `bedside predict {out} PATH`.")
