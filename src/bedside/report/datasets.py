"""What became of a dataset's inputs, and what that means for the scores taken on it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Self

import pandas as pd
from pydantic import BaseModel

from bedside.core import manifest
from bedside.core.files import read_json
from bedside.core.numerals import in_order
from bedside.dataset.filters import NOT_MEANT_FOR_USE
from bedside.dataset.prompted import prompted_test_changes
from bedside.dataset.stored import StoredDataset
from bedside.evaluation.risk import Risk
from bedside.report.answers import Answer, Tone, counted, listed

_COLUMNS = ("parent", "reason", "subject", "label", "group", "split", "source")
_SPLITS = ("train", "val", "test", "cv")


class Check(BaseModel):
    promise: str
    held: bool
    violations: int


class Filtered(BaseModel):
    """Of the filter stage's summary."""

    rejected_share_by: dict[str, float]
    """Among the originals that were meant for use."""
    rejected_by: dict[str, dict[str, int]] = {}
    """For each class and group, by reason. Earlier releases did not store it."""
    uneven_rejection: list[str]
    contract: list[Check]


@dataclass(frozen=True)
class Tally:
    found: int
    kept: int
    unusable: dict[str, int]
    """By reason, the commonest first."""
    set_aside: dict[str, int]
    sources: dict[str, str]
    """By reason, which sources had it."""
    origins: str
    """The sources of all that were rejected."""

    @classmethod
    def of(cls, rows: pd.DataFrame) -> Self:
        reasons = rows["reason"].value_counts()
        by_choice = reasons.index.isin(NOT_MEANT_FOR_USE)
        sources = {str(reason): _tallied(part["source"].value_counts()) for reason, part in rows.groupby("reason")}
        origins = _tallied(rows.dropna(subset="reason")["source"].value_counts())
        unusable, set_aside = reasons[~by_choice].to_dict(), reasons[by_choice].to_dict()
        return cls(len(rows), len(manifest.kept(rows)), unusable, set_aside, sources, origins)

    @property
    def rejected(self) -> int:
        return self.found - self.kept


@dataclass(frozen=True)
class SplitCounts:
    groups: int
    kept: int
    scored_though_rejected: int
    """Leaving the unusable samples out of validation and test would flatter a model."""
    labels: dict[str, int]
    """Of both kinds."""


@dataclass(frozen=True)
class DatasetFacts:
    """What a stage that is not up to date would have given is None or empty."""

    dataset: StoredDataset
    originals: Tally | None
    copies: Tally | None
    splits: dict[str, SplitCounts]
    names_people: bool
    filtered: Filtered | None
    audit: Risk | None
    caveats: list[str]
    """Sentences that go beside every score on this dataset."""

    @classmethod
    def read(cls, dataset: StoredDataset, fresh: set[str]) -> Self:
        done = [stage for stage in ("split", "anonymize", "filter", "audit") if f"{stage}@{dataset.name}" in fresh]
        audit = Risk.read(dataset.summary("audit")) if "audit" in done else None
        if not (counted_by := [stage for stage in done if stage != "audit"]):
            return cls(dataset, None, None, {}, True, None, audit, [])
        table = dataset.manifest(counted_by[-1], _COLUMNS)
        originals, copies = table[table["parent"].isna()], table[table["parent"].notna()]
        names_people, is_whole = bool(manifest.kept(originals)["subject"].notna().all()), "filter" in done
        return cls(
            dataset,
            Tally.of(originals),
            Tally.of(copies) if len(copies) else None,
            _splits(originals) if is_whole else {},
            names_people,
            Filtered.model_validate(read_json(dataset.summary("filter"))) if is_whole else None,
            audit,
            list(_score_caveats(dataset, names_people=names_people)),
        )

    @property
    def labels(self) -> list[str]:
        ordered = self.dataset.settings.labels.ordered
        found = {label for counts in self.splits.values() for label in counts.labels}
        return [level for level in ordered if level in found] if isinstance(ordered, list) else in_order(found)

    def rejections(self) -> Answer:
        name, tally = self.dataset.name, self.originals
        if tally is None:
            return Answer(name, "Not known: its inputs have not been read as they are now.", tone=Tone.CAUTION)
        lead = (f"{tally.rejected:,}" if tally.rejected else "None") + f" of {counted(tally.found, 'input')}"
        details = [
            f"{kind}: {_tallied(reasons)}."
            for kind, reasons in {"Unusable": tally.unusable, "Not meant for use": tally.set_aside}.items()
            if reasons
        ]
        if tally.rejected:
            details.append(f"They are from {tally.origins}, and `bedside review {name}` lists them by reason.")
        if self.filtered is None:
            return Answer(name, f"{lead} so far.", [*details, "The quality filter has not finished."], Tone.CAUTION)
        if uneven := self.filtered.uneven_rejection:
            details.append(f"Far more are unusable among {listed(uneven)}, so a model may serve them worse.")
        return Answer(name, f"{lead}.", details, Tone.CAUTION if uneven else Tone.PLAIN)


def _tallied(counts: "Mapping[str, int] | pd.Series") -> str:
    return listed([f"{name} ({count:,})" for name, count in counts.items()])


def _score_caveats(dataset: StoredDataset, *, names_people: bool) -> Iterator[str]:
    """Each reason that scores on this dataset may mislead, as a sentence."""
    split, protocol = read_json(dataset.summary("split")), dataset.settings.split.protocol
    if protocol == "leaky":
        yield "LEAKY: the same people were trained and tested on, so the scores are inflated."
    elif people := split["overlap"]["subjects"]:
        yield f"The benchmark's own split has {counted(people, 'person', 'people')} in more than one part."
    elif not names_people:
        yield "Subject ids are missing, so a person may be in both training and test."
    if protocol == "official" and (seen := split["overlap"]["test_samples_seen_in_training"]):
        yield f"The benchmark's own split repeats {counted(seen, 'test picture')} outside the test."
    if conflicts := split["duplicates_with_conflicting_labels"]:
        yield f"The data repeats {counted(conflicts, 'picture')} with different labels."
    if changed := prompted_test_changes(dataset):
        yield (
            f"A model's answers led a reviewer to relabel or exclude {counted(changed, 'test sample')}, "
            "which flatters the scores."
        )


def _splits(originals: pd.DataFrame) -> dict[str, SplitCounts]:
    scored = originals[originals["reason"].isna() | originals["split"].ne("train")]
    parts = {name: scored[scored["split"] == name] for name in _SPLITS}
    return {
        name: SplitCounts(
            rows["group"].nunique(),
            len(manifest.kept(rows)),
            int(rows["reason"].notna().sum()),
            rows["label"].value_counts().to_dict(),
        )
        for name, rows in parts.items()
        if len(rows)
    }
