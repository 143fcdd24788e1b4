"""Which files of a source are meant as samples, what opens them, and which split their folders name."""

import re
from collections.abc import Iterator

from bedside.sources.files.tree import Tree
from bedside.sources.layouts.reader import Entry
from bedside.sources.layouts.registry import READERS
from bedside.sources.settings import Source

VIDEO_MODULE = "bedside.sources.files.video"

# Anything else is opened to see what it is, because pictures often have a wrong extension or none.
_COMPANION = re.compile(
    r"(\.(aae|cache|csv|docx?|html?|ini|json|log|md|names|ods|pdf|py|rtf|tsv|txt|xls[mx]?|xml|xmp|ya?ml)"
    r"|(^|/)(readme|licen[cs]e))$",
    re.IGNORECASE,
)
_VIDEOS = (".3gp", ".avi", ".m4v", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".mts", ".webm", ".wmv")
_SPLIT = re.compile(
    r"(?:(?P<train>train(?:ing)?)|(?P<val>val(?:id|idation)?|dev)|(?P<test>test(?:ing)?))(?:[_ ]?set|20\d\d)?"
)


def media_files(tree: Tree) -> list[str]:
    """All but the notes, tables and sidecars that lie among pictures."""
    return [file for file in tree.files if not _COMPANION.search(file)]


def is_picture_or_video(file: str) -> bool:
    return file.lower().endswith((".bmp", ".gif", ".heic", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp", *_VIDEOS))


def named_like(tree: Tree, pattern: str) -> bool:
    """Whether nearly all pictures follow a set's naming. A few of its files among others do not make that set."""
    fitting = len(tree.matches(pattern))
    return fitting > 0 and fitting >= 4 * len(list(strays(tree, pattern)))


def strays(tree: Tree, pattern: str) -> Iterator[Entry]:
    """Rejections for the pictures that do not follow a set's naming."""
    fitting = {match.string for match in tree.matches(pattern)}
    for match in tree.matches(r"[^/]+\.(jpe?g|png|tiff?|pgm|webp|heic|bmp)"):
        if match.string not in fitting:
            yield Entry(match.string, reason="name does not fit the layout")


def container_of(file: str, source: Source) -> str | None:
    if source.kind == "frames":
        return READERS["mat"]
    return VIDEO_MODULE if file.lower().endswith(_VIDEOS) else None


def split_named(word: str) -> str | None:
    match = _SPLIT.fullmatch(word.strip().lower())
    return match.lastgroup if match else None


def split_of(file: str) -> str | None:
    return next(filter(None, map(split_named, file.split("/")[:-1])), None)
