"""A COCO detection set: JSON files of images, annotations and categories."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from bedside.core.errors import BedsideError
from bedside.sources.files.finder import Finder
from bedside.sources.files.media import split_named, split_of
from bedside.sources.files.tree import Tree
from bedside.sources.layouts.detections import one_per_face
from bedside.sources.layouts.reader import Box, Entry
from bedside.sources.settings import Kind, Source

KIND: Kind = "photos"
_OPENING_BYTES = 65_536


def recognises(tree: Tree) -> bool:
    return any(_documents(tree))


def entries(tree: Tree, source: Source) -> Iterator[Entry]:
    finder, seen = Finder(tree), set()
    for file in _documents(tree):
        try:
            for picture, faces in _pictures(json.loads(tree.read(file)), file, finder, tree):
                if picture.file not in seen:
                    seen.add(picture.file)
                    yield from one_per_face(picture, faces)
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            cause = f"it lacks {error}" if isinstance(error, KeyError) else "it is not whole, valid COCO JSON"
            raise BedsideError(f"A COCO annotation file cannot be used: {cause}. Export it again.") from None


def _documents(tree: Tree) -> Iterator[str]:
    for match in tree.matches(r"(?!captions_|person_keypoints_)[^/]+\.json"):
        with tree.open(match.string) as file:
            if re.search(rb'"images"\s*:\s*\[|"category_id"\s*:', file.read(_OPENING_BYTES)):
                yield match.string


def _pictures(document: Any, file: str, finder: Finder, tree: Tree) -> Iterator[tuple[Entry, list[Any]]]:
    names = {category["id"]: str(category["name"]) for category in document["categories"]}
    faces = defaultdict(list)
    for annotation in document.get("annotations", ()):
        if not annotation.get("iscrowd"):
            faces[annotation["image_id"]].append((names.get(annotation["category_id"]), _box(annotation.get("bbox"))))
    # instances_train2017.json describes the folder train2017, and splits often reuse file names.
    word = next(filter(split_named, reversed(re.split(r"[/_.-]", file))), "")
    for image in document["images"]:
        path = finder.find(image["file_name"], file)
        if tree.size(path) is None and word:
            path = finder.find(f"{word}/{image['file_name']}", file)
        yield Entry(path, official_split=split_named(word) or split_of(path)), faces[image["id"]]


def _box(xywh: Any) -> Box:
    try:
        left, top, width, height = map(float, xywh)
    except (TypeError, ValueError):
        left = top = width = height = float("nan")
    return left, top, left + width, top + height
