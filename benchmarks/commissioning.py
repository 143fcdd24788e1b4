"""Commission HLPPDat's mat with two volunteers, as a user would, and score the model on its eighteen other people.

BEDSIDE_DATA=... python benchmarks/commissioning.py DIR 1 2

The frames are saved on their side and in other units, so Bedside has to find how the mat lies, and that its people
are in a public mat.
"""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd

import bedside
from bedside.media.tree import Tree
from bedside.readers.layouts import hlppdat
from bedside.readers.settings import Source

FOLDERS = {"supine": "Back", "prone": "Stomach", "left": "Left side", "right": "Right side"}


def main(folder: Path, volunteers: list[str]) -> None:
    tree, source = Tree(Path(os.environ["BEDSIDE_DATA"], "hlppdat.zip")), Source(kind="frames")
    for number, entry in enumerate(hlppdat.entries(tree, source)):
        place = folder / ("volunteers" if entry.subject in volunteers else "others") / FOLDERS[entry.label]
        place.mkdir(parents=True, exist_ok=True)
        np.save(place / f"P{entry.subject}_{number}.npy", 4 * np.rot90(hlppdat.parts(tree, entry.file, source)[0]))
    subprocess.run(["bedside", "init", folder / "study", "--study", "empty"], check=True)
    for command in (["bedside", "add", "mat", "../volunteers", "--subject-pattern", r"(P\d+)_"], ["dvc", "repro"]):
        subprocess.run(command, cwd=folder / "study", check=True)
    rows = pd.DataFrame(bedside.Predictor(folder / "study/data/experiments/mat/export").predict(folder / "others"))
    right = rows["label"] == rows["source"].str.partition("/")[0].str.lower()
    unknown = rows["label"] == "unknown"
    print(f"{len(rows)} frames of other people: {right.mean():.3f} right, {unknown.mean():.3f} unknown")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), sys.argv[2:])
