"""Pictures for the page. They are made in memory at each request, without the files' metadata, and never stored."""

from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext
from threading import Lock

import cv2
import numpy as np

from bedside.core import shards
from bedside.core.errors import BedsideError
from bedside.faces.alignment import box_matrix, cut_out_face
from bedside.faces.geometry import resize, scaled, size_of, warp
from bedside.faces.scene import box_side
from bedside.media.mats.standard import percentile
from bedside.review.scope import Scope
from bedside.sources.originals import Original

LARGE_SIDE, SMALL_SIDE = 1000, 240
_FACE_SIDE = 170
_ONE_READER = Lock()


def reading(originals: Iterable[Original]) -> AbstractContextManager[object]:
    """Hold it to load them. A video or recording stays open at one position, which all threads share."""
    return _ONE_READER if any(one.link["container"] for one in originals) else nullcontext()


def picture_of(scope: Scope, sample_id: str, which: str) -> bytes:
    """`which` is `original`, `close-up`, or the number of a stored picture."""
    sample = scope.sample(sample_id)
    places = {str(number): place for number, place in enumerate(scope.placements.stored.get(sample_id, ()))}
    if scope.dataset and which in places:
        return shards.ShardMember.read(scope.dataset.root, places[which]).encoded
    if not sample.sha256 or which not in ("original", "close-up"):
        raise BedsideError("There is no such picture. Reload the page.")
    try:
        return _whole(sample.original, LARGE_SIDE) if which == "original" else _close_up(sample.original)
    except BedsideError:
        raise BedsideError(
            f"This file has changed or gone since it was collected. Run `dvc repro locate@{sample.source}`."
        ) from None


def _whole(original: Original, side: int) -> bytes:
    with reading([original]):
        if original.row["kind"] == "frames":
            coloured = cv2.applyColorMap((255 * pressure(original)).astype(np.uint8), cv2.COLORMAP_MAGMA)
            return shards.encode(cv2.cvtColor(coloured, cv2.COLOR_BGR2RGB))
        pixels = original.load_for(side)
    scale = side / max(size_of(pixels))
    return shards.encode(resize(pixels, scaled(size_of(pixels), scale)) if scale < 1 else pixels)


def _close_up(original: Original) -> bytes:
    """The patient's face, upright, or the whole picture where there is none to cut out."""
    box = original.scene.box_xyxy
    if original.row["kind"] != "photos" or box is None:
        return _whole(original, SMALL_SIDE)
    with reading([original]):
        picture = original.located(round(_FACE_SIDE * min(original.size_wh) / max(box_side(box), 1)))
    if picture.scene.trusted:
        return shards.encode(cut_out_face(picture.pixels, picture.scene, _FACE_SIDE, SMALL_SIDE))
    return shards.encode(
        warp(picture.pixels, box_matrix(picture.scene, _FACE_SIDE, SMALL_SIDE), (SMALL_SIDE, SMALL_SIDE))
    )


def pressure(original: Original) -> np.ndarray:
    """A mat frame as models see it, from 0 to 1. The root brings out the limbs."""
    frame = original.untouched(0).pixels
    return np.sqrt(np.minimum(1, frame / (percentile(frame, 99) or 1)))
