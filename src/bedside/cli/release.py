"""`bedside release`: an audited export of de-identified pictures."""

from pathlib import Path
from typing import Annotated

import typer


def command(
    dataset: Annotated[str, typer.Argument(metavar="DATASET")],
    out: Annotated[Path, typer.Argument(metavar="OUT", help="A new folder for pictures, labels and the data sheet.")],
    key: Annotated[Path, typer.Option(help="A new CSV file, outside OUT, that links them to the originals.")],
) -> None:
    """Export a dataset's pictures, if they hide who is in them, still show their labels, and may be shared."""
    from bedside.core.workspace import Workspace, exclusive
    from bedside.pipeline.params import load_params, planned_params
    from bedside.privacy.release import bring_up_to_date, check_request, release

    workspace = Workspace.find()
    check_request(load_params(workspace).dataset(workspace, dataset), out, key)
    with exclusive(workspace):
        bring_up_to_date(workspace, dataset)
        params = planned_params(workspace)
        audit, probe = params.datasets[dataset].audit, params.probe_of(dataset)
        outcomes = release(params.dataset(workspace, dataset), audit, probe, out, key)
    print(f"Released {outcomes.pop(None)} pictures to {out}. DATASHEET.md there has the measured risk and signal.")
    for reason, count in outcomes.most_common():
        print(f"  {count} left out: {reason}")
    print(f"The key is {key}; keep it private.")
