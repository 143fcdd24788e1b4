"""`bedside accept`: go on without files that were removed on purpose."""

from typing import Annotated

import typer

from bedside.cli.forget import require_agreement


def command(
    source: Annotated[str, typer.Argument(help="The name of a source in params.yaml.")],
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")] = False,
) -> None:
    """List the files that a source has lost since it was last collected, and let the run go on without them."""
    from bedside.core.errors import named
    from bedside.core.workspace import Workspace, exclusive
    from bedside.pipeline.params import load_params
    from bedside.sources.collection import holdings
    from bedside.sources.vanished import accept, vanished

    workspace = Workspace.find()
    settings = named(load_params(workspace).sources, source, "source")
    with exclusive(workspace):
        lost = vanished(workspace, source, holdings(workspace, source, settings))
        if not lost.files:
            print(f"No file of '{source}' has vanished. Next: dvc repro")
            return
        print("Missing or unreadable:", *lost.files, sep="\n  ")
        print(f"Models will be retrained without these {len(lost.files):,} of {lost.known_files:,} files.")
        print(f"{lost.people:,} of {lost.known_people:,} people have none left. `bedside forget` erases a person.")
        require_agreement(yes)
        accept(workspace, source, lost)
    print("Next: dvc repro")
