"""Running single DVC stages side by side, on a share of the machine each, and how each ended."""

import subprocess
import threading
from collections import deque
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from typing import Self

from bedside.core.cluster import has_cluster
from bedside.core.errors import BedsideError
from bedside.core.failures import failure_of_child
from bedside.core.gpus import GPU_VARIABLE, usable_gpus
from bedside.core.parallel import cores
from bedside.core.processes import Child, end_group, start_module
from bedside.core.workspace import IN_RUN_VARIABLE, Workspace
from bedside.models.family import ProbeFamily
from bedside.pipeline.execution.budget import Allowance, Budget, Need
from bedside.pipeline.execution.graph import LAST
from bedside.pipeline.execution.single_stage import StageExit
from bedside.pipeline.params import Params

RAN, RESTORED, UP_TO_DATE, FAILED, BLOCKED = "ran", "restored from the cache", "up to date", "failed", "blocked"

_THREAD_VARIABLES = (
    "BEDSIDE_WORKERS",
    "MKL_NUM_THREADS",
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "OPENCV_FOR_THREADS_NUM",
)
_STATUSES: dict[int, str] = {StageExit.RAN: RAN, StageExit.RESTORED: RESTORED, StageExit.UP_TO_DATE: UP_TO_DATE}


@dataclass(frozen=True)
class StageOutcome:
    status: str
    detail: str = ""


def describe_run(workspace: Workspace, outcomes: dict[str, StageOutcome]) -> str:
    """Markdown. Messages hold users' text, so they are indented as code."""
    lines = []
    for name, outcome in outcomes.items():
        if outcome.status == FAILED:
            lines += [f"### `{name}` failed", "", *(f"    {line}" for line in outcome.detail.splitlines()), ""]
    if LAST in outcomes and outcomes[LAST].status != FAILED:
        lines += ["### Results", "", workspace.summary_markdown.read_text(encoding="utf-8")]
    lines += ["### Stages", "", "| stage | outcome |", "|---|---|"]
    return "\n".join(lines + [f"| `{name}` | {outcome.status} |" for name, outcome in outcomes.items()])


class StageError(Exception):
    """A fault that may pass, such as a killed process."""


class StageRunner:
    """Leaving its `with` block ends every stage that is still running."""

    def __init__(self, workspace: Workspace, params: Params) -> None:
        self._root = workspace.root
        # The stages that run a network in PyTorch. A cluster's trainings use its own machines.
        self._devices = {
            f"{stage}@{name}": each.train.device
            for name, each in params.experiments.items()
            for stage in ("train", "evaluate", "export")
            if not isinstance(each.family, ProbeFamily) and not (stage == "train" and has_cluster())
        }
        self._gpus: dict[int, int] = {}
        self._budget = Budget(cores(), self._gpus)
        self._turns: dict[str, tuple[ExitStack, Allowance]] = {}
        self._tried_on_gpu: set[str] = set()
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

    def expect(self, stages: Collection[str]) -> None:
        """While no stage runs: divide the machine among these."""
        if not self._devices.keys().isdisjoint(stages):
            self._gpus = usable_gpus()
            trainings = sum(bool(self._need(stage).gpus) for stage in stages if _is_training(stage))
            self._budget = Budget(cores(), self._gpus, trainings)

    @contextmanager
    def turn(self, stage: str) -> Iterator[None]:
        """Entering it waits for the stage's share of the machine."""
        with ExitStack() as held:
            self._turns[stage] = held, held.enter_context(self._budget.share(self._need(stage)))
            yield

    def run(self, stage: str, log: Callable[[str], None]) -> str:
        """In its turn. A second call is a retry."""
        held, share = self._turns[stage]
        if stage in self._tried_on_gpu:  # It may have been too large to share its GPU, and resumes without company.
            held.close()
            share = held.enter_context(self._budget.share(replace(self._need(stage), alone=True)))
        elif share.gpu is not None:
            self._tried_on_gpu.add(stage)
        return self._reproduce(stage, share, log)

    def _need(self, stage: str) -> Need:
        if (device := self._devices.get(stage)) is None:
            return Need()
        gpus = tuple(gpu for gpu in self._gpus if device in ("auto", "cuda", f"cuda:{gpu}"))
        # On a CPU, training takes every core, as under `dvc repro`: its sums depend on the thread count.
        return Need(gpus, alone=not gpus and _is_training(stage))

    def _reproduce(self, stage: str, share: Allowance, log: Callable[[str], None]) -> str:
        limits = dict.fromkeys(_THREAD_VARIABLES, str(share.cores))
        limits |= {GPU_VARIABLE: "" if share.gpu is None else str(share.gpu), IN_RUN_VARIABLE: "1"}
        with failure_of_child() as (variables, read_failure):
            code, last_lines = self._follow([StageExit.__module__, stage], limits | variables, log)
            failure = read_failure()
        if failure:
            log(f"Error: {failure.message}")
        if code in _STATUSES:
            return _STATUSES[code]
        is_final = self._closed or (failure and failure.is_refusal)
        raise (BedsideError if is_final else StageError)(failure.message if failure else last_lines)

    def _follow(self, command: list[str], variables: dict[str, str], log: Callable[[str], None]) -> tuple[int, str]:
        """The exit code, and the last lines that were printed."""
        with self._lock:
            if self._closed:
                raise BedsideError("The run was stopped.")
            process = start_module(command, variables, cwd=self._root, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
            self._running.add(process)
        lines: deque[str] = deque(maxlen=2)
        with process:
            for line in filter(None, map(str.rstrip, process.stdout or ())):
                lines.append(line)
                log(line)
        with self._lock:
            self._running.remove(process)
        end_group(process)
        return process.returncode, "\n".join(lines)


def _is_training(stage: str) -> bool:
    return stage.startswith("train@")
