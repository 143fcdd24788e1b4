"""Accepting, correcting and excluding samples, choosing the patient's face, and undoing any of it."""

from collections import Counter
from dataclasses import replace
from typing import Literal
from uuid import uuid4

from pydantic import BaseModel, Field

from bedside.core.errors import BedsideError
from bedside.readers.entry import Entry
from bedside.readers.typos import likely_typos
from bedside.readers.vocabulary import HUMAN_LABELLED, tidy
from bedside.review.samples import Sample
from bedside.review.scope import Scope
from bedside.sources.labels.store import LabelDecision, has_human_label


class Change(BaseModel):
    sample: str
    version: str
    """The card's. If the sample has changed since that was drawn, the change is refused."""
    action: Literal["label", "exclude", "revert", "face"]
    """To accept a label is to give it again."""
    label: str = Field("", max_length=200)
    face: int | None = None
    """A position in `Sample.faces_xyxy`. None takes the choice back."""
    whole_clip: bool = False
    """Apply it to every frame of the sample's recording or video."""


class Receipt(BaseModel):
    """A change that has been stored, and what it replaced."""

    change: str = Field(default_factory=lambda: uuid4().hex)
    """What `Session.undo` takes. Each tab keeps its own."""
    sample: str
    scope: str
    decisions: dict[str, tuple[LabelDecision, LabelDecision]] = Field(exclude=True)
    """Before and after, by the picture's SHA-256."""
    reached: list[str]
    """The samples that it applied to."""
    is_new_class: bool
    reason: str | None
    """Why the sample is rejected, now that it is changed."""


def carry_out(scope: Scope, change: Change, prompted: bool) -> Receipt:
    """`prompted` says that a model pointed at the sample."""
    sample = scope.sample(change.sample)
    chosen = scope.recording(sample) if change.whole_clip and change.action != "face" else [sample]
    # A decision follows the content, so it reaches every copy.
    pictures: dict[str, list[Sample]] = {one.sha256: [] for one in chosen if one.sha256}
    for one in scope.sources[sample.source].values():
        pictures.get(one.sha256 or "", []).append(one)
    if not pictures:
        whole = " To change its whole recording, press W first." * bool(sample.clip and not change.whole_clip)
        raise BedsideError(f"This sample could not be read, so there is nothing to change.{whole}")
    if change.action == "label":
        _refuse_slip(scope, change.label)
    if change.action == "face" and change.face not in (None, *range(len(sample.faces_xyxy))):
        raise BedsideError("No such face was found in this picture. Choose one of the numbered boxes.")
    is_new_class = change.action == "label" and _adds_class(scope, tidy(change.label))
    given, decisions = scope.given[sample.source], {}
    with given.editing():
        if scope.version(sample) != change.version:
            raise BedsideError("Another tab or an import has changed this since it came up. Look again, then decide.")
        # Labelling a recording from a frame that is in use leaves its excluded frames out.
        brings_back = given.about(sample.sha256).excluded
        for sha256, samples in pictures.items():
            before, copies = given.about(sha256), [one.listed for one in samples]
            match change.action:
                case "label":
                    kept = replace(before, excluded=False, exclusion_prompted=False) if brings_back else before
                    after = _labelled(kept, copies, tidy(change.label), prompted)
                case "exclude":
                    after = before if before.excluded else replace(before, excluded=True, exclusion_prompted=prompted)
                case "face":
                    after = replace(before, face_xyxy=None if change.face is None else sample.faces_xyxy[change.face])
                case "revert":
                    after = _reverted(before, copies, prompted)
            decisions[sha256] = before, after
            given.decide(sha256, after)
    reached = dict.fromkeys(one.id for samples in (chosen, *pictures.values()) for one in samples)
    return Receipt(
        sample=sample.id,
        scope=scope.name,
        decisions=decisions,
        reached=list(reached),
        is_new_class=is_new_class,
        reason=scope.standing(sample).reason,
    )


def undo(scope: Scope, receipt: Receipt) -> None:
    given = scope.given[scope.sample(receipt.sample).source]
    with given.editing():
        if any(given.about(sha256) != after for sha256, (_, after) in receipt.decisions.items()):
            raise BedsideError("An import or another review has changed that picture since, so it was left as it is.")
        for sha256, (before, _) in receipt.decisions.items():
            given.decide(sha256, before)


def _labelled(before: LabelDecision, copies: list[Entry], label: str | None, prompted: bool) -> LabelDecision:
    now = list(map(before.applied_to, copies))
    # A first label has had no second look, so it can still come up among the suspects.
    after = replace(before, accepted=label if any(map(has_human_label, now)) else None)
    if _all_have(now, label):
        return after
    if before.label_prompted and _all_have(copies, label):
        return replace(after, label=None, origin=None, label_prompted=False)
    confirms_a_model = any(one.label == label and not has_human_label(one) for one in now)
    prompted = prompted or before.label_prompted or confirms_a_model
    return replace(after, label=label, origin=HUMAN_LABELLED, label_prompted=prompted)


def _reverted(before: LabelDecision, copies: list[Entry], prompted: bool) -> LabelDecision:
    """Taking a person's own label back at a model's prompting is a correction like any other."""
    bare = LabelDecision(attributes=before.attributes, face_xyxy=before.face_xyxy)
    if before.label is None:
        return replace(bare, label_prompted=before.label_prompted)
    was_own = before.origin == HUMAN_LABELLED and not before.label_prompted
    return replace(bare, label_prompted=prompted and was_own and not _all_have(copies, before.label))


def _all_have(entries: list[Entry], label: str | None) -> bool:
    return all(one.label == label and has_human_label(one) for one in entries)


def _refuse_slip(scope: Scope, typed: str) -> None:
    """A mistyped label would stop the next run."""
    if not (label := tidy(typed)):
        raise BedsideError("Type a label, or choose one by its number.")
    mapped = scope.dataset.settings.labels.map if scope.dataset else {}
    if label in map(tidy, mapped) or any(one.listed.label == label for one in scope.samples):
        return
    present = Counter(one.label for one in scope.everything if one.label)
    if label not in present and (meant := likely_typos(present + Counter([label])).get(label)):
        raise BedsideError(
            f"'{label}' looks like a mistyped '{meant}', so nothing was changed. Type it again. If it is a class of "
            "its own, map it to itself under the dataset's `labels.map`, and review that dataset."
        )


def _adds_class(scope: Scope, label: str | None) -> bool:
    """Until there are two, every class is new, and nobody needs telling."""
    present = {one.label for one in scope.everything if one.is_confirmed}
    if not label or label in present or len(present) < 2:
        return False
    class_of = scope.classes([*present, label])
    return class_of[label] not in {None, *(class_of[str(one)] for one in present)}
