"""Where everything lives in a workspace."""

from dataclasses import dataclass
from pathlib import Path

from bedside.config.access import protect
from bedside.errors import BedsideError


@dataclass(frozen=True)
class Workspace:
    root: Path

    @classmethod
    def find(cls) -> "Workspace":
        """The workspace that holds the current folder, with its personal folders closed to other users."""
        here = Path.cwd()
        for folder in (here, *here.parents):
            if (folder / "params.yaml").is_file() and (folder / "dvc.yaml").is_file():
                protect(folder)
                return cls(folder)
        raise BedsideError("This folder is not in a workspace. Change to one, or make one with `bedside init DIR`.")

    @property
    def params_file(self) -> Path:
        return self.root / "params.yaml"

    @property
    def private(self) -> Path:
        """What links ids to people: the secret, source paths, links, ledgers, exclusions and memos."""
        folder = self.root / "private"
        folder.mkdir(mode=0o700, exist_ok=True)
        return folder

    @property
    def state(self) -> Path:
        """The tools' own files: MLflow, Prefect, the plan, downloads, checkpoints."""
        return self.root / ".bedside"

    @property
    def plan(self) -> Path:
        return self.state / "plan"

    @property
    def mlflow(self) -> Path:
        return self.state / "mlflow"

    @property
    def synced(self) -> Path:
        """An output of `report` inside the MLflow store. Without it, DVC runs that stage again."""
        return self.mlflow / "synced.json"

    @property
    def reports(self) -> Path:
        return self.root / "reports"

    @property
    def summary_text(self) -> Path:
        """What the last run printed at its end."""
        return self.reports / "summary.txt"

    @property
    def joined(self) -> Path:
        """A folder for each dataset, with the located rows of all its sources."""
        return self.root / "data" / "joined"

    def links(self, source: str) -> Path:
        """The table from a source's sample and subject ids to its files and names."""
        return self.private / "links" / f"{source}.parquet"

    def ledger(self, dataset: str) -> Path:
        return self.private / "ledgers" / f"{dataset}.json"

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
        """A stage's counts or figures as JSON. Aggregate data, kept in git as a DVC metrics file."""
        return self.root / "metrics" / stage / f"{name}.json"
