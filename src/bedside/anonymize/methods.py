"""The anonymizer that params name, and a new picture prepared as the pipeline prepared a model's training data."""

from pathlib import Path
from typing import assert_never

import numpy as np

from bedside.anonymize.anonymizer import Anonymizer, Untouched
from bedside.anonymize.blur import GradedBlur
from bedside.anonymize.settings import Anonymize
from bedside.core.errors import Rejected
from bedside.faces.geometry import size_of
from bedside.faces.locating import locate_faces
from bedside.faces.picture import Picture
from bedside.faces.scene import Scene
from bedside.faces.settings import Locate
from bedside.sources.files.frame_quality import frame_reason
from bedside.sources.settings import FACE_KINDS


def anonymizer_for(settings: Anonymize, kind: str, basis: Path | None = None) -> Anonymizer:
    """`basis` is the file that a surrogate has learned, for pictures that are new to it."""
    match settings.method if kind in FACE_KINDS else "none":
        case "none":
            return Untouched(settings)
        case "blur":
            return GradedBlur(settings)
        case "surrogate":
            from bedside.anonymize.surrogate.anonymizer import Surrogate  # Only this method needs SciPy.

            return Surrogate(settings, basis)
        case unknown:
            assert_never(unknown)


def prepare(pixels: np.ndarray, kind: str, locate: Locate, anonymizer: Anonymizer | None) -> Picture:
    """Upright RGB bytes or a mat frame, as a model's input. Raises `Rejected`.

    Without an anonymizer, it is for a model that reads originals: neither resized nor compressed.
    """
    if kind == "frames":
        frame = np.maximum(pixels, 0)  # As the readers do: an unloaded sensor can read below zero.
        if reason := frame_reason(frame):
            raise Rejected(reason)
        return Picture(frame)
    scene = locate_faces(pixels, kind, locate) if kind in FACE_KINDS else Scene()
    if kind in FACE_KINDS and scene.reason:
        raise Rejected(scene.reason)
    if anonymizer is None:
        return Picture(pixels, scene)
    return anonymizer.anonymize(pixels, size_of(pixels), scene).as_stored()
