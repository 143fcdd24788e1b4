"""A ward's light, distance and equipment, simulated on a whole photo. No model is trained on these."""

import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from bedside.faces.alignment import eye_matrix
from bedside.faces.geometry import resize, scaled, size_of, transform
from bedside.faces.scene import CHIN, face_size

DISTANT_FACE_PIXELS = 40
_JPEG_QUALITY = 80
# Things are drawn on a square around the upright face. Their sizes are in face widths.
_SHEET, _FACE, _CRISP = 320, 160, 0.004
_BRIDGE, _UNDER_NOSE, _CHEEKS, _EARS = 28, 33, (2, 14), (1, 15)
_SIDES = (-1, 1)
"""The picture's left and right, when the face is upright."""

Points = Sequence[complex]
"""As x + iy, with y running down the face."""


class _Scenery:
    """A photo, and a clear sheet over its face to draw on. What reaches the sheet's edge runs on to the photo's."""

    def __init__(self, pixels: np.ndarray, landmarks_xy: np.ndarray, rng: np.random.Generator) -> None:
        self.photo, self.face_pixels, self.rng = pixels.astype(np.float32) / 255, face_size(landmarks_xy), rng
        self._matrix = eye_matrix(landmarks_xy, _FACE, np.array([0.5, 0.35]) * _SHEET)
        self.points = transform(landmarks_xy, self._matrix) @ np.array([1, 1j]) / _FACE
        self.y, self.x = np.indices((_SHEET, _SHEET), np.float32) / _FACE
        self._ink = np.zeros((_SHEET, _SHEET, 4), np.float32)

    def line(self, through: Points, width: float, blur: float = _CRISP) -> np.ndarray:
        mask = np.zeros((_SHEET, _SHEET), np.uint8)
        cv2.polylines(mask, [_curve(through)], False, 255, max(1, round(width * _FACE)), cv2.LINE_AA)
        return _soft(mask / 255, blur)

    def shape(self, around: Points) -> np.ndarray:
        mask = cv2.fillPoly(np.zeros((_SHEET, _SHEET), np.uint8), [_curve([*around, around[0]])], 255, cv2.LINE_AA)
        return _soft(mask / 255)

    def ripples(self, across: int, down: int) -> np.ndarray:
        """Smooth noise, with so many rises and dips each way."""
        knots = self.rng.standard_normal((down, across), np.float32)
        return cv2.resize(knots, (_SHEET, _SHEET), interpolation=cv2.INTER_CUBIC)

    def paint(self, opacity: np.ndarray, colour: Sequence[float]) -> None:
        left, top, width, height = cv2.boundingRect((opacity != 0).astype(np.uint8))
        part = np.s_[top : top + height, left : left + width]
        self._ink[part] += opacity[part][..., None] * (np.array([*colour, 1], np.float32) - self._ink[part])

    def tube(self, through: Points, width: float, colour: Sequence[float], opacity: float) -> None:
        """With a shadow below it and a glint along it."""
        self.paint(0.3 * self.line([point + 0.6j * width for point in through], width, 0.01), (0, 0, 0))
        self.paint(opacity * self.line(through, width), colour)
        self.paint(0.7 * self.line([point - (0.15 + 0.15j) * width for point in through], width / 6), (1, 1, 1))

    def on_photo(self, sheet: np.ndarray) -> np.ndarray:
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        smooth = _soft(sheet, 0.4 / self.face_pixels)
        placed = cv2.warpAffine(smooth, self._matrix, size_of(self.photo), flags=flags, borderMode=cv2.BORDER_REPLICATE)
        return np.atleast_3d(placed)

    def painted(self) -> np.ndarray:
        """What was drawn gets the photo's own light."""
        ink, white = self.on_photo(self._ink), float(np.percentile(self.photo[::4, ::4], 98))
        return self.photo * (1 - ink[..., 3:]) + ink[..., :3] * white

    def grain(self, photo: np.ndarray, strength: float) -> np.ndarray:
        return photo + strength * self.rng.standard_normal(photo.shape, np.float32)


