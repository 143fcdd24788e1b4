"""A model's predictions on photos and videos, each from the patient's face and no one else's."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

import cv2
import numpy as np

from bedside.core.errors import Rejected
from bedside.core.parallel import map_forked, progress
from bedside.export.inputs import InputFiles, Observation
from bedside.export.model import LARGEST_PLAIN_CROP, Model, Prediction
from bedside.faces import weights
from bedside.faces.detection import is_blank
from bedside.faces.face import Face
from bedside.faces.geometry import size_of
from bedside.faces.identity import UNCONFIRMED, find_patient
from bedside.faces.locator import decode_side, find_faces, is_face_crop, locate_photo, scenes_of
from bedside.faces.scene import NO_FACE, PatientChoice, Scene
from bedside.faces.sightings import Sighting
from bedside.faces.tracker import Follower
from bedside.media.images import decode_with_size
from bedside.media.video import Video, as_stored, playing_time
from bedside.readers.entry import Entry
from bedside.readers.layouts.video import identified
from bedside.readers.settings import FACE_KINDS
from bedside.readers.vocabulary import tidy
from bedside.sources.patient_photo import descriptor_in

# Up to this side, a picture that one face fills leaves no room for another that could be found.
TOO_SMALL_FOR_TWO = 128
# A worker has to open the model, which fewer photos would not repay.
_PHOTOS_A_BATCH = 16
# In grey levels. Compression changes a frozen picture by less, and a sensor's noise changes a live one by more.
_MOST_CHANGE, _MOST_MEAN_CHANGE = 8, 0.25


@dataclass(slots=True)
class _Seen:
    """Who the patient is shows only once all their pictures have been seen, so each face gets a prediction."""

    observation: Observation
    sightings: list[Sighting] = field(default_factory=list)
    """Empty if the picture is settled already."""
    predictions: list[Prediction] = field(default_factory=list)

    def settle(self, verdict: PatientChoice) -> None:
        if verdict == UNCONFIRMED and len(self.predictions) == 1:
            verdict = self.predictions[0].reason or verdict  # What keeps a face from being read is what users can mend.
        chosen = Prediction(reason=verdict) if isinstance(verdict, str) else self.predictions[verdict]
        self.observation.prediction = chosen


def observe_pictures(model: Model, inputs: InputFiles, patient: Path | None, one_subject: bool) -> list[Observation]:
    """The patient is the one in that photo, or else whoever recurs under a subject id, in a video, or in them all."""
    locate = model.bundle.locate
    seed = descriptor_in(patient, locate, inputs.source, inputs.check) if patient else None
    if model.bundle.kind in FACE_KINDS and locate.landmarks:
        weights.preload(locate.landmark_model)
    reader = _Reader(model, replace(inputs, entries=[]), one_subject or bool(patient), bool(patient))
    batch = 1 if any(entry.container for entry in inputs.entries) else _PHOTOS_A_BATCH
    observations: list[Observation] = []
    subjects: dict[str | None, list[_Seen]] = defaultdict(list)
    for subject, seen in map_forked(reader, inputs.entries, "predicting", batch):
        observations += [each.observation for each in seen]
        subjects[subject] += [each for each in seen if each.sightings]
    for group in subjects.values():
        for each, verdict in zip(group, find_patient([each.sightings for each in group], seed), strict=True):
            each.settle(verdict)
    return observations


def predict_unknown_photo(model: Model, pixels: np.ndarray) -> Prediction:
    """With nothing known of who the patient is."""
    if settled := _without_search(model, pixels):
        return settled
    scene = locate_photo(pixels, model.bundle.locate)
    if scene.reason == NO_FACE:
        return _without_faces(model, pixels)
    return Prediction(reason=scene.reason) if scene.reason else model.predict_face(pixels, scene)


@dataclass(frozen=True)
class _Reader:
    model: Model
    inputs: InputFiles
    one_subject: bool
    must_match: bool
    """A photo of the patient was given, so not even a crop is taken on trust."""

    def __call__(self, listed: Entry) -> tuple[str | None, list[_Seen]]:
        """Whose file it is, and its pictures. A video without an id has a patient of its own."""
        entry = identified(self.inputs.tree, listed)
        subject = "all" if self.one_subject else tidy(entry.subject) or (f"/{entry.file}" if entry.container else None)
        try:
            if entry.reason:
                raise Rejected(entry.reason)
            return subject, list(self._video(entry.file)) if entry.container else [self._photo(entry.file, subject)]
        except Rejected as rejection:
            return subject, [_Seen(Observation(entry.file, Prediction(reason=str(rejection))))]

    def _photo(self, file: str, subject: str | None) -> _Seen:
        self.inputs.check(data := self.inputs.tree.read(file))
        model, faces = self.model, []
        pixels, full_wh = decode_with_size(data, decode_side(model.bundle.anonymize.size))
        found = self._settled(pixels) if subject else predict_unknown_photo(model, pixels)
        if not found and not (faces := find_faces(pixels, model.bundle.locate)) and not self.must_match:
            found = _without_faces(model, pixels)
        scale = np.tile(np.divide(full_wh, size_of(pixels)), 2)
        return _Seen(
            Observation(file, _enlarged(found or Prediction(reason=NO_FACE), scale)),
            [Sighting.of(pixels, face) for face in faces],
            [_enlarged(model.predict_face(pixels, scene), scale) for scene in scenes_of(faces, size_of(pixels))],
        )

    def _video(self, file: str) -> Iterator[_Seen]:
        """An answer holds while nothing in that face has moved."""
        follower, answers = Follower(self.model.bundle.locate, file), dict[Face, Prediction]()
        before = np.empty(0)
        frames = Video(self.inputs.tree, file, self.inputs.source.frames_per_second).frames()
        for number, frame in enumerate(progress(frames, "pictures")):
            if isinstance(pixels := frame.part(), Rejected):
                yield _Seen(Observation(file, Prediction(reason=str(pixels)), number, frame.time))
                continue
            self.inputs.check(as_stored(pixels))  # One frame of a forgotten person rejects the whole video.
            found, seconds = self._settled(pixels), playing_time(frame.time, number)
            faces = [] if found else follower.faces_in(pixels, seconds)
            answers = {
                face: answers.get(face) or self.model.predict_face(pixels, scene)
                for face, scene in zip(faces, scenes_of(faces, size_of(pixels)), strict=True)
            }
            observation = Observation(file, found or Prediction(reason=NO_FACE), number, frame.time)
            # Compression takes the noise out of a dark room too, which is not a frozen camera.
            is_dark = not (found or faces) and is_blank(pixels)
            observation.is_repeat, before = not is_dark and _is_repeat(before, pixels), pixels
            yield _Seen(observation, follower.sightings(pixels, faces, seconds), list(answers.values()))

    def _settled(self, pixels: np.ndarray) -> Prediction | None:
        return None if self.must_match else _without_search(self.model, pixels)


def _without_search(model: Model, pixels: np.ndarray) -> Prediction | None:
    if model.bundle.kind not in FACE_KINDS:
        return model.predict_photo(pixels, Scene())
    side, locate = max(pixels.shape), model.bundle.locate
    if model.bundle.kind != "face-crops" or side > LARGEST_PLAIN_CROP or not is_face_crop(pixels, locate):
        return None
    has_company = side > TOO_SMALL_FOR_TWO and len(find_faces(pixels, locate)) > 1
    return None if has_company else model.predict_crop(pixels)


def _without_faces(model: Model, pixels: np.ndarray) -> Prediction:
    """A crop can be so tight that a search finds no face in it."""
    is_large = model.bundle.kind == "face-crops" and max(pixels.shape) > LARGEST_PLAIN_CROP
    if is_large and is_face_crop(pixels, model.bundle.locate):
        return model.predict_crop(pixels)
    return Prediction(reason=NO_FACE)


def _is_repeat(before: np.ndarray, now: np.ndarray) -> bool:
    if before.shape != now.shape or cv2.norm(before, now, cv2.NORM_INF) > _MOST_CHANGE:
        return False
    return cv2.norm(before, now, cv2.NORM_L1) < _MOST_MEAN_CHANGE * now.size


def _enlarged(prediction: Prediction, scale: np.ndarray) -> Prediction:
    return replace(prediction, box=tuple(np.multiply(prediction.box, scale).tolist())) if prediction.box else prediction
