"""What EAU-CNN is shown: crops of the 43 regions of the face.

The paper's figure is not in the text at hand. Its numbering fits the partition of AU R-CNN (Ma, Chen and Yong).
"""

import cv2
import numpy as np

from bedside.faces.alignment import aligned_face
from bedside.faces.picture import Picture
from bedside.models.eau_cnn.settings import Options

# At this size of face the paper's crops are cut at about their own resolution.
FACE_SIDE = 320
_PULL = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
# Each `^` raises a point by 20 px of a 512 px face crop.
RAISE_PER_CROP_SIDE = 20 / 512

# A corner is a landmark, counted from zero; `a/b` is the midpoint of two.
_CORNERS = {
    1: "17^ 19^ 19 17",
    2: "19^ 21^ 21 19",
    3: "21^ 27^^ 27 21",
    4: "27^^ 22^ 22 27",
    5: "22^ 24^ 24 22",
    6: "24^ 26^ 26 24",
    7: "1 17 36",
    8: "17 19 37 36",
    9: "19 38 39 21",
    10: "21 27 28 39",
    11: "22 27 28 42",
    12: "22 42 43 24",
    13: "24 44 45 26",
    14: "26 16 15 45",
    15: "2 2/41 3/29 3",
    16: "41 2/41 3/29 39",
    17: "39 3/29 29 28",
    18: "28 29 13/29 42",
    19: "42 46 14/46 13/29",
    20: "14/46 14 13 13/29",
    21: "3 3/29 4/33 4",
    22: "4/33 3/29 29 33",
    23: "33 29 13/29 12/33",
    24: "13/29 13 12 12/33",
    25: "4 4/33 5/59 5",
    26: "5/59 4/33 33 59",
    27: "33 55 11/55 12/33",
    28: "11/55 12/33 12 11",
    29: "59 58 6/58 5/59",
    30: "6/58 58 57 8/57",
    31: "57 8/57 10/56 56",
    32: "56 10/56 11/55 55",
    33: "5 5/59 6/58 6",
    34: "6 6/58 8/57 8",
    35: "8/57 10/56 10 8",
    36: "10/56 10 11 11/55",
    37: "33 55 56 57 58 59",
    38: "1 2 36 37",
    39: "14 15 44 45",
    40: "19 37 38",
    41: "24 43 44",
    42: "36 37 38 39 40 41",
    43: "42 43 44 45 46 47",
}


def _corner(text: str) -> list[int]:
    """Its two landmarks, which may be one and the same, and how many times it is raised."""
    ends = [int(landmark) for landmark in text.rstrip("^").split("/")]
    return [ends[0], ends[-1], text.count("^")]


_TABLES = {region: np.array([_corner(text) for text in corners.split()]) for region, corners in _CORNERS.items()}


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


def corners_xy(regions: list[int], landmarks_xy: np.ndarray, crop_side: int) -> np.ndarray:
    """The corners of the regions, in order, on an upright face crop."""
    first, second, raised = np.concatenate([_TABLES[region] for region in regions]).T
    corners = (landmarks_xy[first] + landmarks_xy[second]) / 2
    corners[:, 1] -= raised * RAISE_PER_CROP_SIDE * crop_side
    return corners


def _placement(face: Picture, regions: list[int], crop: np.ndarray) -> np.ndarray:
    """The matrix from a crop's pixels to the regions' bounding rectangle. Without landmarks, to the whole face."""
    side = len(face.pixels)
    whole = np.array([[0, 0], [side, side]])
    corners = whole if face.landmarks_xy is None else corners_xy(regions, face.landmarks_xy, side)
    step = np.ptp(corners, axis=0) / crop.shape[::-1]
    return np.column_stack([np.diag(step), corners.min(axis=0) + step / 2 - 0.5])
