import gc
import os
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings

import bedside  # noqa: F401  Silences the libraries before a test imports them.

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")

# The suite runs on two workers, and spinning threads would fight over the cores.
os.environ.update(BEDSIDE_WORKERS="1", OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
# A developer's own servers are never the tests' business.
_SERVERS = ("PREFECT_API_URL", "MLFLOW_TRACKING_URI", "DASK_SCHEDULER_ADDRESS", "BEDSIDE_WEBHOOK_URL")
for name in (*_SERVERS, "PREFECT_PROFILE", "PREFECT_PROFILES_PATH", "DVC_SITE_CACHE_DIR"):
    os.environ.pop(name, None)
_state = tempfile.TemporaryDirectory()
os.environ.update(YOLO_CONFIG_DIR=_state.name, PREFECT_HOME=_state.name, HF_HUB_CACHE=_state.name, HF_HUB_OFFLINE="1")
os.environ["DVC_GLOBAL_CONFIG_DIR"] = _state.name
Path(_state.name, "config").write_text(f"[core]\nsite_cache_dir = {_state.name}/dvc\n")


gc.set_threshold(50_000)  # As a stage does while it imports.


def pytest_collection_finish():
    """The libraries have been imported by now, and no later collection need search their objects."""
    gc.freeze()


@pytest.fixture(autouse=True)
def _restore_environment():
    before = dict(os.environ)
    yield
    os.environ.clear()
    os.environ.update(before)
