import json
from pathlib import Path
from typing import Annotated, Any

import typer

from bedside.cli.rounds import ward
from bedside.cli.source_options import also_takes, mat, people
from bedside.cli.timeline import night
from bedside.core.errors import BedsideError


@also_takes(ward, night, mat, people)
def command(
    cron: Annotated[str, typer.Option(metavar="EXPR", help="Such as '0 2 * * *' for two o'clock each night.")],
    port: Annotated[int, typer.Option(min=0, max=65535, help="The Prefect server's port.")] = 4200,
    rounds: Annotated[
        tuple[str, Path, Path] | None,
        typer.Option(metavar="MODEL PATH OUT", help="Run `bedside rounds`, with the options below, in its place."),
    ] = None,
    **options: Any,
) -> None:
    """Run the pipeline, or a ward's rounds, on a schedule until interrupted."""
    from bedside.core.environment import keep_state_in
    from bedside.core.processes import end_group, start_module, treat_termination_as_interrupt
    from bedside.core.workspace import Workspace
    from bedside.pipeline.execution.prefect_profile import set_up_prefect
    from bedside.pipeline.execution.servers import prefect_server
    from bedside.pipeline.params import load_params

    workspace = Workspace.find()
    parameters = _of_rounds(*rounds, options) if rounds else None
    if not rounds:
        if given := [key for key in options if key != "timezone" and options[key] != (night() | ward()).get(key)]:
            raise BedsideError(f"--{given[0].replace('_', '-')} is an option of rounds. Add --rounds MODEL PATH OUT.")
        load_params(workspace)
    keep_state_in(workspace)
    set_up_prefect(workspace)
    treat_termination_as_interrupt()
    from bedside.flows.schedule import checked_schedule

    schedule = checked_schedule(cron, options.get("timezone"))
    with prefect_server(workspace, port, scheduling=True) as address:
        print(f"Running at '{cron}' ({schedule.timezone}). See the runs at {address} (Ctrl-C stops).", flush=True)
        # In a child, so that the runs it starts are in a group that ends with us.
        arguments = cron, str(schedule.timezone), json.dumps(parameters)
        scheduler = start_module(["bedside.flows.schedule", *arguments], {}, cwd=workspace.root)
        try:
            raise typer.Exit(scheduler.wait())
        finally:
            end_group(scheduler)


def _of_rounds(model: str, path: Path, out: Path, options: dict[str, Any]) -> dict[str, Any]:
    """A mistake shows now, and not tomorrow morning."""
    from bedside.timelines.rounds import beds_of

    beds_of(model, path, out, **options)
    model = str(Path(model).absolute()) if Path(model).exists() else model
    return {"model": model, "path": str(path.absolute()), "out": str(out.absolute()), "options": options}
