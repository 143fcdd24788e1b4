"""A YOLO detection set: class names in data.yaml or classes.txt, and a text file of boxes for each image."""

import posixpath
import re
from collections.abc import Iterator
from typing import Any

from ruamel.yaml import YAML, YAMLError

from bedside.core.errors import BedsideError, Rejected
from bedside.sources.files.media import media_files, split_of
from bedside.sources.files.tree import Tree
from bedside.sources.layouts.detections import DAMAGED, one_per_face
from bedside.sources.layouts.reader import Box, Entry
from bedside.sources.settings import Kind, Source

KIND: Kind = "photos"


def recognises(tree: Tree) -> bool:
    if not tree.matches(r"labels/.+\.txt|classes\.txt|[^/]+\.names"):
        return False
    return any(_boxes_file(tree, image) for image in media_files(tree))


def entries(tree: Tree, source: Source) -> Iterator[Entry]:
    described = _description(tree)
    listed = described["names"]
    names = {str(key): str(name) for key, name in (listed.items() if isinstance(listed, dict) else enumerate(listed))}
    for image in media_files(tree):
        picture = Entry(image, official_split=split_of(image), boxes_are_relative=True)
        file = _boxes_file(tree, image)
        try:
            lines = [line.split() for line in tree.text(file).splitlines() if line.strip()] if file else []
            faces = [(names.get(words[0].removesuffix(".0")), _box(words[1:], described)) for words in lines]
        except (ValueError, Rejected):
            yield Entry(image, reason=DAMAGED)
        else:
            yield from one_per_face(picture, faces)


def _boxes_file(tree: Tree, image: str) -> str | None:
    beside = posixpath.splitext(image)[0] + ".txt"
    apart = re.sub(r"^(.*/)?images/", r"\1labels/", beside)
    return next((file for file in (apart, beside) if tree.size(file) is not None), None)


def _description(tree: Tree) -> dict[str, Any]:
    for match in tree.matches(r"[^/]+\.ya?ml"):
        try:
            described = YAML(typ="safe").load(tree.text(match.string))
        except YAMLError:
            raise BedsideError("The YOLO set's YAML file has a syntax error. Fix it.") from None
        if isinstance(described, dict) and isinstance(described.get("names"), list | dict):
            return described
    for match in tree.matches(r"classes\.txt|[^/]+\.names"):
        return {"names": [name for name in tree.text(match.string).splitlines() if name.strip()]}
    raise BedsideError("The YOLO set does not name its classes. Add a data.yaml with `names`, or a classes.txt.")


def _box(words: list[str], described: dict[str, Any]) -> Box:
    """From a centre and size, which keypoints or a score may follow, or from a polygon. Raises ValueError."""
    numbers = [float(word) for word in words]
    if len(numbers) >= 6 and "kpt_shape" not in described:
        return min(numbers[::2]), min(numbers[1::2]), max(numbers[::2]), max(numbers[1::2])
    x, y, width, height = numbers[:4]
    if max(x, y, width, height) > 1.01:
        raise ValueError("pixels, where YOLO has shares of the image")
    return x - width / 2, y - height / 2, x + width / 2, y + height / 2
