"""The time and memory of a ward's week of rounds, and of the next morning's.

BEDSIDE_DATA=... python benchmarks/rounds.py EXPORT [BEDS]   # of the study `turning`; 20 beds by default
"""

import io
import sys
import tempfile
import zipfile
from pathlib import Path

import numpy as np

from bedside.sources.phantoms.mats import record_empty
from measuring import london, print_table, run
from nights import NIGHT

STEP_SECONDS = 5


def write_night(path: Path, day: int) -> None:
    """Eight hours of subject 4's recordings, looped, as CSV with a time on each line."""
    moment = np.datetime64("2026-03-14T22:00:00") + 86_400 * day
    with zipfile.ZipFile(london().parent / "pmd.zip") as archive, path.open("w") as file:
        for posture, minutes in NIGHT:
            name = next((name for name in archive.namelist() if name.endswith(f"/S4/{posture}.txt")), None)
            frames = np.loadtxt(io.BytesIO(archive.read(name)))[3:] if name else record_empty(70)
            lines = [",".join(map(str, frame.astype(int).ravel().tolist())) for frame in frames]
            for number in range(60 * minutes // STEP_SECONDS):
                file.write(f"{moment},{lines[number % len(lines)]}\n")
                moment += STEP_SECONDS


def main(folder: Path, export: str, beds: str = "20") -> None:
    rows = []
    for name, days in {"A week": range(7), "The next morning": [7], "Again, with nothing new": []}.items():
        for day in days:
            write_night(night := folder / f"{day}.csv", day)
            for bed in range(int(beds)):
                (link := folder / f"ward/Bed {bed + 1}/{night.name}").parent.mkdir(parents=True, exist_ok=True)
                link.hardlink_to(night)
        cost = run("bedside", "rounds", Path(export).resolve(), "ward", "out", "--grid", "64x32", folder=folder)
        rows.append([name, len(days) * int(beds), f"{cost.cpu_seconds:.1f}", f"{cost.peak_megabytes:.0f}"])
    print_table(["Rounds", "New nights", "CPU seconds", "Peak MB"], rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), *sys.argv[1:])
