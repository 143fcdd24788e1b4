"""From a model and a path to its figures there, and a verdict on drift."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from bedside.core.errors import BedsideError
from bedside.core.files import whole_folder, write_text
from bedside.core.intervals import Estimate
from bedside.core.tables import write_csv
from bedside.dataset.settings import Labels
from bedside.evaluation import home as stored
from bedside.evaluation.drift import Drift, Profile, Verdict, judge, profile_of, shareable
from bedside.evaluation.home import Home
from bedside.evaluation.measures import MeasuringModel, measured, of_pixels
from bedside.evaluation.outcomes import outcomes_of_predict
from bedside.evaluation.results import COLUMNS
from bedside.evaluation.views import View, accuracy, headline, side_views
from bedside.export.bundle import Bundle
from bedside.export.model import Model, Prediction
from bedside.media.mats.quality import EMPTY
from bedside.new_data.classes import with_classes
from bedside.new_data.overlap import overlap
from bedside.new_data.page import page
from bedside.new_data.samples import NewSamples
from bedside.readers.settings import FACE_KINDS, Source
from bedside.readers.vocabulary import is_known_class
from bedside.report.answers import counted, listed, quoted
from bedside.timelines.timeline import destination, typed

RESULTS_FILE, PAGE_FILE = "results.csv", "index.html"
LACKING, WARD_MEAN = "lacking-classes", "simulated-mean"


@dataclass
class Evaluation:
    """Aggregates only: it names no file and nobody."""

    bundle: Bundle
    home: Home | None
    baseline: Home | None
    """What drift is judged against: the model's home, or an earlier evaluation."""
    samples: int
    people: int
    people_are_known: bool
    rejected: dict[str, int]
    """The samples that got no answer, by reason. Those with a label count as wrong."""
    left_out: dict[str, int]
    """What may not be used or is no sample, and so counts nowhere."""
    profile: Profile
    drift: Drift
    views: dict[str, View] = field(default_factory=dict)
    """None without labels."""
    warnings: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def verdict(self) -> Verdict:
        return self.drift.verdict

    def figures(self) -> dict[str, dict[str, Estimate]]:
        """By view and metric, as results.csv has them."""
        views = {name: view.estimates() for name, view in self.views.items()}
        views["home"] = self.home.figures if self.home else {}
        counts = {"verdict": {str(self.verdict): 1}, "moved": dict.fromkeys(self.drift.moved, 1)}
        counts |= {"size": {"samples": self.samples, "people": self.people}}
        counts |= {"rejected": self.rejected, "left-out": self.left_out, "warning": dict.fromkeys(self.warnings, 1)}
        views |= {name: {key: Estimate(count) for key, count in view.items()} for name, view in counts.items()}
        profiles = {"measures": self.profile, "baseline-measures": self.baseline.profile if self.baseline else {}}
        views |= {name: {key: Estimate(one.mean) for key, one in view.items()} for name, view in profiles.items()}
        return {name: {key: one.rounded() for key, one in view.items()} for name, view in views.items() if view}

    def results(self) -> pd.DataFrame:
        """What results.csv holds."""
        return pd.DataFrame(self._rows(), columns=list(COLUMNS))

    def write(self, out: Path) -> None:
        """`home.json` lets a later evaluation take this one as its baseline."""
        with whole_folder(out) as folder:
            write_csv(folder / RESULTS_FILE, COLUMNS, self._rows())
            write_text(folder / PAGE_FILE, page(self))
            Home(fingerprint=self.bundle.fingerprint, about="an earlier evaluation", profile=self.profile).write(folder)

    def _rows(self) -> list[dict[str, Any]]:
        about = {"experiment": self.bundle.name, "dataset": "new-data", "protocol": "external"}
        about |= self.bundle.experiment.model_dump(include={"model", "seed"})
        return [
            about | {"view": view, "metric": metric} | asdict(figure)
            for view, figures in self.figures().items()
            for metric, figure in figures.items()
        ]


def evaluate(
    model: str | Path,
    path: str | Path,
    out: str | Path,
    *,
    label_map: Mapping[str, str | None] | None = None,
    ward: bool = False,
    baseline: str | Path | None = None,
    basis: str | Path | None = None,
    **reading: Any,
) -> Evaluation:
    """Score a finished model on the labelled samples under `path`, and say whether all of them have drifted.

    It writes `results.csv` and `index.html` into `out`. `label_map` gives a label its class, or None to leave it out.
    `ward` adds the simulated ward conditions. `baseline` is the `out` of an earlier call, to judge drift against in
    place of the model's own test people. The other keywords mean what they do for a source in params.yaml.
    """
    out = destination(out, "an evaluation", {RESULTS_FILE, PAGE_FILE, stored.FILE}, ())
    if out.is_relative_to(Path(path).resolve()):
        raise BedsideError("OUT lies inside PATH, where it would be read as data next time. Name a folder elsewhere.")
    loaded = MeasuringModel(model, basis)
    if ward and loaded.bundle.kind not in FACE_KINDS:
        raise BedsideError("The ward conditions are drawn on faces, and this model reads none. Omit --ward.")
    earlier = _earlier(Path(baseline), loaded) if baseline else None
    column = home.labels.column if (home := Home.read(loaded.folder)) else None
    samples = NewSamples.at(Path(path), typed(Source, **{"kind": loaded.bundle.kind, **reading}), loaded, column)
    found = assess(loaded, samples, label_map or {}, ward, earlier)
    found.write(out)
    return found


