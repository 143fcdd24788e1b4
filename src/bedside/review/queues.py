"""What the page is told: the samples that each view lists under its filters, and a card for each."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel

from bedside.readers.vocabulary import EXCLUDED, UNLABELLED
from bedside.review.opinions import Opinion, Opinions
from bedside.review.proposals import ClassOf
from bedside.review.samples import Sample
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


def queue(scope: Scope, query: Query, opinions: Opinions, class_of: ClassOf) -> Queue:
    in_view, text = _in_view(scope, query.view, opinions), query.file.casefold()
    found = [one for one in in_view if text in one.sample.link["file"].casefold()]
    values: dict[str, list[str | None]] = {
        "source": [one.sample.source if len(scope.sources) > 1 else None for one in found],
        "label": [(class_of[one.label] or one.label) if one.label else NO_LABEL for one in found],
        "person": [scope.person(one.sample) for one in found],
        "split": [scope.placements.sides.get(one.sample.id) for one in found],
        "reason": [one.reason or KEPT for one in found],
        "state": [one.state for one in found],
    }
    masks = {name: np.array(values[name], object) == chosen for name in values if (chosen := getattr(query, name))}

    def passing(but: str = "") -> np.ndarray:
        return np.all([np.ones(len(found), bool), *(mask for name, mask in masks.items() if name != but)], axis=0)

    counts = {name: Counter(filter(None, compress(values[name], passing(but=name)))) for name in values}
    filters = {name: sorted(counted.most_common(_MAX_CHOICES)) for name, counted in counts.items()}
    return Queue([one.sample.id for one in compress(found, passing())], filters, len(in_view))


def _in_view(scope: Scope, view: Tab, opinions: Opinions) -> list[SampleState]:
    if view == "browse":
        return scope.everything
    if view == "faces":
        return [one for one in scope.everything if one.reason in UNCLEAR_FACE or one.decision.face_xyxy]
    if view == "unlabelled":
        listed = [one for one in scope.everything if not one.is_confirmed and _can_be_labelled(one)]
    else:
        listed = [one for one in scope.everything if one.sample.id in opinions]
    places = {sample: place for place, sample in enumerate(opinions)}
    return sorted(listed, key=lambda one: places.get(one.sample.id, len(places)))


def _can_be_labelled(one: SampleState) -> bool:
    """A label would not bring in a picture that `collect` or `locate` has rejected."""
    is_rejected = one.reason and one.reason != UNLABELLED and one.sample.row["reason"]
    return not is_rejected and one.reason != EXCLUDED


def cards(scope: Scope, ids: Sequence[str], opinions: Opinions) -> list[dict[str, Any]]:
    """All that the page shows of each sample, apart from its pixels. Only of those that may still be shown."""
    samples = list(filter(None, map(scope.find, ids)))
    # The frames of a recording share a version, which takes long to work out.
    versions = {key: scope.version(one) for key, one in {one.clip or one.id: one for one in samples}.items()}
    return [_card(scope, one, versions[one.clip or one.id], opinions.get(one.id)) for one in samples]


def _card(scope: Scope, sample: Sample, version: str, opinion: Opinion | None) -> dict[str, Any]:
    one = scope.standing(sample)
    return {
        "id": sample.id,
        "version": version,  # A change must name it.
        "kind": sample.row["kind"],
        "file": sample.link["file"],
        "part": sample.link["part"],
        "is_in_clip": bool(sample.clip),
        "person": scope.person(sample),
        "split": scope.placements.sides.get(sample.id),
        "reason": one.reason,
        "label": one.label,
        "is_confirmed": one.is_confirmed,
        "source_label": sample.listed.label,
        "state": one.state,
        "is_excluded": one.decision.excluded,
        "has_chosen_face": bool(one.decision.face_xyxy),
        "geometry": _geometry(sample, one.decision.face_xyxy) if sample.sha256 else None,
        # How many pictures of it the shards can show. A stored frame is the one that is shown already.
        "stored": 0 if sample.row["kind"] == "frames" else len(scope.placements.stored.get(sample.id, ())),
        "opinion": opinion,
    }


def _geometry(sample: Sample, chosen_xyxy: list[float] | None) -> dict[str, Any]:
    """In pixels of the upright original."""
    scene, box, faces = sample.original.scene, sample.row["box"], sample.faces_xyxy
    located = None if box is None or sample.row["kind"] != "photos" else list(box)
    # Until the next run, the landmarks are those of the face that was taken before.
    points = scene.landmarks_xy if chosen_xyxy in (None, located) else None
    has_choice = len(faces) > 1 or sample.row["reason"] in UNCLEAR_FACE or chosen_xyxy
    return {
        "size_wh": sample.original.size_wh,
        "patient_xyxy": chosen_xyxy or located,
        "landmarks_xy": [] if points is None else np.round(points, 1).tolist(),
        "trusted": scene.trusted,
        "choices_xyxy": faces if has_choice else [],
    }
