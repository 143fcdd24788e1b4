"""What `predict` does with untouched photos: which faces it refuses, and what it says in a simulated ward."""

import json
from base64 import b64decode, b64encode
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from bedside.core import manifest
from bedside.core.files import digest, file_digest
from bedside.core.fingerprints import code_fingerprint
from bedside.core.memo import memo_file, remembered_among
from bedside.core.parallel import map_in_order, progress
from bedside.dataset.stored import StoredDataset
from bedside.evaluation.conditions import CONDITIONS, simulate
from bedside.export.legibility import unreadable
from bedside.export.model import Model, Prediction
from bedside.faces.locator import decode_side, locate_crop, locate_photo
from bedside.faces.picture import Picture
from bedside.faces.recognizer import describe
from bedside.faces.scene import Scene
from bedside.faces.settings import Locate
from bedside.models.experiment import Experiment
from bedside.models.pretrained import BUILTIN_FOLDER, NETWORK_FILE
from bedside.sources.originals import Original, in_reading_order, memo_keys, originals_of

Scenes = dict[str, Scene]
"""By ward condition."""


def scenes_in_ward(photo: Picture, seed: str, settings: Locate) -> Scenes:
    """The patient's face, sought afresh under each condition. Among other people it is known as by `--patient`."""
    patient = describe(photo) if len(photo.scene.others_xyxy) else None
    return {name: locate_photo(pixels, settings, patient) for name, pixels in _simulated(photo, seed).items()}


def predict_in_ward(model: Model, photo: Picture, seed: str, scenes: Scenes | None) -> dict[str, Prediction]:
    """By condition. A face crop has no `scenes`, since no face is sought in it."""
    simulated = _simulated(photo, seed)
    if scenes is None:
        return {name: model.predict_crop(pixels) for name, pixels in simulated.items()}
    return {
        name: Prediction(reason=scene.reason) if scene.reason else model.predict_face(simulated[name], scene)
        for name, scene in scenes.items()
    }


class UntouchedPhotos:
    """Those of a dataset in which a face was found, by sample id. What needs no trained model is worked out once."""

    def __init__(self, dataset: StoredDataset) -> None:
        self._dataset, self._side = dataset, decode_side(dataset.settings.anonymize.size)
        self._located = dataset.manifest("split").dropna(subset=["box", "content_hash"])
        self._locate, self._builtin = dataset.deployed_source.locate, file_digest(BUILTIN_FOLDER / NETWORK_FILE)

    def refusals(self, samples: pd.Series, needs_mouth: bool) -> dict[str, str | None]:
        """Why `predict` would give each face no class, if there is a reason."""
        return self.remembered(partial(_refusal, self._side, needs_mouth), self.originals(samples), "reading faces")

    def in_ward(self, model: Model, samples: pd.Series) -> Iterator[tuple[str, dict[str, Prediction]]]:
        originals = self.originals(samples)
        scenes = self._scenes(originals)
        for one in progress(originals, "simulating a ward"):
            sample, photo = one.row["sample"], one.located(self._side)
            yield sample, predict_in_ward(model, photo, one.row["content_hash"], scenes.get(sample))

    def readings_in_ward(self, probe: Experiment, samples: pd.Series) -> pd.DataFrame:
        """A `sample`, `view` and `reading` for each simulated face that `predict` would show the probe."""
        originals, measuring = self.originals(samples), probe.family.module("measuring")
        scenes = self._scenes(originals)

        def read(one: Original) -> str:
            found, sought = {}, scenes.get(one.row["sample"])
            for name, pixels in _simulated(one.located(self._side), one.row["content_hash"]).items():
                face = Picture(pixels, sought[name] if sought else locate_crop(pixels, self._locate))
                if not (face.scene.reason or unreadable(face, probe.needs_mouth)):
                    found[name] = b64encode(measuring.reading(probe.options, face).tobytes()).decode()
            return json.dumps(found)

        settings = [measuring.memo_settings(probe.options), code_fingerprint([measuring.__name__])]
        settings += [probe.needs_mouth, self._side, repr(self._locate)]
        # In this process, since an encoder's threads do not survive a fork.
        stored = self._memo(lambda new: map(read, progress(new, "simulating a ward")), originals, __name__, settings)
        rows = (
            (sample, name, np.frombuffer(b64decode(text), np.float32))
            for sample, found in stored.items()
            for name, text in found.items()
        )
        return pd.DataFrame(rows, columns=["sample", "view", "reading"])

    def originals(self, samples: pd.Series) -> list[Original]:
        rows = manifest.to_rows(self._located[self._located["sample"].isin(samples)])
        return in_reading_order(originals_of(self._dataset.workspace, self._dataset.sources, rows))

    def remembered(self, work: partial[str], originals: Sequence[Original], label: str) -> dict[str, Any]:
        """`work` gives JSON for one photo."""
        in_parallel = partial(map_in_order, work, label=label, batch=4)
        return self._memo(in_parallel, originals, work.func.__module__, [label, repr(work.args)])

    def _scenes(self, originals: Sequence[Original]) -> dict[str, Scenes]:
        photos = [one for one in originals if one.row["kind"] == "photos"]
        found = self.remembered(partial(_search, self._side, self._locate), photos, "finding simulated faces")
        return {sample: {name: _scene(one) for name, one in stored.items()} for sample, stored in found.items()}

    def _memo(
        self,
        work: Callable[[list[Original]], Iterable[str]],
        originals: Sequence[Original],
        module: str,
        settings: object,
    ) -> dict[str, Any]:
        """Datasets with the same sources share one, so a sweep of blur searches once."""

        def new(positions: list[int]) -> Iterator[bytes]:
            return map(str.encode, work([originals[at] for at in positions]))

        memo = memo_file(self._dataset.workspace, "evaluate", digest(sorted(self._dataset.sources))[:16])
        keys = memo_keys(originals, module, [settings, self._builtin])
        results = remembered_among(memo, new, keys, set(self._located["content_hash"]))
        return {one.row["sample"]: json.loads(result) for one, result in zip(originals, results, strict=True)}


def _simulated(photo: Picture, seed: str) -> dict[str, np.ndarray]:
    """A crop that was collected without landmarks gets them here, to draw by."""
    scene = locate_crop(photo.pixels, Locate()) if photo.landmarks_xy is None else photo.scene
    assert scene.landmarks_xy is not None
    return {name: simulate(name, photo.pixels, scene.landmarks_xy, seed) for name in CONDITIONS}


def _refusal(side: int, needs_mouth: bool, original: Original) -> str:
    return json.dumps(unreadable(original.located(side), needs_mouth))


def _search(side: int, settings: Locate, original: Original) -> str:
    scenes = scenes_in_ward(original.located(side), original.row["content_hash"], settings)
    return json.dumps({name: scene.columns() | {"reason": scene.reason} for name, scene in scenes.items()})


def _scene(columns: dict[str, Any]) -> Scene:
    return Scene(reason=columns["reason"]) if columns["reason"] else Scene.from_row(columns)
