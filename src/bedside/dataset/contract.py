"""What must be true of a dataset before anything trains on it, as Great Expectations suites."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import great_expectations as gx
import numpy as np
import pandas as pd
from great_expectations import expectations as expect
from great_expectations.data_context.types.base import ProgressBarsConfig

from bedside.core.errors import BedsideError
from bedside.core.manifest import kept
from bedside.dataset.filters import offered
from bedside.dataset.settings import Dataset
from bedside.dataset.split.assignment import sides_spanned
from bedside.dataset.split.partitions import PARTITION_COLUMNS, Partition, partitions
from bedside.media.mats.quality import MAX_PITS, MIN_CONTACT, MIN_CONTRAST

_COLUMNS = ("source", "subject", "clip", "duplicate", "attributes", "kind", "width", "height", "box")
_between = partial(expect.ExpectColumnValuesToBeBetween, column="fact")
_absent = partial(expect.ExpectColumnValuesToBeNull, column="fact")


@dataclass(frozen=True)
class Clause:
    promise: str
    facts: pd.Series
    expectation: Any
    """Of each of the facts."""
    advice: str = "Rebuild the dataset with `dvc repro --force`."
    binding: bool = True
    """Under the official and leaky protocols, overlap is counted instead of stopping the run."""


def columns(kind: str) -> list[str]:
    """Those that the contract and the filter's summary read. Most of a manifest's bytes are in the others."""
    return [*PARTITION_COLUMNS, *_COLUMNS, *(["quality"] if kind == "frames" else [])]


def enforce(name: str, table: pd.DataFrame, dataset: Dataset) -> list[dict[str, Any]]:
    """The result of each clause. Raises if a binding one is broken."""
    context = gx.get_context(mode="ephemeral")
    context.variables.progress_bars = ProgressBarsConfig(globally=False)
    batches = context.data_sources.add_pandas("manifest").add_dataframe_asset("facts")
    definition = batches.add_batch_definition_whole_dataframe("whole")
    results, broken = [], []
    # With nothing to check, such as no subject ids, saying that a promise holds would mislead.
    for clause in (clause for clause in _clauses(table, dataset) if not clause.facts.empty):
        facts = clause.facts.reset_index(drop=True).to_frame("fact")
        outcome = definition.get_batch({"dataframe": facts}).validate(clause.expectation)
        violations = int(outcome.result.get("unexpected_count", not outcome.success))
        results.append({"promise": clause.promise, "held": bool(outcome.success), "violations": violations})
        if clause.binding and not outcome.success:
            broken.append(f"  Not true that {clause.promise} ({violations} found). {clause.advice}")
    if broken:
        raise BedsideError(f"The dataset '{name}' breaks its contract.\n" + "\n".join(broken))
    return results


def _clauses(table: pd.DataFrame, dataset: Dataset) -> Iterator[Clause]:
    rows, split = kept(table), dataset.split
    for column, what in {"subject": "subject", "duplicate": "picture or near copy of it"}.items():
        sides = sides_spanned(rows, column)
        yield Clause(f"no {what} is in two splits", sides, _between(max_value=1), binding=split.protocol == "grouped")
    parents = rows["parent"][rows["split"].isin(["val", "test"])]
    yield Clause("no validation or test image is augmented", parents, _absent(), binding=split.protocol != "leaky")
    yield Clause("every box lies inside its image", _margins(rows.dropna(subset="box")), _between(min_value=-0.01))
    yield _few_rejected(table[~table["source"].isin(split.train_only)], dataset.filter.max_rejected)
    parts = list(partitions(table, split))
    yield _scores_vary(parts) if dataset.labels.ordered else _classes_trained(table, parts, dataset)
    yield Clause(
        "validation and test hold samples",
        pd.Series([len(side) for part in parts for side in (part.scored_val, part.test)] or [0]),
        _between(min_value=1),
        "Some fold has nobody to validate on who is not its last person to show a class. "
        "Add people, or drop the rarest class under labels.map."
        if split.folds
        else "Add people, or change the split's shares.",
    )
    if len(frames := rows[rows["kind"] == "frames"]):
        yield from _of_frames(frames)


def _of_frames(frames: pd.DataFrame) -> Iterator[Clause]:
    grids = frames["source"].map(frames.drop_duplicates(["source", "height", "width"])["source"].value_counts())
    measures = pd.DataFrame(map(json.loads, frames["quality"]))
    advice = "Check the recordings, and each source's `grid`."
    yield Clause("all frames of a source have the same grid", grids, _between(max_value=1), advice)
    yield Clause("every frame carries a load", measures["load"], _between(min_value=0, strict_min=True), advice)
    yield Clause("every frame has a body on it", measures["contact"], _between(min_value=MIN_CONTACT), advice)
    yield Clause("every body stands out from the noise", measures["contrast"], _between(min_value=MIN_CONTRAST), advice)
    yield Clause("no frame is start-up noise", measures["pits"], _between(max_value=MAX_PITS), advice)


def _margins(rows: pd.DataFrame) -> pd.Series:
    """In pixels. It is negative where a box crosses its image's edge, or is less than a pixel across."""
    boxes = np.array(rows["box"].tolist(), float).reshape(-1, 4)
    sizes = rows[["width", "height"]].to_numpy(float)
    return pd.Series(np.hstack([boxes[:, :2], sizes - boxes[:, 2:], boxes[:, 2:] - boxes[:, :2] - 1]).min(axis=1))


def _few_rejected(table: pd.DataFrame, limit: float) -> Clause:
    reasons = offered(table)["reason"]
    counts = ", ".join(f"{reason}: {count}" for reason, count in reasons.value_counts().items())
    return Clause(
        f"at most {limit:.0%} of the originals meant for use are unusable",
        reasons,
        _absent(mostly=round(1 - limit, 9)),
        f"Of {len(reasons)}: {counts}. Fix those, or raise filter.max_rejected. Face crops need `kind: face-crops`.",
    )


def _scores_vary(parts: list[Partition]) -> Clause:
    """A level may be missing, since it is learned from its neighbours."""
    levels = pd.Series([part.train["label"].nunique() for part in parts])
    advice = "Add people with other scores."
    return Clause("the training data has different scores", levels, _between(min_value=2), advice)


def _classes_trained(table: pd.DataFrame, parts: list[Partition], dataset: Dataset) -> Clause:
    # A class that was rejected to the last sample is missing too.
    classes = sorted(offered(table)["label"].dropna().unique())
    trained = pd.concat([part.train["label"].value_counts().reindex(classes, fill_value=0) for part in parts])
    missing = sorted(set(trained.index[trained == 0]))
    advice = f"Add people with the class {', '.join(missing)}, or drop it under labels.map."
    if dataset.split.folds:
        people = kept(table).groupby("label")["group"].nunique().reindex(missing, fill_value=0)
        counts = ", ".join(f"{label}: {count}" for label, count in people.items())
        advice += f" Cross-validation needs each class from two people in different folds. People who show {counts}."
        advice += " Or change split.seed, to deal the folds afresh." if (people > 1).any() else ""
    return Clause("every class is in the training data", trained, _between(min_value=1), advice)
