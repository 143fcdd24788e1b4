"""Ordered work over local processes or a Dask cluster, with progress."""

import math
import multiprocessing
import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence, Sized
from concurrent.futures import Executor, Future, ProcessPoolExecutor
from contextlib import contextmanager
from functools import partial
from itertools import chain, islice
from typing import TypeVar, cast

from tqdm import tqdm

from bedside.core.cluster import as_at_home, connected, has_cluster
from bedside.core.errors import BedsideError

Item = TypeVar("Item")
Output = TypeVar("Output")

# Forking spares each worker several seconds of imports; it is safe only on Linux.
_START_METHOD = "fork" if sys.platform == "linux" else "spawn"


def cores() -> int:
    """BEDSIDE_WORKERS, or the cores that affinity and cgroup limits leave to this process."""
    asked = os.environ.get("BEDSIDE_WORKERS")
    if not asked:
        from joblib import cpu_count

        return cpu_count()
    if not asked.isdecimal() or int(asked) < 1:
        raise BedsideError(f"BEDSIDE_WORKERS is '{asked}'. Set it to a whole number from 1 up, or unset it.")
    return int(asked)


def progress(items: Iterable[Item], label: str, total: int | None = None) -> Iterator[Item]:
    """A live bar on a terminal, and a line now and then in a log."""
    seconds = 0.2 if sys.stderr.isatty() else 15
    yield from tqdm(items, desc=label, total=total, mininterval=seconds, delay=min(seconds, 5), leave=False)


def map_in_order(
    work: Callable[[Item], Output], items: Iterable[Item], label: str, batch: int = 16, total: int | None = None
) -> Iterator[Output]:
    """`work` applied to each item. Results stream in the items' order, whatever the number of workers.

    `work` must pickle: a module-level function or a `functools.partial` of one. Neighbouring items go to one worker,
    so a `functools.cache` on a model or an open file pays off. Give `total` with items that have no length.
    """
    count = len(cast(Sized, items)) if total is None else total
    return progress(_results(work, items, batch, math.ceil(count / batch), has_cluster()), label, count)


def map_forked(work: Callable[[Item], Output], items: Sequence[Item], label: str, batch: int) -> Iterator[Output]:
    """The same for a function that users' own programs call. It uses no cluster, and needs no `__main__` guard."""
    useful_workers = math.ceil(len(items) / batch) if _START_METHOD == "fork" else 1
    return progress(_results(work, items, batch, useful_workers, on_cluster=False), label, len(items))


@contextmanager
def meanwhile(work: Callable[[], Output]) -> Iterator[Callable[[], Output]]:
    """A function that gives `work`'s result. If there is a second core, a worker has begun on it."""
    if _START_METHOD == "fork" and _most_workers() > 1:
        with _pool(1) as pool:
            yield pool.submit(work).result
    else:
        yield work


def _most_workers() -> int:
    # A daemon may have no children, and a server's other threads may hold locks that a child would wait on for ever.
    may_fork = threading.current_thread() is threading.main_thread() and not multiprocessing.current_process().daemon
    return cores() if may_fork else 1


def _results(
    work: Callable[[Item], Output], items: Iterable[Item], batch: int, useful_workers: int, on_cluster: bool
) -> Iterator[Output]:
    job, remaining = partial(_apply, work), iter(items)
    batches = iter(lambda: list(islice(remaining, batch)), [])
    if on_cluster:
        with connected() as client:
            threads = max(2, sum(client.nthreads().values()))
            yield from _queued(client.get_executor(pure=False), threads, as_at_home(job), batches)
    elif (workers := min(_most_workers(), useful_workers)) > 1:
        with _pool(workers) as pool:
            yield from _queued(pool, workers, job, batches)
    else:
        yield from chain.from_iterable(map(job, batches))


def _queued(
    executor: Executor, workers: int, job: Callable[[list[Item]], list[Output]], batches: Iterable[list[Item]]
) -> Iterator[Output]:
    """A short queue keeps memory flat however large the dataset is."""
    pending: deque[Future[list[Output]]] = deque()
    for items in batches:
        pending.append(executor.submit(job, items))
        if len(pending) > 3 * workers:
            yield from pending.popleft().result()
    while pending:
        yield from pending.popleft().result()


def _apply(work: Callable[[Item], Output], items: Sequence[Item]) -> list[Output]:
    """On one thread, since there is a worker for each core."""
    import cv2
    from threadpoolctl import threadpool_limits

    cv2.setNumThreads(1)
    with threadpool_limits(1):
        return [work(item) for item in items]


@contextmanager
def _pool(workers: int) -> Iterator[Executor]:
    import cv2

    cv2.setNumThreads(1)  # OpenCV's threads do not survive a fork, and a child would wait for them for ever.
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context(_START_METHOD), _start_worker)
    try:
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)


def _start_worker() -> None:
    """It has one core. It ends with its parent, or it would wait for work for ever once its stage was killed."""
    os.environ["BEDSIDE_WORKERS"] = "1"

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
