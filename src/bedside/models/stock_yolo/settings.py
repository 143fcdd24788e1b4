"""Params of every YOLO detector."""

from typing import Literal

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from bedside.core.settings import Section, Share
from bedside.models import settings


class Options(Section):
    """Left out, a detector learns from scratch on whole images, as in the paper."""

    pretrained: str | None = None
    """An earlier training or a local Ultralytics checkpoint, of the same architecture. Nothing is downloaded."""
    face_window: float | None = Field(None, ge=1, le=4)
    """Show only a square this many times the located face, which spends a small input on the face. mAP then says
    little about finding faces."""
    high_pass: float | None = Field(None, ge=0.5, le=64)
    """Show only detail finer than this sigma, in input pixels, at even contrast. Blur leaves an expression as a few
    grey levels on top of skin tone and lighting, which a network trained from scratch is slow to notice."""


class Training(settings.Training):
    """The SAFE-YOLO paper's settings, and Ultralytics' defaults where it gives none."""

    image_size: int = Field(640, ge=32, le=2048, multiple_of=32)
    epochs: PositiveInt = 300
    batch_size: int = Field(16, ge=2)
    optimizer: settings.Optimizer = "sgd"
    learning_rate: PositiveFloat = 0.01
    weight_decay: NonNegativeFloat = 0.0005
    warmup: float = Field(0.1, ge=0, lt=1)
    max_warmup_epochs: PositiveFloat | None = 3
    schedule: Literal["cosine", "linear"] = "linear"
    balance: Share = 0
    class_weight: PositiveFloat = 0.5
    """Weight of the classification loss, beside 7.5 and 1.5 for the two box losses. Faces are easy to find and
    expressions hard to tell apart, so a short run does better with more."""
    jitter: float = Field(0, ge=0, le=0.5)
    """Fresh shift and scale of up to this share, and a mirror half the time, on top of the dataset's augmentation."""
