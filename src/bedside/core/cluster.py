"""Work on a Dask cluster, whose workers see the workspace at the same path."""

import io
import os
import sys
import threading
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar

from bedside.core.errors import BedsideError
from bedside.core.gpus import usable_gpus

Item = TypeVar("Item")
Output = TypeVar("Output")

CLUSTER_VARIABLE = "DASK_SCHEDULER_ADDRESS"
GPU_RESOURCE = "GPU"
_FOLDER_VARIABLES = ("BEDSIDE_MODELS", "HF_HOME", "HF_HUB_CACHE", "YOLO_CONFIG_DIR")
# A process has one output and one seed for torch, so even a worker with several threads takes one job at a time.
_ONE_JOB = threading.Lock()


def has_cluster() -> bool:
    return bool(os.environ.get(CLUSTER_VARIABLE))


@contextmanager
def connected() -> Iterator[Any]:
    try:
        from distributed import Client
    except ImportError:
        raise BedsideError(f"{CLUSTER_VARIABLE} is set, but Dask is missing. Install the 'cluster' extra.") from None
    with Client(os.environ[CLUSTER_VARIABLE], set_as_default=False) as client:
        yield client


def run_job(work: Callable[[Item], Output], item: Item, *, wants_gpu: bool) -> Output:
    """One long job: on the cluster when there is one, otherwise in this process. What it prints appears here."""
    if not has_cluster():
        return work(item)
    with connected() as client:
        resources = {GPU_RESOURCE: 1} if wants_gpu and _has_gpu_worker(client) else None
        if wants_gpu and not resources:
            print("No worker of the cluster has a GPU.", flush=True)
        topic, output = f"bedside-{uuid.uuid4()}", sys.stdout
        client.subscribe_topic(topic, lambda event: print(event[1], end="", file=output, flush=True))
        return client.submit(as_at_home(partial(_relayed, topic, work)), item, resources=resources, pure=False).result()


def as_at_home(work: Callable[[Item], Output]) -> Callable[[Item], Output]:
    """A cluster's worker started elsewhere, yet must load the code and weights that the run's stamps describe."""
    return partial(_at_home, Path.cwd(), _named_folders(), work)


def _named_folders() -> dict[str, Path]:
    return {name: Path(value).absolute() for name in _FOLDER_VARIABLES if (value := os.environ.get(name))}


_workers_own_folders = cache(_named_folders)


def _at_home(current: Path, folders: dict[str, Path], work: Callable[[Item], Output], item: Item) -> Output:
    seen = _workers_own_folders() | {name: folder for name, folder in folders.items() if folder.is_dir()}
    for name in set(_FOLDER_VARIABLES) - seen.keys():
        os.environ.pop(name, None)  # An earlier run's.
    os.environ.update({name: str(folder) for name, folder in seen.items()})
    if current.is_dir():
        os.chdir(current)
    return work(item)


def _has_gpu_worker(client: Any) -> bool:
    """Workers that have one get Dask's usual resource, unless they declare it. So do those that restart later."""
    import asyncio

    from distributed import WorkerPlugin

    class GpuFinder(WorkerPlugin):
        name = "bedside-gpus"

        async def setup(self, worker: Any) -> None:
            if GPU_RESOURCE in worker.state.total_resources:
                return
            gpus = await asyncio.to_thread(usable_gpus)
            if gpus:
                await worker.set_resources(**{GPU_RESOURCE: 1})

    client.wait_for_workers(1)
    client.register_plugin(GpuFinder())
    return any(worker["resources"].get(GPU_RESOURCE) for worker in client.scheduler_info(-1)["workers"].values())


def _relayed(topic: str, work: Callable[[Item], Output], item: Item) -> Output:
    from distributed import get_worker

    worker = get_worker()

    class Relay(io.TextIOBase):
        def write(self, text: str) -> int:
            worker.log_event(topic, text)
            return len(text)

    with _ONE_JOB, redirect_stdout(Relay()):
        return work(item)