def _infrared(scenery: _Scenery) -> np.ndarray:
    """Skin and lips turn pale and waxy, and the camera's own lamp makes a bright spot with dark surroundings."""
    grey = _soft(scenery.photo @ np.array([0.85, 0.15, 0], np.float32), 0.007 * scenery.face_pixels / _FACE)
    spot = scenery.points[_UNDER_NOSE] + complex(*scenery.rng.uniform(-0.2, 0.2, 2))
    lamp = 0.35 + 0.7 * np.exp(-((scenery.x - spot.real) ** 2 + (scenery.y - spot.imag) ** 2) / 0.6)
    return scenery.grain(grey[..., None] ** 0.6 * scenery.on_photo(lamp), 0.025).repeat(3, axis=2)


def _dim_light(scenery: _Scenery) -> np.ndarray:
    """A warm night light to one side, which leaves the far cheek in shadow."""
    towards = scenery.rng.choice(_SIDES) * (scenery.x - scenery.points[_UNDER_NOSE].real)
    light = scenery.rng.uniform(0.24, 0.34) * (1 + 0.6 * np.tanh(4 * towards))
    warm = np.array([1, 0.85, 0.6], np.float32)
    return scenery.grain(scenery.photo * scenery.on_photo(light) * warm, 0.015)


def _distance(scenery: _Scenery) -> np.ndarray:
    scale = min(1, DISTANT_FACE_PIXELS / scenery.face_pixels)
    return scenery.grain(resize(scenery.photo, scaled(size_of(scenery.photo), scale)), 0.01)


def _nasal_tube(scenery: _Scenery) -> np.ndarray:
    """A cannula: prongs in the nostrils, and a tube over each cheek to the ear, taped on one side."""
    points, rng, plastic = scenery.points, scenery.rng, (0.8, 0.92, 0.88)
    middle, sag, taped = points[_UNDER_NOSE] + 0.025j, rng.uniform(0.01, 0.06), rng.choice(_SIDES)
    for side, ear in zip(_SIDES, points[list(_EARS)], strict=True):
        cheek = (middle + ear) / 2 + 1j * sag
        scenery.tube([middle, middle + 0.1 * side, cheek, ear + 0.04 * side - 0.08j], 0.03, plastic, 0.7)
        scenery.tube([middle + 0.045 * side, middle + 0.04 * side - 0.05j], 0.025, plastic, 0.8)
        if side == taped:
            strip = (abs(scenery.x - cheek.real - 0.04 * side) < 0.05) & (abs(scenery.y - cheek.imag) < 0.08)
            scenery.paint(0.75 * _soft(strip), (0.96, 0.94, 0.88))
    scenery.tube([middle - 0.09, middle + 0.09], 0.04, plastic, 0.7)
    return scenery.painted()


def _oxygen_mask(scenery: _Scenery) -> np.ndarray:
    """Misted green plastic from the bridge of the nose to the chin, with its straps, clip, vents and hose."""
    points, rng = scenery.points, scenery.rng
    top, nose, chin = points[_BRIDGE], points[_UNDER_NOSE], points[CHIN]
    green, low = (rng.uniform(0.55, 0.75), 0.88, 0.8), 0.4 * nose + 0.6 * chin
    # The far side of a turned head is narrower.
    reaches = [0.1 * side + (points[cheek] - nose).real / 3 for side, cheek in zip(_SIDES, _CHEEKS, strict=True)]
    left, right = ([top + 0.4 * reach + 0.05j, nose + reach - 0.03j, low + 1.1 * reach] for reach in reaches)
    rim = [top, *right, chin + 0.02j, *left[::-1]]
    for edge, ear in zip((left[1], right[1]), points[list(_EARS)], strict=True):
        scenery.paint(0.95 * scenery.line([edge, ear], 0.03), (0.2, 0.55, 0.42))
    mist = rng.uniform(0.25, 0.45) + 0.08 * scenery.ripples(12, 12)
    scenery.paint(scenery.shape(rim) * mist.clip(0, 1), green)
    scenery.tube([*rim, top], 0.035, green, 0.6)
    scenery.tube([top - 0.08 + 0.11j, top + 0.07j, top + 0.08 + 0.11j], 0.03, (0.6, 0.62, 0.65), 1)
    for reach in reaches:
        for hole in nose + 0.6 * reach + 0.03 * np.array([1, 1j, -1, -1j, 0]):
            scenery.paint(0.6 * scenery.line([hole, hole], 0.012), (0.2, 0.25, 0.22))
        glint = [nose + 0.35 * reach - 0.13j, nose + 0.75 * reach + 0.1j, low + 0.75 * reach]
        scenery.paint(rng.uniform(0.2, 0.7) * scenery.line(glint, 0.02, 0.008), (1, 1, 1))
    bend = rng.uniform(-0.3, 0.3)
    scenery.tube([nose, chin + bend / 4, chin + bend + 0.35j, chin + bend + 1j], 0.045, green, 0.6)
    scenery.tube([nose - 0.05j, nose + 0.03j], 0.11, green, 0.75)
    return scenery.painted()


