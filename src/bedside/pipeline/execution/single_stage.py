"""`dvc repro --single-item`, as `python -m ... STAGE`, with an exit code that says what DVC did."""

import atexit
import gc
import logging
import sys
from enum import IntEnum
from typing import Any


class StageExit(IntEnum):
    """No crash exits with one of these."""

    RAN = 0
    RESTORED = 20
    UP_TO_DATE = 21


def reproduce(name: str) -> StageExit:
    from dvc.repo import Repo

    logging.getLogger("dvc").setLevel(logging.WARNING)
    with Repo(_wait_for_lock=True) as repo:
        restore, restored = repo.stage_cache.restore, []

        def note_restored(*arguments: Any, **options: Any) -> None:
            restored.append(restore(*arguments, **options))  # It raises if the run is not in the cache.

        repo.stage_cache.restore = note_restored
        changed = repo.reproduce([name], single_item=True)
    return StageExit.RESTORED if restored else StageExit.RAN if changed else StageExit.UP_TO_DATE


if __name__ == "__main__":
    gc.disable()  # This process is short, and searching DVC's objects for garbage would be a fifth of its time.
    atexit.register(gc.freeze)
    from dvc.exceptions import DvcException

    try:
        sys.exit(reproduce(sys.argv[1]))
    except DvcException as error:
        sys.exit(f"{error}: {error.__cause__}" if error.__cause__ else str(error))
    except KeyboardInterrupt:
        sys.exit(130)
