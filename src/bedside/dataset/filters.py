"""Applying the quality measures to a manifest, and checking whom the rejections fall on."""

import json
import math
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from bedside.core import manifest
from bedside.core.parallel import map_in_order
from bedside.core.small_cells import MIN_PEOPLE, reportable_groups
from bedside.dataset import quality
from bedside.dataset.samples import load_picture
from bedside.dataset.settings import Filter
from bedside.media.mats.quality import EMPTY, frame_measures
from bedside.readers.settings import FACE_KINDS
from bedside.readers.vocabulary import SET_ASIDE

NOT_MEANT_FOR_USE = SET_ASIDE | {EMPTY}
"""Reasons that say nothing about the quality of the data. An empty bed is not a fault."""
_DECODED_SIDE = 160
_PART_ROWS = 256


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
    measures = quality.measure(picture, sigma, trusted=row["trusted"] is True)
    if row["kind"] not in FACE_KINDS:  # A body under white sheets is neither overexposed nor blurred.
        settings = settings.model_copy(update={"max_clipped": 1.0, "min_sharpness": 0.0})
    return json.dumps(measures), quality.reason_to_reject(measures, settings) if settings.enabled else None
