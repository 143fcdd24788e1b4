"""Params of an experiment: a dataset, a model, training settings and a seed."""

from typing import TYPE_CHECKING, Any

from pydantic import Field, JsonValue, SerializeAsAny, ValidationInfo, field_validator

from bedside.core.errors import suggest
from bedside.core.settings import Name, Section, Seed
from bedside.models.family import Family
from bedside.models.open_set.settings import OpenSet
from bedside.models.registry import MODELS, family_of
from bedside.models.settings import Training

if TYPE_CHECKING:
    from bedside.core.scale import Scale


class Experiment(Section):
    dataset: Name
    model: str
    seed: Seed = 0
    options: SerializeAsAny[Section] = Field(default_factory=dict, validate_default=True)  # type: ignore[assignment]
    """The model's own switches."""
    train: SerializeAsAny[Training] = Field(default_factory=dict, validate_default=True)  # type: ignore[assignment]
    open_set: OpenSet | None = None
    needs_mouth: bool = True
    """Off, a face whose mouth is covered still gets a class. It is for classes that lie in the eyes."""
    ordered: bool | list[str] = False
    """Its dataset's `labels.ordered`, which the params copy here so that training and the export have it."""

    @property
    def family(self) -> Family:
        family = family_of(self.model)
        assert family
        return family

    def scale(self, classes: list[str]) -> "Scale | None":
        """What a model's classes are the levels of, if they are."""
        from bedside.core.scale import Scale

        return Scale(classes) if self.ordered else None

    def for_training(self) -> dict[str, JsonValue]:
        """Without what a subclass adds."""
        return self.model_dump(mode="json", include=set(Experiment.model_fields))

    @field_validator("model")
    @classmethod
    def _registered(cls, name: str) -> str:
        if family_of(name) is None:
            raise ValueError(f"unknown model '{name}'. {suggest(name, MODELS)} Or write timm/NAME, or FILE.py:NAME.")
        return name

    @field_validator("options", "train", mode="before")
    @classmethod
    def _as_the_model_defines(cls, given: Any, info: ValidationInfo) -> Any:
        if not (family := family_of(info.data.get("model", ""))):
            return {}
        settings = family.module("settings")
        return (settings.Options if info.field_name == "options" else settings.Training).model_validate(given)
