"""The samples under a path, read as training reads them and answered as `predict` answers them."""

import json
from collections import Counter
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Self

import pandas as pd

from bedside.access.admission import FORGOTTEN, Admitted, admit, workspaces_around
from bedside.access.consent.questions import naming_files
from bedside.core import manifest
from bedside.core.errors import BedsideError
from bedside.core.parallel import map_forked
from bedside.dataset.split.groups import link, near_copies
from bedside.evaluation.conditions import CONDITIONS
from bedside.evaluation.home import Home
from bedside.evaluation.untouched import predict_in_ward, scenes_in_ward
from bedside.export.inputs import InputFiles
from bedside.export.model import Model, Prediction
from bedside.export.pictures import observe_pictures, predict_unknown_photo
from bedside.export.recordings import observe_recordings
from bedside.faces.locator import decode_side, locate_crop, locate_in_box, locate_photo
from bedside.faces.picture import Picture
from bedside.media.mats.quality import EMPTY, NOISE
from bedside.media.tree import Tree
from bedside.readers.entry import Entry
from bedside.readers.inventory import claimed_entries, layout_of
from bedside.readers.registry import load_reader
from bedside.readers.settings import FACE_KINDS, Source
from bedside.readers.vocabulary import tidy
from bedside.sources.originals import Original
from bedside.sources.survey import pointed_at


@dataclass(frozen=True)
class NewSamples:
    admitted: Admitted
    entries: list[Entry]
    """A photo or a frame each. One that could not be read has a reason, and counts against the model."""
    left_out: Counter[str]
    """By reason: what may not be used, or is no sample."""

    @classmethod
    def at(cls, path: Path, source: Source, model: Model) -> Self:
        tree, takes_mats = Tree(pointed_at(path), source.encoding), model.bundle.kind == "frames"
        wanted = f"This model takes {'mat recordings' if takes_mats else 'photos or videos'}"
        source = source.model_copy(update={"format": (layout := layout_of(tree, source))})
        if layout == "sheet":
            source = source.model_copy(update={"label_column": source.label_column or Home.of(model).labels.column})
        elif (load_reader(layout).KIND == "frames") != takes_mats:
            raise BedsideError(f"{wanted}, and {path} has none. Check the path and the model.")
        try:
            entries = claimed_entries(tree, source)
        except BedsideError:  # A recording that states no grid has the training mat's, as in `predict`.
            usual = model.bundle.mat.grid if model.bundle.mat else model.bundle.grid
            entries = claimed_entries(tree, source := source.model_copy(update={"grid": source.grid or usual}))
        with naming_files():
            samples = cls.of(admit(tree, source, entries, workspaces_around(model.folder, path)))
        if not samples.shows_anyone:
            reasons = samples.left_out + Counter(str(entry.reason) for entry in samples.entries)
            causes = "; ".join(f"{reason}: {count}" for reason, count in reasons.most_common()) or "no files"
            raise BedsideError(f"{wanted}, and none can be used ({causes}). Try `bedside inspect PATH --rejected`.")
        return samples

    @classmethod
    def of(cls, admitted: Admitted) -> Self:
        """As in training, an empty bed is no sample."""
        found = replace(admitted, entries=[entry for entry in admitted.entries if not entry.reason]).scanned()
        gone = {entry.file for entry in found if entry.reason == FORGOTTEN}
        found = [replace(entry, reason=FORGOTTEN) if entry.file in gone else entry for entry in found]
        left_out = Counter(entry.reason for entry in admitted.entries if entry.reason)
        left_out.update(str(entry.reason) for entry in found if entry.reason in (FORGOTTEN, EMPTY))
        return cls(admitted, [entry for entry in found if entry.reason not in (FORGOTTEN, EMPTY)], left_out)

    @property
    def shows_anyone(self) -> bool:
        """A mat that gives only noise has drifted, which is a result."""
        return any(entry.reason in (None, NOISE) for entry in self.entries)

    def rows(self) -> pd.DataFrame:
        """A manifest, grouped as a split would be. It has the data's own names for ids, so it is never stored."""
        rows = manifest.from_rows(
            {"sample": str(at), "subject": tidy(one.subject), "content_hash": one.sha256 or str(at)}
            | {"clip": one.clip and f"/{one.clip}", "near_hash": one.near_hash, "label": one.label}
            | {"label_origin": one.label_origin, "attributes": json.dumps(dict(one.attributes))}
            for at, one in enumerate(self.entries)
        )
        return rows.assign(group=link(rows, near_copies(rows), {})["group"], file=[one.file for one in self.entries])

    def predictions(self, model: Model) -> list[Prediction]:
        """One for each entry. A recording that is upside down or mostly unknown is a finding here, and no error."""
        admitted, readable = self.admitted, [entry for entry in self.entries if not entry.reason]
        # `predict` knows neither boxes nor tables of pixels.
        single = [entry for entry in readable if entry.box or entry.container == "fer2013"]
        answers = map_forked(partial(_of_one, model), list(map(self._original, single)), "predicting", 16)
        said = {(entry.file, entry.part): answer for entry, answer in zip(single, answers, strict=True)}
        files = {one.file: replace(one, part=None) for one in readable if (one.file, one.part) not in said}
        inputs = InputFiles(admitted.tree, admitted.source, list(files.values()), admitted.check)
        if model.bundle.kind == "frames":
            observed = observe_recordings(model, inputs, as_is=True)
        else:
            observed = observe_pictures(model, inputs, None, one_subject=False)
        said |= {(each.file, each.frame): each.prediction for each in observed}
        return [
            said.get((one.file, one.part)) or said.get((one.file, None)) or Prediction(reason=one.reason)
            for one in self.entries
        ]

    def in_ward(self, model: Model, said: dict[int, Prediction]) -> dict[str, list[Prediction]]:
        """By condition, for the entries at these positions, which were given these answers as they were taken."""
        readable = [at for at in said if not self.entries[at].reason]
        pairs = [(self._original(self.entries[at]), said[at]) for at in readable]
        found = dict(zip(readable, map_forked(partial(_in_ward, model), pairs, "simulating a ward", 4), strict=True))
        return {name: [found.get(at, {}).get(name, Prediction()) for at in said] for name in CONDITIONS}

    def _original(self, entry: Entry) -> Original:
        row: Any = vars(entry) | {"source": "PATH", "landmarks": None, "trusted": False}
        return Original(row, row, self.admitted.tree, self.admitted.source)


