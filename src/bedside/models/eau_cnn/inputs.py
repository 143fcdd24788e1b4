"""What EAU-CNN is shown."""

import cv2
import numpy as np

from bedside.faces.alignment import aligned_face
from bedside.faces.picture import Picture
from bedside.models.eau_cnn.regions import corners_xy
from bedside.models.eau_cnn.settings import Options

# At this size of face the paper's crops are cut at about their own resolution.
FACE_SIDE = 320
_PULL = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP


def prepare(picture: Picture, options: Options) -> np.ndarray:
    """The groups' grey crops as one sheet of bytes: from top to bottom, each against the left edge."""
    face = aligned_face(picture, round(FACE_SIDE * options.crop_scale))
    grey = cv2.cvtColor(face.pixels, cv2.COLOR_RGB2GRAY)
    sizes = options.crop_sizes_hw
    sheet = np.zeros((sum(height for height, _ in sizes), max(width for _, width in sizes)), np.uint8)
    top = 0
    for group, (height, width) in zip(options.group_list, sizes, strict=True):
        places = np.array_split(sheet[top : top + height, :width], len(group.parts), axis=1)
        for regions, place in zip(group.parts, places, strict=True):
            place[:] = cv2.warpAffine(
                grey, _placement(face, regions, place), place.shape[::-1], flags=_PULL, borderMode=cv2.BORDER_REPLICATE
            )
        top += height
    return sheet


def on_face(picture: Picture, options: Options, maps: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """The aligned face, and each group's map laid where its crop came from. Where crops overlap, the higher shows."""
    face = aligned_face(picture, FACE_SIDE)
    joined = np.zeros((FACE_SIDE, FACE_SIDE), np.float32)
    for group, values in zip(options.group_list, maps, strict=True):
        parts = np.array_split(cv2.resize(values, group.crop_hw[::-1]), len(group.parts), axis=1)
        for regions, part in zip(group.parts, parts, strict=True):
            joined = np.maximum(joined, cv2.warpAffine(part, _placement(face, regions, part), joined.shape))
    return face.pixels, joined


def _placement(face: Picture, regions: list[int], crop: np.ndarray) -> np.ndarray:
    """The matrix from a crop's pixels to the regions' bounding rectangle. Without landmarks, to the whole face."""
    side = len(face.pixels)
    whole = np.array([[0, 0], [side, side]])
    corners = whole if face.landmarks_xy is None else corners_xy(regions, face.landmarks_xy, side)
    step = np.ptp(corners, axis=0) / crop.shape[::-1]
    return np.column_stack([np.diag(step), corners.min(axis=0) + step / 2 - 0.5])
