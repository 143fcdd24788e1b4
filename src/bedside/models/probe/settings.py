"""Params of the probe."""

import re
from typing import Literal

from pydantic import Field, PositiveInt, field_validator

from bedside.core.settings import Section
from bedside.models import settings
from bedside.models.pretrained import BUILTIN, BUILTIN_FOLDER, HUB_OWNER, NETWORK_FILE

DINOV2, NO_ENCODER = "facebook/dinov2-small", "none"
EXPERIMENTS = "data/experiments/"
_TIMM_NAME = re.compile(rf"({HUB_OWNER})?\w[\w.-]*")
# Any other OWNER/NAME is a name on Hugging Face.
_PATH = re.compile(r".+\.onnx|[.~/].*|.+/.+/.*", re.IGNORECASE)


class Options(Section):
    encoder: str = BUILTIN
    """That, an earlier training, an ONNX file, DINOv2, the name of any timm model, or `none` for landmarks alone."""
    image_size: int = Field(112, ge=32, le=1024)
    """Side of the aligned face that the encoder sees, unless it has a size of its own."""
    colour: bool = True
    """Off, the encoder sees grey, which suits a camera that turns to infrared at night."""
    levels: Literal["imagenet", "0-1", "centred", "0-255"] = "imagenet"
    """What an ONNX file takes for floats. `centred` is from -1 to 1."""
    mirror: bool = True
    """Average each measurement with that of the mirror image. Turn it off where left and right are classes."""
    unknown: bool = True
    """Answer `unknown` for an expression that no class showed."""

    @property
    def published_name(self) -> str | None:
        """Of an encoder that Hugging Face has, with its owner."""
        if self.encoder in (NO_ENCODER, BUILTIN) or _PATH.fullmatch(self.encoder):
            return None
        return self.encoder if "/" in self.encoder else HUB_OWNER + self.encoder

    @property
    def pretrained(self) -> str | None:
        """Any other encoder's file or experiment, as other models name the weights that they start from."""
        if self.encoder == BUILTIN:
            return str(BUILTIN_FOLDER / NETWORK_FILE)
        if not _PATH.fullmatch(self.encoder):
            return None
        experiment = re.fullmatch(rf"{EXPERIMENTS}([^/]+)(/train)?/?", self.encoder)
        return experiment[1] if experiment else self.encoder

    @field_validator("encoder", mode="before")
    @classmethod
    def _known_form(cls, given: object) -> str:
        name = NO_ENCODER if given is None or given is False else str(given).strip()
        if name.lower() in (DINOV2, DINOV2.partition("/")[2]):
            return DINOV2
        if not (_TIMM_NAME.fullmatch(name) or _PATH.fullmatch(name)):
            raise ValueError(
                f"unknown encoder '{name}'. Write {BUILTIN}, an experiment's name, a path like ./FOLDER or FILE.onnx, "
                f"{DINOV2}, a timm name like resnet18.a1_in1k, or none."
            )
        return name.lower() if name.lower() in (NO_ENCODER, BUILTIN) else name


class Training(settings.Training):
    """The head is solved in one step, on the CPU, so only `balance` and `max_originals` count."""

    epochs: PositiveInt = 1
