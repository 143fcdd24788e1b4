"""Running an experiment's trained models on their test and validation samples."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from bedside.anonymize.settings import BASIS_FILE
from bedside.core import manifest
from bedside.core.errors import BedsideError
from bedside.dataset.samples import Samples
from bedside.dataset.split.partitions import Partition, exported_partition, partitions, unanswerable
from bedside.dataset.stored import StoredDataset
from bedside.evaluation.conditions import CONDITIONS
from bedside.evaluation.outcomes import (
    captions,
    constant_answer,
    dealt,
    outcomes,
    outcomes_of_predict,
    with_unanswered,
    with_unreadable,
)
from bedside.evaluation.untouched import UntouchedPhotos
from bedside.evaluation.views import BEFORE_SIMULATION
from bedside.export.model import Model
from bedside.faces.picture import Picture
from bedside.models.family import ProbeFamily
from bedside.sources.originals import originals_of
from bedside.training.export import export
from bedside.training.prediction import Predictions, predict, predict_readings
from bedside.training.stored import StoredExperiment

HEAT_MAPS = 3


class Tester:
    def __init__(self, experiment: StoredExperiment) -> None:
        self._experiment, self._dataset = experiment.settings, experiment.dataset
        self._samples, self._export = experiment.samples, partial(export, experiment)
        self._photos = UntouchedPhotos(self._dataset) if self._dataset.shows_faces else None
        self._models, self.record = experiment.folder("train"), experiment.record()
        self._scale = experiment.settings.scale(self.record.classes)
        table, split = self._dataset.manifest("filter"), self._dataset.settings.split
        self._all_parts = list(partitions(table, split))
        self._unanswerable = partial(unanswerable, table, split)
        self._parts = [replace(part, test=test) for part in self._all_parts if len(test := self._scored(part.test))]
        # One class for all folds: a fold's own commonest tends to be rare in its test set, which would flatter a model.
        trained = exported_partition(table, split, needs_threshold=False).train
        labels = trained["label"][trained["parent"].isna()].value_counts().reindex(self.record.classes, fill_value=0)
        self.commonest_class = constant_answer(labels, self._scale)
        if not self._parts:
            raise BedsideError(
                f"No test sample is of a class that {experiment.name} is scored on. Add people, or change open_set."
            )

    def as_trained(self, figures: Path) -> pd.DataFrame:
        """On samples anonymized as in training. Figures that show people go to `figures`."""
        tables = []
        for part in self._parts:
            samples = self._samples(part.test)
            predictions = self._predict(part, samples)
            seen = samples.rows["duplicate"].isin(pd.concat([part.train, part.val])["duplicate"])
            tables.append(self._outcomes(part, samples.rows, predictions).assign(seen=seen))
            # The maps of a model that reads originals would be drawn on untouched faces.
            if part is self._parts[0] and not self._experiment.family.reads_originals:
                self._draw(figures, part, samples, predictions, tables[0])
        return self._pooled(tables, self._scored(self._unanswerable()))

    def validation(self) -> pd.DataFrame:
        """Each fit's kept weights on its own validation people. A person may have rows from several folds."""
        open_set, tables = self._experiment.open_set, []
        labels = self.record.classes + (open_set.validation_unknown if open_set else [])
        for part in self._all_parts:
            samples = self._samples(part.scored_val[part.scored_val["label"].isin(labels)])
            if len(samples):
                predictions = self._predict(part, samples)
                tables.append(self._outcomes(part, samples.rows, predictions).assign(fit=part.name))
        if not tables:
            raise BedsideError("No original is left to validate on. Add people, or raise split.val.")
        lost = pd.concat(map(self._unanswerable, self._all_parts))
        return self._pooled(tables, lost[lost["label"].isin(labels)])

    def untouched(self) -> pd.DataFrame | None:
        """On the photos as they were taken, if training saw them otherwise."""
        sees_originals = self._experiment.family.reads_originals or self._dataset.settings.anonymize.method == "none"
        if sees_originals or not self._dataset.shows_faces:
            return None
        tables = []
        for part in self._parts:
            rows = part.test.query("parent.isna()").copy()
            boxes: list[np.ndarray | None] = []
            pictures = untouched_pictures(self._dataset, rows["sample"].tolist())
            predictions = self._predict(part, _noting_boxes(pictures, boxes))
            tables.append(self._outcomes(part, rows.assign(box=boxes), predictions))
        return self._pooled(tables, self._scored(self._unanswerable()))

    def in_ward(self, tested: pd.DataFrame, most: int, scratch: Path) -> dict[str, pd.DataFrame]:
        """By view, on some of the `tested` photos. Each fit is exported to `scratch`, and run as `predict` runs it."""
        if self._photos is None or not most:
            return {}
        rows = dealt(tested.merge(self._dataset.manifest("split", ["sample"])), "group", most)
        asked = rows.merge(pd.DataFrame({"view": list(CONDITIONS)}), how="cross")
        is_probe, tables = isinstance(self._experiment.family, ProbeFamily), []
        # The probes of a sweep share their readings. A face that cannot be read has none.
        readable = asked.merge(self._photos.readings_in_ward(self._experiment, rows["sample"])) if is_probe else asked
        for part in self._parts:
            if (own := readable[readable["sample"].isin(part.test["sample"])]).empty:
                continue
            if is_probe:
                said = predict_readings(self._models / part.name, self._experiment, np.stack(own["reading"].tolist()))
                table = outcomes(own, said, self.record.classes, None, self._scale)
            elif (table := self._exported_in_ward(self._photos, part, own, scratch)) is None:
                return {}
            tables.append(table.assign(view=own["view"].to_numpy()))
        # What never reached the model gets no answer.
        table = pd.concat([*tables, with_unreadable(asked, ["no answer"] * len(asked))])
        table = table.drop_duplicates(["view", "sample"])
        return {BEFORE_SIMULATION: rows} | {
            name: table[table["view"] == name].reset_index(drop=True) for name in CONDITIONS
        }

    def _exported_in_ward(
        self, photos: UntouchedPhotos, part: Partition, asked: pd.DataFrame, scratch: Path
    ) -> pd.DataFrame | None:
        with TemporaryDirectory(dir=scratch) as folder:
            try:
                self._export(Path(folder), part.name)
            except BedsideError as error:  # Its other figures stand, and `export` will fail by itself.
                print(f"No ward condition was simulated. {error}")
                return None
            said = dict(photos.in_ward(Model(folder, self._dataset.folder("anonymize") / BASIS_FILE), asked["sample"]))
        answers = [said[sample][view] for sample, view in zip(asked["sample"], asked["view"], strict=True)]
        return outcomes_of_predict(asked, answers, self.record.classes, self._scale)

    def _draw(
        self, figures: Path, part: Partition, samples: Samples, predictions: Predictions, table: pd.DataFrame
    ) -> None:
        from bedside.evaluation.heat_maps import draw_heat_maps  # It loads PyTorch.

        model, classes = self._models / part.name, self.record.classes
        # The same samples for every model of a dataset, so that their maps can be set side by side.
        shown = dealt(samples.rows, "label", HEAT_MAPS).index
        pictures, said = [samples.load(index) for index in shown], captions(table.iloc[shown], classes)
        draw_heat_maps(figures / "heat_maps.png", model, self._experiment, classes, pictures, said)
        if self._experiment.open_set:
            from bedside.evaluation.open_set_plots import draw_personal

            draw_personal(figures, model, self._experiment, classes, samples, predictions)

    def _scored(self, test: pd.DataFrame) -> pd.DataFrame:
        open_set = self._experiment.open_set
        return test[test["label"].isin(self.record.classes + (open_set.unknown if open_set else []))]

    def _pooled(self, tables: list[pd.DataFrame], unanswered: pd.DataFrame) -> pd.DataFrame:
        return with_unanswered(pd.concat(tables, ignore_index=True), unanswered, self.record.classes)

    def _predict(self, part: Partition, pictures: Iterable[Picture]) -> Predictions:
        return predict(self._models / part.name, self._experiment, self.record.classes, pictures)

    def _outcomes(self, part: Partition, rows: pd.DataFrame, predictions: Predictions) -> pd.DataFrame:
        decision = self.record.fits[part.name].details
        table = outcomes(rows, predictions, self.record.classes, decision.scorer if decision else None, self._scale)
        if self._photos is None:
            return table
        return with_unreadable(table, [self._refusals[sample] for sample in rows["parent"].fillna(rows["sample"])])

    @cached_property
    def _refusals(self) -> dict[str, str | None]:
        assert self._photos
        rows = pd.concat([side for part in self._all_parts for side in (part.test, part.scored_val)])
        return self._photos.refusals(rows["parent"].fillna(rows["sample"]), self._experiment.needs_mouth)


def untouched_pictures(dataset: StoredDataset, samples: list[str]) -> Iterator[Picture]:
    """As they would be stored without anonymization: read from the source, and never written."""
    rows = {row["sample"]: row for row in manifest.to_rows(dataset.manifest("split"))}
    for original in originals_of(dataset.workspace, dataset.sources, [rows[sample] for sample in samples]):
        yield original.untouched(dataset.settings.anonymize.size)


def _noting_boxes(pictures: Iterable[Picture], boxes: list[np.ndarray | None]) -> Iterator[Picture]:
    """An anonymizer may move the face, so an untouched photo has a box of its own."""
    for picture in pictures:
        boxes.append(picture.box_xyxy)
        yield picture
