"""The probe's input: a row with the state of the landmarks, the distances between them, and an encoder's features."""

from collections.abc import Callable

import numpy as np
from onnxruntime import InferenceSession

from bedside.faces.picture import Picture
from bedside.faces.scene import JAW, MIRRORED_ORDER, MOUTH
from bedside.models.builtin import read_face
from bedside.models.probe.encoder_files import encoder_for
from bedside.models.probe.settings import NO_ENCODER, Options

TRUSTED, DOUBTFUL, MISSING = STATES = range(3)
# The jaw line slides as the head turns, and tells more of who someone is than of their expression.
_PAIRS = np.array(np.triu_indices(68 - JAW.stop, 1)) + JAW.stop
GEOMETRY = len(STATES) + _PAIRS.shape[1]
"""The numbers before the features."""
_PLACES = np.zeros((68, 68), int)
_PLACES[tuple(_PAIRS)] = _PLACES[tuple(_PAIRS[::-1])] = np.arange(len(STATES), GEOMETRY)
_IN_MIRROR_IMAGE = np.r_[STATES, _PLACES[tuple(MIRRORED_ORDER[_PAIRS])]]


def prepare(
    picture: Picture,
    options: Options,
    encoder: Callable[[Picture], np.ndarray] | None = None,
    builtin: InferenceSession | None = None,
    ordered: object = False,
) -> np.ndarray:
    """An export brings its own `encoder` and `builtin`. On a scale, the latter's expressions follow the features."""
    features = [] if options.encoder == NO_ENCODER else [(encoder or encoder_for(options))(picture)]
    if features and ordered:
        features.append(read_face(picture, builtin).expressions)
    row = np.concatenate([_geometry(picture), *features], dtype=np.float32)
    return with_mirror_image(row) if options.mirror else row


def with_mirror_image(inputs: np.ndarray) -> np.ndarray:
    """Each distance averaged with that of the mirror image."""
    distances = (inputs[..., :GEOMETRY] + inputs[..., _IN_MIRROR_IMAGE]) / 2
    return np.concatenate([distances, inputs[..., GEOMETRY:]], axis=-1)


def _geometry(picture: Picture) -> np.ndarray:
    """Distances are the same at any roll. Their unit is the spread of the brows, eyes and nose."""
    one_hot, points = np.eye(len(STATES)), picture.landmarks_xy
    if points is None or not (unit := np.linalg.norm(points[JAW.stop : MOUTH.start].std(axis=0))) > 0:
        return np.r_[one_hot[MISSING], np.zeros(_PAIRS.shape[1])]
    distances = np.linalg.norm(points[_PAIRS[0]] - points[_PAIRS[1]], axis=1)
    return np.r_[one_hot[TRUSTED if picture.scene.trusted else DOUBTFUL], distances / unit]
