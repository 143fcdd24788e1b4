"""What a mat's segments are evidence of. A position needs a working mat, and a new one a body that has moved."""

import math
import statistics
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise

import cv2
import numpy as np

from bedside.export.model import UNKNOWN
from bedside.media.mats.quality import LOAD_TOLERANCE, usual_load
from bedside.timelines.segments import REGIONS, Segment
from bedside.timelines.states import EMPTY, NO_DATA, side_of

# An empty bed's load, change of resting level and jitter, for each part of a body's load.
_BEDDING, _REST_DRIFT, _JITTER = 0.2, 0.2, 0.15
# A working mat's change of resting level and its jitter under a body, likewise. A noisy mat may have more all night.
_BODYS_REST_DRIFT, _BODYS_JITTER, _TIMES_THE_CALMEST = 0.3, 0.3, 2
_LEAST_ALIVE, _LEAST_LIFE, _STEADY = 0.75, 0.1, 0.1
# A quiet mat takes a while to flicker all over, and a faint trace to stand out from the noise.
_POOLED_SEGMENTS = 10
_LASTING_SEGMENTS, _STILLS_REMEMBERED = 4, 4
# A fault, a visitor or an object changes a frame, but leaves some likeness that a turn does not. The comments give the
# most that two positions of one person are alike, on the three mats of pmd and HLPPDat.
_SAME_BUT_FOR_GAINS = 0.86  # 0.84
_SAME_BUT_FOR_PLACE = 0.88  # 0.85
_SAME_BUT_FOR_WEIGHT = 0.9  # 0.86
_SAME_IN_PART = 0.4  # 0.35
_LEAST_TRACE = 0.3
# A head or a heel on what is left of a mat stands clear of the noise, and weighs about what it did.
_TIMES_THE_NOISE, _SAME_LOAD, _LEAST_PART = 3, 0.4, 0.002
_WINDOW, _SAME_WINDOW, _FITS = (5, 5), 0.9, 4


