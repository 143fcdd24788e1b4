"""What is measured of each sample, beside the model's answer, to tell whether data has drifted."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields

import cv2
import numpy as np
import pandas as pd

from bedside.core.files import file_digest
from bedside.evaluation.outcomes import MISS
from bedside.export.bundle import NETWORK_FILE
from bedside.export.model import NOTHING_FOUND, UNKNOWN, Model, Prediction
from bedside.faces.alignment import aligned_face
from bedside.faces.locator import locate_crop
from bedside.faces.picture import Picture
from bedside.faces.scene import Scene
from bedside.media.mats.quality import frame_measures, is_cut
from bedside.media.mats.standard import headward

ANSWER, REJECTED, CONFIDENCE = "answer/", "rejected/", "confidence"
_SIDE = 48
# In an aligned face. A mask changes the nose against the brow, which skin, light and expression hardly do.
_MIDDLE, _BROW, _NOSE = np.s_[8:42, 12:36], np.s_[3:9, 16:32], np.s_[18:28, 19:29]


@dataclass(frozen=True)
class Measure:
    phrase: str
    least: float
    """A smaller change is not worth naming, however sure it is."""
    is_share: bool = False


MEASURES = {
    UNKNOWN: Measure("the share of answers that are unknown", 0.1, is_share=True),
    CONFIDENCE: Measure("the model's confidence", 0.05),
    "face_size": Measure("the size of faces (log2 of pixels)", 0.3),
    "brightness": Measure("brightness", 0.08),
    "colour": Measure("the strength of colours (log2)", 0.3),
    "nose_colour": Measure("the redness of the nose against the brow", 0.04),
    "load": Measure("the mat's load (log2 of its total)", 0.3),
    "contact": Measure("the share of the mat that is loaded", 0.02),
    "headward": Measure("how far the load lies towards the head end", 0.05),
    "sideways": Measure("how far the load lies towards the right", 0.05),
    "evenness": Measure("how well neighbouring sensors agree (log2)", 0.2),
    "mended": Measure("the share of rows or columns that were dead and have been filled in", 0.03),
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
    """Its predictions are `Measured`, wherever it was given a face or a mat's frame."""

    @property
    def fingerprint(self) -> str:
        """An export of an earlier release states none."""
        return self.bundle.fingerprint or file_digest(self.folder / NETWORK_FILE)

    def predict_face(self, pixels: np.ndarray, scene: Scene) -> Prediction:
        return _with(super().predict_face(pixels, scene), of_face(Picture(pixels, scene)))

    def predict_crop(self, pixels: np.ndarray) -> Prediction:
        return _with(super().predict_crop(pixels), of_face(Picture(pixels, locate_crop(pixels, self.bundle.locate))))

    def predict_picture(self, picture: Picture) -> Prediction:
        found = super().predict_picture(picture)
        return _with(found, of_frame(picture.pixels)) if self.bundle.kind == "frames" else found


def measured(table: pd.DataFrame, classes: list[str], pixels: Iterable[Mapping[str, float]]) -> pd.DataFrame:
    """A column for each measure of these outcomes. The shares of answers are among the samples that got one."""
    is_miss, is_refused = table["predicted"] == MISS, table["refused"].astype(bool)
    answers = {ANSWER + name: (table["predicted"] == at) & ~is_refused for at, name in enumerate(classes)}
    given = pd.DataFrame(answers | {UNKNOWN: is_refused, CONFIDENCE: table["confidence"]}, dtype=float)
    rejected = pd.get_dummies(table["reason"].fillna(NOTHING_FOUND)[is_miss], REJECTED, "", dtype=float)
    parts = given[~is_miss], rejected.reindex(table.index, fill_value=0), pd.DataFrame(pixels, table.index)
    return pd.concat(parts, axis=1).sort_index()


def of_pixels(said: Prediction) -> dict[str, float]:
    return said.measures if isinstance(said, Measured) else {}


def of_face(picture: Picture) -> dict[str, float]:
    face = aligned_face(picture, _SIDE).pixels
    brow, nose = (np.log(face[part].mean(axis=(0, 1)) + 1) for part in (_BROW, _NOSE))
    red, green, blue = nose - brow
    _, colour, brightness = cv2.cvtColor(face[_MIDDLE], cv2.COLOR_RGB2HSV).mean(axis=(0, 1)) / 255
    return {
        "face_size": math.log2(max(picture.scene.patient_size, 1)),
        "brightness": brightness,
        "colour": math.log2(colour + 0.01),
        "nose_colour": red - (green + blue) / 2,
    }


def of_frame(frame: np.ndarray) -> dict[str, float]:
    """Of a levelled, upright frame with a body on it."""
    found = frame_measures(frame)
    return {
        "load": math.log2(found["load"]),
        "contact": found["contact"],
        "headward": headward(frame),
        "sideways": headward(np.ascontiguousarray(np.rot90(frame))),
        "evenness": math.log2(found["contrast"]),
        "mended": max(map(_mended_share, (frame, frame.T))),
        "cut": float(is_cut(frame)),
    }


def _mended_share(lines: np.ndarray) -> float:
    """Levelling has made such a line the mean of its neighbours, which no live one is."""
    is_mean = np.isclose(lines[1:-1], (lines[:-2] + lines[2:]) / 2, rtol=1e-3).all(axis=1)
    return float(np.mean(is_mean & (lines[1:-1].max(axis=1) > lines.max() / 10)))


def _with(found: Prediction, measures: dict[str, float]) -> Measured:
    return Measured(**{each.name: getattr(found, each.name) for each in fields(Prediction)}, measures=measures)
