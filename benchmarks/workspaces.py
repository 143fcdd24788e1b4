"""Throwaway workspaces, and their datasets in the forms that peers want."""

import json
from pathlib import Path
from typing import Any

from bedside.core import manifest
from bedside.dataset.samples import Samples
from bedside.dataset.settings import Split
from bedside.dataset.split.partitions import partitions
from bedside.pipeline.studies.catalog import create_workspace
from bedside.sources.phantoms.faces import EXPRESSIONS
from measuring import run

CLASSES = sorted(EXPRESSIONS)


def faces_workspace(root: Path, source: dict[str, Any], dataset: dict[str, Any]) -> None:
    """With one source and one dataset, both named `faces`, and no audit."""
    unaudited = {"sources": ["faces"], "audit": {"max_people": 0, "max_expression_photos": 0}}
    params = {"sources": {"faces": source | {"public": True}}, "datasets": {"faces": unaudited | dataset}}
    create_workspace(root, "empty").params_file.write_text(json.dumps({"version": 1, **params, "experiments": {}}))


def phantom_sides(root: Path, subjects: int, size: int) -> dict[str, Samples]:
    """Unblurred phantoms, which a network can learn in a few epochs, augmented ten times."""
    split, source = {"val": 0.1, "test": 0.4}, {"phantom": {"subjects": subjects, "samples_per_class": 1}}
    faces_workspace(root, source, {"split": split, "anonymize": {"method": "none", "size": size}})
    run("dvc", "repro", "filter@faces", folder=root)
    folder = root / "data" / "datasets" / "faces"
    part = next(partitions(manifest.read(folder / "filter"), Split(**split)))
    return {side: Samples(folder, getattr(part, side)) for side in ("train", "val", "test")}
