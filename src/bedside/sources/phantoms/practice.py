"""Files to practise on, laid out as a ward might keep its own: photos, labelled mat recordings and one night."""

from datetime import datetime, timedelta
from itertools import product
from pathlib import Path

import numpy as np
from PIL import Image

from bedside.core.errors import BedsideError
from bedside.core.files import whole_folder
from bedside.sources.phantoms import faces, mats

PEOPLE, VOLUNTEERS, POSES = 12, 2, 8
POSTURES = ("supine", "left", "right")
OUT_OF_BED = "empty"
# Each stretch's minutes. The second on the left runs 40 past the usual two hours.
NIGHT = (("supine", 70), ("right", 95), (OUT_OF_BED, 20), ("left", 160), ("supine", 80), ("right", 55))
BEDTIME, NIGHT_STEP = datetime(2026, 3, 14, 22), timedelta(seconds=30)
CONTENTS = f"""\
photos/      {PEOPLE} people's faces, in a folder for each expression
new-photos/  one more person's, with no labels
mats/        {VOLUNTEERS} volunteers on a 64x32 pressure mat, in a folder for each posture
night.csv    one more person's night on that mat, with no labels
"""
# The sleeper keeps close to each posture's usual shape, so that a model of two volunteers can follow the night.
_SLEEPERS_SPREAD = 0.3


def write(folder: Path) -> None:
    """The same bytes every time."""
    target = folder.resolve()
    is_in_use = target.is_dir() and (any(target.iterdir()) or target == Path.cwd().resolve())
    if is_in_use or any(map(Path.is_file, (target, *target.parents))):
        raise BedsideError(f"{folder} is in use. Name a new folder for the simulated files.")
    with whole_folder(target) as draft:
        _write_photos(draft)
        _write_recordings(draft)
        _write_night(draft / "night.csv")
        (draft / "README.txt").write_text(f"Simulated by `bedside phantoms`. Nobody here is real.\n\n{CONTENTS}")


def _write_photos(folder: Path) -> None:
    for number, label in enumerate(faces.EXPRESSIONS, 1):
        for person in range(PEOPLE):
            _write_photo(folder / "photos" / label / f"P{person + 1:02}_{number}.jpg", faces.draw(person, label))
        _write_photo(folder / "new-photos" / f"P{PEOPLE + 1:02}_{number}.jpg", faces.draw(PEOPLE, label))
    # As a failed copy leaves one, so that there is a rejection to read.
    (folder / "photos" / "neutral" / "P01_4.jpg").touch()


def _write_recordings(folder: Path) -> None:
    for person, (number, posture) in product(range(VOLUNTEERS), enumerate(POSTURES, 1)):
        # The mat starts empty, and the person then settles in one way after another.
        settled = [mats.record(person, posture, take, frames=1) for take in range(POSES)]
        frames = np.concatenate([np.zeros_like(settled[0]), *settled])
        _write_recording(folder / "mats" / posture / f"P{person + 1:02}_{number}.csv", frames)


def _write_night(path: Path) -> None:
    stretches = []
    for take, (state, minutes) in enumerate(NIGHT):
        count = timedelta(minutes=minutes) // NIGHT_STEP
        if state == OUT_OF_BED:
            stretches.append(mats.record_empty(count))
        else:
            stretches.append(mats.record(PEOPLE, state, take, frames=count, spread=_SLEEPERS_SPREAD))
    _write_recording(path, np.concatenate(stretches))


def _write_photo(path: Path, pixels: np.ndarray) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path, quality=90)


def _write_recording(path: Path, frames: np.ndarray) -> None:
    """One frame a line, after its time."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w") as file:
        print("time", *(f"s{sensor}" for sensor in range(frames[0].size)), sep=",", file=file)
        for number, frame in enumerate(frames.astype(int)):
            print(BEDTIME + number * NIGHT_STEP, ",".join(map(str, frame.ravel().tolist())), sep=",", file=file)
