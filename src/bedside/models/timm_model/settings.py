"""Params of a timm classifier."""

from pydantic import Field

from bedside.models.own_model import settings
from bedside.models.own_model.settings import Side
from bedside.models.settings import Training

__all__ = ["Options", "Training"]


class Options(settings.Options):
    image_size: Side | tuple[Side, Side] = 224
    pretrained: bool | str | None = None  # type: ignore[assignment]
    """Whether to start from timm's weights, or an earlier training, `facebook/dinov2-small` or its like, or a folder
    with your own `model.safetensors`. Left out, a name that ends in a weights tag, such as `timm/resnet18.a1_in1k`,
    takes those, and any other starts from scratch."""
    layer_decay: float | None = Field(None, gt=0, le=1)
    """Each block's learning rate, as a share of the next one's. Left out, 0.8 for a pretrained transformer, else 1."""