def assess(
    model: MeasuringModel,
    samples: NewSamples,
    label_map: Mapping[str, str | None],
    ward: bool = False,
    baseline: Home | None = None,
) -> Evaluation:
    if not samples.shows_anyone:
        reasons = samples.left_out + Counter(str(entry.reason) for entry in samples.entries)
        causes = "; ".join(f"{reason}: {count}" for reason, count in reasons.most_common()) or "no files that it takes"
        raise BedsideError(f"No sample can be used ({causes}). `bedside inspect PATH --rejected` names the files.")
    home, rows = Home.read(model.folder), samples.rows()
    labelled = with_classes(rows, model, home.labels if home else Labels(), label_map)
    said, baseline = samples.predictions(model), baseline or home
    files = pd.Series([entry.file if entry.clip else at for at, entry in enumerate(samples.entries)])
    measures = measured(_outcomes(model, rows, said), model.bundle.classes, map(of_pixels, said))
    profile = profile_of(measures, rows["group"], files)
    people_are_known = samples.admitted.source.one_photo_per_person or bool(rows["subject"].notna().all())
    found = Evaluation(
        bundle=model.bundle,
        home=home,
        baseline=baseline,
        samples=len(rows),
        people=rows["group"].nunique(),
        people_are_known=people_are_known,
        rejected=dict(Counter(one.reason for one in said if one.reason).most_common()),
        left_out=dict(samples.left_out.most_common()),
        profile=shareable(profile),
        drift=_drift(baseline, profile, people_are_known),
    )
    if samples.left_out[EMPTY] > len(rows):
        found.warnings.append("Most frames read as an empty bed, and are left out. Check that the mat works.")
    labelled["seen"] = _note_overlap(found, overlap(model, rows), rows)
    _score(found, model, labelled, said)
    if ward:
        found.views |= _in_ward(model, samples, labelled[labelled["is_scored"]], said)
    return found


def _earlier(folder: Path, model: Model) -> Home:
    if (found := Home.read(folder)) is None:
        raise BedsideError(f"{folder} has no {stored.FILE}. Give --baseline the OUT folder of an earlier evaluation.")
    if found.fingerprint != model.bundle.fingerprint:
        raise BedsideError(f"{folder} is of another model. Evaluate that data again with this one.")
    return found


def _drift(baseline: Home | None, profile: Profile, people_are_known: bool) -> Drift:
    if baseline and baseline.profile:
        return judge(baseline.profile, profile, people_are_known)
    lack = f"{baseline.about} had too few people" if baseline else "exports of earlier releases hold no aggregates"
    return Drift(Verdict.CANNOT_TELL, f"There is nothing to tell drift by, since {lack}.")


def _note_overlap(found: Evaluation, shared: pd.DataFrame | None, rows: pd.DataFrame) -> pd.Series | bool:
    """Returns which rows are of a person or picture that the model has seen."""
    if shared is None:
        found.notes.append(
            "Whether the model learned from any of these people or pictures could not be checked. An export keeps no "
            "record of them, so that takes the private/ folder of the workspace that trained it."
        )
        return False
    if pictures := shared["picture"].sum():
        found.warnings.append(f"The model learned from {counted(pictures, 'of these samples', 'of these samples')}.")
    if people := rows["subject"][shared["person"]].nunique():
        found.warnings.append(f"The model learned from {counted(people, 'person', 'people')} with an id that is here.")
    if not (pictures or people):
        found.notes.append("No picture or subject id here is one that the model learned from.")
    return shared.any(axis=1).groupby(rows["group"]).transform("any")


def _score(found: Evaluation, model: Model, labelled: pd.DataFrame, said: list[Prediction]) -> None:
    classes, scored, lacking = model.bundle.classes, labelled[labelled["is_scored"]], labelled[~labelled["is_scored"]]
    if len(scored):
        table = _outcomes(model, scored, [said[at] for at in scored.index])
        found.views = {"main": headline(table, classes)} | side_views(table, classes, {})
        pairs = sorted({(one.written, one.label) for one in scored.itertuples() if one.written != one.label})
        found.notes += [f"'{label}' counts as '{name}'." for label, name in pairs if is_known_class(label)]
    if len(lacking):
        # Any other label may be a folder named after a patient.
        named = quoted(sorted(filter(is_known_class, labels := set(lacking["written"]))))
        unnamed = [counted(len(labels) - len(named), "label") + " that `bedside inspect PATH` lists"]
        found.warnings.append(
            f"The model has no class for {listed(named + unnamed * (len(named) < len(labels)), most=20)}, so "
            f"{counted(len(lacking), 'sample is', 'samples are')} not scored. --label-map gives a label a class."
        )
        view = accuracy(_outcomes(model, lacking, [said[at] for at in lacking.index]))
        found.views[LACKING] = View(view.samples, view.groups, {"answered": view.draws["answered"]})


def _in_ward(model: Model, samples: NewSamples, rows: pd.DataFrame, said: list[Prediction]) -> dict[str, View]:
    if rows.empty:
        raise BedsideError("No sample has one of the model's classes, so there is nothing to score. Omit --ward.")
    answers = samples.in_ward(model, {at: said[at] for at in rows.index})
    tables = {name: _outcomes(model, rows, own) for name, own in answers.items()}
    tables[WARD_MEAN] = pd.concat(tables.values(), ignore_index=True)
    return {name: accuracy(table, model.bundle.classes) for name, table in tables.items()}


def _outcomes(model: Model, rows: pd.DataFrame, said: list[Prediction]) -> pd.DataFrame:
    return outcomes_of_predict(rows, said, model.bundle.classes, model.scale)
