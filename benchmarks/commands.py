"""Each command beside its Python twin, start-up included, on a small input and a large one.

BEDSIDE_DATA=... python benchmarks/commands.py EXPORT [COMMAND ...]   # EXPORT is any model of a 64 × 32 mat

The photos are London's three-quarter views, and the nights are those of nights.py, at a frame every five seconds.
"""

import shutil
import sys
import tempfile
from pathlib import Path

from measuring import london, print_table, run
from nights import write_nights

SUBJECT = r"(\d+)_\d+\.jpg$"
# Photos of each class, and nights.
SIZES = {"Small": (5, 1), "Large": (102, 10)}
TWINS = {
    "inspect": (["photos"], "inspect('photos')"),
    "blur": (["photos", "out", "--key", "key.csv"], "blur('photos', 'out', key='key.csv')"),
    "predict": (["builtin", "photos", "--csv", "key.csv"], "Predictor('builtin').predict('photos')"),
    "evaluate": (
        ["builtin", "photos", "out", "--subject-pattern", SUBJECT],
        f"evaluate('builtin', 'photos', 'out', subject_pattern={SUBJECT!r})",
    ),
    "timeline": (["./mat", "nights.csv", "out"], "timeline('./mat', 'nights.csv', 'out')"),
    "rounds": (["./mat", "ward", "out"], "rounds('./mat', 'ward', 'out')"),
}


def write_inputs(folder: Path, export: str, photos: int, nights: int) -> None:
    shutil.copytree(export, folder / "mat")
    for label, view in {"neutral": "neutral_left_3quarter", "positive": "smiling_left_3quarter"}.items():
        (folder / "photos" / label).mkdir(parents=True)
        for photo in sorted((london() / view).glob("*.jpg"))[:photos]:
            shutil.copy(photo, folder / "photos" / label)
    write_nights(folder / "nights.csv", nights, 5)
    write_nights(night := folder / "night.csv", 1, 5)
    for bed in range(nights):
        (folder / f"ward/Bed {bed + 1}").mkdir(parents=True)
        (folder / f"ward/Bed {bed + 1}/night.csv").hardlink_to(night)


def seconds_of_both(folder: Path, name: str) -> list[str]:
    arguments, call = TWINS[name]
    # `predict` works only as its rows are asked for.
    script = f"import bedside; done = bedside.{call}" + "; list(done)" * (name == "predict")
    seconds = []
    for command in (["bedside", name, *arguments], [sys.executable, "-c", script]):
        seconds.append(f"{run(*command, folder=folder).seconds:.1f}")
        shutil.rmtree(folder / "out", ignore_errors=True)
        (folder / "key.csv").unlink(missing_ok=True)
    return seconds


if __name__ == "__main__":
    export, *names = sys.argv[1:]
    rows = {name: [f"`{name}`"] for name in names or TWINS}
    for counts in SIZES.values():
        with tempfile.TemporaryDirectory() as scratch:
            write_inputs(Path(scratch), export, *counts)
            for name, row in rows.items():
                row += seconds_of_both(Path(scratch), name)
    print_table(["Seconds", *(f"{size}, {way}" for size in SIZES for way in ("command", "Python"))], rows.values())
