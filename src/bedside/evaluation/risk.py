"""What an audit measured: how many pictures attackers named, and how much expression was left. It is aggregate."""

from pathlib import Path
from typing import Self

from pydantic import BaseModel

from bedside.core.files import read_versioned, write_json
from bedside.core.intervals import Estimate

FORMAT_VERSION = 1
OTHER_PHOTOS, SAME_PHOTO = "other photos", "the same photo"
MAX_ABOVE_CHANCE = 0.10
"""What `bedside release` allows any attack at rank 1."""


class ExpressionKept(BaseModel):
    """The accuracy of a linear model on people that it has not seen."""

    photos: int
    chance: float
    untouched: Estimate
    anonymized: Estimate
    loss: Estimate


class Risk(BaseModel):
    version: int = FORMAT_VERSION
    applies: bool = True
    method: str | None = None
    people: int = 0
    """Those who were attacked."""
    photos: int = 0
    gallery: str | None = None
    """What the attacker holds: `OTHER_PHOTOS` or `SAME_PHOTO`."""
    chance: dict[str, float] = {}
    """By rank, as `rank1` and `rank5`."""
    attacks: dict[str, dict[str, Estimate]] = {}
    """The share of a person's pictures that got their name, averaged over people: by attack and then by rank."""
    expression: ExpressionKept | None = None
    notes: list[str] = []

    @property
    def limit(self) -> float:
        """The share of pictures that an attack may name at rank 1."""
        return self.chance["rank1"] + MAX_ABOVE_CHANCE

    def is_over_limit(self, attack: str) -> bool:
        return round(self.attacks[attack]["rank1"].value - self.chance["rank1"], 6) > MAX_ABOVE_CHANCE

    def strongest_first(self) -> list[str]:
        return sorted(self.attacks, key=lambda attack: -self.attacks[attack]["rank1"].value)

    @classmethod
    def read(cls, path: Path) -> Self:
        stored = read_versioned(path, FORMAT_VERSION, f"The audit {path.name}")
        return cls.model_validate(stored)

    def write(self, path: Path) -> None:
        """What was not measured is left out."""
        always = self.model_dump(include={"version", "applies"})
        write_json(path, always | self.model_dump(exclude_defaults=True) | {"notes": self.notes})
