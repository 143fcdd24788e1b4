"""A folder of pictures that leaves Bedside, and the key file that stays behind to say which is which."""

import csv
import secrets
from collections.abc import Iterable
from pathlib import Path

from bedside.core.errors import BedsideError
from bedside.core.tables import write_csv

KEY_COLUMNS = ("source", "output", "status", "reason")


def opaque_name() -> str:
    """Random, so that it follows from nothing. Write files in the order of these names: times and inodes tell order."""
    return secrets.token_hex(10)


def check_destinations(out: Path, key: Path) -> None:
    out, key = out.resolve(), key.resolve()  # As written, `new/../photos` does not exist until `new` has been made.
    if key.is_relative_to(out):
        raise BedsideError(
            "The key file links pictures to their originals, so it cannot go inside OUT. Name another place."
        )
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise BedsideError(f"{out} already holds something. Name a new or empty folder.")
    if out.is_mount():
        raise BedsideError(f"{out} is a mounted drive, which cannot be replaced whole. Name a new folder inside it.")
    if key.exists() and not _links_nothing(key):
        raise BedsideError(f"{key} already exists, and may be the only key to other pictures. Name a new key file.")
    for path in (out, key):
        if not (parent := next(folder for folder in path.parents if folder.exists())).is_dir():
            raise BedsideError(f"{parent} is a file, so nothing can be written inside it. Name another place.")


def write_key(key: Path, entries: Iterable[tuple[str, str | None, str | None]]) -> None:
    """Each entry is a source file, its output if it has one, and the reason or a remark."""
    rows = [
        (source.encode(errors="backslashreplace").decode(), output, "kept" if output else "rejected", reason)
        for source, output, reason in sorted(entries, key=lambda entry: entry[0])
    ]
    write_csv(key, KEY_COLUMNS, [dict(zip(KEY_COLUMNS, row, strict=True)) for row in rows], owner_only=True)


def _links_nothing(key: Path) -> bool:
    """Whether this is empty, or the key of a run that rejected everything."""
    if not key.is_file():
        return False
    with key.open(encoding="utf-8", errors="replace", newline="") as file:
        header = file.readline(200).strip()
        return header in ("", ",".join(KEY_COLUMNS)) and all(row[1:2] == [""] for row in csv.reader(file))
