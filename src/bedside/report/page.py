"""reports/index.html: one page that needs no other file and makes no request."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any

from jinja2 import Environment, StrictUndefined
from pydantic import JsonValue

from bedside.core.files import read_json
from bedside.core.intervals import Estimate
from bedside.dataset.stored import StoredDataset
from bedside.evaluation.comparison import Table
from bedside.evaluation.results import Result
from bedside.evaluation.risk import Risk
from bedside.report.charts import cost_chart, inline, privacy_against_accuracy


@dataclass(frozen=True)
class _Dataset:
    """A stage that is not up to date has no summary."""

    simulated: bool
    method: str
    split: JsonValue
    filter: JsonValue
    audit: Risk | None


@dataclass(frozen=True)
class _Experiment:
    result: Result
    figures: dict[str, str]
    of_people: dict[str, str]


def render(
    datasets: list[StoredDataset],
    fresh: set[str],
    results: dict[str, Result],
    missing: list[str],
    tables: list[Table],
    decisions: list[str],
    latencies_ms: dict[str, float],
) -> str:
    by_test = defaultdict(list)
    for result in results.values():
        by_test[result.details.test_data].append(result)
    data = {dataset.name: _dataset(dataset, fresh) for dataset in datasets}
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    environment.filters["interval"] = Estimate.text
    template = environment.from_string(files(__package__).joinpath("page.html").read_text(encoding="utf-8"))
    return template.render(
        tables=tables,
        decisions=decisions,
        missing=missing,
        costs=[cost_chart(group, latencies_ms) for group in by_test.values() if len(group) > 1],
        datasets=data,
        privacy=privacy_against_accuracy({name: one.audit for name, one in data.items() if one.audit}),
        experiments=[_experiment(result) for result in results.values()],
    )


def _dataset(dataset: StoredDataset, fresh: set[str]) -> _Dataset:
    def read(stage: str, reader: Callable[[Path], Any]) -> Any:
        return reader(dataset.summary(stage)) if f"{stage}@{dataset.name}" in fresh else None

    summaries = read("split", read_json), read("filter", read_json), read("audit", Risk.read)
    return _Dataset(dataset.is_simulated, dataset.settings.anonymize.method, *summaries)


def _experiment(result: Result) -> _Experiment:
    # The evaluate stage's own folder holds the figures that show people or single samples.
    of_people = _figures(result.experiment.folder("evaluate")) if result.experiment.dataset.is_public else {}
    return _Experiment(result, _figures(result.plots), of_people)


def _figures(folder: Path) -> dict[str, str]:
    return {path.stem.replace("_", " "): inline(path.read_bytes()) for path in sorted(folder.glob("*.png"))}
