"""What a timeline found."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, pairwise
from statistics import fmean, mean
from typing import Any, NamedTuple

import numpy as np

from bedside.core.scale import Scale
from bedside.export.model import UNKNOWN
from bedside.export.recordings import OTHER_MAT
from bedside.media.times import DAY
from bedside.timelines.clock import Clock, place
from bedside.timelines.episodes import Episode, between, bridged, joined, seconds_in, smoothed, unsmoothed
from bedside.timelines.settings import TimelineOptions
from bedside.timelines.states import NO_DATA, NOT_KNOWN, UNSEEN, States
from bedside.timelines.track import Track
from bedside.timelines.verdict import Turning, judge

SUMMARY_VERSION = 1
SHORTEST_POSTURE, SHORTEST_EXPRESSION = 60, 5
NOON = DAY / 2
_SHORTEST_DAY, _LONGEST_DAY = 6 * 3600, 23 * 3600
_ADVICE = {
    UNKNOWN: f"The model is unsure of most frames. {OTHER_MAT}",
    NO_DATA: "Most of the recording is no-data. Check the mat or camera, and its logger.",
    UNSEEN: "The patient was mostly not seen; `bedside predict` says why. Among several people, give --patient PHOTO.",
}


class Reading(NamedTuple):
    """The expected score of a frame in which the face was read."""

    start: float
    end: float
    score: float


@dataclass(frozen=True)
class Night:
    clock: Clock
    episodes: list[Episode]
    seconds_in_state: dict[str, float]
    """For expressions, before smoothing. The day between two nights is left out."""
    turning: Turning | None
    """None for expressions and scores."""
    options: TimelineOptions
    note: str | None = None
    scale: Scale | None = None
    readings: Sequence[Reading] = ()

    @property
    def seconds(self) -> float:
        return sum(self.seconds_in_state.values())

    @property
    def seconds_not_known(self) -> float:
        return sum(self.seconds_in_state.get(state, 0) for state in NOT_KNOWN)

    @property
    def overdue(self) -> list[Episode]:
        return self.turning.overdue if self.turning else []

    @property
    def verdict(self) -> str | None:
        return self.turning.verdict if self.turning else None

    @property
    def seconds_between_turns(self) -> float | None:
        return mean(self.turning.steps) if self.turning and self.turning.steps else None

    def rows(self, episodes: list[Episode]) -> list[dict[str, str | float]]:
        text = self.clock.text
        return [
            {"start": text(each.start), "end": text(each.end), "state": each.state, "minutes": _minutes(each.seconds)}
            for each in episodes
        ]

    def summary(self) -> dict[str, Any]:
        text, last = self.clock.text, self.episodes[-1]
        summary = {
            "version": SUMMARY_VERSION,
            "start": text(self.episodes[0].start),
            "end": text(last.end),
            "minutes": {state: _minutes(seconds) for state, seconds in self.seconds_in_state.items()},
            "last_state": last.state,
            "last_since": text(last.start),
        }
        if self.scale:
            scores, seconds = [each.score for each in self.readings], [each.end - each.start for each in self.readings]
            summary["mean_score"] = round(fmean(scores, seconds), 2) if scores else None
            summary["highest_score"] = round(max(scores), 2) if scores else None
        if turning := self.turning:
            summary |= {
                "verdict": turning.verdict,
                "overdue_minutes": _minutes(seconds_in(turning.overdue)),
                "possibly_overdue_minutes": _minutes(seconds_in(turning.possibly_overdue)),
                "turns": len(turning.turns),
                "turn_every": self.options.turn_every,
                "next_turn_due": None if turning.due is None else text(turning.due),
                "doubt": turning.doubt,
            }
        return summary


@dataclass(frozen=True)
class Review:
    """One bed's files on one clock. They may hold several nights."""

    clock: Clock
    episodes: list[Episode]
    counted: list[Episode]
    """Those that make up the totals."""
    states: States
    options: TimelineOptions
    notes: list[str | None]
    readings: Sequence[Reading] = ()

    @classmethod
    def of(cls, tracks: Sequence[Track], states: States, options: TimelineOptions) -> "Review":
        placing, usual = place(tracks, options), SHORTEST_POSTURE if states.of_postures else SHORTEST_EXPRESSION
        shortest, is_mat = usual if options.shortest is None else options.shortest, states.of_a_mat
        spans = unsmoothed(tracks, placing.shifts, shortest)
        raw = joined(bridged(spans) if is_mat else spans, but_gaps=True)
        episodes = smoothed(raw, shortest, () if is_mat else [NO_DATA], states.scale)
        notes = [placing.note, *(track.note for track in tracks)]
        readings = []
        if scale := states.scale:  # A mat is read a stretch at a time, and only the level of each is kept.
            levels = (Reading(each.start, each.end, scale.score_of(each.state)) for each in raw)
            found = levels if is_mat else _readings(tracks, placing.shifts)
            readings = sorted(each for each in found if not math.isnan(each.score))
        return cls(placing.clock, episodes, episodes if states.of_postures else raw, states, options, notes, readings)

    def night(self, since: float = -math.inf) -> Night:
        """What came before `since` counts only towards the time in a position."""
        counted = between((each for each in self.counted if not is_day(each, self.clock)), since)
        totals = {state: seconds_in(each for each in counted if each.state == state) for state in self.states.names}
        recorded = seconds_in(each for each in counted if not each.is_gap)
        gaps = {NO_DATA: sum(totals.values()) - recorded}
        advice = [text for state, text in _ADVICE.items() if totals.get(state, 0) - gaps.get(state, 0) > recorded / 2]
        return Night(
            self.clock,
            joined(between(self.episodes, since)),
            {state: seconds for state, seconds in totals.items() if seconds},
            self._turning(since) if self.states.of_postures else None,
            self.options,
            " ".join(dict.fromkeys(filter(None, [*advice, *self.notes]))) or None,
            self.states.scale,
            [each for each in self.readings if since <= each.start < self.episodes[-1].end],
        )

    def _turning(self, since: float) -> Turning:
        runs = groupby(self.episodes, lambda each: is_day(each, self.clock))
        limit, relief = 60 * self.options.turn_every, 60 * self.options.relief
        nights = [judge(list(run), limit, relief) for skipped, run in runs if not skipped]
        return replace(
            nights[-1],
            overdue=between((each for night in nights for each in night.overdue), since),
            possibly_overdue=between((each for night in nights for each in night.possibly_overdue), since),
            turns=[turn for night in nights for turn in night.turns if turn >= since],
            steps=[after - before for night in nights for before, after in pairwise(night.turns) if before >= since],
        )


def is_day(episode: Episode, clock: Clock) -> bool:
    """A long gap that takes in a noon and no midnight parts two nights. Any other is time that is not known."""
    if not (episode.is_gap and _SHORTEST_DAY <= episode.seconds <= _LONGEST_DAY):
        return False
    start = clock.wall(episode.start) % DAY
    return episode.seconds >= NOON if clock.kind == "elapsed" else start < NOON < start + episode.seconds <= DAY


def _readings(tracks: Sequence[Track], shifts: Sequence[float]) -> Iterator[Reading]:
    for track, shift in zip(tracks, shifts, strict=True):
        yield from map(Reading, *np.add(track.spans(), shift).tolist(), track.scores)


def _minutes(seconds: float) -> float:
    return round(seconds / 60, 2)


def duration(seconds: float) -> str:
    if 0 < seconds < 59.5:
        return f"{seconds:.0f} s"
    if seconds < 600 and round(seconds) % 60:
        return "{} min {:02} s".format(*divmod(round(seconds), 60))
    hours, minutes = divmod(round(seconds / 60), 60)
    return f"{hours} h {minutes:02} min" if hours else f"{minutes} min"
