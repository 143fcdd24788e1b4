"""RAF-DB's basic emotions (Li et al. 2017), as its authors distribute it or as Kaggle repacks it."""

import re
from collections.abc import Iterator

from bedside.core.errors import BedsideError, Rejected
from bedside.media.tree import Tree
from bedside.readers.entry import Box, Entry
from bedside.readers.files import named_like, strays
from bedside.readers.settings import Kind, Source

KIND: Kind = "face-crops"
_LABELS = dict(zip("1234567", ("surprise", "fear", "disgust", "happiness", "sadness", "anger", "neutral"), strict=True))
_LISTING = r"list_patition_label\.txt"
_KAGGLE = r"(dataset/)?(train|test)/([1-7])/((?:train|test)_\d+_aligned)?[^/]+"


def recognises(tree: Tree) -> bool:
    return bool(_basic(tree, _LISTING)) or _is_repacked(tree)


def own_files(tree: Tree) -> list[str]:
    return tree.named(rf"{_LISTING}|(train|test)_\d+_\w+\.txt|distribution_\w+\.txt")


def entries(tree: Tree, source: Source) -> Iterator[Entry]:
    if (lists := _basic(tree, _LISTING)) and not _is_repacked(tree):
        yield from _official(tree, lists[0].string, source)
        return
    yield from strays(tree, _KAGGLE)
    for match in tree.matches(_KAGGLE):
        yield Entry(match.string, _LABELS[match[3]], official_split=match[2].lower())


def _is_repacked(tree: Tree) -> bool:
    """Numbered folders alone are not enough, because other sets number their classes differently."""
    found = tree.matches(_KAGGLE)
    telling = any(match[4] for match in found) or {match[3] for match in found if match[1]} == set(_LABELS)
    return telling and named_like(tree, _KAGGLE)


def _official(tree: Tree, listing: str, source: Source) -> Iterator[Entry]:
    aligned, original, box_files = (
        {match[1].lower(): match.string for match in _basic(tree, rf"((?:train|test)_\d+){ending}")}
        for ending in (r"_aligned\.jpg", r"\.jpg", r"_boundingbox\.txt")
    )
    images = (aligned or original) if source.kind == "face-crops" else (original or aligned)
    if not images:
        raise BedsideError("RAF-DB's list of labels is here but its images are not. Unpack Image/aligned.zip in place.")
    for line in filter(str.strip, tree.text(listing).lower().splitlines()):
        name, number = (*line.split(), "")[:2]
        stem = name.removesuffix(".jpg").removesuffix("_aligned")
        yield Entry(
            images.get(stem, name),
            _LABELS.get(number),
            official_split="test" if stem.startswith("test") else "train",
            box=_box(tree, box_files[stem]) if images is original and stem in box_files else None,
            reason=None if number in _LABELS else "unknown label number",
        )


def _basic(tree: Tree, pattern: str) -> list[re.Match[str]]:
    # The compound-emotion set reuses the file names, with other meanings for the numbers.
    return [match for match in tree.matches(pattern) if not re.search(r"(?i)(^|/)compound/", match.string)]


def _box(tree: Tree, file: str) -> Box | None:
    try:
        left, top, right, bottom = map(float, tree.text(file).split())
    except (ValueError, Rejected):
        return None
    return left, top, right, bottom
