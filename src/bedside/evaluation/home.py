"""An export's home.json: its test figures, and the aggregates that drift is judged against."""

import json
from functools import partial
from pathlib import Path
from typing import Self

import pandas as pd
from pydantic import BaseModel

from bedside.core import manifest
from bedside.core.errors import BedsideError, refuse_newer
from bedside.core.files import read_json, write_json
from bedside.core.intervals import Estimate
from bedside.core.small_cells import MIN_PEOPLE
from bedside.dataset.settings import Labels
from bedside.dataset.stored import StoredDataset
from bedside.evaluation.drift import Profile, profile_of, shareable
from bedside.evaluation.measures import measured, of_face, of_frame
from bedside.evaluation.outcomes import outcomes, with_unanswered, with_unreadable
from bedside.evaluation.results import Summary
from bedside.evaluation.untouched import UntouchedPhotos
from bedside.export.bundle import Bundle
from bedside.export.model import Model
from bedside.faces.locator import decode_side
from bedside.readers.vocabulary import SET_ASIDE
from bedside.sources.originals import Original
from bedside.training.prediction import predict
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

    @classmethod
    def of(cls, model: Model) -> Self:
        return cls.read(model.folder) or cls(fingerprint=None, about="see its MODEL_CARD.md")

    def write(self, folder: Path) -> None:
        write_json(folder / FILE, self.model_dump(mode="json"))


def home_of(experiment: StoredExperiment, bundle: Bundle, summary: Summary) -> Home:
    rows, profile = _held_out(experiment, bundle), {}
    if manifest.kept(rows)["group"].nunique() >= MIN_PEOPLE and summary.protocol != "leaky":
        table = with_unanswered(_answers(experiment, manifest.kept(rows)), rows.dropna(subset="reason"), bundle.classes)
        table, of_pixels = _looked_at(experiment, table, rows)
        measures = measured(table, bundle.classes, (of_pixels.get(sample, {}) for sample in table["sample"]))
        profile = shareable(profile_of(measures, table["group"], table["clip"].fillna(table["sample"])))
    elif bundle.kind == "frames":
        profile = shareable(_of_mat(experiment.dataset, rows["source"]))
    caveats = ["simulated"] * summary.simulated + ["LEAKY"] * (summary.protocol == "leaky")
    return Home(
        fingerprint=bundle.fingerprint,
        about=" ".join(["the", *caveats, f"test of the dataset '{experiment.dataset.name}'"]),
        labels=experiment.dataset.settings.labels,
        figures=summary.views["main"],
        profile=profile,
    )


def _held_out(experiment: StoredExperiment, bundle: Bundle) -> pd.DataFrame:
    """Validation and test samples of people who are in no fit's training with them."""
    table = experiment.dataset.manifest("anonymize")
    places = table["fold"].astype("str").fillna(table["split"].mask(table["split"] == "val", "test"))
    is_apart = places.groupby(table["group"]).transform("nunique").eq(1) & table["split"].isin(["val", "test", "cv"])
    return _some(table[is_apart & ~table["reason"].isin(SET_ASIDE) & (table["kind"] == bundle.kind)])


def _some(rows: pd.DataFrame) -> pd.DataFrame:
    """Dealt to each person in turn. Ids are hashes, so their order is random."""
    rows = rows[rows["group"].isin(sorted(set(rows["group"]))[: MOST_SAMPLES // 2])].sort_values("sample")
    return rows.loc[rows.groupby("group").cumcount().sort_values(kind="stable").index[:MOST_SAMPLES]]


def _of_mat(dataset: StoredDataset, sources: pd.Series) -> Profile:
    """Where few people were held out. What a mat measures does not depend on whom the model learned from."""
    table = manifest.kept(dataset.manifest("anonymize"))
    samples = dataset.samples(_some(table[table["source"].isin(sources)]))
    measures, rows = pd.DataFrame(of_frame(picture.pixels) for picture in samples), samples.rows
    return profile_of(measures, rows["group"], rows["clip"].fillna(rows["sample"]))


def _answers(experiment: StoredExperiment, rows: pd.DataFrame) -> pd.DataFrame:
    """Under cross-validation the export has learned from everyone, so each person's own fold answers for it."""
    settings, classes, tables = experiment.settings, experiment.record().classes, []
    for fit, own in rows.groupby(("fold-" + rows["fold"].astype("str")).fillna("model")):
        samples = experiment.samples(own)
        said = predict(experiment.folder("train") / str(fit), settings, classes, samples)
        tables.append(outcomes(samples.rows, said, classes, None, settings.scale(classes)))
    return pd.concat(tables, ignore_index=True)


def _looked_at(
    experiment: StoredExperiment, table: pd.DataFrame, rows: pd.DataFrame
) -> tuple[pd.DataFrame, dict[str, dict[str, float]]]:
    """The outcomes with the faces that `predict` would refuse, and each sample's measures."""
    dataset, kept = experiment.dataset, manifest.kept(rows)
    if dataset.kind == "frames":
        frames = zip(kept["sample"], dataset.samples(kept), strict=True)
        return table, {sample: of_frame(picture.pixels) for sample, picture in frames}
    if not dataset.shows_faces:
        return table, {}
    photos, work = UntouchedPhotos(dataset), partial(_of_original, decode_side(dataset.settings.anonymize.size))
    reasons = photos.refusals(kept["sample"], experiment.settings.needs_mouth)
    table = with_unreadable(table, [reasons.get(sample) for sample in table["sample"]])
    return table, photos.remembered(work, photos.originals(kept["sample"]), "measuring faces")


def _of_original(side: int, original: Original) -> str:
    return json.dumps(of_face(original.located(side)))
