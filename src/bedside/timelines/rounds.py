"""A ward's beds by nights, worst first."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta
from importlib.metadata import version
from pathlib import Path
from statistics import median_high, median_low
from typing import Any

from pydantic import BaseModel

from bedside.core.errors import BedsideError, named
from bedside.core.files import digest, file_digest, remove, write_text
from bedside.core.git_exclude import hide_if_in_workspace
from bedside.core.parallel import map_forked
from bedside.core.tables import write_csv
from bedside.export.bundle import BUNDLE_FILE, read_bundle
from bedside.export.lookup import find_export
from bedside.media import table
from bedside.media.times import DAY, EPOCH
from bedside.media.tree import Tree, is_litter
from bedside.readers.settings import FACE_KINDS, Source
from bedside.timelines.bed import NO_RECORDING, USUAL_HOURS, Bed, BedResult, printable, round_of
from bedside.timelines.night import NOON, Night
from bedside.timelines.page import handover, templates
from bedside.timelines.states import EMPTY, NO_DATA
from bedside.timelines.timeline import PAGE_FILE, destination, is_written, split_options, typed, write_timeline
from bedside.timelines.verdict import CANNOT_TELL, ON_TIME, WORST_FIRST

TABLE_FILE, BEDS_FOLDER = "rounds.csv", "beds"
NIGHTS_SHOWN = 7
_FULL_NIGHT_SECONDS = 6 * 3600


class BedNight(BaseModel):
    """A row of rounds.csv."""

    bed: str
    night: date | None
    """The day on which it begins."""
    verdict: str = CANNOT_TELL
    overdue_minutes: float | None = None
    possibly_overdue_minutes: float | None = None
    recorded_minutes: float | None = None
    turn_every: float | None = None
    start: str | None = None
    end: str | None = None
    last_state: str | None = None
    next_turn_due: str | None = None
    note: str = NO_RECORDING
    timeline: str | None = None
    """Its page, within OUT."""


@dataclass(frozen=True)
class Rounds:
    beds: dict[str, list[BedNight]]
    """The worst bed first, and each one's latest night first."""
    done: int
    """How many nights of beds were new or changed."""

    def counts(self) -> dict[str, int]:
        """Of beds, by their verdict on the latest night."""
        return {verdict: sum(nights[0].verdict == verdict for nights in self.beds.values()) for verdict in WORST_FIRST}


def rounds(
    model: str | Path, path: str | Path, out: str | Path, *, through: date | None = None, **options: Any
) -> Rounds:
    """Bring `index.html`, `rounds.csv` and each night's timeline in `out` up to date. Each folder in `path` is a bed.

    `through` is a night that must be reported even if no bed recorded it. The other keywords are the options of
    `bedside rounds`, such as `intervals="beds.csv"`, `hours="22:00-06:00"` and `grid=[64, 32]`.
    """
    beds = beds_of(model, Path(path), Path(out), **options)
    out = beds[0].out.parents[1]
    out.mkdir(parents=True, exist_ok=True, mode=0o700)
    (out / TABLE_FILE).touch(0o600)  # So that the folder is known for ours if this run is stopped.
    (out / BEDS_FOLDER).mkdir(exist_ok=True, mode=0o700)
    hide_if_in_workspace(out)
    for gone in set((out / BEDS_FOLDER).iterdir()) - {bed.out for bed in beds}:
        remove(gone)
    results, name = list(map_forked(round_of, beds, "beds", 1)), read_bundle(beds[0].model).name
    today = max(datetime.now(beds[0].options.timezone).date(), through or date.min)
    if not (through or any(day <= today for each in results for day in each.nights)):
        today = date.max  # If no night has come yet, it is this computer's clock that is wrong.
    nights = _nights({day for each in results for day in each.dates if day <= today}, through)
    usual, rows = None if beds[0].hours else _usual_hours(results, today), []
    for bed, result in zip(beds, results, strict=True):
        rows.append([_reported(bed, result, day, _doubt(result, day, today, usual), name) for day in nights])
        for stale in set(bed.out.glob("*/")) - {bed.out / str(row.night) for row in rows[-1] if row.timeline}:
            remove(stale)
    rows.sort(key=_urgency)
    found = Rounds({each[0].bed: each for each in rows}, sum(result.done for result in results))
    cells = (cell.model_dump() for each in rows for cell in each)
    write_csv(out / TABLE_FILE, list(BedNight.model_fields), cells, owner_only=True)
    shown = {"title": options.get("title") or "Rounds", "model": name}
    page = templates().get_template("rounds.html").render(shown, rounds=found, nights=nights, width=NIGHTS_SHOWN)
    write_text(out / PAGE_FILE, page, owner_only=True)
    return found


