"""An export's home.json: its test figures, and aggregates of people whom it did not learn from."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

import pandas as pd
from pydantic import BaseModel

from bedside.anonymize.settings import BASIS_FILE
from bedside.core import manifest
from bedside.core.errors import BedsideError, refuse_newer
from bedside.core.files import read_json, write_json
from bedside.core.intervals import Estimate
from bedside.core.parallel import progress
from bedside.core.small_cells import MIN_PEOPLE
from bedside.dataset.settings import Labels
from bedside.evaluation.drift import Profile, profile_of, shareable
from bedside.evaluation.measures import MeasuringModel, measured
from bedside.evaluation.results import Summary
from bedside.export.bundle import Bundle
from bedside.export.model import Prediction
from bedside.export.pictures import predict_unknown_photo
from bedside.faces.locator import decode_side
from bedside.readers.vocabulary import SET_ASIDE
from bedside.sources.originals import in_reading_order, originals_of
from bedside.training.stored import StoredExperiment

FILE, FORMAT_VERSION = "home.json", 1
MOST_SAMPLES = 300


class Home(BaseModel):
    version: int = FORMAT_VERSION
    fingerprint: str | None
    """Of the model's training."""
    about: str
    """What the data was, to complete "The model's home is"."""
    labels: Labels = Labels()
    figures: dict[str, Estimate] = {}
    profile: Profile = {}

    @classmethod
    def read(cls, folder: Path) -> Self | None:
        if not (folder / FILE).is_file():
            return None
        try:
            stored = read_json(folder / FILE)
            refuse_newer(stored["version"], FORMAT_VERSION, str(folder / FILE))
            return cls.model_validate(stored)
        except (ValueError, KeyError, TypeError):
            raise BedsideError(f"{folder / FILE} is damaged. Copy the whole folder again.") from None

    def write(self, folder: Path) -> None:
        write_json(folder / FILE, self.model_dump(mode="json"))


def home_of(experiment: StoredExperiment, bundle: Bundle, folder: Path, summary: Summary) -> Home:
    """`folder` holds its export."""
    rows, profile = _held_out(experiment, bundle), {}
    if rows["group"].nunique() >= MIN_PEOPLE and summary.protocol != "leaky":
        said = {row.sample: Prediction(reason=row.reason) for row in rows.dropna(subset="reason").itertuples()}
        for model, own in _models(experiment, manifest.kept(rows), folder):
            said.update(_predictions(experiment, model, own))
        measures = measured([said[sample] for sample in rows["sample"]], bundle.classes)
        profile = shareable(profile_of(measures, rows["group"], rows["clip"].fillna(rows["sample"])))
    caveats = ["simulated"] * summary.simulated + ["LEAKY"] * (summary.protocol == "leaky")
    return Home(
        fingerprint=bundle.fingerprint,
        about=" ".join(["the", *caveats, f"test of the dataset '{experiment.dataset.name}'"]),
        labels=experiment.dataset.settings.labels,
        figures=summary.views["main"],
        profile=profile,
    )


def _held_out(experiment: StoredExperiment, bundle: Bundle) -> pd.DataFrame:
    """Validation and test samples of people who are in no fit's training with them, dealt to each person in turn."""
    dataset = experiment.dataset
    table = dataset.manifest("anonymize" if bundle.kind == "frames" else "split")
    places = table["fold"].astype("str").fillna(table["split"].mask(table["split"] == "val", "test"))
    is_apart = places.groupby(table["group"]).transform("nunique").eq(1) & table["split"].isin(["val", "test", "cv"])
    rows = table[is_apart & ~table["reason"].isin(SET_ASIDE) & (table["kind"] == bundle.kind)]
    # Ids are hashes, so their order is random.
    rows = rows[rows["group"].isin(sorted(set(rows["group"]))[: MOST_SAMPLES // 2])].sort_values("sample")
    return rows.loc[rows.groupby("group").cumcount().sort_values(kind="stable").index[:MOST_SAMPLES]]


def _models(
    experiment: StoredExperiment, rows: pd.DataFrame, folder: Path
) -> Iterator[tuple[MeasuringModel, pd.DataFrame]]:
    """Each with the rows that are new to it. Under cross-validation the export has learned from all."""
    from bedside.training.export import export

    basis = experiment.dataset.folder("anonymize") / BASIS_FILE
    if experiment.dataset.settings.split.folds is None:
        yield MeasuringModel(folder, basis), rows
    for fold, own in rows.groupby("fold"):
        with TemporaryDirectory(dir=folder.parent) as scratch:
            export(experiment, Path(scratch), f"fold-{fold}")
            yield MeasuringModel(scratch, basis), own


def _predictions(
    experiment: StoredExperiment, model: MeasuringModel, rows: pd.DataFrame
) -> Iterator[tuple[str, Prediction]]:
    """As `predict` would make them, except that the faces in photos have been found already."""
    dataset, bundle = experiment.dataset, model.bundle
    if bundle.kind == "frames":
        samples = dataset.samples(rows)
        yield from zip(samples.rows["sample"], map(model.predict_picture, samples), strict=True)
        return
    originals = in_reading_order(originals_of(dataset.workspace, dataset.sources, manifest.to_rows(rows)))
    for original in progress(originals, "measuring held-out samples"):
        photo = original.located(decode_side(bundle.anonymize.size))
        if bundle.kind == "photos":
            yield original.row["sample"], model.predict_face(photo.pixels, photo.scene)
        else:
            yield original.row["sample"], predict_unknown_photo(model, photo.pixels)
