"""From another site's labels to a model's classes."""

import math
from collections.abc import Mapping

import pandas as pd

from bedside.core.errors import BedsideError, suggest
from bedside.dataset.settings import Labels
from bedside.export.model import Model
from bedside.readers.postures import matching_classes
from bedside.readers.vocabulary import MODEL_LABELLED, meaning


def with_classes(rows: pd.DataFrame, model: Model, trained: Labels, given: Mapping[str, str | None]) -> pd.DataFrame:
    """The rows that have a label, `written` as it was. `is_scored` is false where the model lacks its class.

    A label goes through the `given` map or else the training's, and then to the class with its meaning or position.
    """
    classes, scale, open_set = model.bundle.classes, model.scale, model.bundle.experiment.open_set
    scored = [*classes, *(open_set.unknown if open_set else [])]
    by_meaning = {meaning(name): name for name in scored}
    renamed = {meaning(label): name for label, name in (trained.map | dict(given)).items()}

    def class_of(name: str) -> str:
        if scale and not math.isnan(score := scale.score_of(name)):
            return classes[scale.nearest(score)]
        return by_meaning.get(meaning(name)) or matching_classes([name], scored).get(name, name)

    for name in given.values():
        if name and class_of(name) not in scored:
            raise BedsideError(f"--label-map: the model has no class '{name}'. {suggest(name, scored)}")
    is_given = rows["label_origin"].ne(MODEL_LABELLED) | trained.accept_model_labels
    names = rows["label"][is_given].map(lambda label: renamed.get(meaning(label), label), "ignore").dropna()
    found = names.map({name: class_of(name) for name in names.unique()})
    rows = rows.assign(written=rows["label"]).loc[names.index].assign(label=found, is_scored=found.isin(scored))
    if scale:  # A number keeps its own value, though it lies between two levels.
        rows["score"] = names.map(scale.score_of).astype(float).fillna(found.map(scale.score_of).astype(float))
    return rows
