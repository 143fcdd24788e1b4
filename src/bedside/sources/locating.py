"""A source's manifest rows with their faces located."""

import json
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from bedside.core.files import file_digest
from bedside.core.manifest import Row, reportable_groups
from bedside.core.memo import memo_file, remembered
from bedside.core.workspace import Workspace
from bedside.faces import weights
from bedside.faces.geometry import size_of
from bedside.faces.locating import DECODE_SIDE, locate_faces, locate_in_box
from bedside.faces.settings import Locate
from bedside.sources.originals import Original, in_reading_order, memo_keys, originals_of
from bedside.sources.settings import FACE_KINDS, Source


def located_rows(workspace: Workspace, name: str, source: Source, rows: list[Row]) -> list[Mapping[str, Any]]:
    if source.kind not in FACE_KINDS:
        return [*rows]
    usable = [row for row in rows if row["reason"] is None]
    if source.kind == "face-crops" and not source.locate.landmarks:
        found = {row["sample"]: {"box": [0, 0, row["width"], row["height"]], "trusted": False} for row in usable}
    else:
        photos = in_reading_order(originals_of(workspace, {name: source}, usable))
        settings = [
            source.kind,
            source.locate.model_dump(),
            file_digest(weights.landmark_file(source.locate.landmark_model)),
        ]
        keys = memo_keys(photos, __name__, settings)
        results = remembered(
            memo_file(workspace, "locate", name), partial(_locate, source.locate), photos, keys, "locate"
        )
        found = {photo.row["sample"]: _unpack(result) for photo, result in zip(photos, results, strict=True)}
    return [{**row, **found.get(row["sample"], {})} for row in rows]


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


def _unpack(packed: bytes) -> dict[str, Any]:
    """As Python numbers, landmarks would take most of the stage's memory."""
    columns = json.loads(packed)
    return columns | {"landmarks": columns["landmarks"] and np.array(columns["landmarks"], np.float32)}


def _locate(settings: Locate, photo: Original) -> bytes:
    pixels = photo.load(DECODE_SIDE)
    scale = np.divide(photo.size_wh, size_of(pixels))
    if photo.row["kind"] == "photos" and photo.row["box"] is not None:
        scene = locate_in_box(pixels, photo.scene.moved(1 / scale), settings)
    else:
        scene = locate_faces(pixels, photo.row["kind"], settings)
    return json.dumps(scene.moved(scale).columns() | {"reason": scene.reason}).encode()
