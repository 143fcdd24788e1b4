"""dlib's two face detectors, and running any detector on a photo turned to any angle."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import cv2
import dlib
import numpy as np

from bedside.faces import cnn_detector, weights
from bedside.faces.geometry import scaled, similarity, size_of, transform_back, warp

# Both detectors slide a window of this side, and see faces a little narrower than it.
WINDOW, SMALLEST_FACE = 80, 64
QUARTER_TURNS, MAX_ENLARGEMENT = (0, 90, 270, 180), 2.5
# A picture is a close-up if a face takes this share of its longer side. In any other, someone may lie far away.
_CLOSE_UP, _FAR_SIDE = 0.3, 30
# In faces: the breadth of a close-up in which a face is sought that may have moved.
NEARBY = 2.3
# Far below dlib's threshold of 0, so that profiles leave a hint.
HOG_LEAST_SCORE = -1.3
# The HOG detector's fourth and fifth filters were trained on rolled faces.
_FILTER_ROLL = {3: -27, 4: 27}
# A room is dim if nine tenths of it lie under this share of its range.
_DIM = 0.4
_LEAST_RANGE = 20


@dataclass(frozen=True)
class Detection:
    centre_xy: np.ndarray
    side: float
    roll_degrees: float
    score: float

    def view(self, side_pixels: float, canvas: int) -> np.ndarray:
        """The matrix that shows this face upright in the middle of a square canvas."""
        return similarity(self.centre_xy, self.roll_degrees, side_pixels / self.side, np.full(2, canvas / 2))

    def box_xyxy(self, share: float = 1) -> np.ndarray:
        return np.tile(self.centre_xy, 2) + np.array([-0.5, -0.5, 0.5, 0.5]) * self.side * share

    def distance(self, other: "Detection") -> float:
        return float(np.linalg.norm(self.centre_xy - other.centre_xy))

    def overlaps(self, other: "Detection") -> bool:
        return self.distance(other) < 0.5 * max(self.side, other.side)


# A detector gives each face's box, score, and roll within the picture it was shown.
DetectFunction = Callable[[np.ndarray], list[tuple[dlib.rectangle, float, float]]]


def hog(pixels: np.ndarray) -> list[tuple[dlib.rectangle, float, float]]:
    boxes, scores, filters = weights.hog_detector().run(pixels, 0, HOG_LEAST_SCORE)
    return [(box, score, _FILTER_ROLL.get(index, 0)) for box, score, index in zip(boxes, scores, filters, strict=True)]


def cnn(pixels: np.ndarray) -> list[tuple[dlib.rectangle, float, float]]:
    return [(box, score, 0) for box, score in cnn_detector.detect(pixels)]


def least_side(face_sides: Iterable[float], pixels: np.ndarray) -> float:
    """The smallest face to seek, once these have been found. A visitor may be far nearer than the patient."""
    largest = max(face_sides, default=0)
    return largest / 3 if largest >= _CLOSE_UP * max(size_of(pixels)) else _FAR_SIDE


def sweep(detector: DetectFunction, pixels: np.ndarray, scale: float, roll_degrees: float) -> list[Detection]:
    """Look over the whole photo for faces near one roll angle."""
    cos, sin = abs(np.cos(np.radians(roll_degrees))), abs(np.sin(np.radians(roll_degrees)))
    width, height = size_of(pixels)
    canvas_wh = np.maximum(WINDOW, scaled((width * cos + height * sin, width * sin + height * cos), scale))
    matrix = similarity(np.array([width, height]) / 2, roll_degrees, scale, canvas_wh / 2)
    return _detect(detector, warp(pixels, matrix, tuple(canvas_wh)), matrix, roll_degrees)


def look_around(detector: DetectFunction, pixels: np.ndarray, place: Detection, breadth: float) -> list[Detection]:
    """Faces of about this size and roll, on a close-up that is `breadth` faces wide."""
    side = 1.1 * WINDOW
    canvas = round(side * breadth)
    matrix = place.view(side, canvas)
    return _detect(detector, brightened(warp(pixels, matrix, (canvas, canvas))), matrix, place.roll_degrees)


def look_again(detector: DetectFunction, pixels: np.ndarray, face: Detection) -> Detection | None:
    """The same face, detected on a small upright close-up."""
    found = filter(face.overlaps, look_around(detector, pixels, face, 1.55))
    return max(found, key=lambda other: other.score, default=None)


def brightened(pixels: np.ndarray) -> np.ndarray:
    """Stretch a dim or washed-out close-up over the full range, as the detectors and landmarks expect."""
    dark, bright = _levels(pixels, (0.005, 0.995))
    gain = 255 / max(bright - dark, 8)
    return cv2.LUT(pixels, np.clip((np.arange(256) - dark) * gain, 0, 255).astype(np.uint8))


def is_blank(pixels: np.ndarray) -> bool:
    """It spans too few grey levels to show anything, as a dark room does."""
    return bool(np.ptp(pixels) < _LEAST_RANGE)


def well_lit(pixels: np.ndarray) -> np.ndarray:
    """The same for a whole room. It clips nothing, since a small face may be the darkest or brightest thing there."""
    dark, bright, (most,) = int(pixels.min()), int(pixels.max()), _levels(pixels, (0.9,))
    shares = np.clip((np.arange(256) - dark) / max(bright - dark, 8), 0, 1)
    # Beside a lamp or a camera's white clock, a stretch alone would leave the room dim.
    gamma = np.log(_DIM) / np.log(np.clip(shares[most], _DIM**2.5, _DIM))
    return cv2.LUT(pixels, (255 * shares**gamma).astype(np.uint8))


def _levels(pixels: np.ndarray, quantiles: tuple[float, ...]) -> np.ndarray:
    counts = np.bincount(pixels[::3, ::3].ravel()).cumsum()
    return np.searchsorted(counts, np.multiply(quantiles, counts[-1]))


def _detect(detector: DetectFunction, shown: np.ndarray, matrix: np.ndarray, roll_degrees: float) -> list[Detection]:
    scale = np.hypot(*matrix[0, :2])
    return [
        Detection(
            transform_back(np.array([box.dcenter().x, box.dcenter().y]) + 0.5, matrix),
            box.width() / scale,
            roll_degrees + roll,
            score,
        )
        for box, score, roll in detector(shown)
    ]
