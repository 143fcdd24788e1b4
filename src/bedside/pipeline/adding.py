"""The entries that `bedside add` writes into params.yaml for a new source."""

from collections.abc import Mapping
from typing import Any

from ruamel.yaml import YAML, CommentedMap

from bedside.core.errors import BedsideError
from bedside.core.settings import read_yaml
from bedside.core.workspace import Workspace
from bedside.pipeline.editing import append_entry, as_text, set_key
from bedside.pipeline.params import validate
from bedside.sources.survey import Survey

_IMAGES_AN_EPOCH = 5_000
_IMAGES_A_RUN = 200_000


def starter_entries(name: str, found: Survey, settings: dict[str, Any]) -> dict[str, CommentedMap]:
    """By section. The settings suit a CPU; the papers' own are each model's defaults."""
    source = {"kind": found.kind, "format": found.format, **settings}
    if found.is_anonymous_benchmark:
        source["one_photo_per_person"] = True
    return {"sources": _block(**source), "datasets": _dataset(name, found), "experiments": _experiment(name, found)}


def params_text(workspace: Workspace, name: str, entries: Mapping[str, CommentedMap], people: Mapping[str, str]) -> str:
    """params.yaml with these entries added under `name`, and these sources' `people` set. Nothing is written."""
    document = read_yaml(workspace.params_file, keep_comments=True)
    expected = validate(read_yaml(workspace.params_file)).sources
    for section, entry in entries.items():
        append_entry(document, section, name, entry)
    for source, word in people.items():
        set_key(document["sources"], source, "people", word)
    text = as_text(document)
    for source, written in validate(YAML(typ="safe").load(text)).sources.items():
        if source in expected.keys() - people.keys() and written != expected[source]:
            raise BedsideError(f"sources.{source} takes its keys from a YAML anchor. Write them out, then add again.")
    return text


def _dataset(name: str, found: Survey) -> CommentedMap:
    entry = _block(sources=[name])
    splits = {one.official_split for one in found.kept}
    # With subject ids, the grouped protocol is the one that keeps each person on one side.
    if "train" in splits and splits & {"val", "test"} and not found.subjects:
        entry["split"] = {"protocol": "official"}
    if found.kind != "frames":
        entry["anonymize"] = {"size": 96 if found.kind == "face-crops" else 320}
        entry["augment"] = _block(factor=_factor(found))
        entry["augment"].yaml_add_eol_comment("training images for each original", "factor")
    return entry


def _factor(found: Survey) -> int:
    return max(1, min(10, _IMAGES_AN_EPOCH // len(found.kept)))


def _experiment(name: str, found: Survey) -> CommentedMap:
    """The settings of the london and fer2013 studies, with fewer epochs for a large set."""
    if found.kind == "posture-photos":
        return _block(dataset=name, model="posture-cnn")
    if found.kind == "frames":
        entry = _block(dataset=name, model="posture-cnn", open_set={})
        entry.yaml_add_eol_comment("lets `bedside predict` answer unknown", "open_set")
        return entry
    epochs = max(2, min(12, _IMAGES_A_RUN // (_factor(found) * len(found.kept))))
    train = _block(epochs=epochs, optimizer="adamw", weight_decay=0.05)
    if found.kind == "photos":
        train.update(image_size=64, batch_size=32, learning_rate=0.003, class_weight=4, jitter=0.08)
        return _block(dataset=name, model="safe-yolo", options={"face_window": 1.3, "high_pass": 2.5}, train=train)
    train.update(batch_size=64, learning_rate=0.001)
    return _block(dataset=name, model="eau-cnn", options={"crop_scale": 0.2, "jitter": 0.04}, train=train)


def _block(**keys: Any) -> CommentedMap:
    """Written a key a line."""
    entry = CommentedMap(keys)
    entry.fa.set_block_style()
    return entry
