"""The time and memory of a night on a mat, of video, and of frames with and without a face.

BEDSIDE_DATA=... python benchmarks/nights.py mat EXPORT      # of the study `turning`, which tests on subject 4
BEDSIDE_DATA=... python benchmarks/nights.py video MODEL...  # such as builtin; five minutes, scaled to an hour
BEDSIDE_DATA=... OPENBLAS_NUM_THREADS=1 python benchmarks/nights.py frames
"""

import sys
import tempfile
import time
import zipfile
from pathlib import Path

import cv2
import numpy as np

from bedside.faces.locator import find_faces
from bedside.faces.settings import Locate
from bedside.sources.phantoms.mats import record_empty
from measuring import london, print_table, run
from scenes import ROOM_WH, room

# pmd's posture, or None for an empty bed, and minutes.
NIGHT = ((1, 165), (3, 100), (None, 15), (2, 110), (4, 30), (16, 60))
# The patient's expression, whether a visitor is there, the light, and seconds.
SCENES = (
    ("neutral", 0, 1, 90),
    ("smiling", 0, 1, 40),
    ("neutral", 1, 1, 50),
    ("neutral", 0, 0.01, 60),
    ("smiling", 1, 1, 30),
    ("neutral", 0, 1, 30),
)


def write_nights(path: Path, count: int, step: int = 1, day: int = 0) -> None:
    """Subject 4's recordings, looped at one frame in `step` seconds."""
    moment = np.datetime64("2026-03-14T22:00:00") + 86_400 * day
    with zipfile.ZipFile(london().parent / "pmd.zip") as archive, path.open("w") as file:
        for posture, minutes in NIGHT * count:
            name = next((name for name in archive.namelist() if name.endswith(f"/S4/{posture}.txt")), None)
            frames = np.loadtxt(archive.read(name).splitlines())[3:] if name else record_empty(71)
            lines = [",".join(map(str, frame.astype(int).ravel().tolist())) for frame in frames]
            for number in range(60 * minutes // step):
                file.write(f"{moment},{lines[number % len(lines)]}\n")
                moment += step


def write_video(path: Path) -> None:
    """720p at one frame a second, with sensor noise. The patient and the blanket move in every frame."""
    writer, rng = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"mp4v"), 1, ROOM_WH), np.random.default_rng(0)
    noise = rng.normal(0, 2, (4, *ROOM_WH[::-1], 3)).astype(np.int16)
    for expression, has_visitor, light, seconds in SCENES:
        for second in range(seconds):
            patient = ("001", f"{expression}_front", 130, rng.normal(80, 5), rng.normal((260, 520), 6))
            visitor = ("012", "smiling_front", 240, rng.normal(0, 5), rng.normal((900, 300), 30))
            frame = room(patient, *[visitor] * has_visitor, light=light)[..., ::-1]
            frame[420:660, 480 + rng.integers(60) : 740] //= 2
            writer.write(cv2.add(frame.copy(), noise[second % len(noise)], dtype=cv2.CV_8U))
    writer.release()


def mat(folder: Path, export: str) -> None:
    rows = []
    for count in (1, 10):
        write_nights(folder / "night.csv", count)
        cost = run("bedside", "timeline", Path(export).resolve(), "night.csv", f"out{count}", folder=folder)
        rows.append([8 * count, f"{cost.cpu_seconds:.1f}", f"{cost.peak_megabytes:.0f}"])
    print(*((folder / "out1" / name).read_text() for name in ("episodes.csv", "overdue.csv")), sep="\n")
    print_table(["Hours", "CPU seconds", "Peak MB"], rows)


def video(folder: Path, *models: str) -> None:
    write_video(path := folder / "night.mp4")
    seconds, rows = sum(scene[-1] for scene in SCENES), []
    for model in models:
        named = Path(model).resolve() if Path(model).exists() else model
        cost = run("bedside", "timeline", named, path, "out", folder=folder)
        hour = cost.cpu_seconds * 60 / seconds
        rows.append([model, f"{cost.cpu_seconds:.1f}", f"{hour:.1f}", f"{cost.peak_megabytes:.0f}"])
        print((folder / "out" / "episodes.csv").read_text())
    print_table(["Model", "CPU seconds", "CPU minutes an hour", "Peak MB"], rows)


def frames(folder: Path) -> None:
    cv2.setNumThreads(1)
    patient, noise = (
        ("005", "neutral_front", 130, 80, (260, 520)),
        np.random.default_rng(0).integers(0, 5, (720, 1280, 3)),
    )
    pictures = {"A face": room(patient), "Empty": room(), "Dark": room(light=0.01) + noise.astype(np.uint8)}

    def milliseconds(pixels: np.ndarray, settings: Locate) -> int:
        start = time.process_time()
        find_faces(pixels, settings)
        return round(1000 * (time.process_time() - start))

    detectors = [Locate(detector="yunet"), Locate(detector="dlib")]
    rows = [
        [name, *(min(milliseconds(pixels, each) for _ in range(3)) for each in detectors)]
        for name, pixels in pictures.items()
    ]
    print_table(["720p frame", "YuNet, ms", "dlib, ms"], rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        {"mat": mat, "video": video, "frames": frames}[sys.argv[1]](Path(scratch), *sys.argv[2:])
