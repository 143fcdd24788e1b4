"""A surrogate: the average face, wearing someone's expression.

Each half of a face is reduced to a few numbers, along the directions in which one person's photos differ most and
different people differ least. The picture is painted from those numbers alone, so it can hold nothing else.
"""

import zipfile
from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np
import scipy.linalg
from scipy.spatial import Delaunay
from threadpoolctl import threadpool_limits

from bedside.core.errors import BedsideError, refuse_newer
from bedside.faces.alignment import eye_matrix
from bedside.faces.geometry import PADDING, resize, transform, warp
from bedside.faces.picture import Picture
from bedside.faces.scene import (
    CHIN,
    MOUTH,
    RIGHT_BROW,
    RIGHT_EYE,
    Scene,
    bounds,
    mirrored,
    turn_of_head,
)

FORMAT_VERSION = 1
LEAST_PEOPLE = 8

# The canvas on which faces are compared and painted.
SIDE, FACE_SIZE, BETWEEN_EYES_XY = 160, 96, np.array([80, 64])
_SKIN_LEVEL = 165
_COMPONENTS = 40
# Added to the variance between people, as a share of its mean, so that a direction cannot win by chance.
_SHRINKAGE = 0.3
_LARGEST_CODE = 3.0
# Every face is a little lopsided, in a way that tells who it is. A difference between the halves is kept only when it
# is this many times the usual one, or plain to see however usual, as on a stroke ward. The head must not be turned.
_UNUSUAL_ASYMMETRY, _PLAIN_ASYMMETRY, _LARGEST_TURN = 2.5, 0.75, 0.2
# The landmarks of the subject's right half. The left half is seen in a mirror.
_UPPER, _LOWER, _UPPER_LIP = np.r_[RIGHT_BROW, RIGHT_EYE], np.r_[48:52, 57:63, 66, 67], 51
_EYE_CORNERS = [36, 39]


@dataclass(frozen=True)
class Aligned:
    """A face, upright on the canvas."""

    grey: np.ndarray
    landmarks_xy: np.ndarray

    @property
    def faces_camera(self) -> bool:
        return abs(turn_of_head(self.landmarks_xy)) < _LARGEST_TURN


def align(pixels: np.ndarray, landmarks_xy: np.ndarray) -> Aligned:
    matrix = eye_matrix(landmarks_xy, FACE_SIZE, BETWEEN_EYES_XY)
    grey = warp(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), matrix, (SIDE, SIDE))
    return Aligned(grey, transform(landmarks_xy, matrix))


