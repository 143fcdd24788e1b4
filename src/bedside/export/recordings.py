"""A model's predictions on mat recordings, and the checks that a recording lies as its training frames did."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import cast

import numpy as np

from bedside.core.errors import BedsideError, Rejected
from bedside.core.parallel import progress
from bedside.export.inputs import InputFiles, Observation
from bedside.export.model import UNKNOWN, Model, Prediction
from bedside.media.mats.quality import frame_reason
from bedside.media.mats.recording import Recording
from bedside.media.mats.settings import Head
from bedside.media.mats.standard import headward, levelled, turned
from bedside.media.streams import Frame
from bedside.readers.containers import open_parts
from bedside.readers.entry import Entry
from bedside.sources.originals import how_it_lies

# pmd's recordings lie at 0.18, and none under -0.05.
CLEARLY_HEADWARD = 0.06
ENOUGH_FRAMES = 10
OTHER_MAT = (
    "The likely cause is a mat or mattress other than the one it was trained on: use the model of the study `turning`, "
    "which is made for any mat, or train on this one. Also check --head and --mirrored with `bedside inspect PATH "
    "--draw FILE.png`."
)
_AS_IS = "If the recording is as it should be, add --as-is."


class MatReader:
    """One recording, as a model is to read it."""

    def __init__(self, model: Model, inputs: InputFiles, entry: Entry) -> None:
        """Raises `Rejected`."""
        if entry.reason:
            raise Rejected(entry.reason)
        self._model, self._check, source, trained = model, inputs.check, inputs.source, model.bundle.mat
        opened = cast(Recording, open_parts(inputs.tree, entry.file, entry.container or "mat", source))
        self.recording = replace(opened, usual_grid=trained.grid if trained else model.bundle.grid)
        head, mirrored = how_it_lies(source, self.recording)
        self._head: Head | None = head or (trained.head if trained else None)
        self._mirrored = trained.mirrored if trained and mirrored is None else mirrored
        self.body_load = self.recording.body_load or (trained.load if trained else None)
        sample = map(levelled, self.recording.sample[::4])
        upright = [self.upright(frame) for frame in sample if not frame_reason(frame, self.body_load)]
        self._shape, self._headwards = upright[0].shape if upright else None, list(map(headward, upright))
        self.recording.drop_sample()

    def frames(self) -> Iterator[tuple[int, Frame]]:
        """Raises `Rejected` at a frame of someone forgotten."""
        for number, frame in enumerate(progress(self.recording.frames(), "frames")):
            if self._check.is_needed and not isinstance(pixels := frame.part(), Rejected):
                self._check(pixels)
            yield number, frame

    def predict(self, number: int, frame: Frame) -> Prediction:
        if isinstance(pixels := self.recording.judged(number, frame, self.body_load), Rejected):
            return Prediction(reason=str(pixels))
        return self.predict_body(pixels)

    def upright(self, frame: np.ndarray) -> np.ndarray:
        return turned(frame, self._head, self._mirrored)

    def predict_body(self, pixels: np.ndarray) -> Prediction:
        return self._model.predict_frame(pixels, self._head, self._mirrored)

    def leanings(self) -> list[float]:
        """For some of its frames, how far the load lies towards the end where it lay in training."""
        grid, trained = self._model.bundle.grid, self._model.bundle.mat
        if self._shape and grid and np.subtract(*self._shape) * np.subtract(*grid) < 0:
            side = "top or --head bottom" if self._head in ("left", "right") else "left or --head right"
            raise BedsideError(f"{self.recording.file} lies across the model's frames. Give --head {side}. {_AS_IS}")
        if not trained or abs(trained.headward) < CLEARLY_HEADWARD:
            return []
        return [each * np.sign(trained.headward) for each in self._headwards]

    def refuse_upside_down(self, leanings: Sequence[float], what: str) -> None:
        if leanings and np.median(leanings) < -CLEARLY_HEADWARD:
            other = {"top": "bottom", "bottom": "top", "left": "right", "right": "left"}[self._head or "top"]
            raise BedsideError(
                f"{what} looks upside down: most of the load lies towards the feet. Give --head {other}, and check it "
                f"with `bedside inspect PATH --head {other} --draw FILE.png`. {_AS_IS}"
            )


class Orientation:
    """Stops at a recording that lies the wrong way round. Those too short to tell are judged together."""

    def __init__(self) -> None:
        self._short: list[float] = []
        self._last: MatReader | None = None

    def check(self, reader: MatReader) -> None:
        if len(leanings := reader.leanings()) >= ENOUGH_FRAMES:
            reader.refuse_upside_down(leanings, reader.recording.file)
        else:
            self._short, self._last = self._short + leanings, reader

    def finish(self) -> None:
        if self._last:
            self._last.refuse_upside_down(self._short, "The recording")


def observe_recordings(model: Model, inputs: InputFiles, as_is: bool) -> list[Observation]:
    observations, orientation = [], Orientation()
    for entry in progress(inputs.entries, "predicting"):
        try:
            reader = MatReader(model, inputs, entry)
            if not as_is:
                orientation.check(reader)
            found = [Observation(entry.file, reader.predict(n, frame), n, frame.time) for n, frame in reader.frames()]
            observations += found or [Observation(entry.file, Prediction(reason="file has no frames"))]
        except Rejected as rejection:
            observations.append(Observation(entry.file, Prediction(reason=str(rejection))))
    orientation.finish()
    if not as_is:
        labels = [each.prediction.label for each in observations if each.prediction.label]
        if 2 * labels.count(UNKNOWN) > len(labels):
            share = labels.count(UNKNOWN) / len(labels)
            raise BedsideError(f"The model calls {share:.0%} of the frames unknown. {OTHER_MAT} {_AS_IS}")
    return observations
