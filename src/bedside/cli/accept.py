"""`bedside accept`: go on without files that were removed on purpose."""

from typing import Annotated

import typer

from bedside.cli.forget import require_agreement


def command(
    source: Annotated[str, typer.Argument(help="The name of a source in params.yaml.")],
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")] = False,
) -> None:
    """List the files that a source has lost since it was last collected, and let the run go on without them."""
    from bedside.config.params import load_params
    from bedside.config.workspace import Workspace
    from bedside.errors import BedsideError, suggest
    from bedside.running.locking import exclusive
    from bedside.sources.collection import holdings
    from bedside.sources.vanished import accept, vanished

    workspace = Workspace.find()
    sources = load_params(workspace).sources
    if source not in sources:
        raise BedsideError(f"Unknown source '{source}'. {suggest(source, sources)}")
    with exclusive(workspace):
        lost = vanished(workspace, source, holdings(workspace, source, sources[source]))
        if not lost.files:
            print(f"No file of '{source}' has vanished. Next: dvc repro")
            return
        print("Missing or unreadable:", *lost.files, sep="\n  ")
        print(f"Models will be retrained without these {len(lost.files):,} of {lost.known_files:,} files.")
        print(f"{lost.people:,} of {lost.known_people:,} people have none left. `bedside forget` erases a person.")
        require_agreement(yes)
        accept(workspace, source, lost)
    print("Next: dvc repro")
