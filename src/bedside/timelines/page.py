"""A timeline as one page that needs no other file, and holds no picture of a person."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, partial
from itertools import groupby
from statistics import fmean

from jinja2 import Environment, PackageLoader, StrictUndefined

from bedside.core.scale import Scale
from bedside.timelines.episodes import Episode, seconds_in
from bedside.timelines.night import Night, duration
from bedside.timelines.states import EMPTY, NO_DATA, NOT_KNOWN, UNSEEN
from bedside.timelines.verdict import CANNOT_TELL, ON_TIME, OVERDUE

VERDICTS = {OVERDUE: "Overdue", CANNOT_TELL: "Cannot tell", ON_TIME: "On time"}
_WORDS = {EMPTY: "out of bed", NO_DATA: "no data", UNSEEN: "not seen"}
_LYING = {"left": "on the left", "right": "on the right", "supine": "on the back", "unknown": "position unknown"}
# Okabe and Ito's, less the vermilion that marks an overdue turn. Each state also has a lane of its own.
_COLOURS = ("#0072b2", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#6b5b95")
_LONGEST_ROW_SECONDS = 25 * 3600
_TICK_SECONDS = (1, 2, 5, 10, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 14400, 21600)
_MOST_TICKS, _MOST_COLUMNS = 5, 240


@dataclass(frozen=True)
class _Row:
    """A stretch of the band. Places are in percent of its width."""

    title: str
    ticks: list[tuple[float, str]]
    bars: list[list[tuple[float, float, str]]]
    """For each lane: the left edge, the width, and what a pointer shows."""
    columns: list[list[float]]
    """On a scale: the left edge, the width, and the mean and the highest score in percent of the scale."""


@cache
def templates() -> Environment:
    loader = PackageLoader(__package__, "")
    environment = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.globals |= {"duration": duration, "seconds_in": seconds_in, "verdicts": VERDICTS}
    return environment


def page(night: Night, model: str) -> str:
    first, last, lanes = night.episodes[0].start, night.episodes[-1].end, _lanes(night)
    shown = {
        "title": night.options.title
        or f"{'Position' if night.turning else 'Score' if night.scale else 'Expression'} over time",
        "span": f"{_when(night, first, True)} to {_when(night, last, True)}",
        "zones": _zones(night),
        "handover": handover(night),
        "lanes": lanes,
        "rows": _rows(night, [episodes for _, _, episodes in lanes]),
        "words": partial(_words, night),
        "when": lambda seconds: _when(night, seconds, last - first > _LONGEST_ROW_SECONDS),
    }
    return templates().get_template("page.html").render(shown, night=night, model=model)


def handover(night: Night) -> str:
    """How the recording ends, such as "At 06:00: on the right since 05:05; next turn due 07:05"."""
    last, turning = night.episodes[-1], night.turning
    state = _LYING.get(last.state) or _words(night, last.state)
    line = f"At {_when(night, last.end)}: {state} since {_when(night, last.start)}"
    if not turning:
        return f"{line}."
    for late, words in ((turning.overdue, "still overdue"), (turning.possibly_overdue, "may be overdue")):
        if late and late[-1].end == last.end:
            since = late[-1].start
            for each in reversed(late):  # A shift that was too short to be a relief changed nothing.
                if each.state == late[-1].state and since - each.end < 60 * night.options.relief:
                    since = each.start
            return f"{line}; {words} since {_when(night, since)}."
    return f"{line}." if turning.due is None else f"{line}; next turn due {_when(night, turning.due)}."


def _words(night: Night, state: str) -> str:
    is_number = night.scale and night.scale.is_numeric and state in night.scale.levels
    return f"score {state}" if is_number else _WORDS.get(state, state)


def _zones(night: Night) -> str:
    clock, first, last = night.clock, night.episodes[0].start, night.episodes[-1].end
    if clock.kind == "elapsed":
        return "Times are counted from the start of the recording."
    if clock.kind != "instant":
        return f"Times are {f'in {zone}' if (zone := night.options.timezone) else 'by the recording’s own clock'}."
    changes = [at for at, _ in clock.offsets[1:] if first < at < last]
    offsets = f"{clock.local(first):%Z}" + "".join(
        f", and from {_when(night, at)} {clock.local(at):%Z}" for at in changes
    )
    return f"Times are in {zone} ({offsets})." if (zone := night.options.timezone) else f"Times are in {offsets}."


def _lanes(night: Night) -> list[tuple[str, str, list[Episode]]]:
    """Each one's name, its colour unless it is hatched, and its stretches. A scale's levels are plotted instead."""
    lanes, levels = [], night.scale.levels if night.scale else ()
    for number, state in enumerate(each for each in night.seconds_in_state if each not in levels):
        colour = "" if state in NOT_KNOWN else "#6b7280" if state == EMPTY else _COLOURS[number % len(_COLOURS)]
        lanes.append((_WORDS.get(state, state), colour, [each for each in night.episodes if each.state == state]))
    if turning := night.turning:
        lanes.append(("overdue", "#b43c00", turning.overdue))
        if seconds_in(turning.possibly_overdue) > seconds_in(turning.overdue):
            lanes.append(("may be overdue", "", turning.possibly_overdue))
    return [lane for lane in lanes if lane[2]]


def _rows(night: Night, lanes: list[list[Episode]]) -> list[_Row]:
    first, length = night.episodes[0].start, night.episodes[-1].end - night.episodes[0].start
    width = length if length <= _LONGEST_ROW_SECONDS else 24 * 3600
    tick = next(seconds for seconds in _TICK_SECONDS if width / seconds <= _MOST_TICKS - 2 * (seconds < 60))

    def label(seconds: float) -> str:
        """Short enough for a phone."""
        text = _when(night, seconds)
        return text[:-3] if tick >= 60 and text.count(":") == 2 else text

    def row(left: float) -> _Row:
        def bar(episode: Episode) -> tuple[float, float, str]:
            start, end = max(episode.start, left), min(episode.end, left + width)
            times = f"{_when(night, episode.start)} to {_when(night, episode.end)}"
            return round(100 * (start - left) / width, 3), round(100 * (end - start) / width, 3), times

        local = left + (offset := night.clock.offset(left))
        marks = range(math.ceil(local / tick) * tick, math.floor(local + width) + 1, tick)
        ticks = [(round(100 * (mark - local) / width, 3), label(mark - offset)) for mark in marks]
        bars = [[bar(each) for each in lane if each.end > left and each.start < left + width] for lane in lanes]
        title = f"From {_when(night, left, True)}" if width < length else ""
        return _Row(title, ticks, bars, list(_columns(night, night.scale, left, width)) if night.scale else [])

    return [row(first + number * width) for number in range(math.ceil(round(length / width, 6)))]


def _columns(night: Night, scale: Scale, left: float, width: float) -> Iterator[list[float]]:
    """Frames share a column where they are too many to draw, and its highest score keeps a brief grimace in sight."""
    inside = (each for each in night.readings if left <= each.start < left + width)
    for _, group in groupby(inside, lambda each: (each.start - left) * _MOST_COLUMNS // width):
        starts, ends, scores = zip(*group, strict=True)
        place = (100 * seconds / width for seconds in (starts[0] - left, ends[-1] - starts[0]))
        heights = (100 * (score - scale.values[0]) / scale.span for score in (fmean(scores), max(scores)))
        yield [round(float(each), 2) for each in (*place, *heights)]


def _when(night: Night, seconds: float, with_day: bool = False) -> str:
    """To the second where minutes would be too coarse."""
    is_fine = not night.turning or night.seconds < 600
    if night.clock.kind == "elapsed":
        return night.clock.text(seconds)[: None if is_fine else -3]
    local = night.clock.local(seconds if is_fine else seconds + 30)
    day = f"{local:%a} {local.day} {local:%b %Y}, " if with_day and night.clock.kind != "clock" else ""
    return day + (f"{local:%H:%M:%S}" if is_fine else f"{local:%H:%M}")
