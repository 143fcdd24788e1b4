"""Morphing a square picture so that one set of landmarks lands on another, triangle by triangle."""

import cv2
import numpy as np
from scipy.spatial import Delaunay


class Mesh:
    """The triangles between the landmarks that a morph ends on."""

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
