"""Tables that rank experiments on validation, show their test figures, and say whether a difference is real."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.special import stdtrit

from bedside.core.errors import BedsideError, suggest
from bedside.core.intervals import Estimate
from bedside.evaluation.metrics import BESIDE_ACCURACY, chief_metric, metric_named
from bedside.evaluation.results import Result, SideSummary
from bedside.evaluation.shortcomings import Flaw, Shortcoming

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

    @property
    def warnings(self) -> tuple[str, ...]:
        """In their stored words."""
        return tuple(map(str, self.shortcomings()))

    def shortcomings(self) -> list[Shortcoming]:
        counts = Counter(one for result in self.results for one in result.summary.shortcomings)
        return [
            replace(one, seeds=f" with {count} of {self.seeds} seeds") if count < self.seeds else one
            for one, count in counts.items()
        ]

    def plain_warnings(self, but: Flaw | None = None) -> list[str]:
        found = [one for one in self.shortcomings() if one.flaw is not but]
        return [f"{self.variant} {words}." for words in self.results[0].explain(found)] if found else []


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

    validated = _having({key: [run.details.validation for run in runs] for key, runs in variants.items()}, metric)
    order, is_ranked = list(variants), len(validated) == len(variants)
    if is_ranked:
        start, merit = int(bool(name) or not best_first), metric_named(metric).merit
        order[start:] = sorted(order[start:], key=lambda key: -merit(_draws(validated[key], metric)[:, 0].mean()))
    validation = _standings({key: validated[key] for key in order}, metric) if is_ranked else {}
    tested = {key: [result.details.test for result in variants[key]] for key in order}
    test, others = _standings(tested, metric), _BESIDE_MAE if first.summary.scale else BESIDE_ACCURACY
    # The variants are taken together, since they share one estimate of seed noise.
    beside = {other: _standings(having, other) if (having := _having(tested, other)) else {} for other in others}
    rows = []
    for key in order:
        runs, paper = tuple(variants[key]), reported.get(metric, {}).get(key)
        own = {other: standings.get(key, Standing()).score for other, standings in beside.items()}
        parameters = runs[0].summary.parameters
        rows.append(ComparisonRow(key, len(runs), parameters, test[key], validation.get(key), paper, runs, own))
    if commonest := next(filter(None, (run.summary.commonest_class for row in rows for run in row.results)), None):
        label = f"always '{commonest}' ({'median score' if first.summary.scale else 'commonest class'})"
        rows.append(
            ComparisonRow(label, 0, 0, test[_CONSTANT], validation.get(_CONSTANT), beside=dict.fromkeys(beside))
        )
    note = _note(variants[order[0]][0], metric, ranked=is_ranked, has_seeds=len(results) > len(variants))
    title = name or ", ".join(dict.fromkeys(experiment.dataset for experiment in experiments))
    return Table(title, metric, note, rows, bool(name))


def _having(variants: Mapping[str, Sequence[SideSummary | None]], metric: str) -> dict[str, list[SideSummary]]:
    """The variants that have a figure for the metric with every seed."""
    found = {
        key: [side for side in sides if side and side.draws.get(metric, [None])[0] is not None]
        for key, sides in variants.items()
    }
    return {key: sides for key, sides in found.items() if len(sides) == len(variants[key])}


def _standings(variants: dict[str, list[SideSummary]], metric: str) -> dict[str, Standing]:
    """Of each variant and of the constant answer, against the first variant."""
    kind, draws = metric_named(metric), {key: _draws(sides, metric) for key, sides in variants.items()}
    noise, span = _seed_noise(list(draws.values())), kind.most - kind.least
    first, base = next(iter(variants.values()))[0], next(iter(draws.values()))

    def standing(side: SideSummary, runs: np.ndarray, seed_share: float) -> Standing:
        groups, mean = side.groups_by_metric.get(metric, side.size.groups), runs.mean(axis=0)
        score = _widened(kind.estimate(mean, groups), noise * seed_share, kind.least, kind.most)
        if runs is base or side.data != first.data:
            return Standing(score, None, "baseline" if runs is base else UNPAIRED)
        paired = kind.difference(mean - base.mean(axis=0), groups)
        difference = _widened(paired, noise * math.hypot(seed_share, len(base) ** -0.5), -span, span)
        way = "better" if kind.merit(difference.value) > 0 else "worse"
        return Standing(score, difference, way if difference.excludes_zero else NO_DIFFERENCE)

    found = {key: standing(variants[key][0], runs, len(runs) ** -0.5) for key, runs in draws.items()}
    if side := next((side for sides in variants.values() for side in sides if metric in side.constant_draws), None):
        return found | {_CONSTANT: standing(side, np.array([side.constant_draws[metric]], float), 0)}
    return found | {_CONSTANT: Standing(verdict=f"has no {metric}")}


def _draws(sides: list[SideSummary], metric: str) -> np.ndarray:
    """Seeds × draws."""
    return np.array([side.draws[metric] for side in sides], float)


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
