"""Finding the faces in a photo, at any roll and size, and deciding which of them is the patient's.

The search goes from cheap to dear and stops once it has a face and has looked for rivals of nearly its size. Smaller
faces need not be found: everything but the patient gets the background's blur.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import cv2
import numpy as np

from bedside.faces.detection import SMALLEST_FACE, Detection, brightened, cnn, hog, look_again, look_around, sweep
from bedside.faces.geometry import size_of
from bedside.faces.landmarks import fit_landmarks
from bedside.faces.scene import Scene, bounds, box_side, face_size, roll_degrees
from bedside.faces.settings import Locate

# Photos are decoded with their shorter side at least this long.
DECODE_SIDE = 640
QUARTER_TURNS, DIAGONALS = (0, 90, 270, 180), (45, 135, 225, 315)
MAX_HOG_SIDE, MAX_CNN_SIDE, MAX_ENLARGEMENT = 2560, 480, 2.5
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
HOG_LIKELY, HOG_TRUSTED, HOG_SURE = -0.2, 0.3, 0.6
CNN_LEAST, CNN_SURE = 0.4, 0.9
# A hint of a profile must be skin-coloured, and this many face sizes from a known face, past its hair and neck.
SKIN_WARMTH, CLEARANCE = 0.05, 1.25
LYING_DEGREES = 45


@dataclass(frozen=True)
class Face:
    detection: Detection
    landmarks_xy: np.ndarray
    trusted: bool

    @property
    def box_xyxy(self) -> np.ndarray:
        return bounds(self.landmarks_xy) if self.trusted else self.detection.box_xyxy()

    @property
    def size(self) -> float:
        return face_size(self.landmarks_xy) if self.trusted else box_side(self.box_xyxy)

    @property
    def lying(self) -> bool:
        return bool(np.cos(np.radians(self.detection.roll_degrees)) < np.cos(np.radians(LYING_DEGREES)))


def locate_photo(pixels: np.ndarray, settings: Locate) -> Scene:
    faces = sorted(_Search(pixels, settings).run(), key=lambda face: -face.size)
    boxes = np.clip(np.reshape([face.box_xyxy for face in faces], (-1, 4)), 0, size_of(pixels) * 2)
    if not faces or not all(_outranks(faces[0], other, settings) for other in faces[1:]):
        return Scene(others_xyxy=boxes)
    return Scene(boxes[0], faces[0].landmarks_xy, faces[0].trusted, boxes[1:])


def locate_crop(pixels: np.ndarray, settings: Locate) -> Scene:
    """A picture that is already cut to one face: no detection, and the box is the whole of it."""
    size_wh = np.array(size_of(pixels), float)
    box = np.concatenate([[0, 0], size_wh])
    if not settings.landmarks:
        return Scene(box)
    whole = Detection(size_wh / 2, size_wh.min(), 0, 0)
    fit = fit_landmarks(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), whole, settings.landmark_model)
    return Scene(box, fit.points_xy, fit.plausible)


def locate_in_box(pixels: np.ndarray, given: Scene, settings: Locate) -> Scene:
    """The source says which face carries the label, so only its landmarks are sought."""
    assert given.box_xyxy is not None
    corners = given.box_xyxy.reshape(2, 2)
    marked = Detection(corners.mean(axis=0), float(np.ptp(corners, axis=0).mean()), 0, 0)
    face = _Search(pixels, settings).within(marked)
    return replace(given, landmarks_xy=face.landmarks_xy, trusted=face.trusted)


def locate_faces(pixels: np.ndarray, kind: str, settings: Locate) -> Scene:
    return locate_crop(pixels, settings) if kind == "face-crops" else locate_photo(pixels, settings)


def _outranks(largest: Face, other: Face, settings: Locate) -> bool:
    """Someone upright near the camera may well be visiting someone who lies further off."""
    return largest.size >= settings.patient_ratio * other.size and (largest.lying or not other.lying)


class _Search:
    def __init__(self, pixels: np.ndarray, settings: Locate) -> None:
        self.pixels = pixels
        self.grey = brightened(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY))
        self.settings = settings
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
                self._look_for_rivals()
                break
        return self.faces

    def within(self, marked: Detection) -> Face:
        turned = (look_again(hog, self.grey, replace(marked, roll_degrees=roll)) for roll in QUARTER_TURNS)
        faces = [face for found in turned if found and (face := self._straighten(found))]
        return max(faces, key=lambda face: face.detection.score) if faces else self._untrusted(marked)

    def _look_for_rivals(self) -> None:
        largest = max(self.faces, key=lambda face: face.size)
        least_size = largest.size / self.settings.patient_ratio
        scale = min(SMALLEST_FACE / least_size, MAX_ENLARGEMENT, MAX_HOG_SIDE / max(self.grey.shape))
        if scale > self.finest_scale:
            self._hog(scale, QUARTER_TURNS)
        if self.settings.profiles == "always":
            self._cnn(min(scale, MAX_CNN_SIDE / max(self.grey.shape)), QUARTER_TURNS)
        elif self.settings.profiles == "fallback":
            self._follow_hint(largest)

    def _follow_hint(self, largest: Face) -> None:
        """A profile leaves only a faint mark on the HOG detector, at any roll. The CNN looks round the likeliest."""
        least_warmth = min(self._warmth(largest.detection) - 0.01, SKIN_WARMTH)
        likely = (
            hint
            for hint in sorted(self.hints, key=lambda hint: -hint.score)
            if hint.side >= largest.size / self.settings.patient_ratio
            and all(hint.distance(face.detection) > CLEARANCE * face.size for face in self.faces)
            and self._warmth(hint) >= least_warmth
        )
        if (hint := next(likely, None)) is None:
            return
        for roll in QUARTER_TURNS:
            place = Detection(hint.centre_xy, min(hint.side, largest.size), roll, 0)
            found = [face for face in self._new(look_around(cnn, self.pixels, place, 2.3)) if face.score >= CNN_SURE]
            if found:
                self.faces.append(self._untrusted(found[0]))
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
        upright = [face for found in self._new(seen) if found.score >= HOG_LIKELY and (face := self._straighten(found))]
        # An upside-down face often passes for an upright one, but with a lower score.
        for face in sorted(upright, key=lambda face: -face.detection.score):
            if self._new([face.detection]) and self._is_real(face.detection):
                self.faces.append(face)

    def _cnn(self, scale: float, rolls: Iterable[float]) -> None:
        if self.settings.profiles == "never":
            return
        pixels, seen = brightened(self.pixels), []
        for roll in rolls:
            seen += [found for found in sweep(cnn, pixels, scale, roll) if found.score >= CNN_LEAST]
            if not self.faces and any(found.score >= CNN_SURE for found in seen):
                break
        for found in sorted(seen, key=lambda found: -found.score):
            if self._new([found]):
                self.faces.append(self._untrusted(found))

    def _new(self, seen: list[Detection]) -> list[Detection]:
        return [found for found in seen if not any(found.overlaps(face.detection) for face in self.faces)]

    def _straighten(self, found: Detection) -> Face | None:
        """Turn a detection until its eyes are level, and detect it afresh there."""
        for _ in range(3):
            roll = roll_degrees(fit_landmarks(self.grey, found, self.settings.landmark_model).points_xy)
            turn = (roll - found.roll_degrees + 180) % 360 - 180
            again = look_again(hog, self.grey, replace(found, roll_degrees=roll))
            if again is None or again.score < HOG_LIKELY:
                return None
            found = replace(again, roll_degrees=roll)
            if abs(turn) < 10:
                break
        fit = fit_landmarks(self.grey, found, self.settings.landmark_model)
        return Face(found, fit.points_xy, fit.plausible and found.score >= HOG_TRUSTED)

    def _untrusted(self, found: Detection) -> Face:
        return Face(found, fit_landmarks(self.grey, found, self.settings.landmark_model).points_xy, trusted=False)

    def _is_real(self, found: Detection) -> bool:
        if found.score >= HOG_SURE:
            return True
        second = None if self.settings.profiles == "never" else look_again(cnn, self.pixels, found)
        return second is not None and second.score >= CNN_LEAST
