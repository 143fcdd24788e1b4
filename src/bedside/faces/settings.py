"""Params of face detection and landmarks."""

from typing import Literal

from pydantic import Field

from bedside.core.settings import Name, Section


class Locate(Section):
    landmarks: bool = True
    """Off, face crops pass unread, which is much faster. Blur is then uniform, and nothing can be aligned."""
    landmark_model: Name | None = None
    """File name, within BEDSIDE_MODELS, of a 68-point dlib shape predictor to use instead of the standard one."""
    profiles: Literal["fallback", "always", "never"] = "fallback"
    """When to run the slow CNN detector. `always` also finds a patient in profile beside someone facing the camera."""
    patient_ratio: float = Field(1.5, gt=1, le=4)
    """The patient's face must be this many times wider than any other."""
