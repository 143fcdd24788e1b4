"""Dealing whole groups to sides so that each side gets its share of each class."""

import hashlib
from collections.abc import Mapping

import numpy as np
import pandas as pd

BANDS = ("low scores", "middle scores", "high scores")


def strata(rows: pd.DataFrame) -> pd.Series:
    """What each side is to get its share of: the classes or, since a level may be rare, the thirds of a scale."""
    if rows["score"].isna().all():
        return rows["label"]
    return pd.cut(rows["score"], len(BANDS), labels=BANDS).astype("str")


def deal(
    groups: pd.Series, labels: pd.Series, shares: Mapping[str, float], seed: object, fixed: pd.Series | None = None
) -> pd.Series:
    """Each row's side. Rows with a side in `fixed` keep it, and count towards that side's share."""
    sides = list(shares)
    group_of_row, names = pd.factorize(groups, sort=True)
    label_of_row, classes = pd.factorize(labels, sort=True)
    counts = np.zeros((len(names), len(classes)))
    np.add.at(counts, (group_of_row, label_of_row), 1)
    side_of_group = np.full(len(names), -1)
    if fixed is not None:
        side_of_group[group_of_row] = pd.Index(sides).get_indexer(fixed)

    wanted = np.outer(list(shares.values()), counts.sum(axis=0))
    held = np.array([counts[side_of_group == side].sum(axis=0) for side in range(len(sides))])
    # Groups of very different sizes go largest first, or the last one could upset every share. Within a factor of
    # four the order is random, so that the seed matters.
    rank = np.floor(np.log2(counts.sum(axis=1)) / 2)

    def turn(group: int) -> tuple[float, bytes]:
        return -rank[group], hashlib.sha256(f"{seed}/{names[group]}".encode()).digest()

    for group in sorted(np.flatnonzero(side_of_group < 0).tolist(), key=turn):
        # The emptiest side for this group's classes. A tie goes to the first side, so a rare class reaches training.
        side = int(np.argmin((held / wanted) @ counts[group]))
        side_of_group[group] = side
        held[side] += counts[group]
    return pd.Series(np.array(sides)[side_of_group[group_of_row]], index=groups.index, dtype="str")


def deal_folds(
    groups: pd.Series, labels: pd.Series, shares: Mapping[str, float], seed: object, fixed: pd.Series
) -> pd.Series:
    """As `deal`, but a class that several groups show is not left in one fold, whose model could never learn it."""
    while True:
        folds = deal(groups, labels, shares, seed, fixed)
        confined = (folds.groupby(labels).transform("nunique") == 1) & (groups.groupby(labels).transform("nunique") > 1)
        if not (movable := confined & fixed.isna()).any():
            return folds
        showing = labels == labels[movable].min()
        elsewhere = folds.value_counts().reindex(list(shares), fill_value=0).drop(folds[showing].iloc[0]).idxmin()
        moved = groups == groups[movable & showing].min()
        fixed = fixed.mask(groups.isin(groups[showing]), folds).mask(moved, elsewhere)
