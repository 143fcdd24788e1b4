"""What is measured of each sample, beside the model's answer, to tell whether data has drifted."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, fields

import cv2
import numpy as np
import pandas as pd

from bedside.export.model import UNKNOWN, Model, Prediction
from bedside.faces.alignment import aligned_face
from bedside.faces.geometry import resize
from bedside.faces.locator import locate_crop
from bedside.faces.picture import Picture
from bedside.faces.scene import Scene
from bedside.media.mats.quality import frame_measures, is_cut
from bedside.media.mats.standard import headward

ANSWER, REJECTED = "answer/", "rejected/"
_SIDE = 48
# In an aligned face: the bridge of the nose with the cheeks under the eyes, and the nose and mouth.
_MIDDLE, _BROW, _MOUTH = np.s_[8:42, 12:36], np.s_[3:9, 16:32], np.s_[22:40, 16:32]


@dataclass(frozen=True)
class Measure:
    phrase: str
    least: float
    """A smaller change is not worth naming, however sure it is."""
    is_share: bool = False


MEASURES = {
    UNKNOWN: Measure("the share of answers that are unknown", 0.1, is_share=True),
    "confidence": Measure("the model's confidence", 0.05),
    "face_size": Measure("the size of faces (log2 of pixels)", 0.3),
    "brightness": Measure("brightness", 0.08),
    "colour": Measure("the strength of colours", 0.05),
    "mouth_colour": Measure("the colour of the nose and mouth, against the brow", 0.05),
    "mouth_light": Measure("the light on the nose and mouth, against the brow", 0.05),
    "load": Measure("the mat's load (log2 of its total)", 0.3),
    "contact": Measure("the share of the mat that is loaded", 0.02),
    "headward": Measure("how far the load lies towards the head end", 0.05),
    "sideways": Measure("how far the load lies towards the right", 0.05),
    "evenness": Measure("how well neighbouring sensors agree (log2)", 0.2),
    "cut": Measure("the share of frames in which dead sensors cut the body", 0.1, is_share=True),
}


def measure_named(name: str) -> Measure:
    kind, _, which = name.partition("/")
    phrase = "the share of answers that are '{}'" if f"{kind}/" == ANSWER else "the share rejected as '{}'"
    return MEASURES.get(name) or Measure(phrase.format(which), 0.1, is_share=True)


@dataclass(frozen=True, slots=True)
class Measured(Prediction):
    measures: dict[str, float] = field(default_factory=dict)


class MeasuringModel(Model):
    """Its predictions are `Measured`, wherever it was given pixels."""

    def predict_face(self, pixels: np.ndarray, scene: Scene) -> Prediction:
        return _with(super().predict_face(pixels, scene), of_face(Picture(pixels, scene)))

    def predict_crop(self, pixels: np.ndarray) -> Prediction:
        return _with(super().predict_crop(pixels), of_face(Picture(pixels, locate_crop(pixels, self.bundle.locate))))

    def predict_photo(self, pixels: np.ndarray, scene: Scene) -> Prediction:
        found = super().predict_photo(pixels, scene)
        return _with(found, of_light(resize(pixels, (_SIDE, _SIDE)))) if self.bundle.kind == "posture-photos" else found

    def predict_picture(self, picture: Picture) -> Prediction:
        found = super().predict_picture(picture)
        return _with(found, of_frame(picture.pixels)) if self.bundle.kind == "frames" else found


def measured(said: Sequence[Prediction], classes: list[str]) -> pd.DataFrame:
    """A row for each prediction, and a column for each measure. Shares of answers are among those that were given."""

    def row(one: Prediction) -> dict[str, float | None]:
        answers = {ANSWER + name: one.label == name for name in classes} | {UNKNOWN: one.label not in classes}
        given = answers | {"confidence": one.score} if one.label else {}
        return given | {REJECTED + reason: one.reason == reason for reason in reasons} | getattr(one, "measures", {})

    reasons = sorted({one.reason for one in said if one.reason})
    return pd.DataFrame(map(row, said), dtype=float)


def of_face(picture: Picture) -> dict[str, float]:
    face = aligned_face(picture, _SIDE).pixels
    brow, mouth = (np.log(face[part].mean(axis=(0, 1)) + 1) for part in (_BROW, _MOUTH))
    red, green, blue = mouth - brow
    against_brow = {"mouth_colour": red - (green + blue) / 2, "mouth_light": (red + green + blue) / 3}
    return of_light(face[_MIDDLE]) | against_brow | {"face_size": math.log2(max(picture.scene.patient_size, 1))}


def of_light(pixels: np.ndarray) -> dict[str, float]:
    _, saturation, brightness = cv2.cvtColor(pixels, cv2.COLOR_RGB2HSV).mean(axis=(0, 1)) / 255
    return {"brightness": brightness, "colour": saturation}


def of_frame(frame: np.ndarray) -> dict[str, float]:
    """Of a levelled, upright frame with a body on it."""
    found = frame_measures(frame)
    return {
        "load": math.log2(found["load"]),
        "contact": found["contact"],
        "headward": headward(frame),
        "sideways": headward(np.ascontiguousarray(np.rot90(frame))),
        "evenness": math.log2(found["contrast"]),
        "cut": is_cut(frame),
    }


def _with(found: Prediction, measures: dict[str, float]) -> Measured:
    return Measured(**{each.name: getattr(found, each.name) for each in fields(Prediction)}, measures=measures)
