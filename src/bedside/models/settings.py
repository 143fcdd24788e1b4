"""Training settings that every model has. A model's own `Training` subclass sets its paper's defaults."""

from typing import Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from bedside.core.settings import Section, Share

Optimizer = Literal["sgd", "adam", "adamw", "muon"]


class Training(Section):
    epochs: PositiveInt = 30
    steps: PositiveInt | None = None
    """Short epochs draw their samples again, up to 20 times each, until all epochs together have this many steps."""
    batch_size: int = Field(32, ge=2)
    optimizer: Optimizer = "adamw"
    learning_rate: PositiveFloat = 1e-3
    """The peak."""
    weight_decay: NonNegativeFloat = 0.0
    warmup: float = Field(0.05, ge=0, lt=1)
    """Share of the steps over which the learning rate rises from zero."""
    max_warmup_epochs: PositiveFloat | None = None
    schedule: Literal["cosine", "linear"] = "cosine"
    """How the learning rate falls after its peak."""
    final_learning_rate_share: Share = 0.01
    """Where the fall ends. 1 keeps the rate constant."""
    balance: Share = 0.5
    """How far rare classes are oversampled: 0 not at all, 1 until every class is drawn equally often."""
    damage: Share = 0
    """Share of the faces in each batch that get a ward's faults: a pillow, tubes, poor light, distance or noise."""
    samples_per_clip: PositiveInt | None = None
    """Frames of one recording are near copies, so an epoch may draw only this many of each."""
    max_originals: int | None = Field(None, ge=2)
    """Learn from only this many originals, and their copies, person by person. Every seed gets the same ones."""
    patience: PositiveInt = 100
    """Stop after this many epochs without a better validation score."""
    keep: Literal["best", "last"] = "best"
    """The epoch whose weights are kept. `last` suits a validation set too small to choose by."""
    precision: Literal["auto", "fp32"] = "auto"
    """`auto` takes bf16 where the hardware has it."""
    device: str = Field("auto", pattern=r"^(auto|cpu|cuda(:\d+)?)$")

    def ending_after(self, epochs: int) -> Self:
        """With epochs of the same length."""
        return self.model_copy(update={"epochs": epochs, "steps": self.steps and self.steps * epochs // self.epochs})
