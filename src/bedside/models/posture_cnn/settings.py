"""Params of the posture CNN. The defaults are our recipe; the study `paper-posture` has the paper's plain network."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator

from bedside.core.settings import Section, Share
from bedside.models import settings

FRAME_SIZE, PHOTO_SIZE = (64, 32), (96, 96)
REGIONS = (4, 2)
STEPS = 4000
Side = Annotated[int, Field(ge=16, le=512)]


class Options(Section):
    pretrained: str | None = None
    """An earlier training of the same architecture: an experiment's name, a train folder or its weights file."""
    widths: list[Annotated[int, Field(ge=4, le=1024)]] = Field([16, 32, 64], min_length=2, max_length=6)
    """Channels of each stage. A stage is two convolutions, the first of which halves the size."""
    size: tuple[Side, Side] | None = None
    """Height and width of the input. By default 64 × 32 for mat frames, and 96 × 96 for photos."""
    scaling: Literal["load", "peak"] = "load"
    """What a frame is divided by: its mean, or its highest reading."""
    pooling: Literal["regions", "global"] = "regions"
    """`regions` keeps where on the bed a feature was found. `global` is the paper's average."""
    dropout: float = Field(0.2, ge=0, lt=1)
    label_smoothing: float = Field(0.1, ge=0, lt=1)
    mirror: bool = True
    """Train on mirrored samples too, with `left` and `right` swapped in their class names."""
    mirror_average: bool = True
    """Predict from a sample and its mirror image, if every class has its partner."""
    jitter: float = Field(1, ge=0, le=3)
    """Strength of the random turn, shift, stretch, bend and gain in training."""
    mat_effects: Share = 0.5
    """Share of the training frames that are made to look as if from another mat. It needs `scaling: load`."""
    cutout: Share = 0.5
    """Share of the training samples in which a rectangle is blanked."""
    members: int = Field(1, ge=1, le=16)
    """Networks in the ensemble."""
    max_doubt: Share = 0.8
    """The score under which it answers `unknown` is chosen on validation people, and is at most this.

    People on a familiar mat may all score over 0.9, and a limit up there would refuse right answers for nothing.
    """

    @model_validator(mode="after")
    def _regions_are_whole(self) -> Self:
        height, width = (side * 2 ** len(self.widths) for side in REGIONS)
        sizes = [self.size] if self.size else [FRAME_SIZE, PHOTO_SIZE]
        if self.pooling == "regions" and any(size[0] % height or size[1] % width for size in sizes):
            raise ValueError(f"{len(self.widths)} stages need a `size` in multiples of [{height}, {width}]. Set one.")
        return self


class Training(settings.Training):
    batch_size: int = Field(48, ge=2)
    learning_rate: PositiveFloat = 6e-3
    weight_decay: NonNegativeFloat = 0.05
    samples_per_clip: PositiveInt | None = 16
    keep: Literal["best", "last"] = "last"

    @model_validator(mode="before")
    @classmethod
    def _long_enough(cls, given: Any) -> Any:
        """Whoever gives `epochs` has said how long to train."""
        return {"steps": STEPS} | given if isinstance(given, dict) and "epochs" not in given else given
