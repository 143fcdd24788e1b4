"""Params of the audit."""

from pydantic import Field

from bedside.core.settings import Section, Seed


class Audit(Section):
    max_people: int = Field(120, ge=0, le=5000)
    """People sampled for the attacks, which bounds their cost. 0 skips them."""
    photos_per_person: int = Field(4, ge=2, le=20)
    max_expression_photos: int = Field(600, ge=0, le=20_000)
    """Photos sampled to measure how much expression survives."""
    seed: Seed = 0
