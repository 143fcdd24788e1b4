"""One bed of a ward, night by night. A night runs from noon to noon, and is done again only if its files change."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date, timedelta
from functools import cached_property
from pathlib import Path, PurePosixPath

from pydantic import BaseModel

from bedside.core.errors import BedsideError
from bedside.core.files import digest, remove, write_text
from bedside.export.inputs import InputFiles
from bedside.export.model import Model
from bedside.media.times import DAY, EPOCH, stamp_in_path
from bedside.media.tree import Tree
from bedside.readers.entry import Entry
from bedside.readers.settings import Source
from bedside.timelines.clock import beginning, place
from bedside.timelines.episodes import Episode, between
from bedside.timelines.night import NOON, Night, Review
from bedside.timelines.scores import require_one_subject, tracks_of
from bedside.timelines.settings import TimelineOptions
from bedside.timelines.states import NO_DATA, States
from bedside.timelines.track import Track

CACHE_FILE = "cache.json"
USUAL_HOURS = (22 * 3600, 6 * 3600)
NO_RECORDING = "No recording."
_MOST_SPANS_KEPT = 200_000


class _File(BaseModel):
    stamp: str
    span: tuple[float, float] | None = None
    """By the ward's clock. A file with neither this nor a problem holds no numbers."""
    problem: str | None = None


class _Cache(BaseModel):
    setup: str
    """A digest of Bedside's version, the model and the options. Nothing that was done under another is kept."""
    files: dict[str, _File] = {}
    nights: dict[str, Night] = {}
    """By a digest of the night and its files."""


@dataclass(frozen=True)
class Bed:
    folder: Path
    out: Path
    model: Path
    source: Source
    options: TimelineOptions
    hours: tuple[int, int] | None
    """The times of day between which every night must be recorded."""
    setup: str
    loose: tuple[str, ...]
    """The files in the ward's own folder, such as a consent register. They hold for every bed."""


@dataclass(frozen=True)
class BedResult:
    nights: dict[date, Night | None]
    """By the day on which each begins. None where the files give no timeline."""
    problems: list[tuple[date | None, str]]
    """Each with its night, or None if it may concern any."""
    done: int = 0

    @cached_property
    def dates(self) -> set[date]:
        return {*self.nights, *(day for day, _ in self.problems if day)}


@dataclass(frozen=True)
class _BedFiles(Tree):
    """A ward's folder without the other beds."""

    bed: str = ""
    loose: tuple[str, ...] = ()

    @cached_property
    def files(self) -> list[str]:
        return sorted([*self.loose, *(f"{self.bed}/{name}" for name in Tree(self.path / self.bed).files)])


def round_of(bed: Bed) -> BedResult:
    try:
        if not Tree(bed.folder).files:
            raise BedsideError(NO_RECORDING)
        return _Round(bed).run()
    except Exception as error:  # Whatever is wrong with one bed, the others must be reported.
        remove(bed.out)
        return BedResult({}, [(None, _explained(error))])


def printable(text: str) -> str:
    """An old file server may give a name that is not UTF-8."""
    return text.encode(errors="backslashreplace").decode()


def night_of(wall_seconds: float) -> date:
    return (EPOCH + timedelta(seconds=wall_seconds - NOON)).date()


