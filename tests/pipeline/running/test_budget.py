import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from bedside.core.workspace import BusyError, Workspace, exclusive
from bedside.pipeline.running.stages import CoreBudget


def test_stages_never_hold_more_cores_than_there_are():
    budget, held, totals, lock = CoreBudget(4), [], [], threading.Lock()

    def stage(everything):
        with budget.share(everything=everything) as taken:
            with lock:
                held.append(taken)
                totals.append(sum(held))
            threading.Event().wait(0.02)
            with lock:
                held.remove(taken)
        return taken

    with ThreadPoolExecutor(9) as pool:
        taken = list(pool.map(stage, [False, False, True] * 3))
    assert max(totals) == 4 and taken[2::3] == [4, 4, 4] and min(taken) >= 1


def test_a_second_run_is_refused_until_the_first_ends(tmp_path):
    with exclusive(Workspace(tmp_path)), pytest.raises(BusyError), exclusive(Workspace(tmp_path)):
        pass
    with exclusive(Workspace(tmp_path)):
        pass
