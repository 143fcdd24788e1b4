"""From another site's labels to a model's classes."""

from collections.abc import Mapping

import pandas as pd

from bedside.core.errors import BedsideError, suggest
from bedside.dataset.settings import Labels
from bedside.export.model import Model
from bedside.readers.postures import matching_classes
from bedside.readers.vocabulary import MODEL_LABELLED, meaning


def with_classes(rows: pd.DataFrame, model: Model, trained: Labels, given: Mapping[str, str | None]) -> pd.DataFrame:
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
