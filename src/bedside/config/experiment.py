"""Params of an experiment: a dataset, a model, training settings and a seed."""

from typing import Any

from pydantic import Field, SerializeAsAny, ValidationInfo, field_validator

from bedside.config.ablation import Origin
from bedside.config.base import Name, Section, Seed
from bedside.config.open_set import OpenSet
from bedside.config.training import Training
from bedside.errors import suggest
from bedside.models.family import Family
from bedside.models.registry import MODELS, family_of


class Evaluate(Section):
    merge: dict[Name, dict[str, list[str]]] = {}  # noqa: RUF012
    """Extra views that score coarser classes: view name, then each coarse class with the classes it holds."""


class Experiment(Section):
    dataset: Name
    model: str
    seed: Seed = 0
    options: SerializeAsAny[Section] = Field(default_factory=dict, validate_default=True)  # type: ignore[assignment]
    """The model's own switches."""
    train: SerializeAsAny[Training] = Field(default_factory=dict, validate_default=True)  # type: ignore[assignment]
    open_set: OpenSet | None = None
    evaluate: Evaluate = Evaluate()
    ablation: Origin | None = None

    @property
    def family(self) -> Family:
        family = family_of(self.model)
        assert family
        return family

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
