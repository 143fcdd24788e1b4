"""Predictions from an export, without torch."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

from bedside.anonymize.anonymizer import Anonymizer
from bedside.anonymize.methods import anonymizer_for, prepare
from bedside.core.errors import BedsideError, Rejected
from bedside.core.settings import checked
from bedside.core.workspace import Workspace
from bedside.export.bundle import NETWORK_FILE, WEIGHTS_FOLDER, read_bundle
from bedside.export.face_crop import as_face_crop
from bedside.export.finding import find_basis, find_export
from bedside.export.inputs import inputs_in
from bedside.export.runtime import INPUT, network_input, open_session
from bedside.faces import weights
from bedside.faces.locating import DECODE_SIDE
from bedside.faces.picture import Picture
from bedside.models.open_set.detector import NoveltyDetector
from bedside.sources.settings import Source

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
    """A trained model, ready to label new data.

    for row in Predictor("ward@champion").predict("photos"):
        print(row["source"], row["label"], row["score"])
    """

    def __init__(self, model: str | Path, basis: str | Path | None = None) -> None:
        """`model` is an export folder or, inside a workspace, an experiment's name or `NAME@champion`.

        `basis` is for a model of surrogate faces, outside the workspace that trained it.
        """
        self._given_basis = Path(basis) if basis else None
        self._folder = folder = find_export(model)
        self.bundle = read_bundle(folder)
        self._session = open_session(folder / NETWORK_FILE)
        self._novelty = NoveltyDetector.load(folder) if self.bundle.open_set else None
        weights.also_look_in(folder / WEIGHTS_FOLDER)

    def predict(
        self,
        path: str | Path,
        *,
        frames_per_second: float = 1,
        grid: Sequence[int] | None = None,
        encoding: str = "utf-8",
        subject_pattern: str | None = None,
        unrelated_tables: Sequence[str] = (),
    ) -> list[dict[str, str | float | None]]:
        """A row for each photo and each frame under `path`, those that cannot or may not be used included.

        The keywords mean what they do for a source in params.yaml. `grid` defaults to the training mat's.
        """
        source = checked(
            Source,
            kind=self.bundle.kind,
            frames_per_second=frames_per_second,
            grid=grid or self.bundle.grid,
            encoding=encoding,
            subject_pattern=subject_pattern,
            unrelated_tables=unrelated_tables,
        )
        workspace = Workspace.around(Path.cwd()) or Workspace.around(self._folder)
        rows = []
        for file, frame, pixels in inputs_in(
            Path(path), source, max(DECODE_SIDE, self.bundle.anonymize.size), workspace
        ):
            found = Prediction(reason=str(pixels)) if isinstance(pixels, Rejected) else self.predict_pixels(pixels)
            row = {"source": file, "label": found.label, "score": found.score, "frame": frame, "reason": found.reason}
            rows.append(row | {f"score_{name}": found.scores.get(name) for name in self.bundle.classes})
        return rows

    def predict_pixels(self, pixels: np.ndarray) -> Prediction:
        """From upright, untouched RGB bytes, or a mat frame. They get the anonymization that training had."""
        bundle = self.bundle
        _check_layout(pixels, bundle.kind)
        try:
            shown = as_face_crop(pixels, bundle.locate) if bundle.kind == "face-crops" else pixels
            return self.predict_picture(prepare(shown, bundle.kind, bundle.locate, self._anonymizer))
        except Rejected as rejection:
            return Prediction(reason=str(rejection))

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

    @cached_property
    def _anonymizer(self) -> Anonymizer | None:
        if self.bundle.experiment.family.reads_originals:
            return None
        return anonymizer_for(self.bundle.anonymize, self.bundle.kind, find_basis(self.bundle, self._given_basis))


def _check_layout(pixels: np.ndarray, kind: str) -> None:
    if kind == "frames":
        wanted, fits = "one mat frame of rows × columns of numbers", pixels.ndim == 2 and np.isfinite(pixels).all()
    else:
        wanted, fits = "height × width × 3 RGB bytes", pixels.shape[2:] == (3,) and pixels.dtype == np.uint8
    if not (fits and pixels.size):
        raise BedsideError(f"This model takes {wanted}, not {pixels.dtype} of shape {pixels.shape}. Convert it first.")
