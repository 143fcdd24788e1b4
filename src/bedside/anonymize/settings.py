"""Params of anonymization."""

from typing import Literal

from pydantic import Field

from bedside.core.settings import Section

BASIS_FILE = "basis.npz"
"""What a surrogate has learned. It lies beside the shards, and is personal data."""


class Anonymize(Section):
    method: Literal["blur", "surrogate", "none"] = "blur"
    size: int = Field(640, ge=32, le=4096)
    """Side of the square stored image. Photos are letterboxed, never stretched."""
    strength: float = Field(0.09, gt=0, le=1)
    """Gaussian sigma on the brows, eyes, nose and mouth, as a share of face size (about 2.2 eye distances)."""
    face_factor: float = Field(2, ge=1, le=10)
    """Sigma on the rest of the face, in multiples of that on the features."""
    background_factor: float = Field(3, ge=1, le=10)
    """The same for everything else, going by the largest face in the photo. Never less than on the face."""
    background_floor: float = Field(0.04, ge=0, le=1)
    """Least sigma on the background, as a share of the photo's longer side. It covers faces that were missed."""
    directions: int = Field(3, ge=1, le=40)
    """Numbers that a surrogate keeps of a face. More carry more of the expression, and more of who it is."""
