"""The data stages at two sizes: time, memory and disk, then `dvc repro` with nothing to do, and `bedside --help`.

Memory is the resident peak of a stage's largest process.

python benchmarks/scale.py [PHANTOMS ...]
"""

import argparse
import math
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from bedside.core import manifest
from bedside.sources.phantoms.faces import SIDE
from measuring import Cost, print_table, run, spread
from workspaces import CLASSES, faces_workspace

STAGES = ("collect@faces", "locate@faces", "join", "split@faces", "anonymize@faces", "augment@faces", "filter@faces")
FOLDERS = ("data", ".dvc/cache", "private", ".bedside")
SAMPLES_PER_CLASS, REPEATS = 4, 5


@dataclass(frozen=True)
class Measured:
    rows: int
    costs: list[Cost]
    megabytes: list[int]
    idle_seconds: list[float]


def measure(root: Path, phantoms: int, size: int) -> Measured:
    subjects = math.ceil(phantoms / len(CLASSES) / SAMPLES_PER_CLASS)
    source = {"phantom": {"subjects": subjects, "samples_per_class": SAMPLES_PER_CLASS}}
    faces_workspace(root, source, {"anonymize": {"size": size}})
    run("dvc", "repro", "check", folder=root)
    costs = [run("dvc", "repro", "--single-item", stage, folder=root) for stage in STAGES]
    run("dvc", "repro", folder=root)
    idle = [run("dvc", "repro", folder=root).seconds for _ in range(REPEATS)]
    sizes = subprocess.run(["du", "-sm", *FOLDERS], cwd=root, capture_output=True, text=True, check=True).stdout
    rows = manifest.row_count(root / "data" / "datasets" / "faces" / "filter")
    return Measured(rows, costs, [int(line.split()[0]) for line in sizes.splitlines()], idle)


def column(found: Measured) -> list[str]:
    seconds, peak = sum(cost.seconds for cost in found.costs), max(cost.peak_megabytes for cost in found.costs)
    return [
        f"{found.rows:,}",
        *(f"{cost.seconds:.0f} s, {cost.peak_megabytes:.0f} MB" for cost in found.costs),
        f"{seconds:.0f} s, {peak:.0f} MB",
        *(f"{megabytes:,} MB" for megabytes in found.megabytes),
        f"{spread(found.idle_seconds)} s",
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("phantoms", type=int, nargs="*", default=[2000, 20_000])
    parser.add_argument("--size", type=int, default=SIDE, help="side of the stored images")
    arguments = parser.parse_args()
    names = ["Images after augmentation", *(stage.partition("@")[0] for stage in STAGES), "All stages"]
    names += [*(f"Disk, `{folder}`" for folder in FOLDERS), "`dvc repro` with nothing to do"]
    columns = []
    for count in arguments.phantoms:
        with tempfile.TemporaryDirectory() as scratch:
            columns.append(column(measure(Path(scratch), count, arguments.size)))
    print_table(["Phantoms", *(f"{count:,}" for count in arguments.phantoms)], zip(names, *columns, strict=True))
    print(f"\nbedside --help: {spread([run('bedside', '--help', folder=Path()).seconds for _ in range(REPEATS)])} s")
