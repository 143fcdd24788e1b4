"""Which rows each fit trains on, is validated on and is tested on."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd

from bedside.core.manifest import kept
from bedside.dataset.settings import Split
from bedside.dataset.split.stratify import deal, strata

PARTITION_COLUMNS = ("sample", "parent", "group", "label", "label_cells", "score", "reason", "split", "fold", "shard")
"""All that `partitions` reads of a manifest."""
REFIT = "refit"


@dataclass(frozen=True)
class Partition:
    name: str
    """The folder of its model: `model`, `fold-N` or `refit`."""
    train: pd.DataFrame
    val: pd.DataFrame
    """What the fit may choose by. It is empty in a refit, and in a fold that has only one person to learn from."""
    test: pd.DataFrame
    """With the originals that the quality filter rejected: leaving the hard photos out would flatter a model."""
    scored_val: pd.DataFrame
    """What validation figures are taken from: the validation people's originals, the rejected ones too.

    A fold with no `val` has chosen nothing, and is scored on the person whom it left out.
    """


def partitions(table: pd.DataFrame, settings: Split) -> Iterator[Partition]:
    """One for a plain split, and one a fold under cross-validation."""
    rows, testable = kept(table), _testable(table, settings)
    if settings.folds is None:
        train, val = (rows[rows["split"] == side] for side in ("train", "val"))
        scored = testable[(testable["split"] == "val") & testable["parent"].isna()]
        yield Partition("model", train, val, testable[testable["split"] == "test"], scored)
        return
    turns: Counter[str] = Counter()
    for fold in sorted(testable["fold"].unique()):
        others = testable[testable["fold"] != fold]
        validating = _validating(others, settings, (settings.seed, int(fold)), turns)
        turns.update(validating)
        held = others[others[_unit(settings)].isin(validating)]
        train = rows[~rows["fold"].isin([fold]) & ~rows[_unit(settings)].isin(validating)]
        test = testable[testable["fold"] == fold]
        scored = test if others["group"].nunique() == 1 and held.empty else held
        yield Partition(f"fold-{fold}", train, kept(held), test, scored[scored["parent"].isna()])


def exported_partition(table: pd.DataFrame, settings: Split, *, needs_threshold: bool) -> Partition:
    """That of the model to export. Under cross-validation it has no test set, and trains on everyone.

    Only a model that `needs_threshold` then has validation people: one set on familiar people would refuse strangers.
    """
    if settings.folds is None:
        return next(partitions(table, settings))
    rows, testable = kept(table), _testable(table, settings)
    validating = _validating(testable, settings, (settings.seed, REFIT), Counter()) if needs_threshold else set()
    train, val = rows[~rows[_unit(settings)].isin(validating)], testable[testable[_unit(settings)].isin(validating)]
    return Partition(REFIT, train, kept(val), rows.head(0), rows.head(0))


def unanswerable(table: pd.DataFrame, settings: Split, validating: Partition | None = None) -> pd.DataFrame:
    """The test samples, or those of one fit's validation, that were rejected before they could be stored."""
    rows = table[table["parent"].isna() & table["shard"].isna()]
    if validating is None:
        return rows[rows["split"].isin(["test", "cv"])]
    is_held_out = rows[_unit(settings)].isin(validating.scored_val[_unit(settings)])
    return rows[rows["split"].eq("val") | (rows["split"].eq("cv") & is_held_out)]


def _testable(table: pd.DataFrame, settings: Split) -> pd.DataFrame:
    leaky, table = settings.protocol == "leaky", table[table["split"].isin(["val", "test", "cv"])]
    return table[(table["parent"].isna() & table["shard"].notna()) | (table["reason"].isna() & leaky)]


def _unit(settings: Split) -> str:
    return "sample" if settings.protocol == "leaky" else "group"


def _validating(rows: pd.DataFrame, settings: Split, seed: object, turns: Counter[str]) -> set[str]:
    """The groups to hold out. Those with the fewest `turns` go first, so that the folds' validation pools many people.

    Rejected photos count in the deal, so that datasets which differ only in their blur validate on the same people.
    So do the datasets of one table's columns, for which each person counts once, whatever their labels.
    """
    usable = kept(rows := rows.assign(label=strata(rows)))
    if rows["label_cells"].notna().any():
        rows = rows.drop_duplicates(_unit(settings)).assign(label="all")
    units = rows[_unit(settings)]
    is_next = (taken := units.map(turns)) == taken.min()
    fixed = pd.Series(index=rows.index, dtype="str")
    fixed = fixed.mask(~is_next, "train") if is_next.mean() >= settings.val else fixed.mask(is_next, "val")
    sides = deal(units, rows["label"], {"train": 1 - settings.val, "val": settings.val}, seed, fixed)
    dealt = set(units[sides == "val"])
    classes_of: dict[str, set[str]] = {}
    for unit, label in zip(usable[_unit(settings)], usable["label"], strict=True):
        classes_of.setdefault(unit, set()).add(label)
    chosen = _spared(classes_of, sorted(dealt & classes_of.keys()))
    chosen = chosen or _spared(classes_of, sorted(classes_of, key=lambda unit: (turns[unit], unit)))[:1]
    return {*chosen, *(dealt - classes_of.keys())}


def _spared(classes_of: dict[str, set[str]], wanted: list[str]) -> list[str]:
    """Of the `wanted` groups, in turn, those that training can do without. The last to show a class must stay."""
    left, spared = Counter(label for labels in classes_of.values() for label in labels), []
    for unit in wanted:
        if all(left[label] > 1 for label in classes_of[unit]):
            left.subtract(classes_of[unit])
            spared.append(unit)
    return spared