def beds_of(
    model: str | Path,
    path: Path,
    out: Path,
    intervals: str | Path | Mapping[str, float] | None = None,
    hours: str | None = None,
    **options: Any,
) -> list[Bed]:
    """It checks all that was asked for, and writes nothing."""
    own, reading = split_options(options)
    litter = (each.name for each in out.glob("*") if each.is_file() and is_litter(each.name))
    out = destination(out, "rounds", {TABLE_FILE}, {BEDS_FOLDER, PAGE_FILE, *litter})
    bundle = read_bundle(export := find_export(model))
    if bundle.kind in FACE_KINDS or bundle.experiment.ordered:
        raise BedsideError("Rounds are about turning, and this model reads faces or scores. Give a model of postures.")
    folders = sorted(each for each in path.glob("*/") if not is_litter(f"{each.name}/") and each.resolve() != out)
    if not folders:
        raise BedsideError(f"{path} has no folders. Put each bed's recordings in a folder named after the bed.")
    if any(out.is_relative_to(each.resolve()) or each.resolve().is_relative_to(out) for each in folders):
        raise BedsideError("OUT and a bed's folder lie one inside the other. Name a new folder.")
    source, span = typed(Source, kind=bundle.kind, **reading), _hours(hours) if hours else None
    if isinstance(intervals, Mapping):
        file, minutes = None, _intervals(list(intervals.items()), folders)
    else:
        file = Path(intervals).resolve() if intervals else None
        minutes = _intervals(_listed(file), folders) if file else {}
    in_ward = (each for each in path.iterdir() if each.is_file() and not is_litter(each.name))
    loose = tuple(each.name for each in in_ward if each.resolve() != file)
    setup = [version("bedside"), file_digest(export / BUNDLE_FILE), source.model_dump(mode="json"), span]

    def bed(folder: Path) -> Bed:
        name = printable(folder.name)
        its = own.model_copy(update={"title": name, "turn_every": minutes.get(folder, own.turn_every)})
        key = digest([setup, its.model_dump(mode="json")])
        return Bed(folder, out / BEDS_FOLDER / name, export, source, its, span, key, loose)

    return list(map(bed, folders))


def _hours(text: str) -> tuple[int, int]:
    time = r"\s*([01]?\d|2[0-3]):([0-5]\d)\s*"
    if match := re.fullmatch(f"{time}[-–]{time}", text):
        start, end = (3600 * int(match[at]) + 60 * int(match[at + 1]) for at in (1, 3))
        if (start - NOON) % DAY < ((end - NOON) % DAY or DAY):
            return start, end
    raise BedsideError(f"--hours is '{text}'. Give a span between one noon and the next, such as 22:00-06:00.")


def _listed(file: Path) -> list[tuple[str, object]]:
    """Each bed and its interval. One with none goes by --turn-every."""
    if not file.is_file():
        raise BedsideError(f"--intervals is {file}, which is not a file. Check the path.")
    if not (rows := list(table.rows(Tree(file), file.name, {"bed", "minutes"}.issubset))):
        raise BedsideError(f"{file.name} needs the columns bed and minutes, and a row such as: Bed 4,180")
    return [(row.cells["bed"], row.cells["minutes"]) for row in rows if row.cells["minutes"]]


def _intervals(listed: list[tuple[str, object]], folders: list[Path]) -> dict[Path, float]:
    """Of a bed that is listed twice, the shorter."""
    found: dict[Path, float] = {}
    beds = {folder.name: folder for folder in folders}
    folded = {name.casefold(): folder for name, folder in beds.items()}
    for name, cell in listed:
        if not (minutes := re.fullmatch(r"([1-9]\d{0,3})([.,]0+)?(\s*min\w*)?", str(cell), re.IGNORECASE)):
            raise BedsideError(f"The interval of '{name}' is '{cell}'. Write whole minutes, such as 180.")
        folder = beds.get(name) or folded.get(str(name).casefold()) or named(beds, name, "bed")
        found[folder] = min(float(minutes[1]), found.get(folder, math.inf))
    return found


