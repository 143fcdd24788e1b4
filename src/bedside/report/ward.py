"""Where a model of faces should not be trusted, going by the simulated ward conditions."""

from bedside.evaluation.conditions import CONDITIONS
from bedside.evaluation.results import Summary
from bedside.evaluation.views import BEFORE_SIMULATION
from bedside.report.answers import counted, listed, percent

TOLERATED_LOSS = 0.1


def ward_sentence(summary: Summary) -> str | None:
    if BEFORE_SIMULATION not in summary.views:
        return None
    usual = summary.views[BEFORE_SIMULATION]["accuracy"].value
    accuracy = {each.phrase: summary.views[name]["accuracy"].value for name, each in CONDITIONS.items()}
    worst_first = sorted(accuracy, key=accuracy.__getitem__)
    fallen = [phrase for phrase in worst_first if round(usual - accuracy[phrase], 4) > TOLERATED_LOSS]
    basis = f"on {counted(summary.ward_photos, 'test photo')} its accuracy is {percent(usual)}"
    if fallen:
        falls = listed([percent(accuracy[phrase]) for phrase in fallen], most=len(fallen))
        return (
            f"Do not trust it on a face {listed(fallen, 'or', len(fallen))}: {basis}, and {falls} with that simulated."
        )
    return (
        f"No simulated ward condition costs it more than {TOLERATED_LOSS * 100:.0f} points: {basis}, and at worst "
        f"{percent(accuracy[worst_first[0]])}, {worst_first[0]}. A real ward can be harder."
    )
