"""Augmented copies of a photo, with the box and landmarks following."""

import hashlib
import sys
from collections.abc import Iterator
from functools import cache, partial
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
import pandas as pd

from bedside.core import manifest, shards
from bedside.core.parallel import map_in_order
from bedside.dataset.samples import load_picture
from bedside.dataset.settings import Augment, Dataset
from bedside.dataset.split.assignment import place_copies
from bedside.faces.picture import Picture
from bedside.faces.scene import MIRRORED_ORDER, Scene

# Where torch is installed albumentations imports it, for a transform that is not used here: 3 s and 600 MB.
sys.modules.setdefault("albumentations.pytorch", None)  # type: ignore[arg-type]
import albumentations as A  # noqa: E402

if sys.modules["albumentations.pytorch"] is None:
    del sys.modules["albumentations.pytorch"]

_PART_ROWS = 1024


def augment(picture: Picture, settings: Augment, seed: int) -> Picture:
    """One random copy. Its box is None if the face has left the picture."""
    height, width = picture.pixels.shape[:2]
    flipped = bool(np.random.default_rng([seed, 1]).uniform() < settings.flip)
    transform = _transform(settings, flipped)
    transform.set_random_seed(seed)
    box, landmarks = picture.box_xyxy, picture.landmarks_xy
    moved = transform(
        image=picture.pixels,
        bboxes=np.empty((0, 4), np.float32) if box is None else box[None],
        keypoints=np.empty((0, 2), np.float32) if landmarks is None else landmarks,
    )
    if box is not None and np.abs(box - [0, 0, width, height]).max() > 0.5:  # A face crop's box stays whole.
        box = np.asarray(moved["bboxes"][0], np.float32) if len(moved["bboxes"]) else None
    if landmarks is not None:
        landmarks = np.asarray(moved["keypoints"], np.float32)[MIRRORED_ORDER if flipped else slice(None)]
    return Picture(moved["image"], Scene(box, landmarks))


def copy_parts(
    parents: pd.DataFrame, dataset_folder: Path, dataset: Dataset, writer: shards.ShardWriter
) -> Iterator[pd.DataFrame]:
    """Store the copies of `parents`, and give their manifest rows a part at a time."""
    settings = dataset.augment
    names = [_copy_name(sample, number) for sample in parents["sample"] for number in range(1, settings.factor)]
    labels = parents["label"].repeat(settings.factor - 1).array
    places = place_copies(pd.DataFrame({"sample": names, "label": labels}), dataset.split).drop(columns="label")
    work = partial(_copies_of, dataset_folder, settings)
    made = map_in_order(work, manifest.each_row(parents), "augmenting", batch=4, total=len(parents))
    rows = ({**row, **writer.add(row["sample"], encoded)} for copies in made for row, encoded in copies)
    while part := list(islice(rows, _PART_ROWS)):
        yield manifest.from_rows(part).assign(**places.iloc[: len(part)].reset_index(drop=True))
        places = places.iloc[len(part) :]


def _copy_name(sample: str, number: int) -> str:
    return f"{sample}-{number}"


def _copies_of(dataset_folder: Path, settings: Augment, row: manifest.Row) -> list[shards.ShardMember]:
    """The manifest rows and encoded images of one original's copies."""
    original = load_picture(dataset_folder, row)
    if row["kind"] == "posture-photos":  # A mirrored posture is another class.
        settings = settings.model_copy(update={"flip": 0.0})
    copies = []
    for number in range(1, settings.factor):
        seed = hashlib.sha256(f"{settings.seed}/{row['sample']}/{number}".encode()).digest()
        copy = augment(original, settings, int.from_bytes(seed[:8]))
        changes = {
            "sample": _copy_name(row["sample"], number),
            "parent": row["sample"],
            "box": None if copy.box_xyxy is None else copy.box_xyxy.tolist(),
            "landmarks": None if copy.landmarks_xy is None else copy.landmarks_xy.ravel().tolist(),
            "other_boxes": None,
            "reason": "face cut off" if copy.box_xyxy is None and original.box_xyxy is not None else None,
        }
        copies.append(shards.ShardMember({**row, **changes}, shards.encode(copy.pixels)))
    return copies


@cache
def _transform(settings: Augment, flipped: bool) -> A.Compose:
    return A.Compose(
        [
            A.HorizontalFlip(p=float(flipped)),
            A.Affine(
                rotate=(-settings.rotate_degrees, settings.rotate_degrees),
                translate_percent=dict.fromkeys("xy", (-settings.shift, settings.shift)),
                scale=(1 - settings.scale, 1 + settings.scale),
                keep_ratio=True,
                rotate_method="ellipse",  # The default grows a box with every degree of rotation.
                border_mode=cv2.BORDER_REPLICATE,
                p=1,
            ),
            A.ColorJitter(settings.brightness, settings.contrast, settings.saturation, hue=0, p=1),
            A.GaussNoise(std_range=(0, settings.noise), per_channel=False, p=0.5 if settings.noise else 0),
            A.ToGray(p=settings.greyscale),
        ],
        bbox_params=A.BboxParams("pascal_voc", clip=True),
        keypoint_params=A.KeypointParams("xy", remove_invisible=False),
    )
