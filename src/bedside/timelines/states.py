"""What a timeline can say of a moment: one of the model's classes, or why it says none."""

from collections import Counter
from collections.abc import Sequence
from functools import cache

from bedside.core.scale import Scale
from bedside.export.model import UNKNOWN, Prediction
from bedside.media.video import FAULTS
from bedside.readers.postures import position_of
from bedside.readers.settings import FACE_KINDS

EMPTY, UNSEEN, NO_DATA = "empty", "unseen", "no-data"
NOT_KNOWN = (UNKNOWN, UNSEEN, NO_DATA)
SURE = 0.7
"""The score that a position needs, with those of its finer postures added up."""


class States:
    def __init__(self, classes: Sequence[str], kind: str, merge: bool, scale: Scale | None = None) -> None:
        self.of_a_mat = kind == "frames"
        # A change of score is no turn.
        self.scale, self.of_postures = scale, kind not in FACE_KINDS and not scale
        self._state_of = {name: side_of(name) if merge and self.of_postures else name for name in classes}
        others = (EMPTY, UNKNOWN, NO_DATA) if self.of_a_mat else NOT_KNOWN
        self.names = list(dict.fromkeys([*self._state_of.values(), *others]))

    def of(self, prediction: Prediction) -> str:
        if prediction.label is None:
            return UNSEEN if UNSEEN in self.names and prediction.reason not in FAULTS else NO_DATA
        if prediction.label == UNKNOWN or not self.of_postures:
            return prediction.label
        scores, sides = prediction.scores, Counter[str]()
        for name, score in scores.items():
            sides[side_of(name)] += score  # type: ignore[assignment]
        side = max(sides, key=sides.__getitem__)
        posture = max((name for name in scores if side_of(name) == side), key=scores.__getitem__)
        return self._state_of[posture] if sides[side] >= SURE * sum(scores.values()) else UNKNOWN


@cache
def side_of(posture: str) -> str:
    """One that names no side, such as `sitting`, is a position of its own."""
    return position_of(posture) or posture
