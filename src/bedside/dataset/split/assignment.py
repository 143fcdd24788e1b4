"""Splitting a manifest under the grouped, official or leaky protocol."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from bedside.core import manifest
from bedside.core.errors import BedsideError
from bedside.dataset.filters import offered
from bedside.dataset.settings import Split
from bedside.dataset.split import groups
from bedside.dataset.split.stratify import deal, deal_folds, strata
from bedside.readers.postures import matching_classes
from bedside.readers.settings import Source
from bedside.readers.vocabulary import LABEL_DROPPED, MODEL_LABELLED, UNLABELLED

LINKS_TWO_SPLITS = "links two splits"
MAX_FOLDS = 100


def split_rows(
    table: pd.DataFrame, settings: Split, known: Mapping[str, str], same_people: Sequence[Sequence[str]] = ()
) -> tuple[pd.DataFrame, dict[str, str]]:
    """The manifest with its groups, splits and folds, and `known` with the new assignments added.

    `same_people` are groups of subjects that are each one person. A labelled sample that proved unusable gets a side
    too, since it counts against a model that is tested there.
    """
    if (is_borrowed := table["source"].isin(settings.train_only)).any():
        own, sides = split_rows(table[~is_borrowed], settings, known, same_people)
        return pd.concat([own, _only_to_train(table[is_borrowed], own, same_people)]).sort_index(), sides
    rows = manifest.kept(table)
    if rows.empty:
        raise BedsideError(f"No usable sample is left to split. Rejected: {manifest.counts(table)['rejected']}.")
    if table["label_cells"].notna().any():
        _, known = split_rows(_by_every_column(table), settings, known, same_people)
    copies = _copies(rows, same_people)
    group, sides, known = _assigned(rows, copies, settings, known)
    rows = rows.loc[sides.index]
    if len(unusable := _unusable(table)):
        # They come second, so that every side has usable samples.
        rows = pd.concat([rows, unusable])
        group, sides, known = _assigned(rows, copies, settings, known)
    table = table.assign(group=group, duplicate=groups.duplicate_ids(rows, copies), **_side_columns(sides, settings))
    return manifest.reject(table, table["split"].isna(), LINKS_TWO_SPLITS), known


def require_subjects(table: pd.DataFrame, sources: Mapping[str, Source]) -> None:
    rows = manifest.kept(table)
    for name, count in rows["source"][rows["subject"].isna()].value_counts().items():
        source = sources[str(name)]
        if not source.public and not source.one_photo_per_person:
            raise BedsideError(
                f"{count} sample(s) of '{name}' have no subject id, so one person could end up in both training and "
                f"test. Under sources.{name} in params.yaml, give a `subject_pattern` for the file names, or set "
                "`one_photo_per_person: true` if that is so. A sheet with a subject column works too."
            )


def may_be_copied(table: pd.DataFrame, settings: Split) -> pd.DataFrame:
    """The images that some fit trains on. The leaky protocol copies them all, as if before splitting."""
    rows = manifest.kept(table)
    return rows[(rows["kind"] != "frames") & (rows["split"].isin(["train", "cv"]) | (settings.protocol == "leaky"))]


def place_copies(copies: pd.DataFrame, settings: Split) -> pd.DataFrame:
    """A copy stays with its parent, unless the protocol is leaky."""
    if settings.protocol != "leaky" or copies.empty:
        return copies
    sides = deal(copies["sample"], copies["label"], _shares(settings), settings.seed)
    return copies.assign(**_side_columns(sides, settings))


def sides_of(rows: pd.DataFrame) -> pd.Series:
    """The split, or under cross-validation the fold."""
    return rows["split"].mask(rows["split"] == "cv", "fold " + rows["fold"].astype("str"))


def sides_spanned(rows: pd.DataFrame, column: str) -> pd.Series:
    """For each value of a column, such as a subject, how many sides it is on."""
    return sides_of(rows).groupby(rows[column]).nunique()


def describe(table: pd.DataFrame) -> dict[str, Any]:
    """Counts for each side, and the overlap between sides."""
    rows = manifest.kept(table)
    tested = rows["split"] == "test"
    return {
        "sides": {
            str(side): {key: value for key, value in manifest.counts(part).items() if key != "rejected"}
            for side, part in rows.groupby(sides_of(rows))
        },
        "overlap": {
            "subjects": int((sides_spanned(rows, "subject") > 1).sum()),
            "duplicates": int((sides_spanned(rows, "duplicate") > 1).sum()),
            "test_samples_seen_in_training": int(rows[tested]["duplicate"].isin(rows[~tested]["duplicate"]).sum()),
        },
        "duplicates_with_conflicting_labels": int((rows.groupby("duplicate")["label"].nunique() > 1).sum()),
        "rejected": manifest.counts(table)["rejected"],
    }


def _shares(settings: Split) -> dict[str, float]:
    if isinstance(settings.folds, int):
        return {str(fold): 1 / settings.folds for fold in range(settings.folds)}
    return {"train": 1 - settings.val - settings.test, "test": settings.test, "val": settings.val}


def _side_columns(sides: pd.Series, settings: Split) -> dict[str, pd.Series]:
    if settings.folds is None:
        return {"split": sides}
    return {"split": pd.Series("cv", index=sides.index, dtype="str"), "fold": sides.astype("Int32")}


def _copies(rows: pd.DataFrame, same_people: Sequence[Sequence[str]]) -> dict[str, list[str]]:
    return groups.near_copies(rows) | {subject: list(group) for group in same_people for subject in group}


def _by_every_column(table: pd.DataFrame) -> pd.DataFrame:
    """A table's rows once as they are and once for each label column, whichever of those the dataset learns.

    Its datasets all deal these first, and so get one split in whatever order they run.
    """
    rows = table[table["label_cells"].notna()]
    labels = [["all", *map(str, json.loads(cells).items())] for cells in rows["label_cells"]]
    reason = rows["reason"].mask(rows["reason"].isin([UNLABELLED, LABEL_DROPPED, MODEL_LABELLED]))
    return rows.assign(label=labels, reason=reason, score=None, label_cells=None).explode("label", ignore_index=True)


def _only_to_train(borrowed: pd.DataFrame, own: pd.DataFrame, same_people: Sequence[Sequence[str]]) -> pd.DataFrame:
    """Under the names of the `own` rows' classes, and without whoever is among those rows too."""
    labels = borrowed["label"].map(matching_classes(set(borrowed["label"].dropna()), set(manifest.kept(own)["label"])))
    borrowed = manifest.reject(borrowed.assign(label=labels.astype("str")), labels.isna(), LABEL_DROPPED)
    rows = manifest.kept(pd.concat([own, borrowed]))
    group = groups.link(rows, copies := _copies(rows, same_people), {})["group"]
    borrowed = borrowed.assign(group=group, duplicate=groups.duplicate_ids(rows, copies))
    borrowed = manifest.reject(borrowed, borrowed["group"].isin(group[manifest.kept(own).index]), LINKS_TWO_SPLITS)
    return borrowed.assign(split=borrowed["split"].mask(borrowed["reason"].isna(), "train"))


