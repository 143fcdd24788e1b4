"""The samples that each view of the page lists, and the filters on them."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from itertools import compress
from typing import Literal

import numpy as np
from pydantic import BaseModel

from bedside.readers.vocabulary import EXCLUDED, UNLABELLED
from bedside.review.opinions import Opinions
from bedside.review.scope import UNCLEAR_FACE, SampleState, Scope

Tab = Literal["browse", "mistakes", "suspects", "unlabelled", "faces"]
KEPT, NO_LABEL = "(kept)", "(no label)"
_MAX_CHOICES = 2000


class Query(BaseModel):
    scope: str
    view: Tab = "browse"
    experiment: str = ""
    source: str = ""
    label: str = ""
    """A class of the dataset, or a label of the source."""
    person: str = ""
    split: str = ""
    reason: str = ""
    state: str = ""
    file: str = ""
    """Part of a file's path."""


@dataclass(frozen=True)
class Queue:
    samples: list[str]
    filters: dict[str, list[tuple[str, int]]]
    """The values that each filter can take under the other filters, with their counts."""
    unfiltered: int


def queue(scope: Scope, query: Query, opinions: Opinions, class_of: Mapping[str, str | None]) -> Queue:
    in_view, text = _in_view(scope, query.view, opinions), query.file.casefold()
    found = [one for one in in_view if text in one.sample.original.link["file"].casefold()]
    values = {name: np.array([*map(value_of, found)], object) for name, value_of in _filters(scope, class_of).items()}
    masks = {name: column == chosen for name, column in values.items() if (chosen := getattr(query, name))}

    def passing(but: str = "") -> np.ndarray:
        return np.all([np.ones(len(found), bool), *(mask for name, mask in masks.items() if name != but)], axis=0)

    counts = {name: Counter(filter(None, column[passing(but=name)])) for name, column in values.items()}
    filters = {name: sorted(counted.most_common(_MAX_CHOICES)) for name, counted in counts.items()}
    return Queue([one.sample.id for one in compress(found, passing())], filters, len(in_view))


def state_of(one: SampleState) -> str:
    return "to review" if not one.is_reviewed else "changed" if one.is_changed else "accepted"


def person_of(scope: Scope, one: SampleState) -> str | None:
    """Two sources may mean different people by one id."""
    name = one.sample.original.link["subject_name"]
    return f"{one.sample.source}:{name}" if name and len(scope.sources) > 1 else name


def _filters(scope: Scope, class_of: Mapping[str, str | None]) -> dict[str, Callable[[SampleState], str | None]]:
    return {
        "source": lambda one: one.sample.source if len(scope.sources) > 1 else None,
        "label": lambda one: (class_of[one.label] or one.label) if one.label else NO_LABEL,
        "person": lambda one: person_of(scope, one),
        "split": lambda one: scope.placements.sides.get(one.sample.id),
        "reason": lambda one: one.reason or KEPT,
        "state": state_of,
    }


def _in_view(scope: Scope, view: Tab, opinions: Opinions) -> list[SampleState]:
    if view == "browse":
        return scope.everything
    if view == "faces":
        return [one for one in scope.everything if one.reason in UNCLEAR_FACE or one.decision.face_xyxy]
    if view == "unlabelled":
        waiting = [one for one in scope.everything if not one.is_confirmed and _can_be_labelled(one)]
        return _in_order(waiting, opinions) + [one for one in waiting if one.sample.id not in opinions]
    return _in_order(scope.everything, opinions)


def _can_be_labelled(one: SampleState) -> bool:
    """A label would not bring in a picture that `collect` or `locate` has rejected."""
    is_rejected = one.reason and one.reason != UNLABELLED and one.sample.original.row["reason"]
    return not is_rejected and one.reason != EXCLUDED


def _in_order(samples: Iterable[SampleState], opinions: Opinions) -> list[SampleState]:
    by_id = {one.sample.id: one for one in samples}
    return [by_id[sample] for sample in opinions if sample in by_id]
