"""Running single DVC stages side by side, on a share of the machine each, and how each ended."""

import json
import os
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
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
from bedside.pipeline.execution import single_stage
from bedside.pipeline.execution.budget import Allowance, Budget, Need
from bedside.pipeline.execution.graph import LAST
from bedside.pipeline.params import Params

FAILED, BLOCKED = "failed", "blocked"

_THREAD_VARIABLES = (
    "BEDSIDE_WORKERS",
    "MKL_NUM_THREADS",
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "OPENCV_FOR_THREADS_NUM",
)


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
        models = {
            f"{stage}@{name}": each
            for name, each in params.experiments.items()
            for stage in ("train", "evaluate", "export")
        }
        self._probes = {stage for stage, each in models.items() if isinstance(each.family, ProbeFamily)}
        # The stages that run a network in PyTorch. A cluster's trainings use its own machines.
        self._devices = {
            stage: each.train.device
            for stage, each in models.items()
            if stage not in self._probes and not (_is_training(stage) and has_cluster())
        }
        self._gpus: dict[int, int] = {}
        self._budget = Budget(cores(), self._gpus)
        self._turns: dict[str, tuple[ExitStack, Allowance]] = {}
        self._tried_on_gpu: set[str] = set()
        self._running: set[Child] = set()
        self._idle: list[Child] = []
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
        for process in self._idle:
            with process:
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
            status, last_lines = self._follow(stage, limits | variables, log)
            failure = read_failure()
        if failure:
            log(f"Error: {failure.message}")
        if status:
            return status
        is_final = self._closed or (failure and failure.is_refusal)
        raise (BedsideError if is_final else StageError)(failure.message if failure else last_lines)

    def _follow(self, stage: str, variables: dict[str, str], log: Callable[[str], None]) -> tuple[str | None, str]:
        """What DVC did, unless the stage failed, and the last lines that were printed."""
        with self._lock:
            if self._closed:
                raise BedsideError("The run was stopped.")
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
            idle = self._idle.pop() if self._idle else None
            self._running.add(process := idle or start_module([single_stage.__name__], {}, cwd=self._root, **pipes))
        assert process.stdin and process.stdout
        request = [stage, variables, stage in self._probes and sys.platform == "linux"]  # Only there is a fork safe.
        with suppress(BrokenPipeError):  # A worker that was killed while idle fails like one killed at work.
            os.write(process.stdin.fileno(), f"{json.dumps(request)}\n".encode())
        status, lines = None, deque[str](maxlen=2)
        for line in filter(None, map(str.rstrip, process.stdout)):
            if line.startswith(single_stage.DONE):
                status = line.removeprefix(single_stage.DONE)
                break
            lines.append(line)
            log(line)
        with self._lock:
            self._running.remove(process)
            if status and not self._closed:
                self._idle.append(process)
                return status, ""
        with process:
            end_group(process)
        return status, "\n".join(lines)


def _is_training(stage: str) -> bool:
    return stage.startswith("train@")
