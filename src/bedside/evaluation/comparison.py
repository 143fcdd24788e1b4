"""Tables that compare experiments on the same test data, and say whether a difference is real."""

import math
from collections import defaultdict
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from bedside.core.errors import BedsideError, suggest
from bedside.core.intervals import Estimate
from bedside.evaluation.metrics import Metric, metric_named
from bedside.evaluation.results import Result

NO_DIFFERENCE = "no clear difference"


@dataclass(frozen=True)
class Row:
    variant: str
    seeds: int
    parameters: int
    score: Estimate
    difference: Estimate | None
    verdict: str
    paper: float | None


@dataclass(frozen=True)
class Table:
    title: str
    metric: str
    note: str
    rows: list[Row]

    def cells(self) -> list[dict[str, str]]:
        """For reading: the same text in the terminal, Markdown, LaTeX and the report."""
        has_paper = any(row.paper is not None for row in self.rows)
        return [
            {
                "variant": row.variant,
                "seeds": str(row.seeds),
                "parameters": f"{row.parameters / 1e6:.2f}M",
                self.metric: row.score.text(),
                "difference": row.difference.text("+") if row.difference else "",
                "verdict": row.verdict,
            }
            | ({"paper": "" if row.paper is None else f"{row.paper:.3f}"} if has_paper else {})
            for row in self.rows
        ]


def all_tables(results: dict[str, Result], metric: str | None = None) -> list[Table]:
    """One for each ablation, and one for each test set of the other experiments."""
    together = defaultdict(list)
    for result in results.values():
        origin = result.experiment.settings.ablation
        together[origin and origin.name, _test_of(result)].append(result)
    if metric and not any(metric in result.details.draws for result in results.values()):
        known = {name for result in results.values() for name in result.details.draws}
        raise BedsideError(f"No experiment has the metric '{metric}'. {suggest(metric, known)}")
    chosen = ([r for r in group if not metric or metric in r.details.draws] for group in together.values())
    return [compare(group, metric) for group in chosen if group]


def compare(results: list[Result], metric: str | None = None) -> Table:
    """The first result's variant is the baseline."""
    first = results[0]
    experiments = [result.experiment.settings for result in results]
    names = {experiment.ablation and experiment.ablation.name for experiment in experiments}
    name = names.pop() if len(names) == 1 else None
    reported = first.experiment.ablation.reported if name and first.experiment.ablation else {}
    metric = metric or next((key for key in reported if key in first.details.draws), "accuracy")
    variants = defaultdict(list)
    for result, experiment in zip(results, experiments, strict=True):
        _require_comparable(first, result, metric)
        variants[experiment.ablation.variant if name and experiment.ablation else result.name].append(result)
    draws = {key: np.array([r.details.draws[metric] for r in runs], float) for key, runs in variants.items()}

    size = first.details.sizes["main"]
    groups = first.details.groups_by_metric.get(metric, size.groups)
    noise, baseline = _seed_noise(list(draws.values())), next(iter(draws.values()))
    rows, scale = [], metric_named(metric)
    span = scale.most - scale.least
    for variant, runs in draws.items():
        score = _widened(
            scale.estimate(runs.mean(axis=0), groups), noise / math.sqrt(len(runs)), scale.least, scale.most
        )
        paired = scale.difference(runs.mean(axis=0) - baseline.mean(axis=0), groups)
        difference = (
            None
            if runs is baseline
            else _widened(paired, noise * math.hypot(len(runs) ** -0.5, len(baseline) ** -0.5), -span, span)
        )
        parameters, paper = variants[variant][0].summary.parameters, reported.get(metric, {}).get(variant)
        rows.append(Row(variant, len(runs), parameters, score, difference, _verdict(difference, scale), paper))
    over = (
        "people and seeds"
        if any(len(runs) > 1 for runs in draws.values())
        else "people; another seed could differ by more"
    )
    note = f"{first.caveat}; {size.samples} test samples in {size.groups} groups; 95% intervals over {over}"
    title = name or ", ".join(dict.fromkeys(experiment.dataset for experiment in experiments))
    return Table(title, metric, note, rows)


def _require_comparable(first: Result, other: Result, metric: str) -> None:
    if metric not in other.details.draws:
        raise BedsideError(f"{other.name} has no metric '{metric}'. {suggest(metric, other.details.draws)}")
    if _test_of(first) != _test_of(other):
        raise BedsideError(
            f"{first.name} and {other.name} were tested on different data, so they cannot be ranked. "
            "Give their datasets the same sources, labels and split, or run `bedside compare` with no names."
        )


def _test_of(result: Result) -> tuple[str, str]:
    return result.details.test_data, result.summary.protocol


def _seed_noise(variants: list[np.ndarray]) -> float:
    """Half the 95% interval of one run, from the spread between seeds pooled over the variants."""
    freedom = sum(len(runs) - 1 for runs in variants)
    if not freedom:
        return 0.0
    variance = sum(runs[:, 0].var() * len(runs) for runs in variants) / freedom
    return float(stdtrit(freedom, 0.975) * math.sqrt(variance))


def _widened(found: Estimate, noise: float, least: float, most: float) -> Estimate:
    if found.low is None or found.high is None:
        return found
    below, above = (math.hypot(edge - found.value, noise) for edge in (found.low, found.high))
    return Estimate(found.value, max(found.value - below, least), min(found.value + above, most))


def _verdict(difference: Estimate | None, metric: Metric) -> str:
    if difference is None:
        return "baseline"
    if difference.low is None or difference.high is None or difference.low <= 0 <= difference.high:
        return NO_DIFFERENCE
    return "better" if metric.is_gain(difference.value) else "worse"
