"""Telling a body on a pressure mat from an empty mat or start-up noise.

Frames are levelled first, and every measure is a ratio, so none depends on the mat's units or resting level.
"""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from bedside.media.mats.standard import percentile

EMPTY = "empty frame"
NOISE = "start-up noise"
INCOMPLETE = "frame has missing values"

# The comments give what the 20,024 frames of pmd measure.
MIN_CONTACT, LYING_CONTACT = 0.04, 0.09  # lying: at least 0.1; sitting on the edge: 0.055
MIN_CONTRAST = 4  # noise alone: 2 to 3
MAX_PITS = 0.01  # a body: none, or 0.006 if 3% of the sensors are dead; start-up noise: 0.015 or more
LOAD_TOLERANCE = 3  # times above or below a body's load; start-up noise is about 30 times above
_DEAD_SENSORS_ALLOWED = 3
_MAX_SATURATED = 0.1  # a body: under 0.015; two shorted columns, which are mended: 0.06
# A row or column's load beyond an edge, for each part before it. A body: over 0.06 and 0.2. Coarse mats have no limit.
_CUT_ROWS, _CUT_COLUMNS, _FINE_LINES = 0.04, 0.18, 20
_TRUNK_LINE, _HEAVY_LINE, _DEAD_LINE = 0.8, 0.4, 0.02  # of the heaviest


def frame_measures(frame: np.ndarray) -> dict[str, float]:
    """Of a levelled frame."""
    frame = np.ascontiguousarray(frame, np.float32)
    peak = percentile(smooth := cv2.medianBlur(frame, 3), 99)
    return {
        "load": float(frame.sum()),
        # The share of the mat under a solid patch of pressure.
        "contact": float(np.count_nonzero(smooth > 0.1 * peak) / frame.size),
        # How far that patch stands above the sensors' own scatter.
        "contrast": peak / max(float(np.abs(frame - smooth).mean()), 1e-3 * peak) if peak > 0 else 0.0,
        "pits": max(0, _count_pits(frame) - _DEAD_SENSORS_ALLOWED) / frame.size,
    }


def frame_reason(frame: np.ndarray, body_load: float | None = None) -> str | None:
    """Why a levelled frame is unusable. A pillow's imprint looks like a body until it is compared with one's load."""
    if body_load and frame.sum() < body_load / LOAD_TOLERANCE:
        return EMPTY
    return reason_from(frame_measures(frame), body_load)


def reason_from(measures: dict[str, float], body_load: float | None = None) -> str | None:
    if measures["contact"] < MIN_CONTACT or measures["contrast"] < MIN_CONTRAST:
        return NOISE if body_load and measures["load"] > LOAD_TOLERANCE * body_load else EMPTY
    return NOISE if measures["pits"] > MAX_PITS else None


def is_lying(measures: dict[str, float]) -> bool:
    return not reason_from(measures) and measures["contact"] >= LYING_CONTACT


def usual_load(lying: Sequence[tuple[float, float]]) -> float | None:
    """From loads and contacts. A pillow is far smaller than a body, an imprint far lighter, and a visit brief."""
    if not lying:
        return None
    heaviest, widest = np.sort(lying, axis=0)[-1 - min(2, len(lying) // 2)]  # Two may be noise.
    loads = sorted(load for load, contact in lying if load > heaviest / 10 and contact > widest / 2)
    return loads[3 * (len(loads) - 1) // 4] if loads else float(heaviest)


def is_saturated(readings: np.ndarray) -> bool:
    return bool(np.count_nonzero(readings == readings.max()) > _MAX_SATURATED * readings.size)


def is_cut(frame: np.ndarray) -> bool:
    """Whether the body in a levelled, upright frame is cut along rows or columns of sensors."""
    rows, columns = frame.sum(axis=1), frame.sum(axis=0)
    # A body is in one piece from side to side. From end to end it need not be, with the knees up.
    under = np.flatnonzero(columns >= _HEAVY_LINE * columns.max())
    holes = np.count_nonzero(columns[under[0] : under[-1]] < _DEAD_LINE * columns.max())
    return bool(holes > 1) or _has_edge(rows, _CUT_ROWS) or _has_edge(columns, _CUT_COLUMNS)


def _has_edge(lines: np.ndarray, ratio: float) -> bool:
    """A body's load tapers. Where wires have failed, a heavy line lies beside a band with next to none."""
    if len(lines) < _FINE_LINES:
        return False
    width = len(lines) // 6
    shares = lines / (lines.max() or 1)
    # An arm is lighter than the trunk, and may end more sharply.
    heavy = shares * np.minimum(1, shares / _TRUNK_LINE) * (shares > _HEAVY_LINE)
    bands = sliding_window_view(shares, width).max(axis=1)
    return bool((bands[1:] < ratio * heavy[:-width]).any() or (bands[:-1] < ratio * heavy[width:]).any())


def _count_pits(frame: np.ndarray) -> int:
    """Sensors far below their neighbours in both directions. A mattress spreads load, so a body makes few."""
    along = (frame[:-2, 1:-1] + frame[2:, 1:-1]) / 2
    across = (frame[1:-1, :-2] + frame[1:-1, 2:]) / 2
    return int(np.count_nonzero(np.minimum(along, across) - frame[1:-1, 1:-1] > 0.3 * frame.max()))
