"""The champions against new data, as a Prefect task. Prefect is told verdicts and counts, and never a file's name."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor

from prefect import get_run_logger, task
from prefect.cache_policies import NO_CACHE

from bedside.core.workspace import Workspace
from bedside.pipeline.params import load_params


@task(task_run_name="drift", cache_policy=NO_CACHE)
def drift_task(workspace: Workspace) -> None:
    """It never stops the run, whose retraining may be the cure."""
    # In a fresh process, because prediction's workers are forked, and this one has Prefect's threads.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        work = process.submit(check_champions, workspace)
        if error := work.exception():
            get_run_logger().warning(f"The check stopped ({type(error).__name__}). Run `bedside evaluate` to see why.")
            return
    for line in work.result() or ["No champion has new data to be checked against."]:
        get_run_logger().info(line)


def check_champions(workspace: Workspace) -> list[str]:
    from bedside.new_data.watch import check_champion
    from bedside.tracking.promotion import model_name

    datasets = {model_name(one): one.dataset for one in load_params(workspace).all_experiments(workspace)}
    return [line for name, dataset in datasets.items() for line in check_champion(dataset, name)]
