"""The `bedside` command."""

import atexit
import gc
from pathlib import Path

import typer

from bedside.access.identity.unfinished import is_unfinished
from bedside.cli import models, predictions, privacy, review, runs, sources, workspaces
from bedside.core.failures import explained
from bedside.core.workspace import Workspace

# In the order of --help.
_COMMANDS = (
    workspaces.init, sources.inspect, sources.add, sources.accept, review.labels, review.review,
    runs.run, runs.schedule, runs.ui, runs.ablate, runs.compare,
    privacy.blur, privacy.release, privacy.forget, privacy.reset,
    predictions.predict, models.evaluate, predictions.timeline, predictions.rounds,
    models.quantize, models.rollback, models.pack, workspaces.weights, workspaces.upgrade, workspaces.phantoms,
)  # fmt: skip

app = typer.Typer(
    help="Turn bedside photos and pressure-mat recordings into expression and posture models.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for _command in _COMMANDS:
    # Click would cut a summary of its own making off at the end of the line.
    app.command(short_help=str(_command.__doc__).partition("\n")[0])(_command)


@app.callback()
def _before(context: typer.Context) -> None:
    workspace = Workspace.around(Path.cwd())
    if workspace and is_unfinished(workspace) and context.invoked_subcommand not in ("forget", "reset"):
        from bedside.pipeline.leavers import finish_forgetting

        finish_forgetting(workspace)


def main() -> None:
    atexit.register(gc.freeze)  # A last search for garbage would take a tenth of a second, and free nothing of use.
    with explained():
        app()
