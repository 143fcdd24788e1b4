"""Whether a model serves some group of people worse than the rest."""

from collections.abc import Mapping

from bedside.core.intervals import Estimate
from bedside.evaluation.metrics import METRICS
from bedside.report.answers import listed


def underserved(groups: Mapping[str, Mapping[str, Estimate]], metric: str) -> str | None:
    gaps = {name: gap for name, figures in groups.items() if (gap := figures.get(f"{metric}_gap"))}
    behind = [
        f"{name}, by {gap.text('+')}"
        for name, gap in gaps.items()
        if gap.excludes_zero and not METRICS[metric].is_gain(gap.value)
    ]
    chance = f" Among {len(gaps)} groups, one may stand out by chance." * (len(gaps) > 2)
    return f"Its test {metric} is worse than everyone else's for {listed(behind)}.{chance}" if behind else None
