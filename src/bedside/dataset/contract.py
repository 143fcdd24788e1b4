"""What must be true of a dataset before anything trains on it, as Great Expectations suites."""

import json
from dataclasses import dataclass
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
from bedside.dataset.split.assignment import sides_of
from bedside.dataset.split.partitions import PARTITION_COLUMNS, Partition, partitions
from bedside.media.mats.quality import (
    MAX_PITS,
    MIN_CONTACT,
    MIN_CONTRAST,
)

_REBUILD = "Rebuild the dataset with `dvc repro --force`."


@dataclass(frozen=True)
class Clause:
    promise: str
    facts: pd.DataFrame
    expectation: Any
    advice: str = _REBUILD
    binding: bool = True
    """Under the official and leaky protocols, overlap is counted instead of stopping the run."""


def columns(kind: str) -> list[str]:
    """Those that the contract and the filter's summary read. Most of a manifest's bytes are in the others."""
    measures = ["quality"] if kind == "frames" else []
    return [
        *PARTITION_COLUMNS,
        "source",
        "subject",
        "clip",
        "duplicate",
        "attributes",
        "kind",
        "width",
        "height",
        "box",
        *measures,
    ]


def enforce(name: str, table: pd.DataFrame, dataset: Dataset) -> list[dict[str, Any]]:
    """The result of each clause. Raises if a binding one is broken."""
    context = gx.get_context(mode="ephemeral")
    context.variables.progress_bars = ProgressBarsConfig(globally=False)
    batches = context.data_sources.add_pandas("manifest").add_dataframe_asset("facts")
    definition = batches.add_batch_definition_whole_dataframe("whole")
    results, broken = [], []
    # With nothing to check, such as no subject ids, saying that a promise holds would mislead.
    for clause in (clause for clause in _clauses(table, dataset) if not clause.facts.empty):
        outcome = definition.get_batch({"dataframe": clause.facts}).validate(clause.expectation)
        violations = int(outcome.result.get("unexpected_count", not outcome.success))
        results.append({"promise": clause.promise, "held": bool(outcome.success), "violations": violations})
        if clause.binding and not outcome.success:
            broken.append(f"  Not true that {clause.promise} ({violations} found). {clause.advice}")
    if broken:
        raise BedsideError(f"The dataset '{name}' breaks its contract.\n" + "\n".join(broken))
    return results


def frame_expectations() -> list[tuple[str, Any]]:
    """The contract for kept frames, over the columns of `frame_measures`, and how many `grids` their source has."""
    between = expect.ExpectColumnValuesToBeBetween
    return [
        ("all frames of a source have the same grid", between(column="grids", max_value=1)),
        ("every frame carries a load", between(column="load", min_value=0, strict_min=True)),
        ("every frame has a body on it", between(column="contact", min_value=MIN_CONTACT)),
        ("every body stands out from the noise", between(column="contrast", min_value=MIN_CONTRAST)),
        ("no frame is start-up noise", between(column="pits", max_value=MAX_PITS)),
    ]


def _clauses(table: pd.DataFrame, dataset: Dataset) -> list[Clause]:
    rows, protocol = kept(table), dataset.split.protocol
    clauses = [
        _on_one_side(rows, "subject", "no subject is in two splits", protocol == "grouped"),
        _on_one_side(rows, "duplicate", "no picture or near copy of it is in two splits", protocol == "grouped"),
        Clause(
            "no validation or test image is augmented",
            rows.loc[rows["split"].isin(["val", "test"]), ["parent"]],
            expect.ExpectColumnValuesToBeNull(column="parent"),
            binding=protocol != "leaky",
        ),
        _boxes_inside(rows),
        _few_rejected(table[~table["source"].isin(dataset.split.train_only)], dataset.filter.max_rejected),
        *_sides_filled(table, dataset),
    ]
    frames = rows[rows["kind"] == "frames"]
    if not frames.empty:
        grids = frames.drop_duplicates(["source", "height", "width"])["source"].value_counts()
        facts = pd.DataFrame(map(json.loads, frames["quality"])).assign(grids=frames["source"].map(grids).to_numpy())
        advice = "Check the recordings, and each source's `grid`."
        clauses += [Clause(promise, facts, expectation, advice) for promise, expectation in frame_expectations()]
    return clauses


