"""The time and memory of a ward's week of rounds, and of the next morning's.

BEDSIDE_DATA=... python benchmarks/rounds.py EXPORT [BEDS]   # of the study `turning`; 20 beds by default
"""

import sys
import tempfile
from pathlib import Path

from measuring import print_table, run
from nights import write_nights


def main(folder: Path, export: str, beds: str = "20") -> None:
    """Eight hours a night, at a frame every five seconds."""
    rows = []
    for name, days in {"A week": range(7), "The next morning": [7], "Again, with nothing new": []}.items():
        for day in days:
            write_nights(night := folder / f"{day}.csv", 1, 5, day)
            for bed in range(int(beds)):
                (link := folder / f"ward/Bed {bed + 1}/{night.name}").parent.mkdir(parents=True, exist_ok=True)
                link.hardlink_to(night)
        cost = run("bedside", "rounds", Path(export).resolve(), "ward", "out", "--grid", "64x32", folder=folder)
        rows.append([name, len(days) * int(beds), f"{cost.cpu_seconds:.1f}", f"{cost.peak_megabytes:.0f}"])
    print_table(["Rounds", "New nights", "CPU seconds", "Peak MB"], rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), *sys.argv[1:])
