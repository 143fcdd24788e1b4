"""The complete account of a training, stored beside its weights. MLflow can be rebuilt from it."""

from pathlib import Path
from typing import Any

from bedside.config.experiment import Experiment
from bedside.config.workspace import Workspace
from bedside.errors import refuse_newer
from bedside.files import digest, read_json, write_json

FORMAT_VERSION = 1
FILE_NAME = "record.json"


def dataset_fingerprint(workspace: Workspace, dataset: str) -> str:
    return str(read_json(workspace.summary("filter", dataset))["fingerprint"])


def run_fingerprint(workspace: Workspace, name: str, experiment: Experiment) -> str:
    """Of the params, data and code that the current plan trains this experiment with."""
    stamp = read_json(workspace.plan / "train" / f"{name}.json")
    return digest([name, stamp, dataset_fingerprint(workspace, experiment.dataset)])[:32]


def write_record(
    folder: Path, fingerprint: str, experiment: Experiment, classes: list[str], fits: dict[str, Any]
) -> None:
    """`fits` maps each model's subfolder to its `Fit` and `weights_bytes`. The first is the one exported."""
    settings = experiment.model_dump(mode="json", exclude={"ablation", "evaluate"})
    record = {"fingerprint": fingerprint, "experiment": settings, "classes": classes, "fits": fits}
    write_json(folder / FILE_NAME, {"version": FORMAT_VERSION, **record})


def read_record(folder: Path) -> dict[str, Any]:
    record = dict(read_json(folder / FILE_NAME))
    refuse_newer(record["version"], FORMAT_VERSION, f"The training record of {folder.parent.name}")
    return record
