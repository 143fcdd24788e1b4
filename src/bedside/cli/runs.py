"""Running the pipeline, and comparing what it made."""

import json
import signal
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, Any

import typer

import bedside
from bedside.cli.options import also_takes, mat, night, people, ward
from bedside.core.environment import keep_state_in
from bedside.core.errors import BedsideError, named
from bedside.core.processes import end_group, start_module, treat_termination_as_interrupt
from bedside.core.workspace import Workspace, exclusive


def run(
    targets: Annotated[
        list[str] | None,
        typer.Argument(metavar="[TARGET]...", help="A stage (train@a), a kind of stage (train) or an entry (a)."),
    ] = None,
) -> None:
    """Run the pipeline as a Prefect flow."""
    treat_termination_as_interrupt()
    study = bedside.Study().run(*targets or ())
    if not targets:
        print(study.workspace.summary_text.read_text(encoding="utf-8"), end="")


@also_takes(ward, night, mat, people)
def schedule(
    cron: Annotated[str, typer.Option(metavar="EXPR", help="Such as '0 2 * * *' for two o'clock each night.")],
    port: Annotated[int, typer.Option(min=0, max=65535, help="The Prefect server's port.")] = 4200,
    rounds: Annotated[
        tuple[str, Path, Path] | None,
        typer.Option(metavar="MODEL PATH OUT", help="Run `bedside rounds`, with the options below, in its place."),
    ] = None,
    **options: Any,
) -> None:
    """Run the pipeline, or a ward's rounds, on a schedule until interrupted."""
    from bedside.pipeline.execution.servers import prefect_server, set_up_prefect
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


def ui(
    mlflow_port: Annotated[int, typer.Option(min=0, max=65535)] = 5000,
    prefect_port: Annotated[int, typer.Option(min=0, max=65535)] = 4200,
) -> None:
    """Serve the MLflow and Prefect UIs on loopback until interrupted."""
    from bedside.pipeline.execution.servers import mlflow_server, prefect_server, set_up_prefect
    from bedside.tracking.overview import FOR_TRAINING, publish_overview
    from bedside.tracking.registry import describe_models
    from bedside.tracking.store import artifacts_uri, local_uri, open_store, server_uri

    workspace = Workspace.find()
    set_up_prefect(workspace)
    treat_termination_as_interrupt()
    with open_store(workspace) as client:
        describe_models(workspace, client)
        results = publish_overview(workspace, client)
    local = mlflow_server(workspace, mlflow_port, local_uri(workspace), artifacts_uri(workspace))
    with (
        nullcontext(server_uri()) if server_uri() else local as mlflow,
        prefect_server(workspace, prefect_port) as prefect,
    ):
        if results:
            print(f"Results: {mlflow}{results}\nRegistered models: {mlflow}/#/models{FOR_TRAINING}")
        else:
            print(f"MLflow, with no runs yet: {mlflow}")
        print(f"Prefect: {prefect}\nCtrl-C stops.", flush=True)
        signal.pause()


def ablate(
    prune: Annotated[bool, typer.Option("--prune", help="Also delete the outputs of entries that are gone.")] = False,
) -> None:
    """Expand the ablations in params.yaml into datasets and experiments."""
    from bedside.pipeline import prune as pruning
    from bedside.pipeline.params import load_params
    from bedside.pipeline.params_file import write_ablations_out

    workspace = Workspace.find()
    written = write_ablations_out(workspace)
    print(f"The ablations stand for {len(written['experiments'])} experiments and {len(written['datasets'])} datasets.")
    if prune:
        with exclusive(workspace):
            for entry in pruning.prune(workspace, load_params(workspace)):
                print(f"Removed the outputs of {entry}.")
    print("Run `dvc repro`, then `bedside compare`.")


def compare(
    names: Annotated[
        list[str] | None,
        typer.Argument(metavar="[EXPERIMENT]...", help="Experiments or ablations; the first is the baseline."),
    ] = None,
    metric: Annotated[str | None, typer.Option(help="Such as accuracy, f1, mAP50, auroc, mae or kappa.")] = None,
    style: Annotated[str, typer.Option("--format", help="terminal, markdown, csv or latex.")] = "terminal",
) -> None:
    """Rank experiments on validation, beside their test figures, and say whether a difference is real."""
    from bedside.report.formats import FORMATS

    as_text = named(FORMATS, style, "format")
    print(as_text(bedside.Study().compare(*names or (), metric=metric)), end="")
