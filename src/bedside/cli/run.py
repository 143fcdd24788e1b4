from typing import Annotated

import typer

import bedside
from bedside.core.processes import treat_termination_as_interrupt


def command(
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
