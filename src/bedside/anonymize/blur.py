"""Graded blur: light on brows, eyes, nose and mouth, medium on the rest of the face, strong on everything else.

After "Research on facial expression recognition method for bedridden patients", which gives no strengths.
"""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from bedside.anonymize.anonymizer import Anonymizer
from bedside.anonymize.settings import Anonymize
from bedside.core.memo import remembered
from bedside.core.shards import ShardMember
from bedside.faces.geometry import Letterbox, resize, scaled, shrunk, size_of
from bedside.faces.picture import Picture
from bedside.faces.scene import LEFT_BROW, LEFT_EYE, MOUTH, NOSE, RIGHT_BROW, RIGHT_EYE, Scene
from bedside.sources.originals import Original, memo_keys

FEATURES = (RIGHT_BROW, LEFT_BROW, RIGHT_EYE, LEFT_EYE, NOSE, MOUTH)
# Shares of face size.
DILATION = 0.06
FEATHER = 0.03
OTHERS_MARGIN = 0.25
# A copy is shrunk until its blur is this many pixels wide, which keeps it within a grey level or two of the exact one.
WORKING_SIGMA = 4.0
# Masks are drawn with the face at least this wide, if it is in the photo.
WORKING_FACE_SIZE = 64


class GradedBlur(Anonymizer):
    def anonymize(self, pixels: np.ndarray, photo_wh: tuple[int, int], scene: Scene) -> Picture:
        letterbox = Letterbox(photo_wh, self.settings.size)
        inner_scene = scene.moved(letterbox.scale_xy)
        blurred = graded_blur(resize(pixels, letterbox.inner_wh), inner_scene, self.settings)
        sigma = sigmas(inner_scene, letterbox.inner_wh, self.settings).features
        return Picture(letterbox.pad(blurred), letterbox.place(scene), sigma)

    def anonymize_all(self, originals: list[Original], folder: Path, memo: Path) -> Iterator[ShardMember]:
        keys = memo_keys(originals, __name__, self.settings.model_dump())
        for packed in remembered(memo, self._packed, originals, keys, "anonymize"):
            columns, _, encoded = packed.partition(b"\n")
            yield ShardMember(json.loads(columns), encoded)

    def _packed(self, original: Original) -> bytes:
        pixels = original.load_for(self.settings.size)
        columns, encoded = self.anonymize(pixels, original.size_wh, original.scene).encode()
        return json.dumps(columns).encode() + b"\n" + encoded


@dataclass(frozen=True)
class Sigmas:
    features: float
    face: float
    background: float


def sigmas(scene: Scene, photo_wh: tuple[int, int], settings: Anonymize) -> Sigmas:
    """Without trusted landmarks the features get the face's blur; without a patient, all get the background's."""
    light = settings.strength * scene.patient_size
    face = light * settings.face_factor
    by_faces = settings.strength * settings.background_factor * scene.largest_size
    background = max(face, by_faces, settings.background_floor * max(photo_wh))
    if scene.box_xyxy is None:
        return Sigmas(background, background, background)
    return Sigmas(light if scene.trusted else face, face, background)


def graded_blur(pixels: np.ndarray, scene: Scene, settings: Anonymize) -> np.ndarray:
    """Nothing finer than the lightest blur survives, so all the work is done on a copy shrunk to suit that blur."""
    full_wh = size_of(pixels)
    sigma = sigmas(scene, full_wh, settings)
    if scene.box_xyxy is None:
        return _as_bytes(gaussian(pixels.astype(np.float32), sigma.background))
    scale = min(1, max(WORKING_SIGMA / sigma.features, WORKING_FACE_SIZE / scene.patient_size))
    small = shrunk(pixels, scaled(full_wh, scale)).astype(np.float32)
    face, features = masks(scene.moved(np.divide(size_of(small), full_wh)), size_of(small))
    blend = gaussian(small, sigma.background * scale)
    for mask, level in ((face, sigma.face), (features, sigma.features)):
        blend += mask[..., None] * (gaussian(small, level * scale) - blend)
    return _as_bytes(resize(blend, full_wh))


def gaussian(pixels: np.ndarray, sigma: float) -> np.ndarray:
    """A Gaussian blur of float pixels whose cost does not grow with sigma."""
    scale = min(1, WORKING_SIGMA / sigma)
    small = resize(pixels, scaled(size_of(pixels), scale))
    sigma_x, sigma_y = sigma * np.divide(size_of(small), size_of(pixels))
    blurred = cv2.GaussianBlur(small, (0, 0), sigmaX=sigma_x, sigmaY=sigma_y, borderType=cv2.BORDER_REFLECT)
    return resize(blurred, size_of(pixels))


def masks(scene: Scene, size_wh: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
    """Feathered weights of the patient's face and of its features. Both are zero on anyone else's face."""
    assert scene.box_xyxy is not None
    size, landmarks = scene.patient_size, scene.trusted_landmarks
    if landmarks is None:
        face, features = [_corners(scene.box_xyxy)], []
    else:
        face, features = [landmarks], [landmarks[part] for part in FEATURES]
    others = [_corners(box + OTHERS_MARGIN * (box - np.roll(box, 2))) for box in scene.others_xyxy]
    allowed = 1 - np.minimum(1, 2 * _feathered(others, size_wh, size))
    return _feathered(face, size_wh, size) * allowed, _feathered(features, size_wh, size) * allowed


def _feathered(regions: list[np.ndarray], size_wh: tuple[int, int], face_size: float) -> np.ndarray:
    fraction_bits = 4
    mask = np.zeros(size_wh[::-1], np.uint8)
    for points in regions:
        hull = cv2.convexHull(np.round((points - 0.5) * 2**fraction_bits).astype(np.int32))
        cv2.fillConvexPoly(mask, hull, 1, shift=fraction_bits)
        cv2.polylines(mask, [hull], True, 1, max(1, round(2 * DILATION * face_size)), shift=fraction_bits)
    return gaussian(mask.astype(np.float32), FEATHER * face_size)


def _corners(box_xyxy: np.ndarray) -> np.ndarray:
    return box_xyxy[[0, 1, 2, 1, 2, 3, 0, 3]].reshape(4, 2)


def _as_bytes(pixels: np.ndarray) -> np.ndarray:
    return cv2.convertScaleAbs(pixels)
