"""Whether a patient was turned in time. It is worked out twice: with all that is not known as relief, and with none."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from bedside.export.model import UNKNOWN
from bedside.timelines.episodes import Episode, joined, seconds_in
from bedside.timelines.states import EMPTY, NOT_KNOWN, side_of

OVERDUE, CANNOT_TELL, ON_TIME = WORST_FIRST = ("overdue", "cannot-tell", "on-time")
# An episode's ends are known only to within the span between scored frames.
_SLACK_SECONDS = 5


@dataclass(frozen=True)
class Turning:
    overdue: list[Episode]
    """At best."""
    possibly_overdue: list[Episode]
    """At worst."""
    turns: list[float]
    due: float | None
    """When the last position must end at worst, if the recording ends in one."""
    steps: Sequence[float] = ()
    """The seconds from each turn to the next of the same night."""
    doubt: str | None = None
    """Why the episodes may not be the whole night, such as a file that cannot be used."""

    @property
    def verdict(self) -> str:
        return OVERDUE if self.overdue else CANNOT_TELL if self.possibly_overdue or self.doubt else ON_TIME


def judge(episodes: Sequence[Episode], limit: float, relief: float) -> Turning:
    """Of one night's episodes. `limit` and `relief` are in seconds."""
    night = joined(
        replace(each, state=UNKNOWN if each.state in NOT_KNOWN else side_of(each.state)) for each in episodes
    )
    positions, hoped = {each.state for each in night} - {UNKNOWN, EMPTY}, _without_pauses(night, relief)
    at_best = _late(held for each in positions for held in _clock(hoped, {each}, limit, relief))
    at_worst = _late(held for each in {*positions, UNKNOWN} for held in _clock(night, {each, UNKNOWN}, limit, relief))
    turns, last = list(_turns(night, relief)), night[-1].state
    lying, not_known = (seconds_in(each for each in night if each.state in states) for states in (positions, {UNKNOWN}))
    if not (turns or at_worst) and lying <= max(relief, not_known):  # Too little was seen for an all-clear.
        return Turning(at_best, [Episode(night[0].start, night[-1].end, UNKNOWN)], [], None)
    due = list(_clock(night, {last, UNKNOWN}, limit, relief))[-1][0] if last in positions else None
    return Turning(at_best, _merged(at_worst), turns, due)


def _clock(night: Sequence[Episode], on: set[str], limit: float, relief: float) -> Iterator[tuple[float, Episode]]:
    """It runs in the states `on`, and restarts after long enough off them. Each such episode, after when it is due."""
    held = off = 0.0
    for episode in night:
        if episode.state in on:
            yield episode.start + limit - held, episode
            held, off = held + episode.seconds, 0
        elif (off := off + episode.seconds) >= relief - _SLACK_SECONDS:
            held = 0


def _late(held: Iterable[tuple[float, Episode]]) -> list[Episode]:
    late = (replace(each, start=max(due, each.start)) for due, each in held if each.end - due > _SLACK_SECONDS)
    return sorted(late, key=lambda each: each.start)


def _without_pauses(night: list[Episode], relief: float) -> list[Episode]:
    """A pause in one position hides no relief if it is shorter than one."""
    filled = list(night)
    for at, (before, pause, after) in enumerate(zip(night, night[1:], night[2:], strict=False), 1):
        if pause.state == UNKNOWN and before.state == after.state and pause.seconds < relief - _SLACK_SECONDS:
            filled[at] = replace(pause, state=before.state)
    return joined(filled)


def _merged(late: list[Episode]) -> list[Episode]:
    """Time that is not known can be late for several positions at once."""
    merged: list[Episode] = []
    for each in late:
        if merged and each.start <= merged[-1].end:
            merged[-1] = replace(merged[-1], end=max(each.end, merged[-1].end))
        else:
            merged.append(each)
    return merged


def _turns(night: Sequence[Episode], relief: float) -> Iterator[float]:
    """When each relief began that was seen to last. The position in which it is complete is the next to be relieved."""
    settled = EMPTY
    for is_unknown, seen in groupby(night, lambda each: each.state == UNKNOWN):
        left_at = None
        for episode in () if is_unknown else seen:
            if settled in (EMPTY, episode.state):
                settled, left_at = episode.state, None
                continue
            left_at = episode.start if left_at is None else left_at
            if episode.end - left_at >= relief - _SLACK_SECONDS:
                yield left_at
                settled, left_at = episode.state, None
