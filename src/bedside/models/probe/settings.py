"""Params of the probe."""

import re

from pydantic import Field, PositiveInt, field_validator

from bedside.core.settings import Section
from bedside.models import settings
from bedside.models.pretrained import HUB_OWNER

DINOV2, NO_ENCODER = "facebook/dinov2-small", "none"
_TIMM_NAME = re.compile(rf"({HUB_OWNER})?\w[\w.-]*")


def published_name(encoder: str) -> str | None:
    """With its owner, as Hugging Face has it."""
    if encoder == NO_ENCODER:
        return None
    return encoder if "/" in encoder else HUB_OWNER + encoder


class Options(Section):
    encoder: str = DINOV2
    """That, the name of any timm model, or `none` for the landmarks alone."""
    image_size: int = Field(112, ge=32, le=1024)
    """Side of the aligned face that the encoder sees."""
    colour: bool = True
    """Off, the encoder sees grey, which suits a camera that turns to infrared at night."""
    mirror: bool = True
    """Average each measurement with that of the mirror image. Turn it off where left and right are classes."""

    @property
    def published_name(self) -> str | None:
        return published_name(self.encoder)

    @field_validator("encoder", mode="before")
    @classmethod
    def _known_form(cls, given: object) -> str:
        name = NO_ENCODER if given is None or given is False else str(given).strip()
        if name.lower() in (DINOV2, DINOV2.partition("/")[2]):
            return DINOV2
        if not _TIMM_NAME.fullmatch(name):
            raise ValueError(f"unknown encoder '{name}'. Write {DINOV2}, a timm name like resnet18.a1_in1k, or none.")
        return NO_ENCODER if name.lower() == NO_ENCODER else name


class Training(settings.Training):
    """The head is solved in one step, so only `balance`, `batch_size` and `device` count."""

    epochs: PositiveInt = 1
