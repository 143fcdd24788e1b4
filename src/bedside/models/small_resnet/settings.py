"""Params of the small residual network. The defaults are those that made `builtin`."""

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from bedside.core.settings import Section, Share
from bedside.models import settings


class Options(Section):
    width: int = Field(64, ge=8, le=256)
    """Channels of the first stage. There are four times as many features."""


class Training(settings.Training):
    epochs: PositiveInt = 32
    batch_size: int = Field(128, ge=2)
    optimizer: settings.Optimizer = "muon"
    learning_rate: PositiveFloat = 0.005
    weight_decay: NonNegativeFloat = 0.1
    damage: Share = 1
