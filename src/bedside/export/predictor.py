"""Predictions from an export, without torch."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Unpack

import numpy as np

from bedside.core.errors import BedsideError
from bedside.core.settings import checked
from bedside.export.inputs import InputFiles, Observation
from bedside.export.model import Model, Prediction
from bedside.export.pictures import observe_pictures, predict_unknown_photo
from bedside.export.recordings import observe_recordings
from bedside.export.retired import export_marks, homes_of, refuse_retired
from bedside.media.mats.quality import frame_reason
from bedside.media.mats.settings import Head
from bedside.media.mats.standard import levelled
from bedside.readers.settings import Declared, Source

PredictionRow = dict[str, str | float | None]


class Predictor(Model):
    """A trained model, ready to label new data.

    for row in Predictor("ward@champion").predict("photos"):
        print(row["source"], row["label"], row["score"])
    """

    def __init__(self, model: str | Path, basis: str | Path | None = None, detector: str | None = None) -> None:
        super().__init__(model, basis, detector)
        # Someone may leave while it is loaded, as in a server.
        self._require_allowed = partial(refuse_retired, export_marks(self.folder), homes_of(self.folder))

    def predict(
        self,
        path: str | Path,
        *,
        patient: str | Path | None = None,
        frames_per_second: float = 1,
        grid: Sequence[int] | None = None,
        head: Head | None = None,
        mirrored: bool | None = None,
        as_is: bool = False,
        encoding: str = "utf-8",
        subject_pattern: str | None = None,
        **declared: Unpack[Declared],
    ) -> list[PredictionRow]:
        """A row for each photo and each frame under `path`, those that cannot or may not be used included.

        `patient` is a photo of the person whose face counts. `as_is` goes on with a recording that looks upside down
        or is mostly `unknown`. The other keywords mean what they do for a source in params.yaml, and those of a mat
        default to the training mat's.
        """
        self._require_allowed()
        self.check_patient(patient)
        source = checked(
            Source,
            kind=self.bundle.kind,
            frames_per_second=frames_per_second,
            grid=grid,
            head=head,
            mirrored=mirrored,
            encoding=encoding,
            subject_pattern=subject_pattern,
            **declared,
        )
        inputs = InputFiles.at(Path(path), source, self)
        if source.kind == "frames":
            return list(map(self._row, observe_recordings(self, inputs, as_is)))
        return list(map(self._row, observe_pictures(self, inputs, Path(patient) if patient else None, False)))

    def predict_pixels(
        self, pixels: np.ndarray, *, head: Head | None = None, mirrored: bool | None = None
    ) -> Prediction:
        """From upright, untouched RGB bytes, or a mat frame. They get the anonymization that training had."""
        self._require_allowed()
        _check_layout(pixels, self.bundle.kind)
        if self.bundle.kind != "frames":
            return predict_unknown_photo(self, pixels)
        frame = np.maximum(pixels, 0).astype(np.float32)  # As the readers do: an unloaded sensor can read below zero.
        if reason := frame_reason(levelled(frame)):
            return Prediction(reason=reason)
        if trained := self.bundle.mat:
            head, mirrored = head or trained.head, trained.mirrored if mirrored is None else mirrored
        return self.predict_frame(frame, head, mirrored)

    def _row(self, observation: Observation) -> PredictionRow:
        found, file = observation.prediction, observation.file.encode(errors="backslashreplace").decode()
        row = {"source": file, "label": found.label, "score": found.score}
        if self.scale:
            row["expected"] = found.expected
        row |= {"frame": observation.frame, "reason": found.reason}
        row |= {f"score_{name}": found.scores.get(name) for name in self.bundle.classes}
        box = " ".join(str(round(edge)) for edge in found.box) if found.box and found.label else None
        return row | {"time": observation.time, "box": box}


def _check_layout(pixels: np.ndarray, kind: str) -> None:
    if kind == "frames":
        wanted, fits = "one mat frame of rows × columns of numbers", pixels.ndim == 2 and np.isfinite(pixels).all()
    else:
        wanted, fits = "height × width × 3 RGB bytes", pixels.shape[2:] == (3,) and pixels.dtype == np.uint8
    if not (fits and pixels.size):
        raise BedsideError(f"This model takes {wanted}, not {pixels.dtype} of shape {pixels.shape}. Convert it first.")