def _on_one_side(rows: pd.DataFrame, column: str, promise: str, binding: bool) -> Clause:
    facts = sides_of(rows).groupby(rows[column]).nunique().to_frame("splits")
    return Clause(promise, facts, expect.ExpectColumnValuesToBeBetween(column="splits", max_value=1), binding=binding)


def _boxes_inside(rows: pd.DataFrame) -> Clause:
    boxed = rows.dropna(subset="box")
    boxes = np.array(boxed["box"].tolist(), float).reshape(-1, 4)
    sizes = boxed[["width", "height"]].to_numpy(float)
    margins = np.hstack([boxes[:, :2], sizes - boxes[:, 2:], boxes[:, 2:] - boxes[:, :2] - 1])
    facts = pd.DataFrame({"margin": margins.min(axis=1)})
    inside = expect.ExpectColumnValuesToBeBetween(column="margin", min_value=-0.01)
    return Clause("every box lies inside its image", facts, inside)


def _few_rejected(table: pd.DataFrame, limit: float) -> Clause:
    reasons = offered(table)[["reason"]]
    counts = ", ".join(f"{reason}: {count}" for reason, count in reasons["reason"].value_counts().items())
    return Clause(
        f"at most {limit:.0%} of the originals meant for use are unusable",
        reasons,
        expect.ExpectColumnValuesToBeNull(column="reason", mostly=round(1 - limit, 9)),
        f"Of {len(reasons)}: {counts}. Fix those, or raise filter.max_rejected. Face crops need `kind: face-crops`.",
    )


def _sides_filled(table: pd.DataFrame, dataset: Dataset) -> list[Clause]:
    parts = list(partitions(table, dataset.split))
    held_out = pd.DataFrame({"count": [len(side) for part in parts for side in (part.scored_val, part.test)] or [0]})
    return [
        _scores_vary(parts) if dataset.labels.ordered else _classes_trained(table, parts, dataset),
        Clause(
            "validation and test hold samples",
            held_out,
            expect.ExpectColumnValuesToBeBetween(column="count", min_value=1),
            "Some fold has nobody to validate on who is not its last person to show a class. "
            "Add people, or drop the rarest class under labels.map."
            if dataset.split.folds
            else "Add people, or change the split's shares.",
        ),
    ]


def _scores_vary(parts: list[Partition]) -> Clause:
    """A level may be missing, since it is learned from its neighbours."""
    facts = pd.DataFrame({"levels": [part.train["label"].nunique() for part in parts]})
    several = expect.ExpectColumnValuesToBeBetween(column="levels", min_value=2)
    return Clause("the training data has different scores", facts, several, "Add people with other scores.")


def _classes_trained(table: pd.DataFrame, parts: list[Partition], dataset: Dataset) -> Clause:
    # A class that was rejected to the last sample is missing too.
    classes = sorted(offered(table)["label"].dropna().unique())
    trained = pd.concat([part.train["label"].value_counts().reindex(classes, fill_value=0) for part in parts])
    missing = sorted(set(trained.index[trained == 0]))
    return Clause(
        "every class is in the training data",
        trained.reset_index(drop=True).to_frame("count"),
        expect.ExpectColumnValuesToBeBetween(column="count", min_value=1),
        f"Add people with the class {', '.join(missing)}, or drop it under labels.map."
        + (_why_folds_lack(table, missing) if dataset.split.folds else ""),
    )


def _why_folds_lack(table: pd.DataFrame, missing: list[str]) -> str:
    people = kept(table).groupby("label")["group"].nunique().reindex(missing, fill_value=0)
    counts = ", ".join(f"{label}: {count}" for label, count in people.items())
    again = " Or change split.seed, to deal the folds afresh." if (people > 1).any() else ""
    return f" Cross-validation needs each class from two people in different folds. People who show {counts}.{again}"
