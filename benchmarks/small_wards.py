"""The default model of two small wards, and `builtin`, scored on people whom the workspace never held.

BEDSIDE_DATA=DATA python benchmarks/small_wards.py [london] [ferplus]
"""

import csv
import io
import shutil
import sys
import tempfile
import zipfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from bedside.core.parallel import map_in_order
from bedside.evaluation.conditions import CONDITIONS
from bedside.evaluation.outcomes import outcomes_of_predict
from bedside.evaluation.untouched import predict_in_ward, scenes_in_ward
from bedside.evaluation.views import accuracy
from bedside.export.model import Model, Prediction
from bedside.export.pictures import predict_unknown_photo
from bedside.faces.locator import DECODE_SIDE, locate_photo
from bedside.faces.picture import Picture
from bedside.media.images import decode
from bedside.pipeline.studies.catalog import create_workspace
from bedside.readers.vocabulary import SEVEN_TO_THREE
from measuring import london, print_table, run

LONDON_PEOPLE = 30
FERPLUS_FACES_A_CLASS = {"ward": ("FER2013Train", 300), "unseen": ("FER2013Valid", 500)}


def london_ward(folder: Path) -> list[str]:
    """Fills `ward/` and `unseen/` with class folders of PERSON_N files, and returns the options of `bedside add`."""
    people = sorted(photo.name[:3] for photo in london().glob("neutral_front/*.jpg"))
    in_ward = np.random.default_rng(0).permutation(people)[:LONDON_PEOPLE]
    for photo in [*london().glob("*_front/*.jpg"), *london().glob("*_3quarter/*.jpg")]:
        target = folder / ("ward" if photo.name[:3] in in_ward else "unseen") / photo.parent.name.partition("_")[0]
        target.mkdir(parents=True, exist_ok=True)
        shutil.copy(photo, target)
    return ["--subject-pattern", r"(\d+)_\d+\.jpg$"]


def ferplus_ward(folder: Path) -> list[str]:
    """A face's class is that of its commonest vote. Surprise, `unknown` and `NF` are left out."""
    rng = np.random.default_rng(0)
    with zipfile.ZipFile(london().parent / "ferplus.zip") as archive:
        header, *rows = csv.reader(io.TextIOWrapper(archive.open("fer2013new.csv")))
        labels = {row[1]: SEVEN_TO_THREE.get(header[2 + np.argmax(np.array(row[2:], int))]) for row in rows}
        for side, (part, count) in FERPLUS_FACES_A_CLASS.items():
            files = sorted(name for name in archive.namelist() if name.startswith(part))
            for label in ("negative", "neutral", "positive"):
                (target := folder / side / label).mkdir(parents=True)
                for name in rng.choice([name for name in files if labels.get(Path(name).name) == label], count, False):
                    (target / Path(name).name).write_bytes(archive.read(name))
    return ["--one-photo-per-person", "--kind", "face-crops"]


WARDS = {"london": london_ward, "ferplus": ferplus_ward}


def answers(model: Model, unseen: Path, in_ward: bool) -> pd.DataFrame:
    """A row for each photo, and a column of predictions for each view."""
    files = sorted(unseen.glob("*/*"))
    said = pd.DataFrame(map_in_order(partial(predictions, model, in_ward), files, "predicting"))
    return said.assign(label=[file.parent.name for file in files], group=[file.stem.split("_")[0] for file in files])


def predictions(model: Model, in_ward: bool, file: Path) -> dict[str, Prediction]:
    pixels = decode(file.read_bytes(), DECODE_SIDE)
    clean = {"as taken": predict_unknown_photo(model, pixels)}
    if not in_ward:
        return clean
    photo = Picture(pixels, locate_photo(pixels, model.bundle.locate))
    if photo.scene.reason:
        return clean | dict.fromkeys(CONDITIONS, Prediction())
    return clean | predict_in_ward(model, photo, file.name, scenes_in_ward(photo, file.name, model.bundle.locate))


def measure(name: str, folder: Path) -> Iterator[list[object]]:
    """A photo that gets no answer counts as wrong."""
    options, workspace = WARDS[name](folder), create_workspace(folder / "workspace", "empty")
    run("bedside", "add", name, folder / "ward", *options, folder=workspace.root)
    cost = run("dvc", "repro", f"export@{name}", folder=workspace.root)
    yield [name, "probe", "CPU seconds to the export", round(cost.cpu_seconds), ""]
    for title, export in {"probe": workspace.experiment(name, "export"), "builtin": "builtin"}.items():
        model = Model(export)
        said = answers(model, folder / "unseen", in_ward=name == "london")
        rows = said[["label", "group"]].replace({"smiling": "positive"} if export == "builtin" else {})
        tables = {
            view: outcomes_of_predict(rows, said[view].tolist(), model.bundle.classes) for view in said.columns[:-2]
        }
        if name == "london":
            tables["mean of the six"] = pd.concat([tables[view] for view in CONDITIONS])
        for view, table in tables.items():
            figures = accuracy(table).estimates()
            yield [name, title, view, figures["accuracy"].text(), figures["answered"].text()]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        results = [row for name in sys.argv[1:] or WARDS for row in measure(name, Path(scratch, name))]
    print_table(["Ward", "Model", "Unseen pictures", "Accuracy", "Answered"], results)
