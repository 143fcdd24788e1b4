"""The expression model that ships with Bedside, as other models use it: one reading of a face, without torch."""

from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np
from onnxruntime import InferenceSession

from bedside.faces.picture import Picture
from bedside.models.pretrained import BUILTIN_FOLDER, NETWORK_FILE
from bedside.models.runtime import INPUT, open_session
from bedside.models.small_resnet.inputs import SIDE, prepare

EXPRESSIONS = ("anger", "contempt", "disgust", "fear", "happiness", "neutral", "sadness", "surprise")


@dataclass(frozen=True)
class Reading:
    """The network's outputs, in their order."""

    logits: np.ndarray
    """Of the export's classes: negative, neutral and positive."""
    features: np.ndarray
    """They are personal data."""
    covered: float
    """The probability that the mouth is covered."""
    expressions: np.ndarray
    """The probability of each of EXPRESSIONS."""


def read_face(picture: Picture, session: InferenceSession | None = None) -> Reading:
    """From untouched pixels, by the installed `builtin` or by the `session` of a copy, which may be of another release.

    The last few readings are kept, so asking again about a face does not run the network.
    """
    return _reading(prepare(picture).tobytes(), session or builtin_session())


@lru_cache(maxsize=8)
def _reading(face: bytes, session: InferenceSession) -> Reading:
    batch = np.frombuffer(face, np.uint8).reshape(1, 1, SIDE, SIDE)
    logits, features, covered, expressions = (one[0] for one in session.run(None, {INPUT: batch}))
    return Reading(logits, features, float(covered), expressions)


@cache
def builtin_session() -> InferenceSession:
    """One thread is enough, and survives a fork."""
    return open_session(BUILTIN_FOLDER / NETWORK_FILE, threads=1)
