"""A source's manifest rows with the patient's face located."""

import json
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from bedside.core.files import file_digest
from bedside.core.manifest import Row
from bedside.core.memo import memo_file, remembered
from bedside.core.small_cells import reportable_groups
from bedside.core.workspace import Workspace
from bedside.faces import weights
from bedside.faces.geometry import size_of
from bedside.faces.identity import alone, find_patient
from bedside.faces.locator import DECODE_SIDE, find_faces, locate_crop, locate_in_box, scenes_of
from bedside.faces.picture import Picture
from bedside.faces.recognizer import describe
from bedside.faces.scene import AMBIGUOUS, PatientChoice, Scene
from bedside.faces.sightings import Sighting
from bedside.readers.settings import FACE_KINDS, Source
from bedside.sources.labels.store import GivenLabels
from bedside.sources.originals import Original, in_reading_order, memo_keys, originals_of

# Of a face's centre from that of the box that someone chose, as a share of that box's side.
_MAX_OFFSET = 0.3


@dataclass(frozen=True)
class _Faces:
    """Those of one photo. Descriptors identify people, so they go nowhere but the private memo."""

    row: Row
    scenes: list[Scene]
    sightings: list[Sighting]
    """Empty where there is nothing to compare them with."""

    @property
    def owner(self) -> str | None:
        """Whose photos it is compared with. A marked box, or a crop, has settled whose face it is."""
        return None if _is_marked(self.row) or not self.sightings else self.row["subject"] or self.row["clip"]

    def at(self, box_xyxy: list[float]) -> PatientChoice:
        """The face that someone chose. Another detector draws other boxes, and may find only a visitor."""
        corners = np.reshape(box_xyxy, (2, 2))
        centres = np.reshape([scene.box_xyxy for scene in self.scenes], (-1, 2, 2)).mean(axis=1)
        offsets = (np.abs(centres - corners.mean(axis=0)) / np.ptp(corners, axis=0)).max(axis=1)
        return int(offsets.argmin()) if offsets.min(initial=np.inf) < _MAX_OFFSET else AMBIGUOUS

    def columns(self, verdict: PatientChoice) -> dict[str, Any]:
        scene = Scene.chosen(self.scenes, verdict)
        # As Python numbers, landmarks would take most of the stage's memory.
        landmarks = None if scene.landmarks_xy is None else scene.landmarks_xy.astype(np.float32).ravel()
        return scene.columns() | {"landmarks": landmarks, "reason": scene.reason}


def located_rows(workspace: Workspace, name: str, source: Source, rows: list[Row]) -> list[Mapping[str, Any]]:
    if source.kind not in FACE_KINDS:
        return [*rows]
    usable = [row for row in rows if row["reason"] is None]
    if _is_unread(source):
        found = {row["sample"]: {"box": [0, 0, row["width"], row["height"]], "trusted": False} for row in usable}
    else:
        found = {
            each.row["sample"]: each.columns(verdict) for each, verdict in _judged(workspace, name, source, usable)
        }
    return [{**row, **found.get(row["sample"], {})} for row in rows]


def subject_descriptors(workspace: Workspace, name: str, source: Source, rows: list[Row]) -> dict[str, np.ndarray]:
    """The mean for each subject whose face is seen clearly. `rows` are as collected, so that the memo has them."""
    usable = [row for row in rows if row["reason"] is None]
    if source.kind not in FACE_KINDS or _is_unread(source) or not any(_is_named(source, row) for row in usable):
        return {}
    seen = defaultdict(list)
    for faces, verdict in _judged(workspace, name, source, usable):
        if faces.row["subject"] and isinstance(verdict, int) and faces.sightings and faces.sightings[verdict].clear:
            seen[faces.row["subject"]].append(faces.sightings[verdict].descriptor)
    return {subject: np.mean(descriptors, axis=0) for subject, descriptors in seen.items()}


