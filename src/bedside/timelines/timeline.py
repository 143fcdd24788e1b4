"""From a model and a night's recording to its timeline's files."""

import json
import os
import re
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Any
from zoneinfo import available_timezones

from bedside.core.errors import BedsideError
from bedside.core.files import PARTIAL_PREFIX, whole_folder, write_text
from bedside.core.git_exclude import hide_if_in_workspace
from bedside.core.settings import Settings, checked
from bedside.core.tables import write_csv
from bedside.export.inputs import InputFiles
from bedside.export.model import Model
from bedside.readers.settings import Source
from bedside.timelines.clock import given_start
from bedside.timelines.night import Night, Review
from bedside.timelines.page import page
from bedside.timelines.scores import tracks_of
from bedside.timelines.settings import TimelineOptions
from bedside.timelines.states import States

EPISODES_FILE, OVERDUE_FILE, SUMMARY_FILE, PAGE_FILE = "episodes.csv", "overdue.csv", "summary.json", "index.html"
SCORES_FILE = "scores.csv"
_EARLIER_FILES = {EPISODES_FILE, OVERDUE_FILE, PAGE_FILE}


def timeline(
    model: str | Path, path: str | Path, out: str | Path, *, basis: str | Path | None = None, **options: Any
) -> Night:
    """Write a night's `episodes.csv`, `overdue.csv`, `summary.json` and `index.html` into `out`, and return the night.

    `path` is a mat recording, a video, or a folder or zip file of them. The keywords are the options of
    `bedside timeline`, such as `start="2026-03-14T22:00"`, `rate=1`, `turn_every=120` and `head="bottom"`.
    """
    own, reading = split_options(options)
    out = destination(out, "a timeline", _EARLIER_FILES, {SUMMARY_FILE, SCORES_FILE})
    loaded = Model(model, basis)
    loaded.check_patient(own.patient)
    inputs = InputFiles.at(Path(path), typed(Source, kind=loaded.bundle.kind, **reading), loaded)
    inputs.entries[:] = [each for each in inputs.entries if (inputs.tree.folder / each.file).resolve().parent != out]
    states = States(loaded.bundle.classes, loaded.bundle.kind, not own.all_classes, loaded.scale)
    if not (tracks := tracks_of(loaded, inputs, states, own)):
        raise BedsideError("There is no recording here that this model takes. Check the path, model and --encoding.")
    night = Review.of(tracks, states, own).night()
    write_timeline(night, loaded.bundle.name, out)
    hide_if_in_workspace(out)
    return night


def is_written(night: Night, out: Path) -> bool:
    with suppress(OSError, ValueError):
        return (out / PAGE_FILE).exists() and json.loads((out / SUMMARY_FILE).read_bytes()) == night.summary()
    return False


def write_timeline(night: Night, model: str, out: Path) -> None:
    with whole_folder(out, owner_only=True) as folder:
        columns = "start", "end", "minutes", "state"
        write_csv(folder / EPISODES_FILE, columns, night.rows(night.episodes), owner_only=True)
        write_csv(folder / OVERDUE_FILE, ("start", "end", "state"), night.rows(night.overdue), owner_only=True)
        if night.scale:
            scores = [{"time": night.clock.text(each.start), "expected": each.score} for each in night.readings]
            write_csv(folder / SCORES_FILE, ("time", "expected"), scores, owner_only=True)
        write_text(folder / SUMMARY_FILE, json.dumps(night.summary(), indent=2) + "\n", owner_only=True)
        write_text(folder / PAGE_FILE, page(night, model), owner_only=True)


def split_options(options: dict[str, Any]) -> tuple[TimelineOptions, dict[str, Any]]:
    """A timeline's own, and the others, which say how to read the files."""
    if (zone := options.get("timezone")) and str(zone) not in available_timezones():
        raise BedsideError(f"Unknown time zone '{zone}'. Give --timezone a name such as Europe/Oslo.")
    own = typed(
        TimelineOptions, **{key: value for key, value in options.items() if key in TimelineOptions.model_fields}
    )
    if own.start:
        given_start(own.start)
    return own, {key: value for key, value in options.items() if key not in TimelineOptions.model_fields}


def typed(section: type[Settings], **keys: object) -> Settings:
    """A problem names the option as it is typed, as the timeline's other errors do."""
    try:
        return checked(section, **keys)
    except BedsideError as error:
        text = re.sub(r"(?m)^(\w+)[\w.]*:", lambda key: f"--{key[1].replace('_', '-')}:", str(error))
        raise BedsideError(text) from None


def destination(given: str | Path, what: str, always: set[str], sometimes: Collection[str]) -> Path:
    """An earlier output, known by the names in it, may be replaced. Anything else may be someone's recording."""
    # The folder that is checked must be the one that is replaced, whatever links or `..` lead to it.
    out = Path(os.path.realpath(given))
    if any(os.path.lexists(each) and not each.is_dir() for each in (out, *out.parents)):
        raise BedsideError(f"No folder can be made at {out}. Name a new folder.")
    names = {path.name for path in out.glob("*") if not path.name.startswith(PARTIAL_PREFIX)}
    if (names and names.difference(sometimes) != always) or out.is_mount():
        raise BedsideError(f"{out} holds something other than {what}, or is a drive. Name a new folder.")
    if out == Path.cwd().resolve():
        raise BedsideError("OUT is replaced, so it cannot be the current folder. Name a new folder.")
    return out
