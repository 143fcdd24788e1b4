"""Rejecting the photos that no longer show an expression, and checking whom the rejections fall on."""

import json
import math
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import pandas as pd

from bedside.core import manifest
from bedside.core.parallel import map_in_order
from bedside.core.small_cells import MIN_PEOPLE, reportable_groups
from bedside.dataset.samples import load_picture
from bedside.dataset.settings import Filter
from bedside.faces.picture import Picture
from bedside.media.mats.quality import EMPTY, frame_measures
from bedside.readers.settings import FACE_KINDS
from bedside.readers.vocabulary import SET_ASIDE

NOT_MEANT_FOR_USE = SET_ASIDE | {EMPTY}
"""Reasons that say nothing about the quality of the data. An empty bed is not a fault."""
_DECODED_SIDE = 160
_PART_ROWS = 256
_PATCH_SIDE = 64
_FIRST_FEATURE_LANDMARK = 17
# From the eyes to the mouth, over the distance between the eyes, in a face seen from the front.
_USUAL_PROPORTION = 1.1


def filtered_parts(dataset_folder: Path, augmented: Path, settings: Filter) -> Iterator[pd.DataFrame]:
    """The manifest in `augmented`, a part at a time, with its images measured and the poor ones rejected."""
    parts, count = manifest.read_parts(augmented, _PART_ROWS), math.ceil(manifest.row_count(augmented) / _PART_ROWS)
    rejected: set[str] = set()
    for part in map_in_order(partial(_judged, dataset_folder, settings), parts, "measuring quality", 1, count):
        # Originals come before their copies.
        rejected.update(part["sample"][part["reason"].notna() & part["parent"].isna()])
        yield manifest.reject(part, part["parent"].map(rejected.__contains__).astype(bool), "original rejected")


def offered(table: pd.DataFrame) -> pd.DataFrame:
    """The originals that were meant for the dataset, whether or not they proved usable."""
    return table[table["parent"].isna() & ~table["reason"].isin(NOT_MEANT_FOR_USE)]


def describe(table: pd.DataFrame) -> dict[str, Any]:
    rows = offered(table)
    rejected = rows["reason"].notna()
    classes = {f"label={label}": rows["label"] == label for label in sorted(rows["label"].dropna().unique())}
    groups = classes | reportable_groups(rows)
    uneven = [
        name
        for name, mask in groups.items()
        if rejected[mask].sum() >= 3 and rejected[mask].mean() > 2 * rejected[~mask].mean() + 0.05
    ]
    # The groups that share one rejected photo would together describe its person.
    reasons = {name: rows["reason"][mask].value_counts().sort_index() for name, mask in groups.items()}
    reasons |= {name: reasons[name][reasons[name] >= MIN_PEOPLE] for name in groups.keys() - classes.keys()}
    told = [name for name in groups if name in classes or name in uneven or len(reasons[name])]
    return {
        "originals": manifest.counts(table[table["parent"].isna()]),
        "copies": manifest.counts(table[table["parent"].notna()]),
        "rejected_share_by": {name: round(float(rejected[groups[name]].mean()), 4) for name in told},
        "rejected_by": {name: reasons[name].to_dict() for name in told},
        "uneven_rejection": uneven,
    }


def _judged(dataset_folder: Path, settings: Filter, part: pd.DataFrame) -> pd.DataFrame:
    rows = manifest.kept(part)
    needed = rows[["kind", "shard", "offset", "length", "width", "box", "landmarks", "trusted", "blur_sigma"]]
    verdicts = [_judge(dataset_folder, settings, row) for row in needed.to_dict("records")]
    judged = pd.DataFrame(verdicts, index=rows.index, columns=["quality", "reason"], dtype="str")
    return part.assign(quality=judged["quality"], reason=part["reason"].fillna(judged["reason"]))


def _judge(dataset_folder: Path, settings: Filter, row: manifest.Row) -> tuple[str, str | None]:
    picture = load_picture(dataset_folder, row, _DECODED_SIDE)
    if row["kind"] == "frames":  # Their readers have already rejected the unusable ones.
        return json.dumps(frame_measures(picture.pixels)), None
    sigma = 0 if pd.isna(row["blur_sigma"]) else row["blur_sigma"] * picture.pixels.shape[1] / row["width"]
    measures = measure(picture, sigma, trusted=row["trusted"] is True)
    if row["kind"] not in FACE_KINDS:  # A body under white sheets is neither overexposed nor blurred.
        settings = settings.model_copy(update={"max_clipped": 1.0, "min_sharpness": 0.0})
    return json.dumps(measures), reason_to_reject(measures, settings) if settings.enabled else None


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
