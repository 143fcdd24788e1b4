"""Telling a body on a pressure mat from an empty mat or start-up noise.

Every measure is a ratio, so none depends on the mat's units.
"""

import cv2
import numpy as np

from bedside.core.errors import Rejected

EMPTY = "empty frame"
NOISE = "start-up noise"
INCOMPLETE = "frame has missing values"

# The comments give what the 20,024 frames of pmd measure.
MIN_CONTACT = 0.04  # lying: at least 0.09; sitting on the edge: 0.055
MIN_CONTRAST = 0.5
MAX_PITS = 0.002  # a body: none
LOAD_TOLERANCE = 3  # times above or below the recording's usual load; start-up noise is about 30 times above
_DEAD_SENSORS_ALLOWED = 3


def frame_measures(frame: np.ndarray) -> dict[str, float]:
    frame = np.ascontiguousarray(frame, np.float32)
    low, peak = np.percentile(smooth := cv2.medianBlur(frame, 3), [10, 99])
    return {
        "load": float(frame.sum()),
        # The share of the mat under a solid patch of pressure.
        "contact": float(np.mean(smooth > 0.1 * peak)),
        # An unloaded mat with an offset reads the same everywhere.
        "contrast": float(1 - low / peak) if peak > 0 else 0.0,
        "pits": max(0, _count_pits(frame) - _DEAD_SENSORS_ALLOWED) / frame.size,
    }


def frame_reason(frame: np.ndarray) -> str | None:
    """Why one frame is unusable, judged by itself."""
    if not np.isfinite(frame).all():
        return INCOMPLETE
    measures = frame_measures(frame)
    if measures["contact"] < MIN_CONTACT or measures["contrast"] < MIN_CONTRAST:
        return EMPTY
    return NOISE if measures["pits"] > MAX_PITS else None


def judge_recording(frames: np.ndarray) -> list[np.ndarray | Rejected]:
    """Each frame, or why it is unusable. A faint imprint looks like a body until it is compared with the others."""
    reasons = [frame_reason(frame) for frame in frames]
    plausible = [index for index, reason in enumerate(reasons) if reason is None]
    loads = frames[plausible].sum(axis=(1, 2))
    if plausible:
        # The upper quartile is still a body's when the bed is empty for most of the recording.
        shares = loads / np.quantile(loads, 0.75, method="lower")
        for index, share in zip(plausible, shares, strict=True):
            reasons[index] = EMPTY if share < 1 / LOAD_TOLERANCE else NOISE if share > LOAD_TOLERANCE else None
    return [Rejected(reason) if reason else frame for frame, reason in zip(frames, reasons, strict=True)]


def _count_pits(frame: np.ndarray) -> int:
    """Sensors far below their neighbours in both directions. A mattress spreads load, so a body makes few."""
    along = (frame[:-2, 1:-1] + frame[2:, 1:-1]) / 2
    across = (frame[1:-1, :-2] + frame[1:-1, 2:]) / 2
    return int(np.sum(np.minimum(along, across) - frame[1:-1, 1:-1] > 0.3 * frame.max()))
