from typing import Annotated

import typer

import bedside
from bedside.core.errors import named


def command(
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
