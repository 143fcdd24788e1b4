"""Finding every face with dlib's two detectors, at any roll and size. This is the paper's method.

The search goes from cheap to dear. Once it has a face, it looks for the others that could be in the same room.
"""

from collections.abc import Iterable

import cv2
import numpy as np

from bedside.faces.detection import (
    MAX_ENLARGEMENT,
    NEARBY,
    QUARTER_TURNS,
    SMALLEST_FACE,
    Detection,
    cnn,
    hog,
    least_side,
    look_again,
    look_around,
    sweep,
    well_lit,
)
from bedside.faces.face import HOG_LIKELY, HOG_SURE, Face, Fitter
from bedside.faces.geometry import size_of
from bedside.faces.settings import Locate

DIAGONALS = (45, 135, 225, 315)
MAX_HOG_SIDE, MAX_CNN_SIDE = 2560, 480
# The detector, the longer side at which it is shown the photo, and the rolls. Large faces come before small ones.
SEARCH_ORDER = (
    (hog, 320, QUARTER_TURNS),
    (hog, 320, DIAGONALS),
    (hog, 640, QUARTER_TURNS),
    (hog, 640, DIAGONALS),
    (cnn, 240, QUARTER_TURNS),
    (hog, 1280, QUARTER_TURNS),
    (cnn, 240, DIAGONALS),
    (hog, MAX_HOG_SIDE, QUARTER_TURNS),
    (cnn, MAX_CNN_SIDE, QUARTER_TURNS),
)
# A likely HOG detection is turned upright and scored again. Unless it is then sure, the CNN must agree.
CNN_LEAST, CNN_SURE = 0.4, 0.9
LIKE_IN_SIZE = 2 / 3
# A hint of a profile must be skin-coloured, and this many face sizes from a known face, past its hair and neck.
SKIN_WARMTH, CLEARANCE = 0.05, 1.25


def search(pixels: np.ndarray, fitter: Fitter, settings: Locate) -> list[Face]:
    return _Search(pixels, fitter, settings.profiles).run()


def search_near(pixels: np.ndarray, fitter: Fitter, settings: Locate, place: Detection) -> list[Face]:
    return _Search(pixels, fitter, settings.profiles).near(place)


class _Search:
    def __init__(self, pixels: np.ndarray, fitter: Fitter, profiles: str) -> None:
        self.pixels, self.grey, self.fitter, self.profiles = pixels, fitter.grey, fitter, profiles
        self.faces: list[Face] = []
        self.hints: list[Detection] = []
        self.finest_scale = 0.0

    def run(self) -> list[Face]:
        tried = set()
        for detector, side, rolls in SEARCH_ORDER:
            step = (detector, min(side / max(self.grey.shape), MAX_ENLARGEMENT), rolls)
            if step not in tried:
                tried.add(step)
                (self._hog if detector is hog else self._cnn)(*step[1:])
            if self.faces:
                self._look_for_others()
                break
        return self.faces

    def near(self, place: Detection) -> list[Face]:
        self._add_from_hog(look_around(hog, self.grey, place, NEARBY))
        if not self.faces and self.profiles != "never":
            self._add_from_cnn(look_around(cnn, self.pixels, place, NEARBY))
        return self.faces

    def _look_for_others(self) -> None:
        largest = max(self.faces, key=lambda face: face.size)
        least_size = least_side([largest.size], self.grey)
        scale = min(SMALLEST_FACE / least_size, MAX_ENLARGEMENT, MAX_HOG_SIDE / max(self.grey.shape))
        if scale > self.finest_scale:
            self._hog(scale, QUARTER_TURNS)
        if self.profiles == "always":
            self._cnn(min(scale, MAX_CNN_SIDE / max(self.grey.shape)), QUARTER_TURNS)
        elif self.profiles == "fallback":
            # Small hints are many, and would crowd out one of the same size as the face.
            for is_large in (True, False):
                hints = [hint for hint in self.hints if (hint.side >= LIKE_IN_SIZE * largest.size) == is_large]
                self._follow_hint(hints, largest)

    def _follow_hint(self, hints: list[Detection], largest: Face) -> None:
        """A profile leaves only a faint mark on the HOG detector, at any roll. The CNN looks round the likeliest."""
        least_warmth = min(self._warmth(largest.detection) - 0.01, SKIN_WARMTH)
        likely = (
            hint
            for hint in sorted(hints, key=lambda hint: -hint.score)
            if all(hint.distance(face.detection) > CLEARANCE * face.size for face in self.faces)
            and self._warmth(hint) >= least_warmth
        )
        if (hint := next(likely, None)) is None:
            return
        for roll in QUARTER_TURNS:
            place = Detection(hint.centre_xy, min(hint.side, largest.size), roll, 0)
            found = [face for face in self._new(look_around(cnn, self.pixels, place, NEARBY)) if face.score >= CNN_SURE]
            if found:
                self.faces.append(self.fitter.untrusted(found[0]))
                return

    def _warmth(self, found: Detection) -> float:
        """Red over blue in the middle of a detection. Skin of any tone has it; sheets and walls seldom do."""
        left, top, right, bottom = np.clip(found.box_xyxy(0.5), 0, np.array(size_of(self.grey) * 2) - 1).astype(int)
        red, _, blue, _ = cv2.mean(self.pixels[top : bottom + 1, left : right + 1])
        return (red - blue) / (red + blue + 1)

    def _hog(self, scale: float, rolls: Iterable[float]) -> None:
        self.finest_scale = max(self.finest_scale, scale)
        seen = [found for roll in rolls for found in sweep(hog, self.grey, scale, roll)]
        self.hints += seen
        self._add_from_hog(seen)

    def _add_from_hog(self, seen: list[Detection]) -> None:
        likely = (found for found in self._new(seen) if found.score >= HOG_LIKELY)
        # An upside-down face often passes for an upright one, but with a lower score.
        for face in sorted(filter(None, map(self.fitter.straightened, likely)), key=lambda face: -face.detection.score):
            if self._new([face.detection]) and self._is_real(face.detection):
                self.faces.append(face)

    def _cnn(self, scale: float, rolls: Iterable[float]) -> None:
        if self.profiles == "never":
            return
        pixels, seen = well_lit(self.pixels), []
        for roll in rolls:
            seen += sweep(cnn, pixels, scale, roll)
            if not self.faces and any(found.score >= CNN_SURE for found in seen):
                break
        self._add_from_cnn(seen)

    def _add_from_cnn(self, seen: list[Detection]) -> None:
        for found in sorted(seen, key=lambda found: -found.score):
            if found.score >= CNN_LEAST and self._new([found]):
                self.faces.append(self.fitter.untrusted(found))

    def _new(self, seen: list[Detection]) -> list[Detection]:
        return [found for found in seen if not any(found.overlaps(face.detection) for face in self.faces)]

    def _is_real(self, found: Detection) -> bool:
        if found.score >= HOG_SURE:
            return True
        second = None if self.profiles == "never" else look_again(cnn, self.pixels, found)
        return second is not None and second.score >= CNN_LEAST