class _Round:
    def __init__(self, bed: Bed) -> None:
        self._bed, self._model = bed, Model(bed.model)
        bundle = self._model.bundle
        self._states = States(bundle.classes, bundle.kind, not bed.options.all_classes)
        tree = _BedFiles(bed.folder.parent, bed.source.encoding, bed.folder.name, bed.loose)
        self._inputs = InputFiles.of(tree, bed.source, self._model)
        self._entries = {entry.file: entry for entry in self._inputs.entries if "/" in entry.file}
        self._tracks: dict[str, Track] = {}
        self._reviewed: tuple[list[str], Review] | None = None
        # Enough of the morning to know how long the position at noon has been held.
        self._lead = 2 * 60 * bed.options.turn_every

    def run(self) -> BedResult:
        earlier, cache = self._earlier(), _Cache(setup=self._bed.setup)
        found: dict[str, _File] = {}
        for name, entry in self._entries.items():
            status = (self._bed.folder.parent / name).stat() if self._inputs.tree.size(name) is not None else None
            stamp = digest([status and (status.st_size, status.st_mtime_ns), entry.reason])
            known = earlier.files.get(printable(name))
            found[name] = known if known and known.span and known.stamp == stamp else self._surveyed(entry, stamp)
        cache.files = {printable(name): file for name, file in found.items()}
        spans = {name: file.span for name, file in found.items() if file.span and not file.problem}
        nights: dict[date, Night | None] = {}
        problems = list(self._problems(cache.files))
        for noon in sorted({noon for start, end in spans.values() for noon in _noons(start, end)}):
            files = [name for name, (start, end) in spans.items() if start < noon + DAY and end > noon - self._lead]
            day, key = night_of(noon), digest([noon, [(name, found[name].stamp) for name in files]])
            if not (night := earlier.nights.get(key)):
                remove(self._bed.out / str(day))
                try:
                    night = self._night(self._review(files), noon)
                except BedsideError as error:
                    problems.append((day, str(error)))
            if night:
                cache.nights[key] = night
            nights[day] = night
        write_text(self._bed.out / CACHE_FILE, cache.model_dump_json(), owner_only=True)
        return BedResult(nights, problems, len(cache.nights.keys() - earlier.nights.keys()))

    def _earlier(self) -> _Cache:
        with suppress(OSError, ValueError):
            cache = _Cache.model_validate_json((self._bed.out / CACHE_FILE).read_bytes())
            if cache.setup == self._bed.setup:
                return cache
        return _Cache(setup=self._bed.setup)

    def _scored(self, entry: Entry) -> list[Track]:
        return tracks_of(self._model, replace(self._inputs, entries=[entry]), self._states, self._bed.options)

    def _surveyed(self, entry: Entry, stamp: str) -> _File:
        found = _File(stamp=stamp)
        try:
            for track in self._scored(entry):
                placing = place([track], self._bed.options)
                if placing.clock.kind not in ("instant", "local"):
                    raise BedsideError(f"{entry.file} states no date. Name it after its start, as in 20260314_220000.")
                (shift,), wall = placing.shifts, placing.clock.wall
                found.span = wall(track.start + shift), wall(track.end + shift)
                track.check_order()
                if sum(map(len, self._tracks.values())) < _MOST_SPANS_KEPT:
                    self._tracks[entry.file] = track
        except Exception as error:  # Nor may a file stop the bed's other nights.
            found.problem = printable(_explained(error))
        return found

    def _problems(self, files: dict[str, _File]) -> Iterator[tuple[date | None, str]]:
        """A file with no numbers is a note, unless it is of the same type as the recordings."""
        types = {PurePosixPath(name).suffix.lower() for name, file in files.items() if file.span}
        for name, file in files.items():
            if file.problem or (not file.span and (not types or PurePosixPath(name).suffix.lower() in types)):
                problem = file.problem or f"{name} holds no frames. Put that right, or take it out."
                nights = map(night_of, _noons(*file.span)) if file.span else [self._night_named(name)]
                yield from ((night, problem) for night in nights)

    def _night_named(self, file: str) -> date | None:
        stamp = stamp_in_path(file)
        start = stamp and beginning(stamp if ":" in stamp else f"{stamp} 12:00", self._bed.options.date_order or "dmy")
        return night_of(start.seconds + start.offset) if start else None

    def _review(self, files: list[str]) -> Review:
        if not self._reviewed or self._reviewed[0] != files:
            require_one_subject([self._entries[name] for name in files])
            for name in set(self._reviewed[0] if self._reviewed else ()).difference(files):
                self._tracks.pop(name, None)
            self._tracks |= {name: self._scored(self._entries[name])[0] for name in files if name not in self._tracks}
            self._reviewed = files, Review.of([self._tracks[name] for name in files], self._states, self._bed.options)
        return self._reviewed[1]

    def _night(self, review: Review, noon: float) -> Night | None:
        def after_noon(seconds: float) -> float:
            return noon + seconds - review.clock.offset(noon + seconds - review.clock.offset(noon))

        start, end = after_noon(0), after_noon(DAY)
        episodes = _without_end_gaps(between(review.episodes, start - self._lead, end))
        if not (own := _without_end_gaps(between(episodes, start))):
            return None
        first, last = since, until = own[0].start, own[-1].end
        # What is recorded round the clock has no reason to leave out part of a night.
        if hours := self._bed.hours or (USUAL_HOURS if first == start or last == end else None):
            since = min(first, after_noon((hours[0] - NOON) % DAY))
            until = max(last, after_noon((hours[1] - NOON) % DAY or DAY))
        before = [Episode(since, first, NO_DATA), *own] if since < first else episodes
        padded = between([*before, Episode(last, until, NO_DATA)], -math.inf, until)
        return replace(review, episodes=padded, counted=padded).night(since)


def _noons(start: float, end: float) -> range:
    """Those that begin the nights of a span."""
    return range(int((start - NOON) // DAY * DAY + NOON), math.ceil(end), DAY)


def _without_end_gaps(episodes: Sequence[Episode]) -> list[Episode]:
    recorded = [at for at, each in enumerate(episodes) if not each.is_gap]
    return list(episodes[recorded[0] : recorded[-1] + 1]) if recorded else []


def _explained(error: Exception) -> str:
    if isinstance(error, BedsideError):
        return str(error)
    return f"Unexpected {type(error).__name__}: {error}. Run `bedside timeline` on this bed's files to find out more."
