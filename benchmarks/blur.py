"""`bedside blur` beside deface on London's front photos, start-up included.

Ours writes its default 640 px, and deface the full size.

python -m venv /tmp/deface && /tmp/deface/bin/pip install deface
BEDSIDE_DATA=... python benchmarks/blur.py /tmp/deface/bin/deface
"""

import argparse
import csv
import shutil
import tempfile
from collections import defaultdict
from pathlib import Path

from measuring import Cost, front_photos, print_table, ratio, run, spread

OURS = "bedside blur"


def on_fresh_copies(*command: str | Path, peer: bool) -> tuple[Cost, int]:
    """The cost, and the photos that came out. deface writes beside its inputs, and passes a missed face unblurred."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "in").mkdir()
        for photo in front_photos():
            shutil.copyfile(photo, folder / "in" / photo.name)
        cost = run(*command, folder=folder, peer=peer)
        if peer:
            return cost, len(list(folder.glob("in/*_anonymized.jpg")))
        with (folder / "key.csv").open(encoding="utf-8-sig") as key:
            return cost, sum(bool(row["output"] and not row["reason"]) for row in csv.DictReader(key))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("deface", type=Path, help="the deface program, in an environment of its own")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--skip-defaults", action="store_true", help="leave out deface at full size, which is slow")
    arguments = parser.parse_args()
    deface = arguments.deface.absolute()
    commands = {
        OURS: ["bedside", "blur", "in", "out", "--key", "key.csv"],
        "deface -s 320x320": [deface, "in", "-s", "320x320"],
    } | ({} if arguments.skip_defaults else {"deface": [deface, "in"]})
    seconds, cpu_seconds, written = defaultdict(list), defaultdict(list), defaultdict(list)
    for _ in range(arguments.repeats):
        for name, command in commands.items():
            cost, count = on_fresh_copies(*command, peer=name != OURS)
            seconds[name].append(cost.seconds)
            cpu_seconds[name].append(cost.cpu_seconds)
            written[name].append(count)
    print_table(
        ["Command", "Seconds", "CPU seconds", "Over ours", f"Photos out of {len(front_photos())}"],
        (
            [name, spread(times), spread(cpu_seconds[name]), ratio(times, seconds[OURS]), min(written[name])]
            for name, times in seconds.items()
        ),
    )
