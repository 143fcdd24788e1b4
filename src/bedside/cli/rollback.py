from typing import Annotated

import typer


def command(model: Annotated[str, typer.Argument(help="A registered model: usually its dataset's name.")]) -> None:
    """Make the previous champion the champion again."""
    from bedside.core.workspace import Workspace
    from bedside.tracking.registry import roll_back

    version = roll_back(Workspace.find(), model)
    print(f"{model}@champion is version {version.version} again.")
