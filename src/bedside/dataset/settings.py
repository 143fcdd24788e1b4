"""Params of a dataset: its sources and classes, and how they are split, anonymized, augmented and filtered."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from bedside.anonymize.settings import Anonymize
from bedside.core.numerals import in_order, number_in
from bedside.core.settings import Name, Section, Seed, Share
from bedside.readers.vocabulary import SEVEN_TO_THREE, meaning, tidy


class Labels(Section):
    map: dict[str, str | None] = {}  # noqa: RUF012
    """From a label, or any synonym of it, to its class; null drops it. Or `seven-to-three`."""
    ordered: bool | list[str] = False
    """The labels are a scale: `true` for numbers, or its levels from the lowest to the highest."""
    column: str | None = None
    """Which of its sources' `other_label_columns` to learn, instead of their own label."""
    accept_model_labels: bool = False
    """Whether labels that a model proposed and nobody confirmed may enter the dataset."""

    @property
    def levels(self) -> list[str]:
        """Those that `ordered` declares."""
        return [] if isinstance(self.ordered, bool) else self.ordered

    def confirms(self, label: str) -> bool:
        return meaning(label) in {meaning(name) for pair in self.map.items() for name in pair if name}

    @field_validator("map", mode="before")
    @classmethod
    def _expand_preset(cls, given: Any) -> Any:
        if isinstance(given, str) and given != "seven-to-three":
            raise ValueError(f"unknown map '{given}'. Write seven-to-three, or pairs such as {{happy: positive}}.")
        return SEVEN_TO_THREE if given == "seven-to-three" else given or {}

    @field_validator("ordered", mode="plain")
    @classmethod
    def _distinct_levels(cls, given: Any) -> bool | list[str]:
        if isinstance(given, bool):
            return given
        levels = [tidy(str(level)) or "" for level in given] if isinstance(given, list | tuple) else []
        is_numeric = None not in (numbers := [number_in(level) for level in levels])
        if not (all(levels) and 2 <= len(set(numbers if is_numeric else map(meaning, levels))) == len(levels)):
            raise ValueError("write true for numbers, or list each level once, lowest first: [none, mild, severe].")
        return in_order(levels) if is_numeric else levels


class Split(Section):
    protocol: Literal["grouped", "official", "leaky"] = "grouped"
    val: float = Field(0.15, gt=0, lt=1)
    """Share held out for validation. Under cross-validation or `official`, a share of the training side."""
    match_faces: bool = True
    """Keep subject ids whose photos show one person on one side."""
    test: float = Field(0.2, gt=0, lt=1)
    folds: Annotated[int, Field(ge=2, le=100)] | Literal["per-subject"] | None = None
    """Cross-validate over this many folds, or leave one subject out at a time. `test` is then unused."""
    seed: Seed = 0
    train_only: list[Name] = []  # noqa: RUF012
    """Sources that every fit learns from and none is validated or tested on, such as public mats."""

    @model_validator(mode="after")
    def _leave_room_for_training(self) -> Self:
        if self.folds is None and self.val + self.test >= 1:
            raise ValueError("val and test leave nothing to train on. Make their sum less than 1.")
        if self.folds is not None and self.protocol == "official":
            raise ValueError("an official split has no folds. Remove `folds` or use `protocol: grouped`.")
        if self.folds == "per-subject" and self.protocol == "leaky":
            raise ValueError("the leaky protocol ignores subjects. Give `folds` a number.")
        if self.train_only and self.protocol == "leaky":
            raise ValueError("the leaky protocol holds no source back from the test. Remove `train_only`.")
        return self


class Augment(Section):
    """For photos. Mat frames are jittered during training instead."""

    factor: int = Field(10, ge=1, le=100)
    """Training images for each original, the original included. 1 turns augmentation off."""
    flip: Share = 0.5
    rotate_degrees: float = Field(15, ge=0, le=180)
    shift: float = Field(0.1, ge=0, le=0.5)
    scale: float = Field(0.1, ge=0, le=0.5)
    brightness: Share = 0.2
    contrast: Share = 0.2
    saturation: Share = 0.2
    noise: Share = 0.02
    """Largest standard deviation of Gaussian noise, as a share of full scale."""
    greyscale: Share = 0.1
    seed: Seed = 0


class Filter(Section):
    enabled: bool = True
    """Off, no image is rejected for its quality. The contract is checked, and poor test photos scored, either way."""
    min_visible: Share = 0.9
    """Share of the brow, eye, nose and mouth landmarks that must lie inside the image."""
    min_brightness: Share = 0.08
    """Level that the brightest part of the face must reach. Low, so that dark skin in good light passes."""
    min_contrast: Share = 0.01
    """Standard deviation of the face's brightness, relative to its mean."""
    max_clipped: Share = 0.6
    """Largest share of the face that may be pure white."""
    min_sharpness: Share = 0.3
    """Fine detail in the face, relative to what the requested blur would leave of a sharp photo."""
    max_distortion: float = Field(0.8, gt=0)
    """Largest departure of the landmarks' proportions from those of a face."""
    max_rejected: Share = 0.3
    """The contract breaks when a larger share of the originals is rejected."""


class Dataset(Section):
    sources: list[Name] = Field(min_length=1)
    labels: Labels = Labels()
    split: Split = Split()
    anonymize: Anonymize = Anonymize()
    augment: Augment = Augment()
    filter: Filter = Filter()

    @model_validator(mode="after")
    def _leaves_a_source_to_test_on(self) -> Self:
        if not set(self.split.train_only) < set(self.sources):
            raise ValueError(
                "split.train_only may name only some of the dataset's `sources`. Correct one of the lists."
            )
        return self
