"""`bedside reset`: start afresh when the secret is gone for good."""

from typing import Annotated

import typer

from bedside.cli.forget import require_agreement


def command(
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask before deleting.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show what would be done.")] = False,
) -> None:
    """Start afresh after private/secret is lost: delete what depends on it, and make a new secret."""
    from bedside.core.workspace import Workspace, exclusive
    from bedside.pipeline.params import load_params
    from bedside.privacy.reset import LOSSES, FreshStart
    from bedside.privacy.traces import held

    workspace = Workspace.find()
    params = load_params(workspace)
    with exclusive(workspace), held(workspace) as cache:
        start = FreshStart(workspace, params.sources, params.datasets, cache)
        print("This will:", *start.steps(), sep="\n  ")
        print("Unless you restore private/ instead:", *LOSSES, sep="\n  ")
        if dry_run:
            return
        require_agreement(yes)
        start.carry_out()
    print("Done. Forget again whoever was forgotten, add any source whose path was lost, then run `dvc repro`.")
