"""The entries of params.yaml that can be reviewed."""

from collections.abc import Mapping
from dataclasses import dataclass

from bedside.core.errors import BedsideError, named
from bedside.dataset.stored import StoredDataset
from bedside.models.probe.settings import Options
from bedside.readers.settings import Source
from bedside.review.queues import Query
from bedside.training.stored import StoredExperiment


@dataclass(frozen=True)
class Contents:
    sources: Mapping[str, Source]
    datasets: Mapping[str, StoredDataset]
    experiments: Mapping[str, StoredExperiment]
    probes: Mapping[str, Options]
    """By dataset."""

    @property
    def scopes(self) -> list[str]:
        """What the page can show. A source is seen within its dataset, whose classes it must keep to."""
        alone = [name for name in self.sources if not any(name in one.sources for one in self.datasets.values())]
        datasets = [name for name, one in self.datasets.items() if not one.settings.labels.column]
        return [*(f"dataset/{name}" for name in datasets), *(f"source/{name}" for name in alone)]

    def dataset_of(self, scope: str) -> StoredDataset | None:
        kind, _, name = scope.partition("/")
        return self.datasets[name] if kind == "dataset" else None

    def sources_of(self, scope: str) -> list[str]:
        named(dict.fromkeys(self.scopes), scope, "source or dataset")
        return list(dataset.sources) if (dataset := self.dataset_of(scope)) else [scope.partition("/")[2]]

    def start(self, name: str | None) -> Query:
        """Where the page opens. A name that several entries share means the dataset."""
        if not self.sources:
            raise BedsideError("There is nothing to review yet. Add data with `bedside add NAME PATH`.")
        starts = {key: Query(scope=f"source/{key}") for key in self.sources}
        for key, dataset in reversed([*self.datasets.items()]):
            is_batch = len(dataset.sources) > 1
            starts |= {source: Query(scope=f"dataset/{key}", source=source * is_batch) for source in dataset.sources}
        for key, one in self.experiments.items():
            starts[key] = Query(scope=f"dataset/{one.dataset.name}", view="mistakes", experiment=key)
        starts |= {key: Query(scope=f"dataset/{key}") for key in self.datasets}
        start = named(starts, name, "source, dataset or experiment") if name else next(iter(starts.values()))
        if (shown := self.dataset_of(start.scope)) and (column := shown.settings.labels.column):
            raise BedsideError(
                f"Review changes a source's own label, not its column '{column}'. Edit that in the table."
            )
        return start if name else Query(scope=self.scopes[0])
