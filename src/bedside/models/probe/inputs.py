"""The probe's input: one row that holds the state of the landmarks, the distances between them, and the face.

For an encoder that is part of the network, the face is its pixels. For any other, it is that encoder's features.
"""

import cv2
import numpy as np

from bedside.faces.alignment import aligned_face
from bedside.faces.picture import Picture
from bedside.faces.scene import JAW, MIRRORED_ORDER, MOUTH
from bedside.models.probe.encoder_files import encoder_for
from bedside.models.probe.onnx_encoder import OnnxEncoder
from bedside.models.probe.settings import Options

TRUSTED, DOUBTFUL, MISSING = STATES = range(3)
# The jaw line slides as the head turns, and tells more of who someone is than of their expression.
_PAIRS = np.array(np.triu_indices(68 - JAW.stop, 1)) + JAW.stop
GEOMETRY = len(STATES) + _PAIRS.shape[1]
"""The numbers before the face."""


def prepare(picture: Picture, options: Options, encoder: OnnxEncoder | None = None) -> np.ndarray:
    """An export brings its own `encoder`."""
    parts = [_geometry(picture, options.mirror)]
    if options.pretrained:
        parts.append((encoder or encoder_for(options))(picture))
    elif options.published_name:
        # Doubtful landmarks still give the roll, which a box does not.
        face = aligned_face(picture, options.image_size).pixels
        parts.append((face.transpose(2, 0, 1) if options.colour else cv2.cvtColor(face, cv2.COLOR_RGB2GRAY)).ravel())
    return np.concatenate(parts, dtype=np.float32)


def _geometry(picture: Picture, mirror: bool) -> np.ndarray:
    """Distances are the same at any roll. Their unit is the spread of the brows, eyes and nose."""
    one_hot, points = np.eye(len(STATES)), picture.landmarks_xy
    if points is None or not (unit := np.linalg.norm(points[JAW.stop : MOUTH.start].std(axis=0))) > 0:
        return np.r_[one_hot[MISSING], np.zeros(_PAIRS.shape[1])]
    views = [points, points[MIRRORED_ORDER]] if mirror else [points]
    distances = np.mean([np.linalg.norm(view[_PAIRS[0]] - view[_PAIRS[1]], axis=1) for view in views], axis=0)
    return np.r_[one_hot[TRUSTED if picture.scene.trusted else DOUBTFUL], distances / unit]
