"""A COCO detection set: JSON files of images, annotations and categories."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import PurePosixPath
from typing import Any

from bedside.core.errors import BedsideError
from bedside.media.tree import Tree
from bedside.readers.boxes import LabelledBox, float_or_nan, from_xywh, is_confidence, one_per_face, stated_size
from bedside.readers.entry import Entry
from bedside.readers.files import first_split, split_named, split_of, unlisted
from bedside.readers.finder import Finder
from bedside.readers.settings import Kind, Source

KIND: Kind = "photos"


def recognises(tree: Tree) -> bool:
    return any(_documents(tree))


def own_files(tree: Tree) -> list[str]:
    return [*_documents(tree), *tree.named(r"(captions|person_keypoints)_\w+\.json")]


def entries(tree: Tree, source: Source) -> Iterator[Entry]:
    finder, mentions = Finder(tree), defaultdict(list)
    for file in _documents(tree):
        try:
            document = json.loads(tree.read(file))
            # A bare list holds a detector's results, which name no files.
            for picture, faces in () if isinstance(document, list) else _pictures(document, file, finder, tree):
                mentions[picture.file].append((picture, faces))
        except json.JSONDecodeError as error:
            raise BedsideError(f"A COCO file is not valid JSON at line {error.lineno}. Export it again.") from None
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            cause = f"it lacks {error}" if isinstance(error, KeyError) else "it is not whole, valid COCO JSON"
            raise BedsideError(f"A COCO annotation file cannot be used: {cause}. Export it again.") from None
    if not mentions and recognises(tree):
        raise BedsideError(
            "No COCO file lists a picture under `images`; a detector's results do not. Add the set's annotation file."
        )
    for said in mentions.values():
        # A person's boxes come before a detector's, and any before none.
        picture, faces = min(said, key=lambda one: (any(face.is_predicted for face in one[1]), not one[1]))
        split = first_split(one.official_split for one, _ in said)
        yield from one_per_face(replace(picture, official_split=split), faces)
    yield from unlisted(tree, mentions)


def _documents(tree: Tree) -> Iterator[str]:
    files = tree.named(r"(?!captions_|person_keypoints_)[^/]+\.json")
    return (file for file in files if re.search(r'"images"\s*:\s*\[|"category_id"\s*:', tree.head(file, 2**16)))


def _pictures(document: Any, file: str, finder: Finder, tree: Tree) -> Iterator[tuple[Entry, list[LabelledBox]]]:
    names = {str(one["id"]): str(one["name"]) for one in document["categories"] if one["name"] is not None}
    faces = defaultdict(list)
    for one in document.get("annotations", ()):
        if float_or_nan(one.get("iscrowd")) != 1:
            is_predicted = is_confidence(float_or_nan(one.get("score", one.get("confidence"))))
            label = names.get(str(one["category_id"]))
            faces[str(one["image_id"])].append(LabelledBox(label, from_xywh(one.get("bbox")), is_predicted))
    stem, word = PurePosixPath(file).stem.lower(), _split_word(file)
    folder = next(filter(finder.has_folder, (stem.removeprefix("instances_"), word.lower())), None)
    for image in document["images"]:
        name = image["file_name"]
        path = finder.find(name, file)
        # instances_NAME.json describes the folder NAME, and subsets often reuse the names of files.
        is_anothers = stem == f"instances_{folder}" and "/" not in name and f"/{folder}/" not in f"/{path.lower()}"
        if folder and (is_anothers or tree.size(path) is None):
            path = finder.find(f"{folder}/{name}", file)
        split = split_named(_split_word(stem)) or split_of(path) or split_named(word)
        size = stated_size(float_or_nan(image.get("width")), float_or_nan(image.get("height")))
        yield Entry(path, official_split=split, annotated_size=size), faces[str(image["id"])]


def _split_word(path: str) -> str:
    return next(filter(split_named, reversed(re.split(r"[/_. -]", path))), "")
