"""Params of a user's own module."""

from typing import Annotated

from pydantic import Field, JsonValue

from bedside.core.settings import Section
from bedside.models.settings import Training

__all__ = ["Options", "Training"]

Side = Annotated[int, Field(ge=8, le=1024)]


class Options(Section):
    pretrained: str | None = None
    """An earlier training of the same architecture: an experiment's name, a train folder or its weights file."""
    arguments: dict[str, JsonValue] = {}  # noqa: RUF012
    """Given to the module by keyword, after the number of classes."""
    image_size: Side | tuple[Side, Side] | None = None
    """A side, or a height and width. By default 96 for photos, and 64 × 32 for mat frames."""
    align: bool = True
    """Align a face on its landmarks. Off, its box is cropped as it is."""
    jitter: float = Field(0, ge=0, le=0.4)
    """Fresh turn, shift, scale and light for each batch. It never mirrors, which would change a posture's class."""
    label_smoothing: float = Field(0, ge=0, lt=1)

    @property
    def size_hw(self) -> tuple[int, int] | None:
        return (self.image_size,) * 2 if isinstance(self.image_size, int) else self.image_size
