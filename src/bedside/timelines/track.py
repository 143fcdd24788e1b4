"""What was seen through one file, by that file's own times."""

import math
from array import array
from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from zoneinfo import ZoneInfo

import numpy as np

from bedside.core.errors import BedsideError
from bedside.media.times import DAY, EPOCH, Moment, TimeKind
from bedside.timelines.segments import Segment

SLOWEST_STEP_SECONDS = 300
_STEPS_KEPT = 1000
_MOST_SECONDS_BACK = 60
_MOST_FRAMES_AT_ONE_TIME, _MOST_SECONDS_STILL, _FEWEST_TICKS = 30, 300, 3
OTHER_TIMES = "If its frames are evenly spaced, give --ignore-times with --start and --rate."


@dataclass
class _Steps:
    """Those from one frame's time to the next that go one way."""

    count: int = 0
    total: float = 0
    run: float = 0
    """How far the times have gone this way, less what they have since gone back."""
    longest: float = 0

    def add(self, seconds: float) -> None:
        """A step the other way is negative."""
        self.count, self.total = self.count + (seconds > 0), self.total + max(0, seconds)
        self.run = max(0, self.run + seconds)
        self.longest = max(self.longest, self.run)


def zoned(moment: Moment, zone: ZoneInfo | None, near: float | None = None) -> Moment:
    """A wall clock's time as an instant. In the hour that comes twice, it is the one that is `near`."""
    if not zone or moment.kind != "local":
        return moment
    wall = EPOCH + timedelta(seconds=moment.seconds)
    offsets = [(zone.utcoffset(wall.replace(fold=fold)) or timedelta()).total_seconds() for fold in (0, 1)]
    offset = min(offsets, key=lambda each: abs(moment.seconds - each - (near or 0)))
    return Moment(moment.seconds - offset, "instant", offset)


class Track:
    """It keeps what one frame shows for each span of `every` seconds, so that a week takes a few megabytes."""

    def __init__(
        self, file: str, every: float, step: float | None = None, began: str | None = None, zone: ZoneInfo | None = None
    ) -> None:
        """`step` is given where it is known. `began` is the date or time that the file's header or name states."""
        self.file, self.began, self._every, self._step, self._zone = file, began, every, step, zone
        self.note: str | None = None
        self.kind: TimeKind = "elapsed"
        self.seen: list[str | Segment] = []
        """For each span its state, or the segment of a mat whose state the rest of the night will show."""
        self.scores = array("d")
        """For each frame of a video, its expected score on a scale, or NaN."""
        self._firsts, self._lasts, self._steps, self._offsets = array("d"), array("d"), array("d"), array("f")
        self._latest: float | None = None
        self._frames = self._still = self._longest_still = 0
        self._forwards, self._backwards = _Steps(), _Steps()

    def __len__(self) -> int:
        return len(self._firsts)

    def add(self, moment: Moment, see: Callable[[], str | Segment] = str) -> None:
        """`see` is called only for a frame that is kept."""
        moment = zoned(moment, self._zone, self._latest)
        seconds = self._continuing(moment)
        if self._latest is not None and self._every and seconds // self._every == self._latest // self._every:
            self._firsts[-1], self._lasts[-1] = min(self._firsts[-1], seconds), max(self._lasts[-1], seconds)
        else:
            self._firsts.append(seconds)
            self._lasts.append(seconds)
            self._offsets.append(moment.offset)
            self.seen.append(see())
        self._latest, self._frames = seconds, self._frames + 1

    @property
    def step(self) -> float:
        """The seconds that a frame stands for: those from one to the next as a rule, up to a limit."""
        return min(float(np.median(self._steps or 1)) if self._step is None else self._step, SLOWEST_STEP_SECONDS)

    @property
    def start(self) -> float:
        return min(self._firsts)

    @property
    def end(self) -> float:
        return max(self._lasts) + self.step

    def zones(self) -> list[Moment]:
        """The first moment at each offset from UTC."""
        order = np.argsort(self._firsts)
        changes = order[np.diff(np.array(self._offsets)[order], prepend=np.nan) != 0]
        return [Moment(self._firsts[index], self.kind, self._offsets[index]) for index in changes]

    def spans(self) -> tuple[np.ndarray, np.ndarray]:
        """Their starts and their ends."""
        self.check_order()
        return np.array(self._firsts), np.array(self._lasts) + self.step

    def check_order(self) -> None:
        """A file may have its newest frame first."""
        usual, contrary = sorted([self._forwards, self._backwards], key=lambda steps: -steps.count)
        if contrary.longest > _MOST_SECONDS_BACK:
            raise BedsideError(
                f"The times in {self.file} jump back by {contrary.longest / 60:.0f} minutes, as when the clocks change "
                "or a logger restarts. Give --timezone if, and only if, the logger follows summer time. Otherwise "
                f"divide the file there, and make a timeline of each part. {OTHER_TIMES}"
            )
        if self._frames > _MOST_FRAMES_AT_ONE_TIME and contrary.total >= 0.8 * usual.total:
            raise BedsideError(f"The times in {self.file} do not advance, so they are not a clock's. {OTHER_TIMES}")
        # A clock that shows only minutes gives many frames each time, but about as many every time.
        ticks, still = usual.count + contrary.count, self._longest_still
        frames_a_step = (self._frames - still) / (ticks + 1)
        if ticks < _FEWEST_TICKS:  # Too few to show how many. A frame a second is allowed, and any before a tick.
            frames_a_step, still = max(frames_a_step, self.step), self._still
        if ticks and still > frames_a_step * max(3, _MOST_SECONDS_STILL / (self.step or 1)):
            raise BedsideError(f"The clock of {self.file} stops for {still:,} frames. {OTHER_TIMES}")

    def _continuing(self, moment: Moment) -> float:
        seconds = moment.seconds
        if self._latest is None:
            self.kind = moment.kind
            return seconds
        if "clock" in (self.kind, moment.kind):  # The nearest such time of day, which passes midnight either way.
            seconds = self._latest + math.remainder(seconds - self._latest, DAY)
        elif moment.kind != self.kind:
            raise BedsideError(f"{self.file} writes its times in more than one way. {OTHER_TIMES}")
        step = seconds - self._latest
        self._still = 0 if step else self._still + 1
        self._longest_still = max(self._longest_still, self._still)
        self._forwards.add(step)
        self._backwards.add(-step)
        if step and len(self._steps) < _STEPS_KEPT:
            self._steps.append(abs(step))
        return seconds
