"""Tables that rank experiments on validation, show their test figures, and say whether a difference is real."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
from scipy.special import stdtrit

from bedside.core.errors import BedsideError, suggest
from bedside.core.intervals import Estimate
from bedside.evaluation.metrics import BESIDE_ACCURACY, chief_metric, metric_named
from bedside.evaluation.results import Result, SideSummary

NO_DIFFERENCE = "no clear difference"
UNPAIRED = "validated on other samples"
_BESIDE_MAE = ("answered", "mae_when_answered", "kappa")
_CONSTANT = "(constant)"  # No experiment can have this name.


@dataclass(frozen=True)
class Standing:
    """A row's figure on the test or on validation, and how it differs from the baseline's."""

    score: Estimate | None = None
    difference: Estimate | None = None
    verdict: str = ""


@dataclass(frozen=True)
class ComparisonRow:
    variant: str
    seeds: int
    parameters: int
    test: Standing
    validation: Standing | None
    """None in a table that cannot be ranked on validation."""
    paper: float | None = None
    warnings: tuple[str, ...] = ()
    """In their stored words."""
    results: tuple[Result, ...] = field(default=(), repr=False, compare=False)
    """One for each seed, and none for the constant answer."""
    beside: dict[str, Estimate | None] = field(default_factory=dict)
    """On the test, such as the share answered and the accuracy on those. Earlier releases stored neither."""

    @property
    def score(self) -> Estimate | None:
        """On the test. The constant answer has none for a metric such as mAP."""
        return self.test.score

    @property
    def difference(self) -> Estimate | None:
        return self.test.difference

    @property
    def verdict(self) -> str:
        return self.ranked.verdict

    @property
    def ranked(self) -> Standing:
        """What the order and the verdict come from."""
        return self.validation or self.test

    def plain_warnings(self) -> list[str]:
        return [f"{self.variant} {self.results[0].explain(warning)}." for warning in self.warnings]


@dataclass(frozen=True)
class Table:
    title: str
    metric: str
    note: str
    rows: list[ComparisonRow]
    """The baseline, the others from best to worst on validation, and always answering the commonest class."""
    is_ablation: bool = False

    def cells(self) -> list[dict[str, str]]:
        """For reading: the same text in the terminal, Markdown, LaTeX and the report."""
        return [self._cells(row) for row in self.rows]

    def warnings(self) -> list[str]:
        return [warning for row in self.rows for warning in row.plain_warnings()]

    def _cells(self, row: ComparisonRow) -> dict[str, str]:
        def text(figure: Estimate | None, sign: str = "") -> str:
            return figure.text(sign) if figure else ""

        cells = {
            "variant": row.variant,
            "seeds": str(row.seeds or ""),
            "parameters": f"{row.parameters / 1e6:.2f}M" if row.seeds else "",
            f"{'validation' if row.validation else 'test'} {self.metric}": text(row.ranked.score),
            "difference": text(row.ranked.difference, "+"),
            "verdict": row.verdict,
            f"test {self.metric}": text(row.score),
        }
        cells |= {metric.replace("_", " "): text(figure) for metric, figure in row.beside.items()}
        if row.validation and self.is_ablation:
            cells["test difference"] = text(row.difference, "+")
        if any(each.paper is not None for each in self.rows):
            cells["paper"] = "" if row.paper is None else f"{row.paper:.3f}"
        return cells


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
    return [compare(group, metric, best_first=True) for group in chosen if group]


def compare(results: list[Result], metric: str | None = None, *, best_first: bool = False) -> Table:
    """The first result's variant is the baseline. With `best_first`, outside an ablation, the best on validation is."""
    first = results[0]
    experiments = [result.experiment.settings for result in results]
    names = {experiment.ablation and experiment.ablation.name for experiment in experiments}
    name = names.pop() if len(names) == 1 else None
    reported = first.experiment.ablation.reported if name and first.experiment.ablation else {}
    metric = metric or next((key for key in reported if key in first.details.draws), chief_metric(first.details.draws))
    variants: dict[str, list[Result]] = defaultdict(list)
    for result, experiment in zip(results, experiments, strict=True):
        _require_comparable(first, result, metric)
        variants[experiment.ablation.variant if name and experiment.ablation else result.name].append(result)

    validated = _validation_sides(variants, metric)
    order = _ranked(validated, metric, keep_first=bool(name) or not best_first) if validated else list(variants)
    tested = {key: [result.details.test for result in variants[key]] for key in order}
    others = _BESIDE_MAE if first.summary.scale else BESIDE_ACCURACY
    test, beside = _standings(tested, metric), {other: _scores(tested, other) for other in others}
    validation = _standings({key: validated[key] for key in order}, metric) if validated else {}
    rows = []
    for key in order:
        runs, paper = variants[key], reported.get(metric, {}).get(key)
        standings, warnings = (test[key], validation.get(key)), _warnings(runs)
        own = {other: scores.get(key) for other, scores in beside.items()}
        rows.append(
            ComparisonRow(key, len(runs), runs[0].summary.parameters, *standings, paper, warnings, tuple(runs), own)
        )
    if commonest := next(filter(None, (result.summary.commonest_class for result in results)), None):
        label = f"always '{commonest}' ({'median score' if first.summary.scale else 'commonest class'})"
        rows.append(
            ComparisonRow(label, 0, 0, test[_CONSTANT], validation.get(_CONSTANT), beside=dict.fromkeys(beside))
        )
    note = _note(variants[order[0]][0], metric, ranked=bool(validated), has_seeds=len(results) > len(variants))
    title = name or ", ".join(dict.fromkeys(experiment.dataset for experiment in experiments))
    return Table(title, metric, note, rows, bool(name))


