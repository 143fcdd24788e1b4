"""`bedside review`: a private page to look at pictures, mistakes and labels."""

from typing import TYPE_CHECKING, Annotated

import typer

from bedside.core.workspace import Workspace
from bedside.readers.vocabulary import tidy

if TYPE_CHECKING:
    from bedside.review.contents import Contents


def command(
    name: Annotated[str | None, typer.Argument(help="The source, dataset or experiment to open at.")] = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any that is free.")] = 0,
    browser: Annotated[bool, typer.Option(help="Open the page in your browser.")] = True,
    classes: Annotated[str, typer.Option(help="Labels to offer on the first number keys, separated by commas.")] = "",
) -> None:
    """Look at pictures, mistakes and suspect labels, and correct them, on a private page on loopback."""
    from contextlib import nullcontext, suppress
    from functools import partial

    from bedside.core.processes import treat_termination_as_interrupt
    from bedside.review.browser import opened_in_browser
    from bedside.review.server import ReviewServer
    from bedside.review.session import Session

    workspace = Workspace.find()
    labels = [label for word in classes.split(",") if (label := tidy(word))]
    session = Session(workspace, partial(read_contents, workspace), labels)
    start = session.start(name)
    treat_termination_as_interrupt()
    with ReviewServer(session, start, port) as server:
        count = len(session.listing(start.model_copy(update={"view": "browse"})).queue.samples)
        print(f"Review {count:,} samples of {start.scope.replace('/', ' ')} at {server.address}")
        print("The address opens the untouched pictures, so keep it to yourself. Ctrl-C stops.", flush=True)
        with opened_in_browser(workspace, server.address) if browser else nullcontext(), suppress(KeyboardInterrupt):
            server.serve_forever()
    print("\nEvery change is saved. `dvc repro` picks them up.")


def read_contents(workspace: Workspace) -> "Contents":
    from bedside.pipeline.params import load_params
    from bedside.review.contents import Contents

    params = load_params(workspace)
    return Contents(
        params.sources,
        {name: params.dataset(workspace, name) for name in params.datasets},
        {name: params.experiment(workspace, name) for name in params.experiments},
        {name: params.probe_of(name) for name in params.datasets},
    )