def _pillow(scenery: _Scenery) -> np.ndarray:
    """The head has sunk into it, so that it hides a third of the face's width from one side."""
    points, rng = scenery.points, scenery.rng
    side, cheek = rng.choice(list(zip(_SIDES, _CHEEKS, strict=True)))
    reach = (points[cheek] + 2 * points[_UNDER_NOSE]) / 3
    down = scenery.y - reach.imag
    edge = rng.uniform(-0.12, 0.12) * down + 0.25 * down**2 + 0.008 * scenery.ripples(2, 9)
    depth = side * (scenery.x - reach.real) - edge
    cover = _soft(depth > 0)
    scenery.paint(0.5 * _soft(cover, 0.04), (0, 0, 0))
    scenery.paint(cover, rng.choice([(0.97, 0.97, 0.96), (0.78, 0.86, 0.95), (0.85, 0.93, 0.88)]))
    creases = 0.06 * abs(scenery.ripples(3, 14)) + 0.25 * np.exp(-depth.clip(0) / 0.08)
    scenery.paint(cover * creases, (0.1, 0.1, 0.15))
    return scenery.painted()


@dataclass(frozen=True)
class Condition:
    phrase: str
    """It completes "a face", as in "a face under an oxygen mask"."""
    draw: Callable[[_Scenery], np.ndarray]


CONDITIONS = {
    "simulated-infrared": Condition("in infrared", _infrared),
    "simulated-dim-light": Condition("in dim side light", _dim_light),
    "simulated-distance": Condition(f"at a distance ({DISTANT_FACE_PIXELS} px wide)", _distance),
    "simulated-nasal-tube": Condition("with a nasal tube", _nasal_tube),
    "simulated-oxygen-mask": Condition("under an oxygen mask", _oxygen_mask),
    "simulated-pillow": Condition("partly behind a pillow", _pillow),
}
"""By the name of their view in results.csv."""


def simulate(condition: str, pixels: np.ndarray, landmarks_xy: np.ndarray, seed: str) -> np.ndarray:
    """The photo as a ward's camera might deliver it, at any roll of the head."""
    rng = np.random.default_rng(zlib.crc32(f"{condition}/{seed}".encode()))
    drawn = CONDITIONS[condition].draw(_Scenery(pixels, landmarks_xy, rng))
    bgr = cv2.cvtColor(cv2.convertScaleAbs(drawn.clip(0), alpha=255), cv2.COLOR_RGB2BGR)
    return cv2.imdecode(cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY])[1], cv2.IMREAD_COLOR_RGB)


def _curve(through: Points) -> np.ndarray:
    """A smooth line through these points, in the sheet's pixels."""
    from scipy.interpolate import CubicSpline  # Most stages want only the names of the conditions.

    points = CubicSpline(np.linspace(0, 1, len(through)), through)(np.linspace(0, 1, 64)) * _FACE
    return np.c_[points.real, points.imag].round().astype(np.int32)


def _soft(sheet: np.ndarray, sigma: float = _CRISP) -> np.ndarray:
    return cv2.GaussianBlur(sheet.astype(np.float32), (0, 0), sigma * _FACE)
