"""What a headline can hide: that a constant answer does as well, or that a class is never recognized."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import Enum

from bedside.core.intervals import Estimate
from bedside.evaluation.metrics import METRICS, chief_metric
from bedside.evaluation.views import CONSTANT, VALIDATION


class Flaw(Enum):
    """The words complete "The model". They are metric names in results.csv, and so must stay."""

    NO_BETTER = "is no better than {}"
    UNSURE = "is not clearly better than {}"
    NEVER_FOUND = "never finds the class {}"
    OTHER = "{}"


@dataclass(frozen=True)
class Shortcoming:
    flaw: Flaw
    what: str
    seeds: str = ""
    """Such as " with 1 of 2 seeds", if only some of a variant's trainings have it."""

    def __str__(self) -> str:
        return self.flaw.value.format(self.what) + self.seeds


def shortcomings(views: Mapping[str, dict[str, Estimate]], commonest: str) -> list[Shortcoming]:
    metric, found, answer = chief_metric(views["main"]), [], f"always answering '{commonest}'"
    main, merit = views["main"][metric], METRICS[metric].merit

    def beats_constant(value: float | None, view: str) -> bool:
        return value is not None and merit(value) > merit(views[CONSTANT[view]][metric].value)

    sides = {"validation": VALIDATION, "test": "main"}
    if failed := [side for side, view in sides.items() if not beats_constant(views[view][metric].value, view)]:
        found.append(Shortcoming(Flaw.NO_BETTER, f"{answer} on {' and '.join(failed)} data"))
    elif not (beats_constant(main.low, "main") and beats_constant(main.high, "main")):
        found.append(Shortcoming(Flaw.UNSURE, f"{answer} on test data"))
    # Validation speaks for a class that no test sample shows.
    for name, figure in sorted((views[VALIDATION] | views["main"]).items()):
        if metric == "accuracy" and name.startswith("recall/") and figure.value == 0:
            found.append(Shortcoming(Flaw.NEVER_FOUND, f"'{name.removeprefix('recall/')}'"))
    return found


def plainly(found: Sequence[Shortcoming], people_are: str = "the people tested are") -> list[str]:
    """For a reader. The classes that are never found share a sentence."""

    def words(one: Shortcoming) -> str:
        alike = [other.what for other in found if (other.flaw, other.seeds) == (one.flaw, one.seeds)]
        if one.flaw is Flaw.NEVER_FOUND and len(alike) > 1:
            return f"never finds the classes {', '.join(alike[:-1])} and {alike[-1]}{one.seeds}"
        if one.flaw is Flaw.UNSURE:
            return f"does better than {one.what}{one.seeds}, but {people_are} too few to be sure"
        return str(one)

    return list(dict.fromkeys(map(words, found)))