def _nights(dates: set[date], through: date | None) -> list[date | None]:
    """The latest first: those that any bed has, and any missing among the last week's."""
    if not (nights := set(filter(None, [*dates, through]))):
        return [None]
    week = (max(nights) - timedelta(days) for days in range(NIGHTS_SHOWN))
    return [*sorted(nights.union(night for night in week if night > min(nights)), reverse=True)]


def _usual_hours(results: list[BedResult], today: date) -> tuple[float, float] | None:
    """Those of 22:00 to 06:00 that the ward usually records, if they make a full night."""
    nights = [(night, day) for each in results for day, night in each.nights.items() if night and day <= today]
    if not nights:
        return None
    start = max(median_low(_hour(night, day, night.episodes[0].start) for night, day in nights), USUAL_HOURS[0])
    end = min(median_high(_hour(night, day, night.episodes[-1].end) for night, day in nights), DAY + USUAL_HOURS[1])
    return (start, end) if end - start >= _FULL_NIGHT_SECONDS else None


def _hour(night: Night, day: date, seconds: float) -> float:
    """What the ward's clock shows, in seconds since that day began."""
    return round(night.clock.wall(seconds)) - (day - EPOCH.date()).total_seconds()


def _doubt(result: BedResult, day: date | None, today: date, usual: tuple[float, float] | None) -> str | None:
    """All that stands against an all-clear, and that the night's own episodes do not show."""
    problems = [problem for when, problem in result.problems if when in (None, day)]
    if ahead := [each for each in result.dates if each > today]:  # Such a recording may be of any night.
        problem = f"A recording is dated {min(ahead)}, which is yet to come. Set the logger's clock, and take it out."
        problems.insert(0, problem)
    if usual and day and (night := result.nights.get(day)) and _falls_short(night, day, *usual):
        problems.append("Less of the night was recorded than is usual on the ward. Check the logger.")
    return printable(" ".join(problems[:3])) or None


def _falls_short(night: Night, day: date, start: float, end: float) -> bool:
    """Whether a logger that started late or stopped early may have missed an overdue turn."""
    if not night.turning or night.verdict != ON_TIME:
        return False
    interval, last = 60 * night.options.turn_every, night.episodes[-1]
    due = _hour(night, day, night.turning.due or last.end) + interval * (last.state == EMPTY)
    return _hour(night, day, night.episodes[0].start) > start + interval or due < end


def _reported(bed: Bed, result: BedResult, day: date | None, doubt: str | None, model: str) -> BedNight:
    """The row, and the timeline that it links to. Both are made from one night, so that they give one verdict."""
    if not (day and (night := result.nights.get(day)) and night.turning):
        return BedNight(bed=bed.out.name, night=day, note=doubt or NO_RECORDING)
    night, folder = replace(night, turning=replace(night.turning, doubt=doubt)), bed.out / str(day)
    if not is_written(night, folder):
        write_timeline(night, model, folder)
    return BedNight(
        bed=bed.out.name,
        night=day,
        recorded_minutes=round((night.seconds - night.seconds_in_state.get(NO_DATA, 0)) / 60, 2),
        note=" ".join(filter(None, [handover(night), doubt])),
        timeline=(folder / PAGE_FILE).relative_to(bed.out.parents[1]).as_posix(),
        **night.summary(),
    )


def _urgency(nights: list[BedNight]) -> tuple[object, ...]:
    """By the latest night, then by the week, then by name with `Bed 9` before `Bed 10`."""

    def worst(rows: list[BedNight]) -> tuple[int, float]:
        return min(WORST_FIRST.index(row.verdict) for row in rows), -sum(row.overdue_minutes or 0 for row in rows)

    return worst(nights[:1]), worst(nights[:NIGHTS_SHOWN]), re.sub(r"\d+", lambda n: n[0].zfill(12), nights[0].bed)
