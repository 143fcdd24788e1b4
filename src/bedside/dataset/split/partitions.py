"""Which rows each fit trains on, is validated on and is tested on."""

from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd

from bedside.core.manifest import kept
from bedside.dataset.settings import Split
from bedside.dataset.split.assignment import shares, side_columns
from bedside.dataset.split.stratify import deal

PARTITION_COLUMNS = ("sample", "parent", "group", "label", "reason", "split", "fold", "shard")
"""All that `partitions` reads of a manifest."""


@dataclass(frozen=True)
class Partition:
    name: str
    """The folder of its model: `model`, or `fold-N`."""
    train: pd.DataFrame
    val: pd.DataFrame
    test: pd.DataFrame
    """With the originals that the quality filter rejected: leaving the hard photos out would flatter a model."""


def partitions(table: pd.DataFrame, settings: Split) -> Iterator[Partition]:
    """One for a plain split, and one a fold under cross-validation."""
    leaky = settings.protocol == "leaky"
    rows = kept(table)
    testable = table[(table["parent"].isna() & table["shard"].notna()) | (table["reason"].isna() & leaky)]
    if settings.folds is None:
        train, val = (rows[rows["split"] == side] for side in ("train", "val"))
        yield Partition("model", train, val, testable[testable["split"] == "test"])
        return
    carving = {"train": 1 - settings.val, "val": settings.val}
    for fold in sorted(testable["fold"].unique()):
        others = rows[rows["fold"] != fold]
        unit, scored = others["sample" if leaky else "group"], others["parent"].isna() | leaky
        sides = deal(unit[scored], others["label"][scored], carving, (settings.seed, int(fold)))
        validating = unit.isin(unit[scored][sides == "val"])
        test = testable[testable["fold"] == fold]
        yield Partition(f"fold-{fold}", others[~validating], others[validating & scored], test)


def may_be_copied(table: pd.DataFrame, settings: Split) -> pd.DataFrame:
    """The images that some fit trains on. The leaky protocol copies them all, as if before splitting."""
    rows = kept(table)
    return rows[(rows["kind"] != "frames") & (rows["split"].isin(["train", "cv"]) | (settings.protocol == "leaky"))]


def place_copies(copies: pd.DataFrame, settings: Split) -> pd.DataFrame:
    """A copy stays with its parent, unless the protocol is leaky."""
    if settings.protocol != "leaky" or copies.empty:
        return copies
    sides = deal(copies["sample"], copies["label"], shares(settings), settings.seed)
    return copies.assign(**side_columns(sides, settings))
