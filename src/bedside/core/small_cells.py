"""Which groups of people may have figures of their own. Every table, report and MLflow run goes by this.

A figure about fewer than `MIN_PEOPLE` points at individuals. So does one that is left when a figure is taken from a
total, which is why a small cell is pooled with the next smallest and not merely left out.
"""

import json
from collections.abc import Sequence

import numpy as np
import pandas as pd

MIN_PEOPLE = 5
OTHERS, NOT_STATED = "(others)", "(not stated)"
COLUMNS = ("sample", "subject", "clip", "attributes", "reason", "public")
"""All that is read of a manifest."""

Cells = dict[str, np.ndarray]
"""Masks of rows, by name. Each row is in one."""


def people_of(rows: pd.DataFrame) -> pd.Series:
    return rows["subject"].fillna(rows["clip"]).fillna(rows["sample"])


def reportable_groups(rows: pd.DataFrame) -> dict[str, pd.Series]:
    """A mask for each `attribute=value`."""
    return {
        f"{attribute}={value}": pd.Series(mask, rows.index)
        for attribute, cells in groups_by_attribute(rows).items()
        for value, mask in cells.items()
    }


def groups_by_attribute(rows: pd.DataFrame, dataset: pd.DataFrame | None = None) -> dict[str, Cells]:
    """Where `rows` are part of a `dataset` whose groups are reported too, the people outside them are protected."""
    others = None if dataset is None else dataset[~dataset["sample"].isin(rows["sample"])]
    everyone = pd.concat([rows, others], join="inner")
    attributes = pd.DataFrame([json.loads(text) for text in everyone["attributes"].fillna("{}")])
    people, is_asked = pd.factorize(people_of(everyone))[0], np.arange(len(everyone)) < len(rows)
    # A stray file that could not be read is nobody, and must not make up the numbers of a cell.
    is_someone = (everyone["subject"].notna() | everyone["reason"].isna()).to_numpy()
    is_someone = is_someone | attributes.notna().any(axis=1).to_numpy()
    found = {name: _by_value(attributes[name], people, is_someone) for name in sorted(attributes)}
    is_inside = np.isin(people, people[is_asked])
    # What anyone can count in a public set can be subtracted, so its people hide nobody.
    whole = rows if dataset is None else dataset
    is_private = ~everyone["sample"].isin(whole.query("public == True")["sample"] if "public" in whole else [])
    for sides in ([is_someone], [is_inside, ~is_inside]):
        sides += [side & is_private.to_numpy() for side in sides if not is_private.all()]
        shown: list[np.ndarray] = []
        for name, cells in found.items():
            found[name] = pooled(cells, people, sides, shown)
            shown += found[name].values()
    return {
        name: {value: mask[is_asked] for value, mask in cells.items() if mask[is_asked].any()}
        for name, cells in found.items()
        if any(mask[is_asked].any() for value, mask in cells.items() if value not in (OTHERS, NOT_STATED))
    }


def pooled(cells: Cells, people: np.ndarray, sides: Sequence[np.ndarray], shown: Sequence[np.ndarray] = ()) -> Cells:
    """The cells that are safe on each of the `sides`, and the rest as `OTHERS`. Nothing, if only that is left."""

    def size(mask: np.ndarray) -> int:
        return len(np.unique(people[mask]))

    def is_safe(cell: np.ndarray) -> bool:
        parts = [cell & side for side in sides]
        # Where one group lies within another, such as a sex and a gender, the rest of the larger can be worked out.
        pairs = [(cell & side, other & side) for side in sides for other in shown]
        parts += [own ^ other for own, other in pairs if (own <= other).all() or (other <= own).all()]
        return not any(0 < size(part) < MIN_PEOPLE for part in parts)

    def rest() -> np.ndarray:
        return np.any([np.zeros(len(people), bool), *(cells[name] for name in cells.keys() - kept)], axis=0)

    kept = {name: mask for name, mask in cells.items() if name != OTHERS and is_safe(mask)}
    while kept and not is_safe(rest()):
        del kept[min(kept, key=lambda name: (name != NOT_STATED, size(kept[name])))]
    return kept | {OTHERS: rest()} if kept and rest().any() else kept


def _by_value(values: pd.Series, people: np.ndarray, counted: np.ndarray) -> Cells:
    """Rare values are pooled at once, since there may be as many as people."""
    values = values.fillna(NOT_STATED)
    values = values.where(pd.Series(people).groupby(values).transform("nunique") >= MIN_PEOPLE, OTHERS)
    return {value: (values == value).to_numpy() & counted for value in sorted(values[counted].unique())}
