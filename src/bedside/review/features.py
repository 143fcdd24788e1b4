"""What the probe is shown of a sample in a review: landmarks, an encoder's features, or else a few pixels."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from bedside.core.errors import BedsideError
from bedside.dataset.stored import StoredDataset
from bedside.faces.picture import Picture
from bedside.models.probe.inputs import prepare
from bedside.models.probe.measuring import measure_originals
from bedside.models.probe.settings import NO_ENCODER, Options
from bedside.review.pictures import pressure, reading
from bedside.sources.originals import Original

_SIDE, _FRAME_WH = 24, (16, 32)
_BATCH = 128


@dataclass(frozen=True)
class Measurer:
    description: str
    measure: Callable[[Sequence[Original]], Iterator[np.ndarray]]


def by_landmarks(options: Options) -> Measurer:
    """It opens no picture."""
    options, blank = options.model_copy(update={"encoder": NO_ENCODER}), np.empty((0, 0, 3))
    return Measurer("landmarks", lambda originals: (prepare(Picture(blank, one.scene), options) for one in originals))


def by_pixels() -> Measurer:
    """For mat frames, and pictures that have no landmarks."""
    no_landmarks = prepare(Picture(np.empty((0, 0, 3))), Options(encoder=NO_ENCODER))
    return Measurer("coarse pixels", lambda originals: (np.r_[no_landmarks, _coarse(one)] for one in originals))


def by_encoder(options: Options, dataset: StoredDataset, admitted: Callable[[], set[str]]) -> Measurer:
    """`admitted` gives the content hashes that the dataset's memo may hold at that moment."""

    def measure(originals: Sequence[Original]) -> Iterator[np.ndarray]:
        kept = admitted()
        needed = {one.row["content_hash"] for one in originals}
        for start in range(0, len(originals), _BATCH):
            batch = originals[start : start + _BATCH]
            with reading(batch):
                measured = measure_originals(options, dataset, batch, kept)
            if not needed <= (kept := admitted()):
                # This batch may have been stored after `bedside forget` had cleared the memo.
                measure_originals(options, dataset, [], kept)
                raise BedsideError("Some pictures have left the data since the probe started. Rank again.")
            yield from measured

    return Measurer(f"landmarks and {options.encoder}", measure)


def _coarse(original: Original) -> np.ndarray:
    with reading([original]):
        if original.row["kind"] == "frames":
            return cv2.resize(pressure(original), _FRAME_WH, interpolation=cv2.INTER_AREA).ravel()
        grey = cv2.cvtColor(original.load(_SIDE), cv2.COLOR_RGB2GRAY)
    small = cv2.resize(grey, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA).astype(np.float32).ravel()
    return (small - small.mean()) / (small.std() + 1)