def _unusable(table: pd.DataFrame) -> pd.DataFrame:
    """Their content links nobody: two patients' black frames are the same picture."""
    rows = offered(table).dropna(subset=["reason", "label"])
    # Where a source names its people, a file that names nobody could be from any side.
    usable = manifest.kept(table)
    names_people = usable["subject"].notna().groupby(usable["source"]).all()
    rows = rows[rows["subject"].notna() | ~rows["source"].isin(names_people.index[names_people])]
    return rows.assign(content_hash=rows["sample"])


def _assigned(
    rows: pd.DataFrame, copies: Mapping[str, list[str]], settings: Split, known: Mapping[str, str]
) -> tuple[pd.Series, pd.Series, dict[str, str]]:
    """Each row's group, the side of those that can have one, and `known` with them added."""
    rows = rows.assign(label=strata(rows))
    linked = groups.link(rows, copies, known if settings.protocol == "grouped" else {})
    if settings.protocol == "grouped":
        sides = _deal_groups(rows, linked, settings)
        assigned = _by_link(rows, sides)
    elif settings.protocol == "official":
        sides, assigned = _official(rows, copies, settings, known)
    else:
        sides = deal(rows["sample"], rows["label"], _shares(settings), settings.seed, rows["sample"].map(known))
        assigned = dict(zip(rows["sample"], sides, strict=True))
    return linked["group"], sides, {**known, **assigned}


def _deal_groups(rows: pd.DataFrame, linked: pd.DataFrame, settings: Split) -> pd.Series:
    linked = linked.dropna(subset="group")
    count = linked["group"].nunique()
    needed = max(settings.folds, 3) if isinstance(settings.folds, int) else 2 if settings.folds else 3
    if count < needed:
        raise BedsideError(
            f"The samples form only {count} separate group(s) of people, and this split needs {needed}. "
            "Samples of one subject, clip or duplicated picture stay together. Add people, or check the subject ids."
            + (f" Or set split.folds to {count}." if count >= 3 else "")
            + (" Or set split.folds to per-subject." if count == 2 else "")
        )
    if settings.folds != "per-subject":
        dealing = deal_folds if settings.folds else deal
        return dealing(linked["group"], rows["label"][linked.index], _shares(settings), settings.seed, linked["side"])
    if count > MAX_FOLDS:
        raise BedsideError(f"`folds: per-subject` would train {count} models; the limit is {MAX_FOLDS}. Give a number.")
    first_free = max(map(int, linked["side"].dropna()), default=-1) + 1
    new = sorted(set(linked["group"][linked["side"].isna()]))
    folds = {group: str(fold) for fold, group in enumerate(new, first_free)}
    return linked["side"].fillna(linked["group"].map(folds).astype("str"))


def _official(
    rows: pd.DataFrame, copies: Mapping[str, list[str]], settings: Split, known: Mapping[str, str]
) -> tuple[pd.Series, dict[str, str]]:
    sides = rows["official_split"].fillna("train")
    if (sides == "train").all() or not (sides == "train").any():
        raise BedsideError("These sources have no train and test split of their own. Use `protocol: grouped`.")
    if not (sides == "test").any():  # AffectNet, for one, is scored on what it calls validation.
        sides = sides.replace("val", "test")
    if (sides == "val").any():
        return sides, {}
    training = rows[sides == "train"]
    linked = groups.link(training, copies, known).dropna(subset="group")
    carving = {"train": 1 - settings.val, "val": settings.val}
    carved = deal(linked["group"], training["label"][linked.index], carving, settings.seed, linked["side"])
    return pd.concat([carved, sides[sides == "test"]]), _by_link(rows, carved)


def _by_link(rows: pd.DataFrame, sides: pd.Series) -> dict[str, str]:
    keys = rows.loc[sides.index]
    return {
        key: side
        for column in groups.LINK_COLUMNS
        for key, side in zip(keys[column], sides, strict=True)
        if isinstance(key, str)
    }
