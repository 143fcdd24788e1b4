"""`bedside forget`: remove a person from everything derived."""

from typing import Annotated

import typer

from bedside.core.errors import BedsideError

_DONE = "Forgotten. Run `dvc repro` to rebuild the datasets and retrain without them."


def command(
    subject: Annotated[
        str,
        typer.Argument(metavar="SUBJECT", help="ID, SOURCE:ID or a pseudonym; in a source without ids, a file's path."),
    ],
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask before deleting.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show what would be done.")] = False,
) -> None:
    """Exclude a person from future runs, and delete the data and models that were derived from them."""
    from bedside.access.identity.people import update_exclusions
    from bedside.core.workspace import Workspace, exclusive
    from bedside.pipeline.leavers import finish_forgetting
    from bedside.pipeline.params import load_params
    from bedside.privacy.forget import Forgetting, order_to_forget
    from bedside.privacy.traces import held

    workspace = Workspace.find()
    if finish_forgetting(workspace) == subject:
        print(_DONE)
        return
    with exclusive(workspace), held(workspace) as cache:
        sources = load_params(workspace).sources
        forgetting = Forgetting(workspace, cache, order_to_forget(workspace, sources, cache, subject))
        print("This will:", *forgetting.steps(), sep="\n  ")
        print("It cannot reach:", *forgetting.out_of_reach(), sep="\n  ")
        if dry_run:
            return
        require_agreement(yes)
        update_exclusions(workspace, sources)
        forgetting.carry_out()
    print(_DONE)


def require_agreement(yes: bool) -> None:
    try:
        agreed = yes or typer.confirm("Go ahead?")
    except typer.Abort:
        agreed = False
    if not agreed:
        raise BedsideError("Nothing was changed. Answer y, or add --yes, to go ahead.")
