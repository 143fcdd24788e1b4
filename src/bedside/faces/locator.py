"""The faces in a photo, in a crop, or in a box that a source has marked."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from bedside.faces import dlib_search, yunet
from bedside.faces.detection import (
    QUARTER_TURNS,
    DetectFunction,
    Detection,
    brightened,
    cnn,
    hog,
    look_again,
    sweep,
    well_lit,
)
from bedside.faces.face import Face, Fitter
from bedside.faces.geometry import resize, size_of
from bedside.faces.identity import alone, find_patient
from bedside.faces.scene import Scene
from bedside.faces.settings import Locate
from bedside.faces.sightings import Sighting

# Photos are decoded with their shorter side at least this long.
DECODE_SIDE = 640
_SEARCHES = {"yunet": yunet, "dlib": dlib_search}
# A face fills a picture if it is wider than this share of it.
FILLS = 0.55
# The side at which a crop is shown, and each detector's least score. YuNet then passes 99% of FER+, and dlib 97%.
_CROP_TESTS: dict[str, tuple[int, list[tuple[DetectFunction, float]]]] = {
    "yunet": (160, [(yunet.yunet, 0.4)]),
    "dlib": (120, [(hog, -0.5), (cnn, 0)]),
}


def decode_side(stored_side: int) -> int:
    """For a photo that is stored at that size. Training, evaluation and prediction must see the same pixels."""
    return max(DECODE_SIDE, stored_side)


def find_faces(pixels: np.ndarray, settings: Locate) -> list[Face]:
    """At any roll. The largest comes first, which says nothing of whose it is."""
    faces = _SEARCHES[settings.detector].search(pixels, _fitter(pixels, settings), settings)
    return sorted(faces, key=lambda face: -face.size)


def find_again(pixels: np.ndarray, settings: Locate, place: Detection) -> Face | None:
    """The face nearest to where one was, at about the size and roll that it had. This is far quicker than a search."""
    faces = _SEARCHES[settings.detector].search_near(pixels, _fitter(pixels, settings), settings, place)
    return min(faces, key=lambda face: place.distance(face.detection), default=None)


def scenes_of(faces: Sequence[Face], size_wh: tuple[int, int]) -> list[Scene]:
    """The photo as it would be with each face as the patient's."""
    boxes = np.clip(np.reshape([face.box_xyxy for face in faces], (-1, 4)), 0, size_wh * 2)
    return [
        Scene(boxes[index], face.landmarks_xy, face.trusted, np.delete(boxes, index, axis=0))
        for index, face in enumerate(faces)
    ]


def locate_photo(pixels: np.ndarray, settings: Locate, patient: np.ndarray | None = None) -> Scene:
    """One photo by itself. Without the descriptor of the `patient`, only a face that is alone can be theirs."""
    faces = find_faces(pixels, settings)
    (verdict,) = [alone(faces)] if patient is None else find_patient([[Sighting.of(pixels, f) for f in faces]], patient)
    return Scene.chosen(scenes_of(faces, size_of(pixels)), verdict)


def locate_crop(pixels: np.ndarray, settings: Locate) -> Scene:
    """A picture that is already cut to one face: no detection, and the box is the whole of it."""
    size_wh = np.array(size_of(pixels), float)
    box = np.concatenate([[0, 0], size_wh])
    if not settings.landmarks:
        return Scene(box)
    whole = Detection(size_wh / 2, size_wh.min(), 0, 0)
    return Scene(box, *Fitter(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), settings.landmark_model).landmarks(whole))


def locate_in_box(pixels: np.ndarray, given: Scene, settings: Locate) -> Scene:
    """The source says which face carries the label, so only its landmarks are sought."""
    assert given.box_xyxy is not None
    fitter, corners = _fitter(pixels, settings), given.box_xyxy.reshape(2, 2)
    marked = Detection(corners.mean(axis=0), float(np.ptp(corners, axis=0).mean()), 0, 0)
    turned = (look_again(hog, fitter.grey, replace(marked, roll_degrees=roll)) for roll in QUARTER_TURNS)
    faces = [face for found in turned if found and (face := fitter.straightened(found))]
    face = max(faces, key=lambda face: face.detection.score) if faces else fitter.untrusted(marked)
    return replace(given, landmarks_xy=face.landmarks_xy, trusted=face.trusted)


def is_face_crop(pixels: np.ndarray, settings: Locate) -> bool:
    """Whether a face fills the picture. It is shown large, and with a margin, which the detectors need."""
    side, tests = _CROP_TESTS[settings.detector]
    shown, margin = brightened(resize(pixels, (side, side))), side // 5
    shown = cv2.copyMakeBorder(shown, *[margin] * 4, cv2.BORDER_CONSTANT, value=[float(shown.mean())] * 3)
    whole = Detection(np.full(2, len(shown) / 2), 0.8 * side, 0, 0)
    seen = (found for detector, least in tests for found in sweep(detector, shown, 1, 0) if found.score >= least)
    return any(found.overlaps(whole) and found.side > FILLS * side for found in seen)


def _fitter(pixels: np.ndarray, settings: Locate) -> Fitter:
    return Fitter(well_lit(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)), settings.landmark_model)
