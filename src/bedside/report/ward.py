"""Where a model of faces should not be trusted, going by the simulated ward conditions."""

from collections.abc import Callable

from bedside.evaluation.conditions import CONDITIONS
from bedside.evaluation.metrics import METRICS
from bedside.evaluation.results import Summary
from bedside.evaluation.views import BEFORE_SIMULATION, CONSTANT
from bedside.report.answers import counted, listed, percent

TOLERATED_LOSS = 0.1
"""Of accuracy, or of a scale's range."""


def ward_sentence(summary: Summary) -> str | None:
    if BEFORE_SIMULATION not in summary.views:
        return None
    metric, (least, most) = summary.metric, summary.scale or (0, 1)
    worded: Callable[[float], str] = "{:.2f}".format if summary.scale else percent
    tolerated = TOLERATED_LOSS * (most - least)

    def figure(view: str) -> float:
        return summary.views[view][metric].value

    def loss(view: str, against: str = BEFORE_SIMULATION) -> float:
        return METRICS[metric].merit(round(figure(against) - figure(view), 4))

    if loss("main", CONSTANT["main"]) >= 0:
        return "Do not trust it in any ward: even with nothing simulated, a constant answer does as well."
    usual, photos = worded(figure(BEFORE_SIMULATION)), counted(summary.ward_photos, "test photo")
    worst_first = sorted(CONDITIONS, key=loss, reverse=True)
    if fallen := [name for name in worst_first if loss(name) > tolerated]:
        faces = listed([CONDITIONS[name].phrase for name in fallen], "or", len(fallen))
        falls = listed([worded(figure(name)) for name in fallen], most=len(fallen))
        return (
            f"Do not trust it on a face {faces}: with that simulated on {photos}, its "
            f"{metric} {'rises' if summary.scale else 'falls'} from {usual} to {falls}."
        )
    limit = f"{tolerated:g} on its scale" if summary.scale else f"{100 * tolerated:g} points"
    return (
        f"No simulated ward condition costs it more than {limit}: on "
        f"{photos} its {metric} is {usual}, and at worst {worded(figure(worst_first[0]))}. A real ward can be harder."
    )
