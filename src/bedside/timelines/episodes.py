"""States over time, smoothed into episodes."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from bedside.core.scale import Scale
from bedside.timelines.evidence import states_of
from bedside.timelines.states import NO_DATA, NOT_KNOWN
from bedside.timelines.track import SLOWEST_STEP_SECONDS, Track

# A pause this long or as long as an episode, and this many times the usual step, is a gap in the recording.
LEAST_GAP_SECONDS, LEAST_GAP_STEPS = 30, 3
# Passing an unknown moment off as a class is worse than mistaking one class for another.
_WEIGHT_OF_THE_UNKNOWN = 2
_STEADY_PAUSES, _LONGEST_BAD_SECONDS = 5, 180


@dataclass(frozen=True, slots=True)
class Episode:
    start: float
    end: float
    state: str
    is_gap: bool = False
    """Nothing was recorded."""

    @property
    def seconds(self) -> float:
        return self.end - self.start


def unsmoothed(tracks: Sequence[Track], shifts: Sequence[float], shortest: float) -> Iterator[Episode]:
    """One for each span of each track, with no break from the first frame to the end of the last."""
    starts, ends = np.hstack([np.add(track.spans(), shift) for track, shift in zip(tracks, shifts, strict=True)])
    order = np.argsort(starts, kind="stable")
    starts, ends = starts[order], ends[order]
    steps = np.repeat([track.step for track in tracks], list(map(len, tracks)))[order]
    if len(starts) > 2:
        slower = _steady(starts[1:] - ends[:-1])
        steps, ends = steps + slower, ends + slower
    longest = np.clip(LEAST_GAP_STEPS * steps[:-1], min(LEAST_GAP_SECONDS, shortest), SLOWEST_STEP_SECONDS)
    is_gap = np.append(starts[1:] - ends[:-1] > longest, False)
    ends[:-1] = np.where(is_gap[:-1], ends[:-1], starts[1:])
    seen = [each for track in tracks for each in track.seen]
    for at, state in enumerate(states_of([seen[span] for span in order])):
        yield Episode(float(starts[at]), float(ends[at]), state)
        if is_gap[at]:
            yield Episode(float(ends[at]), float(starts[at + 1]), NO_DATA, is_gap=True)


def bridged(spans: Iterable[Episode]) -> list[Episode]:
    """A few bad frames amid one state are a pause like any other that is too short to be a gap."""
    groups = (list(run) for _, run in groupby(spans, lambda each: (each.state, each.is_gap)))
    runs = [(replace(run[0], end=run[-1].end), len(run)) for run in groups]
    found = [episode for episode, _ in runs]
    for at, (bad, frames) in enumerate(runs[1:-1], 1):
        is_brief = frames <= LEAST_GAP_STEPS and bad.seconds <= _LONGEST_BAD_SECONDS
        if is_brief and bad.state == NO_DATA and not bad.is_gap and found[at - 1].state == found[at + 1].state:
            found[at] = replace(bad, state=found[at - 1].state)
    return found


def smoothed(
    episodes: Iterable[Episode], shortest: float, kept: Sequence[str] = (), scale: Scale | None = None
) -> list[Episode]:
    """Gaps and the states that are `kept` stay, however short."""
    found: list[Episode] = []
    for stays, group in groupby(episodes, lambda each: each.is_gap or each.state in kept):
        run = list(group)
        # An episode costs two changes, so one that is shorter than `shortest` never pays.
        found += run if stays else _cheapest(joined(run), shortest / 2, scale)
    return joined(found, but_gaps=True)


def joined(episodes: Iterable[Episode], but_gaps: bool = False) -> list[Episode]:
    """Neighbours in one state become one."""
    found: list[Episode] = []
    for _, run in groupby((e for e in episodes if e.seconds > 0), lambda each: (each.state, but_gaps and each.is_gap)):
        first, *rest = run
        found.append(replace(first, end=rest[-1].end) if rest else first)
    return found


def between(episodes: Iterable[Episode], start: float, end: float = math.inf) -> list[Episode]:
    inside = (each for each in episodes if each.end > start and each.start < end)
    return [replace(each, start=max(start, each.start), end=min(end, each.end)) for each in inside]


def seconds_in(episodes: Iterable[Episode]) -> float:
    return sum(each.seconds for each in episodes)


def _steady(pauses: np.ndarray) -> np.ndarray:
    """The part of the pause after each span that recurs several times in a row, and so is the logger's own pace."""
    width = min(len(pauses), _STEADY_PAUSES)
    least = sliding_window_view(pauses, width).min(axis=1)
    steady = sliding_window_view(np.pad(least, (width - 1, width), "edge"), width).max(axis=1)
    return np.where(steady > SLOWEST_STEP_SECONDS, 0, steady.clip(0))


def _cheapest(episodes: list[Episode], change: float, scale: Scale | None) -> list[Episode]:
    """Viterbi's algorithm. Each second in a state other than the one seen costs one, and any change costs `change`.

    On a scale a second costs one for each half of the scale that it is off, so that wavering high scores add up.
    """
    halves = dict(zip(scale.levels, (2 * scale.values / scale.span).tolist(), strict=True)) if scale else {}

    def apart(one: str, other: str) -> float:
        return abs(halves[one] - halves[other]) if one in halves and other in halves else one != other

    totals, steps = dict.fromkeys((each.state for each in episodes), 0.0), []
    for episode in episodes:
        best = min(totals, key=totals.__getitem__)
        changed = totals[best] + change
        steps.append((best, {state for state, total in totals.items() if total < changed}))
        cost = episode.seconds * (_WEIGHT_OF_THE_UNKNOWN if episode.state in NOT_KNOWN else 1)
        totals = {state: min(total, changed) + cost * apart(state, episode.state) for state, total in totals.items()}
    path, state = [], min(totals, key=totals.__getitem__, default="")
    for episode, (best, staying) in zip(reversed(episodes), reversed(steps), strict=True):
        path.append(replace(episode, state=state))
        state = state if state in staying else best
    return path[::-1]