def detection_summary(collected: pd.DataFrame, located: pd.DataFrame) -> dict[str, Any]:
    """The share of readable photos in which a patient was found, overall and by each attribute, such as ethnicity."""
    searched = located[collected["reason"].isna() & (located["kind"] == "photos")]
    if searched.empty:
        return {}
    groups = {name: _rates(searched[members]) for name, members in reportable_groups(searched).items()}
    return {"detection": _rates(searched), "detection_by": groups}


def _rates(rows: pd.DataFrame) -> dict[str, float]:
    found, trusted = rows["reason"].isna().mean(), rows["trusted"].fillna(False).mean()
    return {"photos": len(rows), "found": round(float(found), 4), "trusted": round(float(trusted), 4)}


def _judged(workspace: Workspace, name: str, source: Source, rows: list[Row]) -> list[tuple[_Faces, PatientChoice]]:
    photos = in_reading_order(originals_of(workspace, {name: source}, rows))
    settings = [
        source.kind,
        source.locate.model_dump(),
        file_digest(weights.landmark_file(source.locate.landmark_model)),
    ]
    named = [_is_named(source, photo.row) for photo in photos]
    keys = [f"{key}:{each:d}" for key, each in zip(memo_keys(photos, __name__, settings), named, strict=True)]
    results = remembered(memo_file(workspace, "locate", name), partial(_locate, source), photos, keys, "locate")
    owned = defaultdict(list)
    for photo, packed in zip(photos, results, strict=True):
        faces = _unpack(photo, packed)
        owned[faces.owner].append(faces)
    judged = [(faces, alone(faces.scenes)) for faces in owned.pop(None, [])]
    for group in owned.values():
        judged += zip(group, find_patient([faces.sightings for faces in group]), strict=True)
    given = GivenLabels.for_stage("locate", workspace, name, source)
    chosen = {photo.row["sample"]: given.about(photo.link["sha256"]).face_xyxy for photo in photos}
    return [
        (faces, faces.at(box) if (box := chosen[faces.row["sample"]]) and not _is_marked(faces.row) else verdict)
        for faces, verdict in judged
    ]


def _is_unread(source: Source) -> bool:
    return source.kind == "face-crops" and not source.locate.landmarks


def _is_marked(row: Row) -> bool:
    return row["kind"] == "face-crops" or row["box"] is not None


def _is_named(source: Source, row: Row) -> bool:
    """The recognizer cannot tell one drawn face from another."""
    return not source.phantom and bool(row["subject"] or (row["clip"] and not _is_marked(row)))


def _locate(source: Source, photo: Original) -> bytes:
    pixels, is_named = photo.load(DECODE_SIDE), _is_named(source, photo.row)
    scale = np.divide(photo.size_wh, size_of(pixels))
    if _is_marked(photo.row):
        is_crop, given = photo.row["kind"] == "face-crops", photo.scene.moved(1 / scale)
        scenes = [locate_crop(pixels, source.locate) if is_crop else locate_in_box(pixels, given, source.locate)]
        descriptors = [describe(Picture(pixels, scenes[0]))] if is_named else []
    else:
        faces = find_faces(pixels, source.locate)
        scenes = scenes_of(faces, size_of(pixels))
        descriptors = [Sighting.of(pixels, face).descriptor for face in faces if is_named]
    found = {"scenes": [scene.moved(scale).columns() for scene in scenes]}
    return json.dumps(found | {"descriptors": [each.astype(float).round(5).tolist() for each in descriptors]}).encode()


def _unpack(photo: Original, packed: bytes) -> _Faces:
    stored, link = json.loads(packed), photo.link
    scenes = list(map(Scene.from_row, stored["scenes"]))
    video, seconds = link["container"] and link["file"], (link["part"] or 0) / photo.source.frames_per_second
    sightings = [
        Sighting(np.array(descriptor, np.float32), scene.trusted, np.asarray(scene.box_xyxy), video, seconds)
        for descriptor, scene in zip(stored["descriptors"], scenes, strict=False)
    ]
    return _Faces(photo.row, scenes, sightings)
