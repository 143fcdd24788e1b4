"""Where everything lives in a workspace, and the lock that lets one run use it at a time."""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from bedside.core.errors import BedsideError
from bedside.core.permissions import protect

IN_RUN_VARIABLE = "BEDSIDE_IN_RUN"
"""Set for the stages of a flow, which holds the workspace for them."""
_DVC_COPIES = "/.dvc/tmp/exps/"


@dataclass(frozen=True)
class _Place:
    """An attribute of a workspace that gives this path under its root."""

    path: str

    def __get__(self, workspace: "Workspace", owner: type) -> Path:
        return workspace.root / self.path


@dataclass(frozen=True)
class Workspace:
    root: Path

    params_file = _Place("params.yaml")
    joined = _Place("data/joined")
    """A folder for each dataset, with the located rows of all its sources."""
    reports = _Place("reports")
    summary_text = _Place("reports/summary.txt")
    """What the last run printed at its end."""
    summary_markdown = _Place("reports/summary.md")
    state = _Place(".bedside")
    """The tools' own files: MLflow, Prefect, the plan, downloads, checkpoints."""
    plan = _Place(".bedside/plan")
    parsed_code = _Place(".bedside/parsed-code.json")
    """What fingerprints need of each of Bedside's modules."""
    dvc_index = _Place(".bedside/dvc-site")
    """DVC's "site cache", with the names and hashes of outputs, when Bedside starts DVC."""
    mlflow = _Place(".bedside/mlflow")
    synced = _Place(".bedside/mlflow/synced.json")
    """An output of `report` inside the MLflow store. Without it, DVC runs that stage again."""
    upgrade_note = _Place(".bedside/unfinished-upgrade.json")

    @classmethod
    def find(cls, start: Path | None = None) -> "Workspace":
        """The workspace that holds `start` or the current folder, with its personal folders closed to other users."""
        if (workspace := cls.around(start or Path.cwd())) is None:
            where = start or "This folder"
            raise BedsideError(f"{where} is not in a workspace. Change to one, or make one with `bedside init DIR`.")
        if _DVC_COPIES in workspace.root.as_posix():
            raise BedsideError(
                "`dvc exp run --temp` and `--queue` work in a copy without private/, which says who is in which split "
                "and who has been forgotten, and the copy's MLflow runs would be lost. Use plain `dvc exp run`. For "
                "many runs, declare an ablation: `bedside ablate`, then `bedside run`."
            )
        protect(workspace.root)
        return workspace

    @classmethod
    def around(cls, path: Path) -> "Workspace | None":
        """The workspace that holds `path`, if one does. Nothing is written."""
        folders = (path := path.resolve(), *path.parents)
        roots = (folder for folder in folders if (folder / "params.yaml").is_file() and (folder / "dvc.yaml").is_file())
        return next(map(cls, roots), None)

    @property
    def private(self) -> Path:
        """What links ids to people: the secret, source paths, links, ledgers, exclusions and memos."""
        folder = self.root / "private"
        folder.mkdir(mode=0o700, exist_ok=True)
        return folder

    def links(self, source: str) -> Path:
        """The table from a source's sample and subject ids to its files and names."""
        return self.private / "links" / f"{source}.parquet"

    def ledger(self, dataset: str) -> Path:
        return self.private / "ledgers" / f"{dataset}.json"

    @property
    def same_person(self) -> Path:
        """A table for each dataset, of the subject ids that seem to be one person."""
        return self.private / "same-person"

    def checkpoints(self, experiment: str) -> Path:
        """Resumable training state and scratch copies of training images. Personal data."""
        return self.state / "checkpoints" / experiment

    def source(self, name: str, stage: str) -> Path:
        """The output folder of `collect` or `locate`."""
        return self.root / "data" / "sources" / name / stage

    def dataset_folder(self, name: str) -> Path:
        """What a manifest's `shard` paths start from."""
        return self.root / "data" / "datasets" / name

    def dataset(self, name: str, stage: str) -> Path:
        """The output folder of `split`, `anonymize`, `audit`, `augment` or `filter`."""
        return self.dataset_folder(name) / stage

    def experiment(self, name: str, stage: str) -> Path:
        """The output folder of `train`, `evaluate` or `export`."""
        return self.root / "data" / "experiments" / name / stage

    def plots(self, experiment: str) -> Path:
        """Aggregate curves and tables, kept in git as DVC plots."""
        return self.root / "metrics" / "plots" / experiment

    def summary(self, stage: str, name: str) -> Path:
        """A stage's counts or figures as JSON. Aggregate data, kept in git."""
        return self.root / "metrics" / stage / f"{name}.json"

    def headline(self, stage: str, name: str) -> Path:
        """The few figures of `audit` or `evaluate` that DVC shows as metrics."""
        return self.root / "metrics" / "headline" / stage / f"{name}.json"


class BusyError(BedsideError):
    def __init__(self) -> None:
        super().__init__("Another run is using this workspace. Wait for it to end, then try again.")


@contextmanager
def exclusive(workspace: Workspace) -> Iterator[None]:
    """The system releases the lock if its holder is killed."""
    try:
        held = FileLock(workspace.state / "run.lock", thread_local=False).acquire(blocking=False)
    except Timeout:
        raise BusyError from None
    with held:
        yield


def held_by_stage(workspace: Workspace) -> AbstractContextManager[None]:
    """DVC knows nothing of our lock, so under a bare `dvc repro` each stage takes it."""
    return nullcontext() if os.environ.get(IN_RUN_VARIABLE) else exclusive(workspace)


def refuse_half_upgraded(workspace: Workspace) -> None:
    if workspace.upgrade_note.exists():
        raise BedsideError("An upgrade of this workspace has not finished. Run `bedside upgrade`.")
