"""How often the intervals hold the truth, and how good the advice on the number of test people is. It needs no data.

Each simulated person has an accuracy of their own, drawn from a beta distribution.

    python benchmarks/interval_coverage.py
"""

from functools import cache
from itertools import product

import numpy as np
import pandas as pd
from scipy.special import ndtr

from bedside.core.intervals import Resampling, estimate, estimate_share, gap_between, groups_needed
from bedside.evaluation.views import headline

TRIALS, WIDTH = 200, 0.1
rng = np.random.default_rng(0)


@cache
def resampling(people: int) -> Resampling:
    return Resampling(pd.Series(range(people)))


def draws(people: int, photos: int, accuracy: float) -> np.ndarray:
    own = rng.beta(4 * accuracy, 4 * (1 - accuracy), people)
    return resampling(people).mean(rng.binomial(photos, own) / photos)


def gap_is_covered(people: int, photos: int, accuracy: float) -> bool:
    one, other = (estimate_share(draws(*group), group[0]) for group in [(people, photos, accuracy), (20, photos, 0.9)])
    gap = gap_between(one, other)
    return bool(gap.low <= accuracy - 0.9 <= gap.high)


def mae_gap_is_covered(people: int) -> bool:
    """Both groups have the same errors, which are skewed as absolute errors are."""
    one, other = (estimate(resampling(count).mean(rng.gamma(2, 0.5, count)), count) for count in (people, 20))
    return not gap_between(one, other).excludes_zero


def auroc_is_covered(people: int, apart: float) -> bool:
    """Two photos a person, one of each class, whose scores share the person's own offset."""
    truth = np.tile([0, 1], people)
    logits = apart * (truth - 0.5) + (rng.normal(size=people).repeat(2) + rng.normal(size=2 * people)) / 2**0.5
    table = pd.DataFrame({"group": np.arange(people).repeat(2), "truth": truth, "predicted": 1 * (logits > 0)})
    table = table.assign(confidence=ndtr(abs(logits)), refused=False, right=truth == table["predicted"])
    found = headline(table, ["a", "b"]).estimates()["auroc"]
    return bool(found.low <= ndtr(apart / 2**0.5) <= found.high)


def width_as_advised(people: int, photos: int, accuracy: float) -> float:
    advised = groups_needed(draws(people, photos, accuracy), people, WIDTH, 0, 1)
    found = estimate_share(draws(advised, photos, accuracy), advised)
    return found.high - found.low


if __name__ == "__main__":
    for case in product((5, 20, 50), (2, 20), (0.7, 0.9)):
        covered = np.mean([gap_is_covered(*case) for _ in range(TRIALS)])
        widths = np.quantile([width_as_advised(*case) for _ in range(TRIALS // 4)], [0.1, 0.5, 0.9]).round(3)
        print("{} people, {} photos each, accuracy {}:".format(*case), f"gap covered {covered:.1%}; widths {widths}")
    for people in (5, 20):
        covered = np.mean([mae_gap_is_covered(people) for _ in range(5 * TRIALS)])
        print(f"{people} people on a scale: gap covered {covered:.1%}")
    for case in product((8, 30), (1, 2.5)):
        covered = np.mean([auroc_is_covered(*case) for _ in range(TRIALS // 4)])
        print("{} people, classes {} apart:".format(*case), f"AUROC covered {covered:.1%}")
