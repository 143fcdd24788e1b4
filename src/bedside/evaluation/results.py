"""An experiment's results as they are stored: a summary for git, and bootstrap draws for paired comparisons."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bedside.config.experiment import Experiment
from bedside.config.params import Params
from bedside.config.workspace import Workspace
from bedside.errors import BedsideError, refuse_newer, suggest
from bedside.files import read_json

FORMAT_VERSION = 1
DETAILS_FILE = "details.json"
COLUMNS = ("experiment", "dataset", "model", "protocol", "seed", "view", "metric", "value", "low", "high")


@dataclass(frozen=True)
class Result:
    name: str
    summary: dict[str, Any]
    """The DVC metrics file: `protocol`, `simulated`, `parameters`, `size_mb`, and figures by view and metric."""
    details: dict[str, Any]
    """`fingerprint`, `test_data`, the views' `sizes`, `confusion`, and main's `draws` and `groups_by_metric`."""
    plots: Path

    @property
    def main(self) -> dict[str, dict[str, float | None]]:
        return dict(self.summary["views"]["main"])

    @property
    def caveat(self) -> str:
        """The protocol, in the words that go beside every figure."""
        protocol = self.summary["protocol"]
        words = ["LEAKY" if protocol == "leaky" else protocol]
        words += [f"{self.summary['folds']} folds"] if self.summary["folds"] > 1 else []
        words += [] if self.summary["people_identified"] else ["no subject ids, so a person may be on both sides"]
        return ", ".join(words + ["simulated"] * self.summary["simulated"])


def read_results(workspace: Workspace, params: Params, stage: str, fresh: set[str]) -> dict[str, Result]:
    """Of the experiments whose `stage` is among the fresh ones. Baselines come first."""
    results = {}
    for name in sorted(params.experiments, key=lambda key: _is_variant(params.experiments[key])):
        if f"{stage}@{name}" in fresh:
            details = read_json(workspace.experiment(name, "evaluate") / DETAILS_FILE)
            refuse_newer(details["version"], FORMAT_VERSION, f"The evaluation of {name}")
            results[name] = Result(name, read_json(workspace.summary("evaluate", name)), details, workspace.plots(name))
    return results


def result_rows(params: Params, results: dict[str, Result]) -> list[dict[str, Any]]:
    """The rows of reports/results.csv."""
    rows = []
    for name, result in results.items():
        experiment, summary = params.experiments[name], result.summary
        about = experiment.model_dump(include={"dataset", "model", "seed"})
        about |= {"experiment": name, "protocol": summary["protocol"]}
        views = summary["views"] | {
            "main": result.main | {key: {"value": summary[key]} for key in ("parameters", "size_mb")}
        }
        rows += [
            about | {"view": view, "metric": metric} | figure
            for view, figures in views.items()
            for metric, figure in figures.items()
        ]
    return rows


def with_interval(figure: dict[str, Any], sign: str = "") -> str:
    if figure["low"] is None:
        return f"{figure['value']:{sign}.3f}"
    return f"{figure['value']:{sign}.3f} ({figure['low']:{sign}.3f} to {figure['high']:{sign}.3f})"


def chosen_results(params: Params, results: dict[str, Result], names: list[str]) -> list[Result]:
    """The results of the named experiments and ablations, in that order."""
    chosen: list[str] = []
    for name in names:
        members = [key for key, entry in params.experiments.items() if entry.ablation and entry.ablation.name == name]
        members.sort(key=lambda key: _is_variant(params.experiments[key]))
        if name not in params.experiments and not members:
            raise BedsideError(
                f"Unknown experiment '{name}'. {suggest(name, [*params.experiments, *params.ablations])}"
            )
        chosen += [name] if name in params.experiments else members
    if missing := [name for name in chosen if name not in results]:
        raise BedsideError(f"{missing[0]} has no up-to-date result. Run `dvc repro`.")
    return [results[name] for name in dict.fromkeys(chosen)]


def _is_variant(experiment: Experiment) -> bool:
    return experiment.ablation is not None and not experiment.ablation.baseline