def _of_one(model: Model, original: Original) -> Prediction:
    if original.row["box"] is None or model.bundle.kind not in FACE_KINDS:
        return predict_unknown_photo(model, original.load(decode_side(model.bundle.anonymize.size)))
    photo = _located(model, original)
    return model.predict_face(photo.pixels, photo.scene)


def _located(model: Model, original: Original) -> Picture:
    photo, locate = original.located(decode_side(model.bundle.anonymize.size)), model.bundle.locate
    is_marked = photo.box_xyxy is not None
    scene = locate_in_box(photo.pixels, photo.scene, locate) if is_marked else locate_photo(photo.pixels, locate)
    return Picture(photo.pixels, scene)


def _in_ward(model: Model, pair: tuple[Original, Prediction]) -> dict[str, Prediction]:
    """Nothing can be drawn on a photo in which the patient's face is not found."""
    original, as_taken = pair
    seed, locate = Path(original.link["file"]).name, model.bundle.locate
    if as_taken.box == (0, 0, *original.size_wh) and model.bundle.kind == "face-crops":
        pixels = original.load()
        return predict_in_ward(model, Picture(pixels, locate_crop(pixels, locate)), seed, None)
    photo = _located(model, original)
    return {} if photo.scene.reason else predict_in_ward(model, photo, seed, scenes_in_ward(photo, seed, locate))
