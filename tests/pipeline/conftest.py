"""One real `bedside run` for the whole suite. Each test gets a copy of it, which also tries moving a workspace."""

import os
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
from filelock import FileLock

from support.ward import Ward, create_ward
from support.web import serve


@pytest.fixture(scope="session")
def shared(tmp_path_factory):
    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "pipeline"
    folder.mkdir(exist_ok=True)
    return folder


@pytest.fixture(scope="session")
def guard(shared):
    """The variables that put a process and its children under the network guard; none where it cannot be built."""
    if sys.platform != "linux" or not shutil.which("cc"):
        return {}
    library, source = shared / "guard.so", Path(__file__).parents[1] / "support" / "network_guard.c"
    with FileLock(shared / "guard.lock"):
        if not library.exists():
            subprocess.run(["cc", "-shared", "-fPIC", "-o", library, source, "-ldl"], check=True)
    return {"LD_PRELOAD": str(library), "GUARD_LOG": str(shared / "attempts.txt")}


@pytest.fixture(scope="session")
def built(shared, guard):
    """Read it only."""
    with FileLock(shared / "build.lock"):
        if not (shared / "workspace").exists():
            with serve() as proxy:  # As on a hospital's network. It passes nothing on.
                network = guard | dict.fromkeys(("http_proxy", "https_proxy"), proxy.url)
                network |= {"no_proxy": "", "NO_PROXY": ""}
                # A training's two threads would otherwise spin while the other test worker has a core.
                cores = {"BEDSIDE_WORKERS": "2", "OMP_WAIT_POLICY": "PASSIVE"}
                output = create_ward(shared).run("bedside", "run", **cores, **network)
            assert proxy.log == []
            (shared / "output.txt").write_text(output)
    assert (shared / "output.txt").exists(), "The first run failed; see the first error."
    return Ward(shared / "workspace")


@pytest.fixture
def ward(built, tmp_path):
    copy = built.copy_to(tmp_path / "moved workspace")
    yield copy
    for process in copy.processes():
        with suppress(psutil.NoSuchProcess):
            process.kill()
