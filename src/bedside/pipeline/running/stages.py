"""Running single DVC stages side by side, on a share of the cores each, and how each ended."""

import os
import subprocess
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from typing import Self

from bedside.core.errors import REFUSED_EXIT_CODE, BedsideError
from bedside.core.parallel import CLUSTER_VARIABLE, cores
from bedside.core.processes import Child, end_group, start_module
from bedside.core.workspace import Workspace
from bedside.pipeline.running.graph import LAST

RAN, RESTORED, UP_TO_DATE, FAILED, BLOCKED = "ran", "restored from the cache", "up to date", "failed", "blocked"

_GATHER_SECONDS = 0.3

_THREAD_VARIABLES = (
    "BEDSIDE_WORKERS",
    "MKL_NUM_THREADS",
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "OPENCV_FOR_THREADS_NUM",
)
_DVC_CHATTER = (
    "Running stage",
    "> python",
    "Generating lock",
    "Updating lock",
    "Use `dvc push`",
    "To track",
    "To enable",
    "\t",
)


@dataclass(frozen=True)
class Outcome:
    status: str
    detail: str = ""


def describe_run(workspace: Workspace, outcomes: dict[str, Outcome]) -> str:
    """Markdown. Messages and results hold users' text, so they are indented as code."""
    texts = {}
    if LAST in outcomes and outcomes[LAST].status != FAILED:
        texts["Results"] = workspace.summary_text.read_text(encoding="utf-8")
    texts |= {f"`{name}` failed": outcome.detail for name, outcome in outcomes.items() if outcome.status == FAILED}
    lines = []
    for title, text in texts.items():
        lines += [f"### {title}", "", *(f"    {line}" for line in text.strip("\n").splitlines()), ""]
    lines += ["### Stages", "", "| stage | outcome |", "|---|---|"]
    return "\n".join(lines + [f"| `{name}` | {outcome.status} |" for name, outcome in outcomes.items()])


class CoreBudget:
    def __init__(self, cores: int) -> None:
        self._total = self._free = cores
        self._queue: deque[object] = deque()
        self._changed = threading.Condition()

    @contextmanager
    def share(self, *, everything: bool = False) -> Iterator[int]:
        """Wait in turn, then yield how many cores to use: all, or an equal part of those that are free."""
        ticket = object()
        with self._changed:
            self._queue.append(ticket)
        time.sleep(_GATHER_SECONDS)  # Stages that became ready together should see each other in the queue.
        with self._changed:
            self._changed.wait_for(
                lambda: self._queue[0] is ticket and self._free >= (self._total if everything else 1)
            )
            taken = self._total if everything else max(1, self._free // len(self._queue))
            self._free -= taken
            self._queue.popleft()
            self._changed.notify_all()
        try:
            yield taken
        finally:
            with self._changed:
                self._free += taken
                self._changed.notify_all()


class StageError(Exception):
    """A fault that may pass, such as a killed process."""


class StageRunner:
    """Leaving its `with` block ends every stage that is still running."""

    def __init__(self, workspace: Workspace) -> None:
        self._root = workspace.root
        self._budget = CoreBudget(cores())
        self._running: set[Child] = set()
        self._lock = threading.Lock()
        self._closed = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._closed = True
            running = list(self._running)
        for process in running:
            end_group(process)

    def cores_for(self, stage: str) -> AbstractContextManager[int]:
        """Entering it waits for the stage's turn."""
        # Training takes every core, as under `dvc repro`: its sums depend on the thread count, and a GPU is not shared.
        return self._budget.share(everything=stage.startswith("train@") and not os.environ.get(CLUSTER_VARIABLE))

    def run(self, stage: str, threads: int, log: Callable[[str], None]) -> str:
        lines, code = self._reproduce(stage, threads, log)
        text = "\n".join(lines)
        if not code:
            return UP_TO_DATE if "didn't change" in text else RESTORED if "is cached" in text else RAN
        # DVC gives the stage's exit code only in words.
        message = (
            text.rpartition("Error: ")[2].partition("\nERROR: ")[0] if "Error: " in text else "\n".join(lines[-2:])
        )
        refused = self._closed or text.endswith(f"exited with {REFUSED_EXIT_CODE}")
        raise (BedsideError if refused else StageError)(message)

    def _reproduce(self, stage: str, threads: int, log: Callable[[str], None]) -> tuple[list[str], int]:
        command = ["dvc", "--wait-for-lock", "repro", "--single-item", stage]
        limits = dict.fromkeys(_THREAD_VARIABLES, str(threads))
        with self._lock:
            if self._closed:
                raise BedsideError("The run was stopped.")
            process = start_module(command, limits, cwd=self._root, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
            self._running.add(process)
        lines = []
        with process:
            for line in map(str.rstrip, process.stdout or ()):
                if line and not line.startswith(_DVC_CHATTER):
                    lines.append(line)
                    log(line)
        with self._lock:
            self._running.remove(process)
        end_group(process)
        return lines, process.returncode
