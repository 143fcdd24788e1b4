"""The model's scores through one file, by that file's own times."""

import math
from array import array
from collections.abc import Callable

import numpy as np

from bedside.core.errors import BedsideError
from bedside.sources.files.times import DAY, Kind, Moment

_STEPS_KEPT = 1000
_MOST_SECONDS_BACK = 60
OTHER_TIMES = "If its frames are evenly spaced, give --ignore-times with --start and --rate."


class Track:
    """It keeps one frame's scores for each span of `every` seconds, so that a week takes a few megabytes."""

    def __init__(self, file: str, every: float) -> None:
        self.file, self._every = file, every
        self.kind: Kind = "elapsed"
        self.offset = 0.0
        self._firsts, self._lasts, self._shares, self._steps = array("d"), array("d"), array("f"), array("d")
        self._latest: float | None = None
        self._leaps = {True: 0.0, False: 0.0}

    def __len__(self) -> int:
        return len(self._firsts)

    def add(self, moment: Moment, shares: Callable[[], np.ndarray]) -> None:
        """`shares` is called only for a frame that is kept."""
        seconds = self._continuing(moment)
        if self._latest is not None and self._every and seconds // self._every == self._latest // self._every:
            self._firsts[-1], self._lasts[-1] = min(self._firsts[-1], seconds), max(self._lasts[-1], seconds)
        else:
            self._firsts.append(seconds)
            self._lasts.append(seconds)
            self._shares.extend(shares())
        self._latest = seconds

    @property
    def step(self) -> float:
        """The usual seconds from one frame to the next."""
        return float(np.median(self._steps)) if self._steps else 1.0

    @property
    def start(self) -> float:
        return min(self._firsts)

    @property
    def end(self) -> float:
        return max(self._lasts) + self.step

    def spans(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Their starts, their ends, and each state's share in them."""
        if min(self._leaps.values()) > _MOST_SECONDS_BACK:
            raise BedsideError(
                f"The times in {self.file} jump back by {min(self._leaps.values()) / 60:.0f} minutes, as when the "
                f"clocks change or a logger restarts. Divide the file there. {OTHER_TIMES}"
            )
        return np.array(self._firsts), np.array(self._lasts) + self.step, np.reshape(self._shares, (len(self), -1))

    def _continuing(self, moment: Moment) -> float:
        seconds = moment.seconds
        if self._latest is None:
            self.kind, self.offset = moment.kind, moment.offset
            return seconds
        if "clock" in (self.kind, moment.kind):  # The nearest such time of day, which passes midnight either way.
            seconds = self._latest + math.remainder(seconds - self._latest, DAY)
        elif moment.kind != self.kind:
            raise BedsideError(f"{self.file} writes its times in more than one way. {OTHER_TIMES}")
        step = seconds - self._latest
        self._leaps[step > 0] = max(self._leaps[step > 0], abs(step))
        if step and len(self._steps) < _STEPS_KEPT:
            self._steps.append(abs(step))
        return seconds
