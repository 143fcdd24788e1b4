"""Serving the pipeline on a schedule."""

import sys
from zoneinfo import available_timezones

from prefect.schedules import Cron, Schedule
from prefect.types.entrypoint import EntrypointType
from tzlocal import get_localzone_name

from bedside.core.errors import BedsideError
from bedside.core.failures import explained
from bedside.core.files import digest
from bedside.core.workspace import Workspace
from bedside.flows.pipeline import pipeline


def checked_schedule(cron: str, timezone: str | None) -> Schedule:
    timezone = timezone or get_localzone_name() or "UTC"
    if timezone not in available_timezones() | {"UTC"}:
        raise BedsideError(f"Unknown time zone '{timezone}'. Give --timezone a name such as Europe/Oslo.")
    try:
        return Cron(cron, timezone=timezone)
    except ValueError:
        raise BedsideError(f"'{cron}' is not a cron expression. Give five fields, such as '0 2 * * *'.") from None


def serve(workspace: Workspace, schedule: Schedule) -> None:
    """Until interrupted. A run that comes due during another finds the workspace locked, and is cancelled."""
    pipeline.serve(
        name=f"workspace-{digest(str(workspace.root))[:8]}",  # Several workspaces may share one server.
        description=f"The workspace {workspace.root.name}",
        schedule=schedule,
        parameters={"root": str(workspace.root)},
        # One at work and one being cancelled. A limit kept by the server would stay taken after a kill.
        limit=2,
        entrypoint_type=EntrypointType.MODULE_PATH,
        print_starting_message=False,
    )


if __name__ == "__main__":
    with explained():
        serve(Workspace.find(), checked_schedule(*sys.argv[1:]))