def states_of(seen: Sequence[str | Segment]) -> list[str]:
    """Of what was seen, in the order of its times. The segments of all the files are weighed together."""
    segments = [each for each in dict.fromkeys(seen) if isinstance(each, Segment)]
    load = usual_load([(segment.load, segment.contact) for segment in segments if segment.contact]) or math.inf
    states: dict[Segment, str] = {}
    for still in _stills(_of_a_working_mat(segments, load)):
        states.update(zip(still, _agreed([segment.state for segment in still]), strict=True))
    bodies = [at for at, segment in enumerate(segments) if segment in states]
    for before, after in pairwise([-1, *bodies, len(segments)]) if bodies else ():
        near = [segments[at] for at in (before, after) if 0 <= at < len(segments)]
        bare = [each for each in segments[before + 1 : after] if all(_is_bare(each, body, load) for body in near)]
        for pool in np.array_split(np.array(bare), max(1, len(bare) // _POOLED_SEGMENTS)) if bare else ():
            if all(_is_vacated(list(pool), body) for body in near):
                states.update(dict.fromkeys(pool, EMPTY))
    return [states.get(each, NO_DATA) if isinstance(each, Segment) else each for each in seen]


def _of_a_working_mat(segments: Sequence[Segment], load: float) -> list[Segment]:
    """Those that show a whole body, at about the night's usual load, resting level and noise."""
    if not (whole := [each for each in segments if each.state != NO_DATA and each.load > load / LOAD_TOLERANCE]):
        return []
    rest = statistics.median_high(each.rest for each in whole)
    calmest = np.percentile([each.jitter / each.load for each in whole], 10)
    jitter = max(_BODYS_JITTER, _TIMES_THE_CALMEST * float(calmest))
    at_rest = (each for each in whole if abs(each.rest - rest) < _BODYS_REST_DRIFT * load)
    return [each for each in at_rest if each.jitter < jitter * each.load]


def _stills(bodies: list[Segment]) -> list[list[Segment]]:
    """Those in which the body lies as it did in the first of them. It may stir in between, and settle as it was."""
    stills: dict[Segment, list[Segment]] = defaultdict(list)
    recent: list[Segment] = []
    for body in bodies:
        shape = body.shape
        first = next((each for each in recent if not _has_moved(each.shape, shape)), body)
        stills[first].append(body)
        lasting = [each for each in recent if each != first and len(stills[each]) >= _LASTING_SEGMENTS]
        recent = [first, *lasting[:_STILLS_REMEMBERED]]
    return list(stills.values())


def _agreed(said: list[str]) -> list[str]:
    """A body that lies still has one position: the one that the model is sure of for most of that time."""
    sides = list(map(side_of, said))
    side = max(dict.fromkeys(sides), key=sides.count)
    if 2 * sides.count(side) <= len(sides):
        return [UNKNOWN] * len(said)
    usual = said[sides.index(side)]
    return [state if own == side else usual for state, own in zip(said, sides, strict=True)]


def _is_bare(segment: Segment, body: Segment, load: float) -> bool:
    """The mat bears little, rests where it did, and is about as quiet."""
    # Beside a mat whose gain has jumped, a real body is light too. An empty mat's load is unsteady, or a pillow's size.
    is_a_body = segment.contact > body.contact / 2 and segment.jitter < _STEADY * segment.load
    return (
        not is_a_body
        and segment.load < _BEDDING * load
        and abs(segment.rest - body.rest) < _REST_DRIFT * load
        and segment.jitter < max(_JITTER * load, 1.5 * body.jitter)
    )


def _is_vacated(bare: list[Segment], body: Segment) -> bool:
    """The mat is still alive where the body lay, and shows no trace of it."""
    life, where = sum(segment.life for segment in bare), cv2.resize(body.shape, REGIONS, interpolation=cv2.INTER_AREA)
    is_alive = np.average(life > _LEAST_LIFE * np.max(life), weights=where) > _LEAST_ALIVE
    faint = np.mean([_resized(segment.shape, body.shape) for segment in bare], axis=0)
    return bool(is_alive) and not _has_trace(body.shape, faint)


def _has_moved(before: np.ndarray, after: np.ndarray) -> bool:
    """Of two maps of load. It has not if load has only come or gone, changed its gain, changed in part or slid."""
    after = _resized(after, before)
    return bool(
        np.minimum(before, after).sum() < _SAME_BUT_FOR_WEIGHT * min(before.sum(), after.sum())
        and max(_overlap_after_gains(before, after), _overlap_after_gains(after, before)) < _SAME_BUT_FOR_GAINS
        and _share_unchanged(before, after) < _SAME_IN_PART
        and _correlations(before, after).max() < _SAME_BUT_FOR_PLACE
    )


def _has_trace(body: np.ndarray, faint: np.ndarray) -> bool:
    """Whether a faint map shows the body, a part of it, or a hole in the noise where it lay."""
    clear = (faint - np.median(faint)) * (faint > _TIMES_THE_NOISE * np.median(faint))
    still_borne = clear[np.abs(faint - body) < _SAME_LOAD * body].sum()
    return bool(
        still_borne > max(clear.sum() / 2, _LEAST_PART * body.sum())
        or _correlations(body, faint)[0, 0] > _LEAST_TRACE
        or _correlations(body**0.25, faint**0.25)[0, 0] < -_LEAST_TRACE
        or _share_unchanged(body, faint) > _SAME_IN_PART
    )


def _correlations(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """At each shift along and across the mat."""
    first, second = (np.fft.rfft2((each - each.mean()) / (each.std() or 1)) for each in (one, other))
    return np.fft.irfft2(first * second.conj(), one.shape) / one.size


def _overlap_after_gains(source: np.ndarray, target: np.ndarray) -> float:
    """Each row and each column is given whichever gain makes the two most alike."""
    for axis in (0, 1) * _FITS:
        source = source * (target.sum(axis, keepdims=True) / source.sum(axis, keepdims=True))
    return float(np.minimum(source, target).sum() / target.sum())


def _share_unchanged(one: np.ndarray, other: np.ndarray) -> float:
    """Of the load that they have in common: that around which the fine pattern is the same."""
    a, b = np.sqrt(one, dtype=float), np.sqrt(other, dtype=float)

    def covariance(x: np.ndarray, y: np.ndarray) -> np.ndarray:
        return cv2.blur(x * y, _WINDOW) - cv2.blur(x, _WINDOW) * cv2.blur(y, _WINDOW)

    is_same = covariance(a, b) > _SAME_WINDOW * np.sqrt(
        np.maximum(covariance(a, a) * covariance(b, b), 1e-18 * (a * b).max() ** 2)
    )
    return float(np.average(is_same, weights=a * b))


def _resized(shape: np.ndarray, like: np.ndarray) -> np.ndarray:
    """A bed's mat may be swapped for another kind."""
    return cv2.resize(shape, like.shape[::-1], interpolation=cv2.INTER_AREA)
