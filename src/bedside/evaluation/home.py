"""An export's home.json: its test figures, and the aggregates that drift is judged against."""

import json
from functools import partial
from pathlib import Path
from typing import Self

import pandas as pd
from pydantic import BaseModel

from bedside.core import manifest
from bedside.core.errors import BedsideError
from bedside.core.files import read_versioned, write_json
from bedside.core.intervals import Estimate
from bedside.core.small_cells import MIN_PEOPLE
from bedside.dataset.settings import Labels
from bedside.dataset.stored import StoredDataset
from bedside.evaluation.drift import Profile, profile_of, shareable
from bedside.evaluation.measures import measured, of_face, of_frame
from bedside.evaluation.outcomes import dealt, outcomes, with_unanswered, with_unreadable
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
            stored = read_versioned(folder / FILE, FORMAT_VERSION, str(folder / FILE))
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
        table = _answers(experiment, rows)
        pixels = _of_pixels(experiment.dataset, manifest.kept(rows))
        profile = _profile(measured(table, bundle.classes, (pixels.get(one, {}) for one in table["sample"])), table)
    elif bundle.kind == "frames":  # What a mat measures does not depend on whom the model learned from.
        table = manifest.kept(experiment.dataset.manifest("anonymize"))
        table = _some(table[table["source"].isin(rows["source"])])
        profile = _profile(pd.DataFrame(_of_pixels(experiment.dataset, table).values()), table)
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
    return dealt(rows[rows["group"].isin(sorted(set(rows["group"]))[: MOST_SAMPLES // 2])], "group", MOST_SAMPLES)


def _profile(measures: pd.DataFrame, rows: pd.DataFrame) -> Profile:
    return shareable(profile_of(measures, rows["group"], rows["clip"].fillna(rows["sample"])))


def _answers(experiment: StoredExperiment, rows: pd.DataFrame) -> pd.DataFrame:
    """Under cross-validation the export has learned from everyone, so each person's own fold answers for it.

    The evaluation's outcomes will not do: of an open set, each side has only some of the unknown classes.
    """
    settings, classes, kept, tables = experiment.settings, experiment.record().classes, manifest.kept(rows), []
    for fit, own in kept.groupby(("fold-" + kept["fold"].astype("str")).fillna("model")):
        samples = experiment.samples(own)
        said = predict(experiment.folder("train") / str(fit), settings, classes, samples)
        tables.append(outcomes(samples.rows, said, classes, None, settings.scale(classes)))
    table = with_unanswered(pd.concat(tables, ignore_index=True), rows.dropna(subset="reason"), classes)
    if not experiment.dataset.shows_faces:
        return table
    reasons = UntouchedPhotos(experiment.dataset).refusals(kept["sample"], settings.needs_mouth)
    return with_unreadable(table, [reasons.get(sample) for sample in table["sample"]])


def _of_pixels(dataset: StoredDataset, rows: pd.DataFrame) -> dict[str, dict[str, float]]:
    """By sample. A photo of posture has no measures."""
    if dataset.kind == "frames":
        return {sample: of_frame(one.pixels) for sample, one in zip(rows["sample"], dataset.samples(rows), strict=True)}
    if not dataset.shows_faces:
        return {}
    photos, work = UntouchedPhotos(dataset), partial(_of_original, decode_side(dataset.settings.anonymize.size))
    return photos.remembered(work, photos.originals(rows["sample"]), "measuring faces")


def _of_original(side: int, original: Original) -> str:
    return json.dumps(of_face(original.located(side)))
