"""Where a model of faces should not be trusted, going by the simulated ward conditions."""

from bedside.evaluation.conditions import CONDITIONS
from bedside.evaluation.results import Summary
from bedside.evaluation.views import BEFORE_SIMULATION, CONSTANT
from bedside.report.answers import counted, listed, percent

TOLERATED_LOSS = 0.1


def ward_sentence(summary: Summary) -> str | None:
    if BEFORE_SIMULATION not in summary.views:
        return None
    if summary.views["main"]["accuracy"].value <= summary.views[CONSTANT["main"]]["accuracy"].value:
        return "Do not trust it in any ward: even with nothing simulated, a constant answer does as well."
    usual = summary.views[BEFORE_SIMULATION]["accuracy"].value
    accuracy = {each.phrase: summary.views[name]["accuracy"].value for name, each in CONDITIONS.items()}
    worst_first = sorted(accuracy, key=accuracy.__getitem__)
    fallen = [phrase for phrase in worst_first if round(usual - accuracy[phrase], 4) > TOLERATED_LOSS]
    photos = counted(summary.ward_photos, "test photo")
    if fallen:
        falls = listed([percent(accuracy[phrase]) for phrase in fallen], most=len(fallen))
        return (
            f"Do not trust it on a face {listed(fallen, 'or', len(fallen))}: with that simulated on {photos}, its "
            f"accuracy falls from {percent(usual)} to {falls}."
        )
    return (
        f"No simulated ward condition costs it more than {TOLERATED_LOSS * 100:.0f} points: on {photos} its accuracy "
        f"is {percent(usual)}, and at worst {percent(accuracy[worst_first[0]])}. A real ward can be harder."
    )
