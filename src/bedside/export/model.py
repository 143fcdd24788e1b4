"""An export's network, with the preparation that its training data had."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from bedside.anonymize.anonymizer import Anonymizer
from bedside.anonymize.methods import anonymizer_for
from bedside.core.errors import BedsideError, Rejected
from bedside.export.bundle import NETWORK_FILE, WEIGHTS_FOLDER, read_bundle
from bedside.export.face_crop import cut_out
from bedside.export.lookup import find_basis, find_export
from bedside.faces import weights
from bedside.faces.geometry import size_of
from bedside.faces.locator import locate_crop
from bedside.faces.picture import Picture
from bedside.faces.scene import Scene
from bedside.media.mats.settings import Head
from bedside.media.mats.standard import levelled, turned
from bedside.models.open_set.detector import NoveltyDetector
from bedside.models.runtime import INPUT, network_input, open_session
from bedside.readers.settings import FACE_KINDS

UNKNOWN = "unknown"


@dataclass(frozen=True, slots=True)
class Prediction:
    label: str | None = None
    """A class, `unknown` from an open-set model, or None with a `reason`."""
    score: float | None = None
    """Of the likeliest class."""
    scores: dict[str, float] = field(default_factory=dict)
    reason: str | None = None
    box: tuple[float, ...] | None = None
    """Left, top, right and bottom of the face that was used."""


class Model:
    def __init__(self, model: str | Path, basis: str | Path | None = None) -> None:
        """`model` is an export folder or, inside a workspace, an experiment's name or `NAME@champion`.

        `basis` is for a model of surrogate faces, outside the workspace that trained it.
        """
        self._given_basis = Path(basis) if basis else None
        self.folder = folder = find_export(model)
        self.bundle = read_bundle(folder)
        self._session = open_session(folder / NETWORK_FILE)
        self._novelty = NoveltyDetector.load(folder) if self.bundle.open_set else None
        weights.also_look_in(folder / WEIGHTS_FOLDER)

    def check_patient(self, photo: str | Path | None) -> None:
        if photo and self.bundle.kind not in FACE_KINDS:
            raise BedsideError("This model looks for no faces, so it cannot tell who the patient is. Omit --patient.")

    def predict_face(self, pixels: np.ndarray, scene: Scene) -> Prediction:
        """From an untouched photo and the patient's face in it."""
        assert scene.box_xyxy is not None
        if self.bundle.kind == "face-crops":
            found = self.predict_crop(cut_out(pixels, scene))
        else:
            found = self.predict_photo(pixels, scene)
        return replace(found, box=tuple(scene.box_xyxy.tolist()))

    def predict_crop(self, pixels: np.ndarray) -> Prediction:
        found = self.predict_photo(pixels, locate_crop(pixels, self.bundle.locate))
        return replace(found, box=(0, 0, *size_of(pixels)))

    def predict_photo(self, pixels: np.ndarray, scene: Scene) -> Prediction:
        try:
            return self.predict_picture(self.shown(pixels, scene))
        except Rejected as rejection:
            return Prediction(reason=str(rejection))

    def predict_frame(self, frame: np.ndarray, head: Head | None, mirrored: bool | None) -> Prediction:
        """From a mat frame that has a body on it."""
        is_levelled = self.bundle.mat is not None
        return self.predict_picture(Picture(turned(levelled(frame) if is_levelled else frame, head, mirrored)))

    def predict_picture(self, picture: Picture) -> Prediction:
        """From a picture as the model is shown it: already anonymized, unless the model reads originals."""
        experiment, classes = self.bundle.experiment, self.bundle.classes
        outputs = self._session.run(None, {INPUT: network_input(picture, experiment)})
        scores = experiment.family.scores(outputs[0])[0]
        if not scores.any():
            return Prediction(reason="the model found nothing")
        is_unknown = self._novelty is not None and self._novelty.is_unknown(outputs[1], outputs[0])[0]
        by_class = {name: round(float(score), 4) for name, score in zip(classes, scores, strict=True)}
        return Prediction(UNKNOWN if is_unknown else classes[scores.argmax()], max(by_class.values()), by_class)

    def shown(self, pixels: np.ndarray, scene: Scene) -> Picture:
        """Anonymized and compressed as in training. A model that reads originals gets neither. Raises `Rejected`."""
        if self.bundle.experiment.family.reads_originals:
            return Picture(pixels, scene)
        return self._anonymizer.anonymize(pixels, size_of(pixels), scene).as_stored()

    @cached_property
    def _anonymizer(self) -> Anonymizer:
        return anonymizer_for(self.bundle.anonymize, self.bundle.kind, find_basis(self.bundle, self._given_basis))
