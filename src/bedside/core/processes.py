"""Child processes that end, with all their own children, when we do."""

import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

# Its input is a pipe that only we hold, which the system closes however we end. It then ends its own group.
_WATCHER = "trap '' INT HUP TERM; read _; kill -s INT 0; sleep 2; kill -s KILL 0"


class Child(subprocess.Popen[str]):
    """A process in a group of its own, led by a watcher that ends the group if we are killed outright."""

    def __init__(self, command: list[str], **options: Any) -> None:
        quiet = subprocess.DEVNULL
        self.watcher = subprocess.Popen(
            ["/bin/sh", "-c", _WATCHER], stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, process_group=0
        )
        options.setdefault("stdin", quiet)
        super().__init__(command, text=True, errors="replace", process_group=self.watcher.pid, **options)


def start_module(arguments: list[str], variables: dict[str, str], **options: Any) -> Child:
    """Run `python -m ...` with this environment's programs first on PATH. Call `end_group` once done with it."""
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")])
    environment = os.environ | {"PATH": path, "PYTHONUNBUFFERED": "1"} | variables
    return Child([sys.executable, "-m", *arguments], env=environment, **options)


def end_group(process: Child, grace_seconds: float = 10) -> None:
    """Ask as Ctrl-C would, then insist. Killing DVC alone would leave its stage running."""
    with suppress(ProcessLookupError, PermissionError):
        try:
            os.killpg(process.watcher.pid, signal.SIGINT)
            with suppress(subprocess.TimeoutExpired):
                process.wait(grace_seconds)
        finally:
            os.killpg(process.watcher.pid, signal.SIGKILL)
    with process.watcher:
        process.wait()


def treat_termination_as_interrupt() -> None:
    """So that systemd's stop, or a closed terminal, cleans up as Ctrl-C does."""
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # nohup means what it says
            signal.signal(number, signal.default_int_handler)
