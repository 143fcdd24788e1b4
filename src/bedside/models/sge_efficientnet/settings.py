"""Params of SGE-EfficientNet. With the three switches off it is EfficientNetV2."""

from typing import Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator

from bedside.core.settings import Section, Share
from bedside.models import settings
from bedside.models.pretrained import HUB_OWNER


class Options(Section):
    backbone: Literal["s", "b3", "b2", "b1", "b0", "tiny"] = "s"
    """The size of EfficientNetV2. `tiny` is a narrow, shallow B0 for trying a pipeline out."""
    pretrained: str | None = None
    """An earlier training, a timm model on Hugging Face as `timm/NAME`, or a folder with its `model.safetensors`."""
    idp: bool = True
    """A depthwise-separable head in place of the fully connected one."""
    pdwres: bool = True
    """Depthwise residuals of the four quadrants, beside the first stage."""
    sge: bool = True
    """Spatial group-wise enhancement in place of squeeze-excitation."""
    loss: Literal["kl", "combo"] = "kl"
    alpha: Share = 0.5
    """Combo's weight on cross-entropy; the rest is on Dice."""
    beta: Share = 0.6
    """Combo's weight on false negatives; the rest is on false positives."""
    label_smoothing: float = Field(0, ge=0, lt=1)
    dropout: float = Field(0.2, ge=0, lt=1)
    align: bool = True
    """Align on the landmarks. Off, the face's box is cropped as it is."""
    image_size: int = Field(224, ge=32, le=1024)
    first_image_size: int | None = Field(None, ge=32)
    """Start training on images this small, which are cheaper, and grow to `image_size`."""
    early_stages_learn_until: Share = 1
    """Share of the epochs after which the stem and stages 1 to 3 are frozen, which saves a quarter of a step."""
    jitter: float = Field(0, ge=0, le=0.4)
    """Fresh mirroring, turn, shift, scale and light for each batch, on top of the dataset's augmentation."""
    mirror_average: bool = False
    """Predict from each face and its mirror image, at twice the cost."""

    @model_validator(mode="after")
    def _settings_agree(self) -> Self:
        if self.first_image_size and self.first_image_size > self.image_size:
            raise ValueError("first_image_size is larger than image_size. Lower it, or remove it.")
        if (self.pretrained or "").startswith(HUB_OWNER) and self.backbone == "tiny":
            raise ValueError("the tiny backbone has no pretrained weights. Remove `pretrained`, or use `backbone: b0`.")
        return self


class Training(settings.Training):
    """The paper's settings for RAF-DB."""

    epochs: PositiveInt = 60
    batch_size: int = Field(16, ge=2)
    optimizer: settings.Optimizer = "sgd"
    learning_rate: PositiveFloat = 0.01
    weight_decay: NonNegativeFloat = 1e-4