class Mesh:
    """It morphs a square picture, triangle by triangle, so that other landmarks land on these."""

    def __init__(self, landmarks_xy: np.ndarray, side: int) -> None:
        self._frame = side * np.array([[-1, -1], [2, -1], [-1, 2], [2, 2]])
        triangles = Delaunay(np.concatenate([landmarks_xy, self._frame]))
        centres = np.stack(np.meshgrid(np.arange(side), np.arange(side)), axis=-1) + 0.5
        holding = triangles.find_simplex(centres)
        to_barycentric = triangles.transform[holding]
        first_two = np.einsum("yxij,yxj->yxi", to_barycentric[..., :2, :], centres - to_barycentric[..., 2, :])
        self._weights = np.dstack([first_two, 1 - first_two.sum(axis=-1)])
        self._corners = triangles.simplices[holding]

    def morph(self, pixels: np.ndarray, from_xy: np.ndarray) -> np.ndarray:
        corners = np.concatenate([from_xy, self._frame]).take(self._corners, axis=0)
        places = np.einsum("yxc,yxci->yxi", self._weights, corners) - 0.5
        return cv2.remap(pixels, places.astype(np.float32), None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


class _Template:
    """A symmetric mean shape. Faces are morphed onto it, so that a pixel is the same place in all of them."""

    def __init__(self, landmarks_xy: np.ndarray) -> None:
        self._mesh = Mesh(landmarks_xy, SIDE)
        self.features = _region(landmarks_xy[_UPPER], 8) | _region(landmarks_xy[MOUTH], 18)
        self.features[:, SIDE // 2 :] = False
        self.skin = _region(landmarks_xy, 1)

    def texture(self, face: Aligned) -> np.ndarray:
        """Log luminance about its mean, which drops both the light and the skin tone."""
        morphed = self._mesh.morph(face.grey.astype(np.float32), face.landmarks_xy)
        level = np.log(morphed / max(morphed[self.skin].mean(), 1) + 0.05)
        return level - level[self.skin].mean()

    def halves(self, face: Aligned, texture: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The fine detail around brow, eye and mouth, and their shapes. Each has a row for either half."""
        detail = cv2.GaussianBlur(texture, (0, 0), 1) - cv2.GaussianBlur(texture, (0, 0), 5)
        details = np.array([half[::2, ::2][self.features[::2, ::2]] for half in (detail, detail[:, ::-1])], float)
        details = (details - details.mean()) / (details.std() + 1e-6)
        shapes = [
            np.concatenate([points[_UPPER] - points[_EYE_CORNERS].mean(axis=0), points[_LOWER] - points[_UPPER_LIP]])
            for points in (face.landmarks_xy, mirrored(face.landmarks_xy, SIDE))
        ]
        return details, np.reshape(shapes, (2, -1))


@dataclass(frozen=True)
class Basis:
    """Personal data: it is an average of the people it was fitted on."""

    mean_shape: np.ndarray
    mean_texture: np.ndarray
    projection: np.ndarray
    """From a half's features to its code, which has unit variance."""
    offsets: np.ndarray
    """The code of the average face, and what a turned head adds to it."""
    usual_asymmetry: np.ndarray
    shape_changes: np.ndarray
    texture_changes: np.ndarray

    def encode(self, face: Aligned) -> np.ndarray:
        """A code for the subject's right half, and one for the left."""
        features = np.hstack(self._template.halves(face, self._template.texture(face)))
        codes = np.einsum("hf,fd->hd", features, self.projection) - _pose(face) @ self.offsets
        both, apart = codes.mean(axis=0), (codes[0] - codes[1]) / 2
        apart *= face.faces_camera & (
            abs(apart) > np.minimum(_UNUSUAL_ASYMMETRY * self.usual_asymmetry, _PLAIN_ASYMMETRY)
        )
        return np.clip([both + apart, both - apart], -_LARGEST_CODE, _LARGEST_CODE)

    def paint(self, codes: np.ndarray, side: int) -> Picture:
        def at(x: np.ndarray) -> np.ndarray:
            leftness = np.clip((x - SIDE / 2) / (0.25 * FACE_SIZE) + 0.5, 0, 1)[:, None]
            return codes[0] + leftness * (codes[1] - codes[0])

        shape = self.mean_shape + np.einsum("pd,dpi->pi", at(self.mean_shape[:, 0]), self.shape_changes)
        texture = self.mean_texture + np.einsum("xd,dyx->yx", at(np.arange(SIDE) + 0.5), self.texture_changes)
        grey = PADDING + self._head * (_SKIN_LEVEL * np.exp(texture) - PADDING)
        grey = resize(Mesh(shape, SIDE).morph(grey.astype(np.float32), self.mean_shape), (side, side))
        pixels = cv2.cvtColor(np.clip(grey + 0.5, 0, 255).astype(np.uint8), cv2.COLOR_GRAY2RGB)
        return Picture(pixels, Scene(bounds(shape), shape, trusted=True).moved(side / SIDE))

    def save(self, path: Path) -> None:
        np.savez(path, version=FORMAT_VERSION, **{field.name: getattr(self, field.name) for field in fields(self)})

    @classmethod
    def load(cls, path: Path) -> "Basis":
        try:
            with np.load(path) as stored:
                refuse_newer(int(stored["version"]), FORMAT_VERSION, path.name)
                return cls(*(stored[field.name] for field in fields(cls)))
        except (OSError, ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile):
            raise BedsideError(f"{path.name} is not a surrogate basis. Copy it from the workspace again.") from None

    @cached_property
    def _template(self) -> _Template:
        return _Template(self.mean_shape)

    @cached_property
    def _head(self) -> np.ndarray:
        """A soft outline of jaw and forehead, beyond which there is only grey."""
        half_width, drop = SIDE / 2 - self.mean_shape[0, 0], self.mean_shape[CHIN, 1] - BETWEEN_EYES_XY[1]
        arc = np.linspace(0, np.pi, 16)
        forehead = BETWEEN_EYES_XY - np.column_stack([half_width * np.cos(arc), 0.62 * drop * np.sin(arc)])
        return cv2.GaussianBlur(_region(np.concatenate([self.mean_shape, forehead]), 3).astype(np.float32), (0, 0), 1.5)


def fit(faces: Sequence[Aligned], people: Sequence[str], directions: int) -> Basis:
    """Needs no labels: only several photos each of some people, in which their expressions differ."""
    owners = np.array(people)
    if (linkable := _with_several_photos(owners)) < LEAST_PEOPLE:
        raise BedsideError(
            f"A surrogate is learned from people with several photos each, and needs {LEAST_PEOPLE} of them in "
            f"training; there are {linkable}. Add photos or subject ids, or use `method: blur`."
        )
    # All photos teach the code. The painting comes from front views, where there are enough of them.
    front = np.array([face.faces_camera for face in faces])
    front |= _with_several_photos(owners[front]) < LEAST_PEOPLE
    shapes = np.array([(face.landmarks_xy + mirrored(face.landmarks_xy, SIDE)) / 2 for face in faces])[front]
    template = _Template(shapes.mean(axis=0))
    textures = np.array([template.texture(face) for face in faces])
    parts = [np.array(part) for part in zip(*map(template.halves, faces, textures), strict=True)]
    # Detail and shape get the same total variance.
    weights = np.concatenate([np.full(p.shape[-1], (p.mean(axis=1).var(axis=0).sum() + 1e-9) ** -0.5) for p in parts])
    features, poses = np.concatenate(parts, axis=-1), np.array([_pose(face) for face in faces])
    textures = (textures[front] + textures[front, :, ::-1]) / 2
    with threadpool_limits(1):
        # The ridge keeps a set of front views from inventing an effect of turning the head.
        by_pose = np.linalg.solve(poses.T @ poses + np.diag([0, 0.001 * len(faces)]), poses.T @ features.mean(axis=1))
        unposed = features.mean(axis=1) - poses @ by_pose
        projection = weights[:, None] * _expressive_directions(unposed * weights, owners, directions)
        codes, apart = unposed[front] @ projection, (features[front, 0] - features[front, 1]) @ projection / 2
        # Fitted within people, so that a code paints how faces move and not what kind of person has that code.
        unmix = np.linalg.pinv(codes - _own_means(codes, owners[front]), rcond=1e-3)
        return Basis(
            mean_shape=shapes.mean(axis=0),
            mean_texture=textures.mean(axis=0),
            projection=projection,
            offsets=by_pose @ projection,
            # The median of a normal variable's size is 0.6745 of its standard deviation.
            usual_asymmetry=np.median(abs(apart), axis=0) / 0.6745,
            shape_changes=np.tensordot(unmix, shapes, 1),
            texture_changes=np.tensordot(unmix.astype(np.float32), textures, 1),
        )


def _with_several_photos(owners: np.ndarray) -> int:
    return int((np.unique(owners, return_counts=True)[1] > 1).sum())


def _expressive_directions(features: np.ndarray, owners: np.ndarray, count: int) -> np.ndarray:
    """Fisher's discriminant turned round: most variance within people for the least between them."""
    components = np.linalg.svd(features, full_matrices=False)[2][:_COMPONENTS].T
    reduced = features @ components
    means = _own_means(reduced, owners)
    within, between = (reduced - means).T @ (reduced - means), means.T @ means
    between += (_SHRINKAGE * between.diagonal().mean() + 1e-9) * np.eye(len(between))
    directions = components @ scipy.linalg.eigh(within, between)[1][:, ::-1][:, :count]
    return directions / ((features @ directions).std(axis=0) + 1e-9)


def _own_means(values: np.ndarray, owners: np.ndarray) -> np.ndarray:
    means = {owner: values[owners == owner].mean(axis=0) for owner in set(owners)}
    return np.array([means[owner] for owner in owners])


def _pose(face: Aligned) -> np.ndarray:
    return np.array([1, turn_of_head(face.landmarks_xy) ** 2])


def _region(points_xy: np.ndarray, outline_width: int) -> np.ndarray:
    mask, hull = np.zeros((SIDE, SIDE), np.uint8), cv2.convexHull(points_xy.astype(np.int32))
    cv2.fillConvexPoly(mask, hull, 1)
    return cv2.polylines(mask, [hull], True, 1, outline_width) > 0
