"""Params of evaluation: extra views, and ablations."""

from typing import Annotated, Any

from pydantic import Field, NonNegativeInt

from bedside.core.settings import Name, Section, Seed, Share
from bedside.models.experiment import Experiment


class Ablation(Section):
    base: Name
    """The experiment that is varied."""
    vary: dict[str, Annotated[list[Any], Field(min_length=1)]] = {}  # noqa: RUF012
    """Dotted keys and their values; every combination is made. Keys under `dataset.` change the data."""
    variants: dict[Name, dict[str, Any]] = {}  # noqa: RUF012
    """Named sets of changes, for tables that are not a full grid."""
    seeds: list[Seed] = Field([0], min_length=1)
    reported: dict[str, dict[str, Share]] = {}  # noqa: RUF012
    """A paper's figures to show beside the measured ones: metric, then variant."""


class Origin(Section):
    """Marks an experiment that `bedside ablate` wrote."""

    name: Name
    variant: str
    baseline: bool = False


class Evaluate(Section):
    merge: dict[Name, dict[str, list[str]]] = {}  # noqa: RUF012
    """Extra views that score coarser classes: view name, then each coarse class with the classes it holds."""
    ward_photos: NonNegativeInt = 40
    """How many test photos of faces are scored again under each simulated ward condition."""


class ExperimentEntry(Experiment):
    """An experiment as params.yaml has it."""

    evaluate: Evaluate = Evaluate()
    ablation: Origin | None = None
