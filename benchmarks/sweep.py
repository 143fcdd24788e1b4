"""What one more probe costs in a sweep of twelve on 80 photos, with its share of DVC, MLflow and the report.

BEDSIDE_DATA=DATA python benchmarks/sweep.py [ENCODER]
"""

import json
import shutil
import sys
import tempfile
from pathlib import Path

from bedside.core.settings import read_yaml
from bedside.pipeline.studies.catalog import create_workspace
from measuring import front_photos, print_table, run

PEOPLE = 40
SWEEP = {"base": "ward", "vary": {"options.mirror": [True, False], "train.balance": [0.5, 1]}, "seeds": [0, 1, 2]}
COMMANDS = (["dvc", "repro"], ["bedside", "run"])


def with_one_probe(folder: Path, encoder: str) -> Path:
    people = sorted({photo.name[:3] for photo in front_photos()})[:PEOPLE]
    for photo in (photo for photo in front_photos() if photo.name[:3] in people):
        (target := folder / "photos" / photo.parent.name.partition("_")[0]).mkdir(parents=True, exist_ok=True)
        shutil.copy(photo, target)
    workspace = create_workspace(folder / "workspace", "empty")
    run("bedside", "add", "ward", folder / "photos", "--subject-pattern", r"(\d+)_\d+\.jpg$", folder=workspace.root)
    probe = {"dataset": "ward", "model": "probe", "options": {"encoder": encoder}}
    workspace.params_file.write_text(json.dumps(read_yaml(workspace.params_file) | {"experiments": {"ward": probe}}))
    run("dvc", "repro", folder=workspace.root)
    return workspace.root


def added_costs(root: Path, command: list[str]) -> list[object]:
    """Against a run that only writes the report again, which is what any run pays."""
    run(*command, folder=root)  # Prefect makes its database.
    (root / ".bedside/mlflow/synced.json").unlink()
    fixed, size, params = run(*command, folder=root), megabytes(root), root / "params.yaml"
    params.write_text(json.dumps(read_yaml(params) | {"ablations": {"sweep": SWEEP}}))
    run("bedside", "ablate", folder=root)
    sweep, added = run(*command, folder=root), len(read_yaml(params)["experiments"]) - 1
    costs = sweep.cpu_seconds - fixed.cpu_seconds, sweep.seconds - fixed.seconds, megabytes(root) - size
    return [" ".join(command), added, *(f"{cost / added:.1f}" for cost in costs), f"{fixed.cpu_seconds:.1f}"]


def megabytes(root: Path) -> float:
    """A file with several names counts once."""
    return sum({found.st_ino: found.st_blocks for found in map(Path.lstat, root.rglob("*"))}.values()) * 512 / 1e6


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        first = with_one_probe(Path(scratch), "".join(sys.argv[1:]) or "builtin")
        rows = [added_costs(shutil.copytree(first, Path(scratch, command[0])), command) for command in COMMANDS]
    print_table(["Command", "Probes added", "CPU seconds each", "Seconds each", "MB each", "CPU seconds a run"], rows)
