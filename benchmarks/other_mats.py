"""Verdicts on four-hour nights made from HLPPDat, in which one person lies in its variants of the positions.

BEDSIDE_DATA=... python benchmarks/other_mats.py EXPORT [SUBJECT...]

EXPORT is of the study `turning`, with or without HLPPDat. Name the people whom it was tested on if it had HLPPDat.
"""

import os
import sys
from collections import Counter, defaultdict
from datetime import datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import bedside
from bedside.media.tree import Tree
from bedside.readers.layouts import hlppdat
from bedside.readers.settings import Source

MINUTES, STEP, NOISE = 240, 2, 1.5
TURNED = ("left", "supine", "right", "supine")


def verdict(export: str, poses: list[np.ndarray], rng: np.random.Generator) -> str:
    frames = np.repeat(poses, MINUTES // STEP // len(poses), axis=0)
    with TemporaryDirectory() as folder:
        with Path(folder, "night.csv").open("w") as file:
            for number, frame in enumerate(rng.normal(frames, NOISE).round().clip(0).astype(int)):
                time = datetime(2026, 3, 14, 22) + timedelta(minutes=STEP * number)
                file.write(f"{time},{','.join(map(str, frame.ravel().tolist()))}\n")
        night = bedside.timeline(export, file.name, Path(folder, "out"), grid=(30, 11), mirrored=True, as_is=True)
    return str(night.verdict)


def main(export: str, subjects: list[str]) -> None:
    tree, source = Tree(Path(os.environ["BEDSIDE_DATA"], "hlppdat.zip")), Source(kind="frames")
    people: dict[str, dict[str, list[np.ndarray]]] = defaultdict(lambda: defaultdict(list))
    for entry in hlppdat.entries(tree, source):
        if entry.subject in subjects or not subjects:
            people[entry.subject][entry.label].append(hlppdat.parts(tree, entry.file, source)[0])
    rng, verdicts = np.random.default_rng(0), defaultdict(Counter)
    for variants in people.values():
        for position in variants:
            for count in (4, 12):
                poses = list(rng.permutation(variants[position])[:count])
                verdicts[f"never turned, in {count} variants"][verdict(export, poses, rng)] += 1
        for _ in range(1 + 20 // len(people)):
            poses = [pose for position in TURNED for pose in rng.permutation(variants[position])[:2]]
            verdicts["turned every hour"][verdict(export, poses, rng)] += 1
    for kind, counts in verdicts.items():
        print(f"{kind}: {dict(counts.most_common())}")


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2:])
