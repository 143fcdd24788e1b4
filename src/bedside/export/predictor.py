"""Predictions from an export, without torch.

from bedside.export.predictor import Predictor
for row in Predictor("data/experiments/safe-yolo/export").predict("photos"):
    print(row["source"], row["label"], row["score"])
"""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from bedside.config.source import Source
from bedside.dataset.example import Example
from bedside.errors import BedsideError
from bedside.export.basis import find_basis
from bedside.export.bundle import NETWORK_FILE, read_bundle
from bedside.export.face_crop import as_face_crop
from bedside.export.finding import find_export
from bedside.export.runtime import INPUT, network_input, open_session
from bedside.export.samples import samples_in
from bedside.privacy.anonymizer import prepare
from bedside.privacy.locating import DECODE_SIDE

UNKNOWN = "unknown"


@dataclass(frozen=True)
class Prediction:
    label: str | None = None
    """A class, `unknown` from an open-set model, or None with a `reason`."""
    score: float | None = None
    """Of the likeliest class."""
    scores: dict[str, float] = field(default_factory=dict)
    reason: str | None = None


class Predictor:
    def __init__(self, model: str | Path, basis: str | Path | None = None) -> None:
        """`model` is an export folder or, inside a workspace, an experiment's name or `NAME@champion`.

        `basis` is for a model of surrogate faces, outside the workspace that trained it.
        """
        self._given_basis = Path(basis) if basis else None
        folder = find_export(model)
        self.bundle = read_bundle(folder)
        self._session = open_session(folder / NETWORK_FILE)
        self._novelty = None
        if self.bundle.open_set:
            from bedside.evaluation.open_set.detector import NoveltyDetector

            self._novelty = NoveltyDetector.load(folder)

    def predict(self, path: str | Path, **reading: Any) -> list[dict[str, Any]]:
        """A row for each photo and each frame under `path`, those that cannot be used included.

        `reading` takes a source's `frames_per_second`, `grid` and `encoding`.
        """
        source = Source.model_validate({"kind": self.bundle.kind, "grid": self.bundle.grid} | reading)
        rows = []
        for sample in samples_in(Path(path), source, max(DECODE_SIDE, self.bundle.anonymize.size)):
            pixels = sample.pixels
            found = Prediction(reason=pixels) if isinstance(pixels, str) else self.predict_pixels(pixels)
            row = {"source": sample.file, "label": found.label, "score": found.score}
            row |= {"frame": sample.frame, "reason": found.reason}
            rows.append(row | {f"score_{name}": found.scores.get(name) for name in self.bundle.classes})
        return rows

    def predict_pixels(self, pixels: np.ndarray) -> Prediction:
        """From upright, untouched RGB bytes, or a mat frame. They get the anonymization that training had."""
        bundle = self.bundle
        _check_layout(pixels, bundle.kind)
        picture = as_face_crop(pixels, bundle.locate) if bundle.kind == "face-crops" else pixels
        if isinstance(picture, str):
            return Prediction(reason=picture)
        example = prepare(picture, bundle.kind, bundle.locate, bundle.anonymize, self._basis)
        return Prediction(reason=example) if isinstance(example, str) else self.predict_example(example)

    def predict_example(self, example: Example) -> Prediction:
        """From a sample that is already anonymized."""
        experiment, classes = self.bundle.experiment, self.bundle.classes
        outputs = self._session.run(None, {INPUT: network_input(example, experiment)})
        scores = experiment.family.scores(outputs[0])[0]
        if not scores.any():
            return Prediction(reason="the model found nothing")
        is_unknown = self._novelty is not None and self._novelty.is_unknown(outputs[1], outputs[0])[0]
        by_class = {name: round(float(score), 4) for name, score in zip(classes, scores, strict=True)}
        return Prediction(UNKNOWN if is_unknown else classes[scores.argmax()], max(by_class.values()), by_class)

    @cached_property
    def _basis(self) -> Path | None:
        return find_basis(self.bundle, self._given_basis)


def _check_layout(pixels: np.ndarray, kind: str) -> None:
    if kind == "frames":
        wanted, fits = "one mat frame of rows × columns of numbers", pixels.ndim == 2 and np.isfinite(pixels).all()
    else:
        wanted, fits = "height × width × 3 RGB bytes", pixels.shape[2:] == (3,) and pixels.dtype == np.uint8
    if not (fits and pixels.size):
        raise BedsideError(f"This model takes {wanted}, not {pixels.dtype} of shape {pixels.shape}. Convert it first.")
