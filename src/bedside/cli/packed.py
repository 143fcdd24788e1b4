"""The `bedside` command on a computer that `bedside pack` has supplied. It can only run a model."""

import typer

from bedside.cli.predictions import predict, timeline
from bedside.core.failures import explained

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
app.command()(predict)
app.command()(timeline)


@app.callback()
def _commands() -> None:
    """Run a packed Bedside model."""


def main() -> None:
    with explained():
        app()
