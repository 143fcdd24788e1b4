"""Serving the pipeline, or a ward's rounds, on a schedule."""

import json
import sys
from typing import Any
from zoneinfo import available_timezones

from prefect.schedules import Cron, Schedule
from prefect.types.entrypoint import EntrypointType
from tzlocal import get_localzone_name

from bedside.core.errors import BedsideError
from bedside.core.failures import explained
from bedside.core.files import digest
from bedside.core.workspace import Workspace
from bedside.flows.pipeline import pipeline
from bedside.flows.rounds import ward_rounds


def checked_schedule(cron: str, timezone: str | None) -> Schedule:
    timezone = timezone or get_localzone_name() or "UTC"
    if timezone not in available_timezones() | {"UTC"}:
        raise BedsideError(f"Unknown time zone '{timezone}'. Give --timezone a name such as Europe/Oslo.")
    try:
        return Cron(cron, timezone=timezone)
    except ValueError:
        raise BedsideError(f"'{cron}' is not a cron expression. Give five fields, such as '0 2 * * *'.") from None


def serve(workspace: Workspace, schedule: Schedule, rounds: dict[str, Any] | None = None) -> None:
    """Until interrupted. Given the parameters of `rounds`, it serves those in place of the pipeline."""
    (ward_rounds if rounds else pipeline).serve(
        # Several workspaces, and wards, may share one server.
        name=f"ward-{digest(rounds['out'])[:8]}" if rounds else f"workspace-{digest(str(workspace.root))[:8]}",
        description=f"The workspace {workspace.root.name}",
        schedule=schedule,
        parameters=rounds or {"root": str(workspace.root), "check_drift": True},
        # A pipeline that comes due during another finds the workspace locked, so one is at work and one is being
        # cancelled. A limit kept by the server would stay taken after a kill.
        limit=1 if rounds else 2,
        entrypoint_type=EntrypointType.MODULE_PATH,
        print_starting_message=False,
    )


if __name__ == "__main__":
    with explained():
        serve(Workspace.find(), checked_schedule(*sys.argv[1:3]), json.loads(sys.argv[3]))
