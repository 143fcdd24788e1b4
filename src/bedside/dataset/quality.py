"""Measures of whether a photo still shows an expression, and the reason to reject one that does not."""

import math

import cv2
import numpy as np

from bedside.dataset.settings import Filter
from bedside.faces.picture import Picture

_PATCH_SIDE = 64
_FIRST_FEATURE_LANDMARK = 17
# From the eyes to the mouth, over the distance between the eyes, in a face seen from the front.
_USUAL_PROPORTION = 1.1


def measure(picture: Picture, blur_sigma: float = 0, *, trusted: bool = True) -> dict[str, float]:
    """`blur_sigma` is the blur that was asked for on the features, in the picture's pixels."""
    height, width = picture.pixels.shape[:2]
    box = np.array([0, 0, width, height]) if picture.box_xyxy is None else picture.box_xyxy
    left, top = np.floor(box[:2]).astype(int).clip(0, [width - 1, height - 1])
    right, bottom = np.ceil(box[2:]).astype(int).clip([left + 1, top + 1], [width, height])
    face = cv2.resize(picture.pixels[top:bottom, left:right], (_PATCH_SIDE,) * 2, interpolation=cv2.INTER_AREA)
    planes = np.array(cv2.split(face)) / 255  # Reducing over the first axis is quicker than over the last.
    grey = planes.mean(axis=0).astype(np.float32)
    measures = {
        "brightness": np.quantile(planes.max(axis=0), 0.95),
        "clipped": (planes.min(axis=0) > 0.98).mean(),
        # Relative to the mean, so that it does not depend on skin tone.
        "contrast": grey.std() / max(grey.mean(), 0.01),
        "sharpness": _sharpness(grey, blur_sigma * _PATCH_SIDE / math.sqrt((right - left) * (bottom - top))),
    }
    if picture.landmarks_xy is not None and trusted:
        features = picture.landmarks_xy[_FIRST_FEATURE_LANDMARK:]
        measures["visible"] = ((features >= 0) & (features < [width, height])).all(axis=1).mean()
        measures["distortion"] = _distortion(picture.landmarks_xy)
    return {name: round(float(value), 4) for name, value in measures.items()}


def reason_to_reject(measures: dict[str, float], settings: Filter) -> str | None:
    faults = {
        "too dark": measures["brightness"] < settings.min_brightness,
        "overexposed": measures["clipped"] > settings.max_clipped,
        "blank": measures["contrast"] < settings.min_contrast,
        "face cut off": measures.get("visible", 1) < settings.min_visible,
        "face distorted": measures.get("distortion", 0) > settings.max_distortion,
        "too blurred": measures["sharpness"] < settings.min_sharpness,
    }
    return next((reason for reason, found in faults.items() if found), None)


def _sharpness(grey: np.ndarray, sigma: float) -> float:
    """Fine detail over coarse detail, where 1 is what a blur of `sigma` leaves of an ordinary sharp photo."""
    scale = max(sigma, 2.0)
    fine, coarse = (scale / 2, scale), (2 * scale, 4 * scale)
    middle = slice(_PATCH_SIDE // 8, -_PATCH_SIDE // 8)

    def found(band: tuple[float, float]) -> float:
        narrow, wide = (cv2.GaussianBlur(grey, (0, 0), width) for width in band)
        return float((narrow - wide)[middle, middle].var()) + 1e-12

    def expected(band: tuple[float, float]) -> float:
        # A difference of Gaussians over the 1/f² power spectrum of natural images, which is a Frullani integral.
        narrow, wide = (width**2 + sigma**2 for width in band)
        return math.log((narrow + wide) ** 2 / (4 * narrow * wide))

    return math.sqrt(found(fine) / found(coarse) * expected(coarse) / expected(fine))


def _distortion(landmarks: np.ndarray) -> float:
    right_eye, left_eye, mouth = (landmarks[part].mean(axis=0) for part in (np.s_[36:42], np.s_[42:48], np.s_[48:68]))
    between, down = np.linalg.norm(left_eye - right_eye), np.linalg.norm(mouth - (left_eye + right_eye) / 2)
    return abs(math.log((down + 1e-3) / (between + 1e-3) / _USUAL_PROPORTION))