def _validation_sides(variants: dict[str, list[Result]], metric: str) -> dict[str, list[SideSummary]]:
    """Nothing unless every result has the metric on validation."""
    sides = {key: [run.details.validation for run in runs] for key, runs in variants.items()}
    complete = all(_all_have(each, metric) for each in sides.values())
    return {key: [*filter(None, each)] for key, each in sides.items()} if complete else {}


def _all_have(sides: Iterable[SideSummary | None], metric: str) -> bool:
    return all(side and side.draws.get(metric, [None])[0] is not None for side in sides)


def _ranked(variants: dict[str, list[SideSummary]], metric: str, *, keep_first: bool) -> list[str]:
    sign = -1 if metric_named(metric).higher_is_better else 1
    names, start = list(variants), int(keep_first)
    return names[:start] + sorted(names[start:], key=lambda key: sign * _draws(variants[key], metric)[:, 0].mean())


def _standings(variants: dict[str, list[SideSummary]], metric: str) -> dict[str, Standing]:
    """Of each variant and of the constant answer, against the first variant."""
    scale, draws = metric_named(metric), {key: _draws(sides, metric) for key, sides in variants.items()}
    noise, span = _seed_noise(list(draws.values())), scale.most - scale.least
    first, base = next(iter(variants.values()))[0], next(iter(draws.values()))

    def standing(side: SideSummary, runs: np.ndarray, seed_share: float) -> Standing:
        groups, mean = side.groups_by_metric.get(metric, side.size.groups), runs.mean(axis=0)
        score = _widened(scale.estimate(mean, groups), noise * seed_share, scale.least, scale.most)
        if runs is base or side.data != first.data:
            return Standing(score, None, "baseline" if runs is base else UNPAIRED)
        paired = scale.difference(mean - base.mean(axis=0), groups)
        difference = _widened(paired, noise * math.hypot(seed_share, len(base) ** -0.5), -span, span)
        return Standing(score, difference, _verdict(difference, metric))

    found = {key: standing(variants[key][0], runs, len(runs) ** -0.5) for key, runs in draws.items()}
    if side := next((side for sides in variants.values() for side in sides if metric in side.constant_draws), None):
        return found | {_CONSTANT: standing(side, np.array([side.constant_draws[metric]], float), 0)}
    return found | {_CONSTANT: Standing(verdict=f"has no {metric}")}


def _scores(variants: dict[str, list[SideSummary]], metric: str) -> dict[str, Estimate | None]:
    """Of the variants that have the metric. They are taken together, since they share one estimate of seed noise."""
    having = {key: sides for key, sides in variants.items() if _all_have(sides, metric)}
    return {key: standing.score for key, standing in _standings(having, metric).items()} if having else {}


def _draws(sides: list[SideSummary], metric: str) -> np.ndarray:
    """Seeds × draws."""
    return np.array([side.draws[metric] for side in sides], float)


def _warnings(runs: list[Result]) -> tuple[str, ...]:
    counts = Counter(warning for run in runs for warning in run.summary.warnings)
    return tuple(
        warning + (f" with {count} of {len(runs)} seeds" if count < len(runs) else "")
        for warning, count in counts.items()
    )


def _note(baseline: Result, metric: str, *, ranked: bool, has_seeds: bool) -> str:
    test, validation = baseline.details.test.size, baseline.details.validation
    basis = (
        f"ranked on {validation.size.samples} validation samples of {baseline.people(validation.size.groups)}"
        if ranked and validation
        else f"a result has no validation {metric}, so verdicts are from the test and must not guide tuning"
    )
    over = "people and seeds" if has_seeds else "people; another seed could differ by more"
    tested = f"{test.samples} test samples of {baseline.people(test.groups)}"
    return f"{baseline.caveat}; {basis}; {tested}; 95% intervals over {over}"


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


def _verdict(difference: Estimate, metric: str) -> str:
    if not difference.excludes_zero:
        return NO_DIFFERENCE
    return "better" if metric_named(metric).is_gain(difference.value) else "worse"
