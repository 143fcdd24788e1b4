"""Accepting, correcting and excluding samples, choosing the patient's face, and undoing any of it."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Literal

from pydantic import BaseModel, Field

from bedside.core.errors import BedsideError
from bedside.review.samples import Sample
from bedside.review.scope import Scope
from bedside.sources.labelling.store import UNDECIDED, Decision, has_human_label
from bedside.sources.typos import likely_typos
from bedside.sources.vocabulary import HUMAN_LABELLED, tidy


class Change(BaseModel):
    sample: str
    action: Literal["label", "exclude", "face", "revert"]
    """To accept a label is to give it again."""
    label: str = Field("", max_length=200)
    face: int = 0
    """A position in `Sample.faces_xyxy`."""
    whole_clip: bool = False
    """Apply it to every frame of the sample's recording or video."""


@dataclass(frozen=True)
class Done:
    """A change that has been stored, and what it replaced."""

    scope: str
    sample: str
    source: str
    decisions: dict[str, tuple[Decision, Decision]]
    """Before and after, by the picture's SHA-256."""


def carry_out(scope: Scope, change: Change, prompted: bool) -> Done:
    """`prompted` says that a model pointed at the sample."""
    sample = scope.sample(change.sample)
    if not sample.sha256:
        raise BedsideError("This file was never read, so there is nothing to change. Its reason says why.")
    if change.action == "label":
        _refuse_slip(scope, change.label)
    given, decisions = scope.given[sample.source], {}
    with given.editing():
        for one in _clip_of(scope, sample) if change.whole_clip and change.action != "face" else [sample]:
            if one.sha256 and one.sha256 not in decisions:
                before = given.about(one.sha256)
                decisions[one.sha256] = before, (after := _changed(before, one, change, prompted))
                given.decide(one.sha256, after)
    return Done(scope.name, sample.id, sample.source, decisions)


def undo(scope: Scope, done: Done) -> None:
    given = scope.given[scope.sample(done.sample).source]
    with given.editing():
        if any(given.about(sha256) != after for sha256, (_, after) in done.decisions.items()):
            raise BedsideError("An import or another review has changed that picture since, so it was left as it is.")
        for sha256, (before, _) in done.decisions.items():
            given.decide(sha256, before)


def _changed(before: Decision, sample: Sample, change: Change, prompted: bool) -> Decision:
    if change.action == "revert":
        return UNDECIDED
    if change.action == "exclude":
        return before if before.excluded else replace(before, excluded=True, exclusion_prompted=prompted)
    if change.action == "face":
        if change.face not in range(len(sample.faces_xyxy)):
            raise BedsideError("No such face was found in this picture. Choose one of the numbered boxes.")
        return replace(before, face_xyxy=sample.faces_xyxy[change.face])
    label, now = tidy(change.label), before.applied_to(sample.listed)
    # A first label has had no second look, so it can still come up among the suspects.
    after = replace(before, accepted=label if has_human_label(now) else None, excluded=False, exclusion_prompted=False)
    if label == now.label and has_human_label(now):
        return after
    if before.label_prompted and label == sample.listed.label and has_human_label(sample.listed):
        return replace(after, label=None, origin=None, label_prompted=False)
    # The same label as before can only be a model's, which is now confirmed.
    prompted = prompted or before.label_prompted or label == now.label
    return replace(after, label=label, origin=HUMAN_LABELLED, label_prompted=prompted)


def _clip_of(scope: Scope, sample: Sample) -> list[Sample]:
    clip = sample.original.row["clip"]
    return (
        [one for one in scope.sources[sample.source].values() if one.original.row["clip"] == clip] if clip else [sample]
    )


def _refuse_slip(scope: Scope, typed: str) -> None:
    """A mistyped label would stop the next run."""
    if not (label := tidy(typed)):
        raise BedsideError("Type a label, or choose one by its number.")
    if any(one.listed.label == label for samples in scope.sources.values() for one in samples.values()):
        return
    present = Counter(one.label for one in scope.everything if one.label)
    if label not in present and (meant := likely_typos(present + Counter([label])).get(label)):
        raise BedsideError(f"'{label}' looks like a mistyped '{meant}', so nothing was changed. Type it again.")
