"""Running an experiment's trained models on their test samples."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd

from bedside.config.params import Params
from bedside.config.source import FACE_KINDS
from bedside.config.workspace import Workspace
from bedside.dataset import manifest
from bedside.dataset.example import Example
from bedside.dataset.examples import Examples
from bedside.dataset.partitions import Partition, partitions
from bedside.errors import BedsideError
from bedside.evaluation.heat_maps import draw_heat_maps
from bedside.evaluation.outcomes import outcomes
from bedside.parallel import progress
from bedside.privacy.untouched import untouched_examples
from bedside.training.prediction import Predictions, predict
from bedside.training.record import Record

HEAT_MAPS = 3


class Tester:
    def __init__(self, workspace: Workspace, params: Params, name: str) -> None:
        self._workspace, self._params, self._experiment = workspace, params, params.experiments[name]
        self._dataset, self._models = self._experiment.dataset, workspace.experiment(name, "train")
        self.record = Record.read(self._models)
        table = manifest.read(workspace.dataset(self._dataset, "filter"))
        self._parts = [p for p in partitions(table, params.datasets[self._dataset].split) if len(self._rows(p))]
        if not self._parts:
            raise BedsideError(
                f"No test sample is of a class that {name} is scored on. Add people, or change open_set."
            )

    def as_trained(self, figures: Path) -> pd.DataFrame:
        """On samples anonymized as in training. Figures that show people go to `figures`."""
        tables = []
        for part in self._parts:
            examples = Examples(self._workspace.dataset_folder(self._dataset), self._rows(part))
            predictions = self._predict(part, examples, len(examples))
            seen = examples.rows["duplicate"].isin(pd.concat([part.train, part.val])["duplicate"])
            tables.append(self._outcomes(part, examples.rows, predictions).assign(seen=seen))
            if part is self._parts[0]:
                self._draw(figures, part, examples, predictions)
        return pd.concat(tables, ignore_index=True)

    def untouched(self) -> pd.DataFrame | None:
        """On the photos as they were taken, if training saw them otherwise."""
        is_faces = self._params.sources_of(self._dataset)[0].kind in FACE_KINDS
        if not is_faces or self._params.datasets[self._dataset].anonymize.method == "none":
            return None
        tables = []
        for part in self._parts:
            rows = self._rows(part).query("parent.isna()").copy()
            boxes: list[Any] = []
            examples = untouched_examples(self._workspace, self._params, self._dataset, rows["sample"].tolist())
            predictions = self._predict(part, _noting_boxes(examples, boxes), len(rows))
            tables.append(self._outcomes(part, rows.assign(box=boxes), predictions))
        return pd.concat(tables, ignore_index=True)

    def _draw(self, figures: Path, part: Partition, examples: Examples, predictions: Predictions) -> None:
        model, classes = self._models / part.name, self.record.classes
        # The same samples for every model of a dataset, so that their maps can be set side by side.
        ordered = examples.rows.sort_values("sample")
        shown = ordered.groupby("label").cumcount().sort_values(kind="stable").index[:HEAT_MAPS]
        pictures, labels = [examples.load(index) for index in shown], ordered["label"][shown].tolist()
        draw_heat_maps(figures / "heat_maps.png", model, self._experiment, classes, pictures, labels)
        if self._experiment.open_set:
            from bedside.evaluation.open_set.plots import draw_personal

            draw_personal(figures, model, self._experiment, classes, examples, predictions)

    def _rows(self, part: Partition) -> pd.DataFrame:
        open_set = self._experiment.open_set
        return part.test[part.test["label"].isin(self.record.classes + (open_set.unknown if open_set else []))]

    def _predict(self, part: Partition, examples: Iterable[Example], count: int) -> Predictions:
        examples = progress(examples, "testing", count)
        return predict(self._models / part.name, self._experiment, self.record.classes, examples)

    def _outcomes(self, part: Partition, rows: pd.DataFrame, predictions: Predictions) -> pd.DataFrame:
        decision = self.record.fits[part.name].details
        return outcomes(rows, predictions, self.record.classes, decision.scorer if decision else None)


def _noting_boxes(examples: Iterable[Example], boxes: list[Any]) -> Iterable[Example]:
    """An anonymizer may move the face, so an untouched photo has a box of its own."""
    for example in examples:
        boxes.append(example.box_xyxy)
        yield example
