"""A worker that does `dvc repro --single-item` for each line of JSON that it is sent, until a stage fails."""

import atexit
import gc
import json
import logging
import multiprocessing
import os
import re
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any

RAN, RESTORED, UP_TO_DATE = "ran", "restored from the cache", "up to date"
DONE = "\0done "
"""Begins the line that ends a stage's output, and says which of those it was."""
_OUR_COMMAND = re.compile(r"python -m (bedside\.stages\.\w+) ([\w.-]+)")
_IMPORTED_LATE = ("bedside.models.probe.fit", "onnx", "scipy.optimize")


def reproduce(name: str) -> str:
    from dvc.repo import Repo

    logging.getLogger("dvc").setLevel(logging.WARNING)
    with Repo(_wait_for_lock=True) as repo:
        restore, restored = repo.stage_cache.restore, []

        def note_restored(*arguments: Any, **options: Any) -> None:
            restored.append(restore(*arguments, **options))  # It raises if the run is not in the cache.

        repo.stage_cache.restore = note_restored
        changed = repo.reproduce([name], single_item=True)
    return RESTORED if restored else RAN if changed else UP_TO_DATE


def serve() -> None:
    from dvc.stage import run

    in_shell = partial(run._run, stdin=subprocess.DEVNULL)  # DVC has no public way to say how a command is run.
    for name, variables, may_fork in map(json.loads, sys.stdin):
        os.environ.update(variables)
        run._run = partial(_in_fork, in_shell) if may_fork else in_shell
        print(f"\n{DONE}{reproduce(name)}", flush=True)


def _in_fork(in_shell: Callable[..., None], shell: str, command: str, /, **options: Any) -> None:
    """A probe's stage takes longer to import than to work, so its imports are kept here for the next one."""
    from dvc.stage.exceptions import StageCmdFailedError

    if not (ours := _OUR_COMMAND.fullmatch(command)):
        return in_shell(shell, command, **options)
    module, *_ = map(import_module, (ours[1], *_IMPORTED_LATE))
    stage = multiprocessing.get_context("fork").Process(target=_as_program, args=(module, ours[2]))
    stage.start()
    stage.join()
    if stage.exitcode:
        raise StageCmdFailedError(command, stage.exitcode)


def _as_program(module: Any, key: str) -> None:
    from threadpoolctl import threadpool_limits

    threadpool_limits(int(os.environ["OMP_NUM_THREADS"]))  # The libraries read an earlier stage's share.
    sys.argv[1:] = [key]
    atexit._clear()  # A fork ends without its exit handlers, which open a shared workspace's new files to the group.
    try:
        module.run_stage(module.main)
    finally:
        atexit._run_exitfuncs()


if __name__ == "__main__":
    gc.set_threshold(50_000)  # Searching DVC's objects for garbage at the usual pace would be a fifth of the time.
    atexit.register(gc.freeze)
    from dvc.exceptions import DvcException

    try:
        serve()
    except DvcException as error:
        sys.exit(f"{error}: {error.__cause__}" if error.__cause__ else str(error))
    except KeyboardInterrupt:
        sys.exit(130)
