"""How well a linear model can read the labels from aligned faces, on people it has not seen."""

import cv2
import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold
from threadpoolctl import threadpool_limits

from bedside.faces.alignment import box_matrix, eye_matrix
from bedside.faces.geometry import warp
from bedside.faces.picture import Picture

FOLDS = 5
_SIDE = 32
_REGULARIZATION = 0.03


def face_levels(picture: Picture) -> np.ndarray:
    """Grey pixels from brows to chin, at zero mean and unit variance."""
    if (landmarks := picture.scene.trusted_landmarks) is None:
        matrix = box_matrix(picture.scene, _SIDE, _SIDE)
    else:
        matrix = eye_matrix(landmarks, 0.9 * _SIDE, np.array([0.5, 0.22]) * _SIDE)
    grey = cv2.cvtColor(picture.pixels, cv2.COLOR_RGB2GRAY).astype(np.float32)
    face = warp(grey, matrix, (_SIDE, _SIDE)).ravel()
    return (face - face.mean()) / (face.std() + 1e-6)


def read_correctly(faces: np.ndarray, labels: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Whether each face's label is predicted by a model that was fitted on the other groups."""
    predicted = np.empty_like(labels)
    faces = faces - faces.mean(axis=0)
    faces = faces / (faces.std() + 1e-9)
    with threadpool_limits(1):
        for train, test in GroupKFold(FOLDS).split(faces, groups=groups):
            if len(set(labels[train])) == 1:
                predicted[test] = labels[train][0]
                continue
            model = LogisticRegression(C=_REGULARIZATION, max_iter=1000).fit(faces[train], labels[train])
            predicted[test] = model.predict(faces[test])
    return predicted == labels
