"""Params of face detection and landmarks."""

from typing import Literal

from pydantic import Field

from bedside.core.settings import Name, Section


class Locate(Section):
    detector: Literal["dlib", "yunet"] = "dlib"
    """dlib is the paper's method. YuNet is quicker, and finds every face in one sweep."""
    landmarks: bool = True
    """Off, face crops pass unread, which is much faster. Blur is then uniform, and nothing can be aligned."""
    landmark_model: Name | None = None
    """File name, within BEDSIDE_MODELS, of a 68-point dlib shape predictor to use instead of the standard one."""
    profiles: Literal["fallback", "always", "never"] = "fallback"
    """When dlib runs its slow CNN detector. `always` also finds a profile beside someone facing the camera."""
    search_size: int = Field(320, ge=128, le=1920)
    """YuNet first sees a photo at the area of a square of this side, and then up to three times as close."""
