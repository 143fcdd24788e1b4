"""All that the page shows of one sample, apart from its pixels."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bedside.review.opinions import Opinion, Opinions
from bedside.review.queues import person_of, state_of
from bedside.review.samples import Sample
from bedside.review.scope import UNCLEAR_FACE, Scope


@dataclass(frozen=True)
class Geometry:
    """In pixels of the upright original."""

    size_wh: tuple[int, int]
    patient_xyxy: list[float] | None
    landmarks_xy: list[list[float]]
    trusted: bool
    choices_xyxy: list[list[float]]
    """The faces to choose the patient's from, if there is a choice."""


@dataclass(frozen=True)
class Card:
    id: str
    version: str
    """A change must name it."""
    kind: str
    file: str
    part: int | None
    is_in_clip: bool
    person: str | None
    split: str | None
    reason: str | None
    label: str | None
    is_confirmed: bool
    source_label: str | None
    state: str
    is_excluded: bool
    has_chosen_face: bool
    geometry: Geometry | None
    """None for a file that could not be read."""
    stored: int
    """How many pictures of it the shards can show."""
    opinion: Opinion | None


def cards(scope: Scope, ids: Sequence[str], opinions: Opinions) -> list[Card]:
    """Of those that may still be shown."""
    samples = list(filter(None, map(scope.find, ids)))
    # The frames of a recording share a version, which takes long to work out.
    versions = {key: scope.version(one) for key, one in {one.clip or one.id: one for one in samples}.items()}
    return [_card(scope, one, versions[one.clip or one.id], opinions.get(one.id)) for one in samples]


def _card(scope: Scope, sample: Sample, version: str, opinion: Opinion | None) -> Card:
    one, row, link = scope.standing(sample), sample.original.row, sample.original.link
    return Card(
        id=sample.id,
        version=version,
        kind=row["kind"],
        file=link["file"],
        part=link["part"],
        is_in_clip=bool(row["clip"]),
        person=person_of(scope, one),
        split=scope.placements.sides.get(sample.id),
        reason=one.reason,
        label=one.label,
        is_confirmed=one.is_confirmed,
        source_label=sample.listed.label,
        state=state_of(one),
        is_excluded=one.decision.excluded,
        has_chosen_face=bool(one.decision.face_xyxy),
        geometry=_geometry(sample, one.decision.face_xyxy) if sample.sha256 else None,
        # A stored frame is the one that is shown already.
        stored=0 if row["kind"] == "frames" else len(scope.placements.stored.get(sample.id, ())),
        opinion=opinion,
    )


def _geometry(sample: Sample, chosen_xyxy: list[float] | None) -> Geometry:
    original, faces = sample.original, sample.faces_xyxy
    scene, box = original.scene, original.row["box"]
    located = None if box is None or original.row["kind"] != "photos" else list(box)
    # Until the next run, the landmarks are those of the face that was taken before.
    points = scene.landmarks_xy if chosen_xyxy in (None, located) else None
    has_choice = len(faces) > 1 or original.row["reason"] in UNCLEAR_FACE or chosen_xyxy
    landmarks = [] if points is None else np.round(points, 1).tolist()
    return Geometry(original.size_wh, chosen_xyxy or located, landmarks, scene.trusted, faces if has_choice else [])
