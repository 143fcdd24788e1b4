"""A source's manifest rows with their faces located."""

import json
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from bedside.config.locate import Locate
from bedside.config.params import Params
from bedside.config.source import FACE_KINDS
from bedside.config.workspace import Workspace
from bedside.dataset.attributes import reportable_groups
from bedside.files import file_digest
from bedside.privacy import weights
from bedside.privacy.geometry import size_of
from bedside.privacy.locating import DECODE_SIDE, locate_faces, locate_in_box
from bedside.privacy.memo import memo_file, memo_keys, remembered
from bedside.privacy.photo import Photo, photos_of


def located_rows(workspace: Workspace, params: Params, name: str, rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
    source = params.sources[name]
    if source.kind not in FACE_KINDS:
        return rows
    usable = [row for row in rows if row["reason"] is None]
    if source.kind == "face-crops" and not source.locate.landmarks:
        found = {row["sample"]: {"box": [0, 0, row["width"], row["height"]], "trusted": False} for row in usable}
    else:
        photos = photos_of(workspace, params, [name], usable, reorder=True)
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
    return [row | found.get(row["sample"], {}) for row in rows]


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


def _locate(settings: Locate, photo: Photo) -> bytes:
    pixels = photo.handle.load(DECODE_SIDE)
    scale = np.divide(photo.size_wh, size_of(pixels))
    if photo.row["kind"] == "photos" and photo.row["box"] is not None:
        scene = locate_in_box(pixels, photo.scene.moved(1 / scale), settings)
    else:
        scene = locate_faces(pixels, photo.row["kind"], settings)
    return json.dumps(scene.moved(scale).columns() | {"reason": scene.reason}).encode()
