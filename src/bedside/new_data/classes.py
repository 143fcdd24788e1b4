"""From another site's labels to a model's classes."""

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
    classes, open_set = model.bundle.classes, model.bundle.experiment.open_set
    scored = [*classes, *(open_set.unknown if open_set else [])]
    by_meaning = {meaning(name): name for name in scored}
    for name in filter(None, given.values()):
        if meaning(name) not in by_meaning:
            raise BedsideError(f"--label-map: the model has no class '{name}'. {suggest(name, scored)}")
    renamed = {meaning(label): name for label, name in (trained.map | dict(given)).items()}

    def class_of(label: str) -> str | None:
        name = renamed.get(meaning(label), label)
        return name and (by_meaning.get(meaning(name)) or matching_classes([name], scored).get(name, name))

    rows = rows[rows["label"].notna() & (rows["label_origin"].ne(MODEL_LABELLED) | trained.accept_model_labels)]
    names = rows["label"].map({label: class_of(label) or None for label in rows["label"].unique()})
    return rows.assign(written=rows["label"], label=names, is_scored=names.isin(scored)).dropna(subset="label")
