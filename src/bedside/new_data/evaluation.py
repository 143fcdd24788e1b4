"""From a model and a path to its figures there, and a verdict on drift."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from bedside.core.errors import BedsideError, suggest
from bedside.dataset.settings import Labels
from bedside.evaluation.drift import judge, profile_of, shareable
from bedside.evaluation.home import Home
from bedside.evaluation.measures import MeasuringModel, measured, of_pixels
from bedside.evaluation.outcomes import outcomes_of_predict
from bedside.evaluation.views import accuracy, headline, side_views
from bedside.export.model import Model
from bedside.media.mats.quality import EMPTY
from bedside.new_data.findings import FILES, Findings
from bedside.new_data.overlap import overlap
from bedside.new_data.samples import NewSamples
from bedside.readers.postures import matching_classes
from bedside.readers.settings import FACE_KINDS, Source
from bedside.readers.vocabulary import MODEL_LABELLED, is_known_class, meaning
from bedside.report.answers import counted, listed, quoted
from bedside.timelines.timeline import destination, typed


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
) -> Findings:
    """Score a finished model on the labelled samples under `path`, and say whether all of them have drifted.

    It writes `results.csv` and `index.html` into `out`. `label_map` gives a label its class, or None to leave it out.
    `ward` adds the simulated ward conditions. `baseline` is the `out` of an earlier call, to judge drift against in
    place of the model's own test people. The other keywords mean what they do for a source in params.yaml.
    """
    out = destination(out, "an evaluation", FILES, ())
    if out.is_relative_to(Path(path).resolve()):
        raise BedsideError("OUT lies inside PATH, where it would be read as data next time. Name a folder elsewhere.")
    loaded = MeasuringModel(model, basis)
    if ward and loaded.bundle.kind not in FACE_KINDS:
        raise BedsideError("The ward conditions are drawn on faces, and this model reads none. Omit --ward.")
    earlier = Home.read(Path(baseline)) if baseline else None
    if baseline and not (earlier and earlier.fingerprint == loaded.fingerprint):
        raise BedsideError(f"{baseline} holds no evaluation of this model. Give --baseline the OUT folder of one.")
    samples = NewSamples.at(Path(path), typed(Source, **{"kind": loaded.bundle.kind, **reading}), loaded)
    found = assess(loaded, samples, label_map or {}, ward, earlier)
    found.write(out)
    return found


def assess(
    model: MeasuringModel,
    samples: NewSamples,
    label_map: Mapping[str, str | None],
    ward: bool = False,
    baseline: Home | None = None,
) -> Findings:
    home, rows, classes = Home.of(model), samples.rows(), model.bundle.classes
    labelled = _with_classes(rows, model, home.labels, label_map)
    said, baseline = samples.predictions(model), baseline or home
    measures = measured(outcomes_of_predict(rows, said, classes, model.scale), classes, map(of_pixels, said))
    profile = profile_of(measures, rows["group"], rows["file"])
    people_are_known = samples.admitted.source.one_photo_per_person or bool(rows["subject"].notna().all())
    found = Findings(
        model=model,
        home=home,
        baseline=baseline,
        samples=len(rows),
        people=rows["group"].nunique() if people_are_known else None,
        rejected=Counter(one.reason for one in said if one.reason),
        left_out=samples.left_out,
        profile=shareable(profile) if people_are_known else {},
        drift=judge(baseline.profile, profile, people_are_known),
    )
    if samples.left_out[EMPTY] > len(rows):
        found.warnings.append("Most frames read as an empty bed, and are left out. Check that the mat works.")
    seen = _note_overlap(found, model, rows)
    _note_labels(found, labelled)
    if len(scored := labelled.dropna(subset="label")):
        own = {at: said[at] for at in scored.index}
        table = outcomes_of_predict(scored.assign(seen=seen), [*own.values()], classes, model.scale)
        found.views = {"main": headline(table, classes)} | side_views(table, classes, {})
        for name, answers in (samples.in_ward(model, own) if ward else {}).items():
            found.views[name] = accuracy(outcomes_of_predict(scored, answers, classes, model.scale), classes)
    return found


def _with_classes(rows: pd.DataFrame, model: Model, trained: Labels, given: Mapping[str, str | None]) -> pd.DataFrame:
    """The rows that have a label, `written` as it was. Their `label` is its class, or missing if the model lacks it.

    A label goes through the `given` map or else the training's, and then to the class with its meaning or position.
    """
    classes, scale, open_set = model.bundle.classes, model.scale, model.bundle.experiment.open_set
    by_meaning = {meaning(name): name for name in (*classes, *(open_set.unknown if open_set else []))}
    renamed = {meaning(label): name for label, name in trained.map.items() if name}
    asked = {meaning(label): name for label, name in given.items()}

    def class_of(name: str) -> str | None:
        if scale and scale.values[0] <= (score := scale.score_of(name)) <= scale.values[-1]:
            return classes[scale.nearest(score)]
        return by_meaning.get(meaning(name)) or matching_classes([name], by_meaning.values()).get(name)

    for name in given.values():
        if name and not class_of(name):
            raise BedsideError(f"--label-map: the model has no class '{name}'. {suggest(name, classes)}")
    written = rows["label"][rows["label_origin"].ne(MODEL_LABELLED) | trained.accept_model_labels].dropna()
    names = written.map({label: (renamed | asked).get(meaning(label), label) for label in set(written)}).dropna()
    rows = rows.assign(written=written, label=names.map({one: class_of(one) for one in set(names)})).loc[names.index]
    if scale:  # A number keeps its own value, though it lies between two levels.
        rows["score"] = names.map(scale.score_of).astype(float).fillna(rows["label"].map(scale.score_of, "ignore"))
    return rows


def _note_overlap(found: Findings, model: Model, rows: pd.DataFrame) -> pd.Series | bool:
    """Returns which rows are of a person or picture that the model has seen."""
    if (shared := overlap(model, rows)) is None:
        found.notes.append("Only the workspace that trained the model can tell whether it learned from any of this.")
        return False
    if pictures := shared["picture"].sum():
        found.warnings.append(f"The model learned from {pictures:,} of these samples.")
    if people := rows["subject"][shared["person"]].nunique():
        found.warnings.append(f"The model learned from {counted(people, 'person', 'people')} with an id that is here.")
    if rows["subject"].isna().any():
        found.notes.append("Without subject ids, new samples of people whom the model learned from go unnoticed.")
    elif not (pictures or people):
        found.notes.append("No picture or subject id here is one that the model learned from.")
    return shared.any(axis=1).groupby(rows["group"]).transform("any")


def _note_labels(found: Findings, labelled: pd.DataFrame) -> None:
    """Only labels of known words are quoted. Any other may be a folder named after a patient."""
    pairs = sorted({(one.written, one.label) for one in labelled.dropna(subset="label").itertuples()})
    found.notes += [f"'{one}' counts as '{name}'." for one, name in pairs if one != name and is_known_class(one)]
    if len(lacking := labelled["written"][labelled["label"].isna()]):
        names = quoted(sorted(filter(is_known_class, set(lacking))))
        if others := lacking.nunique() - len(names):
            names.append(f"{counted(others, 'label')} that `bedside inspect PATH` lists")
        found.warnings.append(
            f"The model has no class for {listed(names, most=20)}, which leaves {counted(len(lacking), 'sample')} "
            f"unscored. --label-map can give a label one of these: {', '.join(found.model.bundle.classes)}."
        )
