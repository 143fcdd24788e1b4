"""A ward's beds by nights, worst first."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from importlib.metadata import version
from pathlib import Path
from statistics import median_high, median_low
from typing import Any

from bedside.core.errors import BedsideError, named
from bedside.core.files import digest, file_digest, remove, write_text
from bedside.core.git_exclude import hide_if_in_workspace
from bedside.core.parallel import map_forked
from bedside.core.tables import write_csv
from bedside.export.bundle import BUNDLE_FILE, read_bundle
from bedside.export.lookup import find_export
from bedside.media import table
from bedside.media.times import DAY
from bedside.media.tree import Tree, is_litter
from bedside.readers.settings import FACE_KINDS, Source
from bedside.timelines.bed import USUAL_HOURS, Bed, BedNight, BedResult, printable, round_of
from bedside.timelines.night import NOON
from bedside.timelines.page import templates
from bedside.timelines.states import EMPTY
from bedside.timelines.timeline import PAGE_FILE, destination, split_options, typed
from bedside.timelines.verdict import ON_TIME, WORST_FIRST

TABLE_FILE, BEDS_FOLDER = "rounds.csv", "beds"
NIGHTS_SHOWN = 7
_FULL_NIGHT = timedelta(hours=6)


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
    results = dict(zip((bed.out.name for bed in beds), map_forked(round_of, beds, "beds", 1), strict=True))
    today = max(datetime.now(beds[0].options.timezone).date(), through or date.min)
    if not (through or any(row.night and row.night <= today for each in results.values() for row in each.nights)):
        today = date.max  # If no night has come yet, it is this computer's clock that is wrong.
    nights = _nights({night for each in results.values() for night in each.dates if night <= today}, through)
    rows = [[_cell(bed, result, night, today) for night in nights] for bed, result in results.items()]
    rows = sorted(rows if beds[0].hours else _held_to_usual_hours(rows), key=_urgency)
    found = Rounds({each[0].bed: each for each in rows}, sum(result.done for result in results.values()))
    cells = (cell.model_dump() for each in rows for cell in each)
    write_csv(out / TABLE_FILE, list(BedNight.model_fields), cells, owner_only=True)
    shown = {"title": options.get("title") or "Rounds", "model": read_bundle(beds[0].model).name}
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


def _cell(bed: str, result: BedResult, night: date | None, today: date) -> BedNight:
    row = next((each for each in result.nights if each.night == night), None) or BedNight(bed=bed, night=night)
    problems = [problem for when, problem in result.problems if when in (None, night)]
    if ahead := [each for each in result.dates if each > today]:  # Such a recording may be of any night.
        problem = f"A recording is dated {min(ahead)}, which is yet to come. Set the logger's clock, and take it out."
        problems.insert(0, problem)
    return row.in_doubt(" ".join(problems[:3])) if problems else row


def _held_to_usual_hours(beds: list[list[BedNight]]) -> list[list[BedNight]]:
    """On a ward that records full nights, a logger that stops early or starts late may have missed a turn."""

    def since_midnight(row: BedNight, time: str | None) -> timedelta:
        return datetime.fromisoformat(str(time)).replace(tzinfo=None) - datetime.fromisoformat(str(row.night))

    def held(row: BedNight) -> BedNight:
        interval, last = timedelta(minutes=row.turn_every or 0), since_midnight(row, row.next_turn_due or row.end)
        if since_midnight(row, row.start) > start + interval or last + interval * (row.last_state == EMPTY) < end:
            return row.in_doubt("Less of the night was recorded than is usual on the ward. Check the logger.")
        return row

    if not (recorded := [row for rows in beds for row in rows if row.timeline]):
        return beds
    start = max(median_low(since_midnight(row, row.start) for row in recorded), timedelta(seconds=USUAL_HOURS[0]))
    end = min(median_high(since_midnight(row, row.end) for row in recorded), timedelta(1, USUAL_HOURS[1]))
    is_full = end - start >= _FULL_NIGHT
    return [[held(row) if is_full and row.verdict == ON_TIME else row for row in rows] for rows in beds]


def _urgency(nights: list[BedNight]) -> tuple[object, ...]:
    """By the latest night, then by the week, then by name with `Bed 9` before `Bed 10`."""

    def worst(rows: list[BedNight]) -> tuple[int, float]:
        return min(WORST_FIRST.index(row.verdict) for row in rows), -sum(row.overdue_minutes or 0 for row in rows)

    return worst(nights[:1]), worst(nights[:NIGHTS_SHOWN]), re.sub(r"\d+", lambda n: n[0].zfill(12), nights[0].bed)
