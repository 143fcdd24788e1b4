"""An export's network, with the preparation that its training data had."""

from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np

from bedside.anonymize.anonymizer import Anonymizer
from bedside.anonymize.methods import anonymizer_for
from bedside.core.errors import BedsideError, Rejected
from bedside.export.bundle import NETWORK_FILE, bundle_to_run
from bedside.export.legibility import unreadable
from bedside.export.lookup import find_basis, find_export
from bedside.faces.alignment import cut_out_face
from bedside.faces.geometry import size_of
from bedside.faces.locator import FILLS, locate_crop
from bedside.faces.picture import Picture
from bedside.faces.scene import Scene
from bedside.media.mats.settings import Head
from bedside.media.mats.standard import levelled, turned
from bedside.models.builtin import read_face
from bedside.models.open_set.detector import NoveltyDetector
from bedside.models.posture_cnn.doubt import Doubt
from bedside.models.pretrained import BUILTIN_FOLDER
from bedside.models.probe.familiar import Familiar
from bedside.models.probe.onnx_encoder import OnnxEncoder, builtin_of
from bedside.models.runtime import INPUT, network_input, open_session
from bedside.readers.settings import FACE_KINDS

UNKNOWN, NOTHING_FOUND = "unknown", "the model found nothing"
# The crops of FER2013, RAF-DB and AffectNet are all smaller.
LARGEST_PLAIN_CROP = 256
CROP_PER_FACE = 1.15


@dataclass(frozen=True, slots=True)
class Prediction:
    label: str | None = None
    """A class, `unknown` for what is like none of them, or None with a `reason`."""
    score: float | None = None
    """Of the likeliest class, or on a scale of the level that is the label."""
    scores: dict[str, float] = field(default_factory=dict)
    reason: str | None = None
    box: tuple[float, ...] | None = None
    """Left, top, right and bottom of the face that was used."""
    expected: float | None = None
    """On a scale, the mean of the levels under `scores`. The label is the nearest level. None for `unknown`."""


class Model:
    def __init__(self, model: str | Path, basis: str | Path | None = None, detector: str | None = None) -> None:
        """`model` is `builtin`, an export folder or, inside a workspace, an experiment's name or `NAME@champion`.

        `basis` is for a model of surrogate faces, outside the workspace that trained it. `detector` spares `builtin`
        its search for the best one.
        """
        self._given_basis = Path(basis) if basis else None
        self.folder = folder = find_export(model)
        self.bundle = bundle_to_run(folder, detector)
        self.scale = self.bundle.experiment.scale(self.bundle.classes)
        self._session = open_session(folder / NETWORK_FILE)
        self._novelty = NoveltyDetector.load(folder) if self.bundle.open_set else None
        self._doubt = Doubt.load(folder, self.bundle.classes)
        self._familiar = Familiar.load(folder)
        self._encoder = OnnxEncoder.of_export(folder, self.bundle.experiment.options)
        self._builtin = builtin_of(folder, self._encoder)

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker opens the export for itself, since ONNX Runtime's threads do not survive a fork."""
        return _opened_once, (type(self), self.folder.absolute(), self._given_basis, self.bundle.locate.detector)

    def check_patient(self, photo: str | Path | None) -> None:
        if photo and self.bundle.kind not in FACE_KINDS:
            raise BedsideError("This model looks for no faces, so it cannot tell who the patient is. Omit --patient.")

    def predict_face(self, pixels: np.ndarray, scene: Scene) -> Prediction:
        """From an untouched photo and the patient's face in it."""
        assert scene.box_xyxy is not None
        bundle = self.bundle
        if reason := unreadable(Picture(pixels, scene), bundle.experiment.needs_mouth):
            return Prediction(reason=reason)
        if bundle.kind != "face-crops":
            found = self.predict_photo(pixels, scene)
        elif bundle.experiment.family.frames_faces and bundle.anonymize.method == "none":
            found = self.predict_picture(Picture(pixels, scene))
        else:
            crop = cut_out(pixels, scene)
            found = self.predict_photo(crop, locate_crop(crop, bundle.locate))
        return replace(found, box=tuple(scene.box_xyxy.tolist()))

    def predict_crop(self, pixels: np.ndarray) -> Prediction:
        scene = locate_crop(pixels, self.bundle.locate)
        if reason := unreadable(Picture(pixels, scene), self.bundle.experiment.needs_mouth):
            return Prediction(reason=reason)
        return replace(self.predict_photo(pixels, scene), box=(0, 0, *size_of(pixels)))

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
        outputs = self._outputs(picture)
        scores = experiment.family.scores(outputs[0])[0]
        if not scores.any():
            return Prediction(reason=NOTHING_FOUND)
        by_class = {name: round(float(score), 4) for name, score in zip(classes, scores, strict=True)}
        label, expected = classes[scores.argmax()], None
        if self.scale:
            expected = float(self.scale.expected(scores))
            label = classes[self.scale.nearest(expected)]
        if self._is_unknown(picture, outputs, scores):
            return Prediction(UNKNOWN, by_class[label], by_class)
        return Prediction(label, by_class[label], by_class, expected=expected)

    def shown(self, pixels: np.ndarray, scene: Scene) -> Picture:
        """Anonymized and compressed as in training. A model that reads originals gets neither. Raises `Rejected`."""
        if self.bundle.experiment.family.reads_originals:
            return Picture(pixels, scene)
        return self._anonymizer.anonymize(pixels, size_of(pixels), scene).as_stored()

    def _outputs(self, picture: Picture) -> list[np.ndarray]:
        if self.folder == BUILTIN_FOLDER:  # It has run already, to see whether the mouth is covered.
            return [read_face(picture).logits[None]]
        experiment = self.bundle.experiment
        if self._encoder:
            prepare = experiment.family.module("inputs").prepare
            row = prepare(picture, experiment.options, self._encoder, self._builtin, self.scale)
            return self._session.run(None, {INPUT: row[None]})
        return self._session.run(None, {INPUT: network_input(picture, experiment)})

    def _is_unknown(self, picture: Picture, outputs: list[np.ndarray], scores: np.ndarray) -> bool:
        """A model has at most one of these rules: a probe's, an open set's or a posture model's."""
        if self._familiar:
            return bool(self._familiar.is_unknown(read_face(picture, self._builtin).expressions))
        if self._novelty:
            return bool(self._novelty.is_unknown(outputs[1], outputs[0])[0])
        return bool(self._doubt and self._doubt.is_unknown(scores[None])[0])

    @cached_property
    def _anonymizer(self) -> Anonymizer:
        return anonymizer_for(self.bundle.anonymize, self.bundle.kind, find_basis(self.bundle, self._given_basis))


def cut_out(pixels: np.ndarray, scene: Scene) -> np.ndarray:
    """For a model that learned from crops: the patient's face, upright, unless the picture holds little else."""
    if scene.patient_size > FILLS * max(pixels.shape) and not len(scene.others_xyxy):
        return pixels
    return cut_out_face(pixels, scene, LARGEST_PLAIN_CROP / CROP_PER_FACE, LARGEST_PLAIN_CROP)


@cache
def _opened_once(kind: type[Model], folder: Path, basis: Path | None, detector: str) -> Model:
    return kind(folder, basis, detector)
