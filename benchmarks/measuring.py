"""Running and timing commands, and printing what was measured."""

import os
import platform
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from bedside.core.parallel import cores
from bedside.core.tables import pipe_table

PEERS = Path(__file__).parent / "peers"


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    peak_megabytes: float
    """Resident, of the largest process."""


def run(*command: str | Path | float, folder: Path, peer: bool = False) -> Cost:
    """A peer keeps our switches against outbound requests, but not the one for speed."""
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    if peer:
        del environment["THP_MEM_ALLOC_ENABLE"]
    with tempfile.TemporaryFile("w+") as log:
        start = time.perf_counter()
        process = subprocess.Popen(list(map(str, command)), cwd=folder, env=environment, stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        seconds, process.returncode = time.perf_counter() - start, os.waitstatus_to_exitcode(status)
        if process.returncode:
            log.seek(0)
            sys.exit(f"{log.read()[-4000:]}\n{command[0]} failed, as shown above.")
    print(f"{seconds:7.1f} s  {' '.join(map(str, command))}", file=sys.stderr)
    return Cost(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def london() -> Path:
    folder = Path(os.environ.get("BEDSIDE_DATA", ""), "london").resolve()
    if not folder.is_dir():
        sys.exit("Set BEDSIDE_DATA to a folder that holds the London set as london/. See docs/licences.md.")
    return folder


def front_photos() -> list[Path]:
    return sorted(london().glob("*_front/*.jpg"))


def spread(values: Sequence[float]) -> str:
    return f"{statistics.median(values):.3g} ({min(values):.3g} to {max(values):.3g})"


def ratio(theirs: Sequence[float], ours: Sequence[float]) -> str:
    return f"{statistics.median(theirs) / statistics.median(ours):.1f}×"


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    names = [line for line in Path("/proc/cpuinfo").read_text().splitlines() if line.startswith("model name")]
    print(f"\nOn {cores()} core(s) of {names[0].partition(': ')[2] if names else platform.machine()}:\n")
    print(pipe_table(header, ([str(cell) for cell in row] for row in rows)))
