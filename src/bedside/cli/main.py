"""The `bedside` command. A command's module imports its heavy libraries inside the function, to keep --help quick."""

import atexit
import gc
from importlib import import_module
from pathlib import Path

import typer

from bedside.access.identity.unfinished import is_unfinished
from bedside.core.failures import explained
from bedside.core.workspace import Workspace

# Each is a module of this package with a function named `command`.
COMMANDS = (
    "init", "inspect", "add", "accept", "labels", "review", "run", "schedule", "ui", "ablate", "compare",
    "blur", "release", "forget", "reset", "predict", "evaluate", "timeline", "rounds", "quantize", "rollback",
    "pack", "weights", "upgrade", "phantoms",
)  # fmt: skip

app = typer.Typer(
    help="Turn bedside photos and pressure-mat recordings into expression and posture models.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for _name in COMMANDS:
    _command = import_module(f"bedside.cli.{_name}").command
    # Click would cut a summary of its own making off at the end of the line.
    app.command(_name, short_help=_command.__doc__.partition("\n")[0])(_command)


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
