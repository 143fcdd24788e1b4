"""Params of EAU-CNN."""

from typing import Any

from pydantic import Field, NonNegativeFloat, PositiveFloat, field_validator

from bedside.core.errors import suggest
from bedside.core.settings import Section
from bedside.models import settings
from bedside.models.eau_cnn.groups import GROUP_SETS, Group


class Options(Section):
    pretrained: str | None = None
    """An earlier training of the same architecture: an experiment's name, a train folder or its weights file."""
    groups: str | list[Group] = "action-units"
    """A name in `GROUP_SETS`, or groups of your own."""
    expression_weights: bool = True
    """In training, multiply the features of the true expression's groups by the paper's α."""
    bias: NonNegativeFloat = 1
    """The b of α: the higher, the nearer α is to one."""
    crop_scale: float = Field(1, ge=0.1, le=1)
    """Shrink every crop, for small faces or a small budget. Below 1 the convolutions are padded."""
    jitter: float = Field(0, ge=0, le=0.4)
    """Fresh mirroring, turn, shift and scale of each crop, on top of the dataset's augmentation."""

    @field_validator("groups", mode="before")
    @classmethod
    def _named_or_listed(cls, given: Any) -> Any:
        if isinstance(given, list) and given:
            return [Group.model_validate(group) for group in given]
        if not isinstance(given, str) or given not in GROUP_SETS:
            raise ValueError(f"unknown set of groups '{given}'. {suggest(given, GROUP_SETS)}")
        return given

    @property
    def group_list(self) -> list[Group]:
        return GROUP_SETS[self.groups] if isinstance(self.groups, str) else self.groups

    @property
    def crop_sizes_hw(self) -> list[tuple[int, int]]:
        sizes = (group.crop_hw for group in self.group_list)
        return [(round(height * self.crop_scale), round(width * self.crop_scale)) for height, width in sizes]


class Training(settings.Training):
    """The optimizer of the authors' code."""

    optimizer: settings.Optimizer = "adam"
    learning_rate: PositiveFloat = 1e-4
