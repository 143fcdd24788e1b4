"""One run of the pipeline, as `python -m bedside.flows.once [TARGET...]` in a workspace."""

import logging
import sys

from bedside.core.environment import keep_state_in
from bedside.core.errors import BedsideError
from bedside.core.failures import explained
from bedside.core.processes import treat_termination_as_interrupt
from bedside.core.workspace import Workspace
from bedside.pipeline.execution.servers import prefect_server, set_up_prefect


class _Plain(logging.Formatter):
    """A stage's own lines, without tracebacks. Prefect's UI keeps the rest."""

    def format(self, record: logging.LogRecord) -> str:
        return f"{getattr(record, 'task_run_name', 'flow')} | {record.getMessage()}"


def run_once(workspace: Workspace, targets: list[str]) -> None:
    keep_state_in(workspace)
    set_up_prefect(workspace)
    with prefect_server(workspace, 0, ui=False):
        # Prefect reads the server's address when it is imported.
        from prefect.logging.handlers import APILogHandler

        from bedside.flows.pipeline import pipeline

        console = logging.StreamHandler()
        console.setFormatter(_Plain())
        console.addFilter(lambda record: record.module in ("pipeline", "stages"))
        logging.getLogger().handlers = [console]
        try:
            state = pipeline(str(workspace.root), targets, return_state=True)
        finally:
            APILogHandler().flush()  # The server is about to stop.
    if not state.is_completed():
        raise BedsideError(str(state.message))


if __name__ == "__main__":
    treat_termination_as_interrupt()
    with explained():
        run_once(Workspace.find(), sys.argv[1:])
