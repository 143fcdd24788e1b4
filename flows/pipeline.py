"""The pipeline as a Prefect flow, with one task for each DVC stage."""

import os
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import nullcontext
from contextvars import copy_context
from pathlib import Path
from typing import Any

import httpx
from prefect import flow, get_run_logger, task
from prefect.artifacts import create_markdown_artifact
from prefect.cache_policies import NO_CACHE
from prefect.futures import PrefectFuture
from prefect.states import Cancelled, Failed, State
from prefect.task_runners import ThreadPoolTaskRunner

from bedside.core.errors import BedsideError
from bedside.core.workspace import BusyError, Workspace, exclusive
from bedside.flows.drift import drift_task
from bedside.pipeline.execution.graph import FIRST, LAST, Graph, plan_kept, require_idle_dvc
from bedside.pipeline.execution.single_stage import UP_TO_DATE
from bedside.pipeline.execution.stages import BLOCKED, FAILED, StageOutcome, StageRunner, describe_run
from bedside.pipeline.params import load_params
from bedside.pipeline.stamps import parents_of
from bedside.pipeline.upgrade import require_current

WEBHOOK_VARIABLE = "BEDSIDE_WEBHOOK_URL"
_MAX_STAGES_AT_ONCE = 64

Turn = Future[PrefectFuture]
"""A stage that waits for those before it and for its share of the machine, and then runs as a task."""


def _is_passing(_task: Any, _run: Any, state: State) -> bool:
    return not isinstance(state.data, BedsideError)


@task(retries=2, retry_delay_seconds=[2, 30], retry_condition_fn=_is_passing, cache_policy=NO_CACHE)
def stage_task(runner: StageRunner, name: str, has_work: bool) -> str:
    return runner.run(name, get_run_logger().info) if has_work else UP_TO_DATE


@flow(name="bedside", task_runner=ThreadPoolTaskRunner(max_workers=_MAX_STAGES_AT_ONCE))  # type: ignore[arg-type]
def pipeline(root: str, targets: list[str] | None = None, check_drift: bool = False) -> State | None:
    """Bring the workspace at `root` up to date, or only `targets` and what they need.

    With `check_drift`, the champions first meet the data that is new, before anything has learned from it.
    """
    workspace = Workspace(Path(root))
    try:
        require_idle_dvc(workspace)
        with exclusive(workspace):
            require_current(workspace)
            params = load_params(workspace)  # DVC cannot even list the stages of broken params.
            graph = Graph(workspace, targets or [], parents_of(workspace, params))
            # The runner is left first: it ends the stages that the threads wait for.
            with ThreadPoolExecutor(_MAX_STAGES_AT_ONCE) as threads, StageRunner(workspace, params) as runner:
                outcomes = _run_stages(workspace, threads, runner, graph, check_drift)
    except BusyError as error:
        return Cancelled(message=str(error))
    except BedsideError as error:
        outcomes = {FIRST: StageOutcome(FAILED, str(error))}

    failures = {name: outcome.detail for name, outcome in outcomes.items() if outcome.status == FAILED}
    create_markdown_artifact(describe_run(workspace, outcomes), key="bedside-summary", description="What this run did")
    if not failures:
        return None
    _call_webhook(workspace, list(failures))
    lines = [f"{name}: {detail}" for name, detail in failures.items()]
    if LAST in outcomes and LAST not in failures:
        lines.append("What did finish is in reports/index.html.")
    return Failed(message="\n".join(lines))


def _run_stages(
    workspace: Workspace, threads: Executor, runner: StageRunner, graph: Graph, check_drift: bool
) -> dict[str, StageOutcome]:
    def submit(name: str, may_be_stale: bool, after: list[Turn]) -> Turn:
        return threads.submit(copy_context().run, _run_in_turn, runner, name, may_be_stale, after)

    futures = {FIRST: submit(FIRST, True, [])}
    if (first := _outcome(futures[FIRST])).status == FAILED:
        return {FIRST: first}
    # After the first stage, which clears whoever has left. Before the first report there is no champion.
    if check_drift and workspace.mlflow.exists():
        drift_task(workspace)
    with plan_kept(workspace):
        runner.expect(stale := graph.possibly_stale() & set(graph.upstream))
        for name, upstream in graph.upstream.items():
            if name not in (FIRST, LAST):
                futures[name] = submit(name, name in stale, [futures[other] for other in upstream])
        outcomes = {name: _outcome(future) for name, future in futures.items()}
        if LAST in graph.upstream:  # After a failure too, so that the other experiments are reported and promoted.
            done = [futures[name] for name in graph.upstream[LAST] if futures[name].result().state.is_completed()]
            outcomes[LAST] = _outcome(submit(LAST, LAST in stale, done))
    return outcomes


def _run_in_turn(runner: StageRunner, name: str, may_be_stale: bool, after: list[Turn]) -> PrefectFuture:
    """The task starts once it has its share, so that the duration that Prefect shows is its work."""
    upstream = [turn.result() for turn in after]
    has_work = may_be_stale and all(future.state.is_completed() for future in upstream)
    with runner.turn(name) if has_work else nullcontext():
        future = stage_task.with_options(task_run_name=name).submit(runner, name, has_work, wait_for=upstream)
        future.wait()
    return future


def _outcome(turn: Turn) -> StageOutcome:
    future = turn.result()
    if future.state.is_pending():
        return StageOutcome(BLOCKED)
    result = future.result(raise_on_failure=False)
    return StageOutcome(result) if future.state.is_completed() else StageOutcome(FAILED, str(result))


def _call_webhook(workspace: Workspace, failed: list[str]) -> None:
    if url := os.environ.get(WEBHOOK_VARIABLE):
        text = f"Bedside failed in the workspace {workspace.root.name}, at {', '.join(failed)}."
        try:
            httpx.post(url, json={"text": text, "failed": failed}, timeout=20).raise_for_status()
        except (httpx.HTTPError, httpx.InvalidURL) as error:  # The address may hold a token, so it is not logged.
            get_run_logger().warning(f"The webhook failed ({type(error).__name__}). Check {WEBHOOK_VARIABLE}.")
