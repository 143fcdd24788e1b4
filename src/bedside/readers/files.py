"""Which files of a source are meant as samples, what opens them, and which split their folders name."""

import re
from collections.abc import Container, Iterable, Iterator
from itertools import islice
from pathlib import PurePosixPath

from bedside.media.tree import Tree
from bedside.readers.entry import Entry
from bedside.readers.settings import Source
from bedside.readers.vocabulary import UNLISTED

# Anything else is opened to see what it is, because pictures often have a wrong extension or none.
_COMPANION = re.compile(
    r"(\.(aae|cache|csv|data|docx?|html?|ini|json|labels|log|md|names|ods|pdf|py|rtf|tsv|txt|xls[mx]?|xml|xmp|ya?ml)"
    r"|(^|/)(readme|licen[cs]e))$",
    re.IGNORECASE,
)
# Notes, code and sidecars, whatever their form.
NEVER_A_LIST = re.compile(
    r"\.(pgm|avif|heif|npy|py|sh|ipynb|log|xmp|aae)$|(^|/)_?classes\.txt$"
    r"|(^|/)(read[ _-]?me|licen[cs]e|copying|citation|datasheet)([ ._-](?![^/]*(consent|withdr))[^/]*)?$",
    re.IGNORECASE,
)
# What a name suggests, for a file that may not be opened yet. Once it is, its content decides.
_VIDEOS = (".3gp", ".avi", ".flv", ".m4v", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".mts", ".ts", ".webm", ".wmv")
_SPLIT = re.compile(
    r"(?:(?P<train>train(?:ing)?)|(?P<val>val(?:id|idation)?|dev)|(?P<test>test(?:ing)?))(?:[_ ]?set|20\d\d)?"
)
_CVAT_SUBSET = re.compile(r"^obj_(.+)_data$")
_LIST_WORDS = re.compile(r"annotations?|autosplit|files|images|labels?|list|[\W_]")
_MOST_PASSED_OVER = 1000


def media_files(tree: Tree) -> list[str]:
    """All but the notes, tables and sidecars that lie among pictures."""
    return [file for file in tree.files if not _COMPANION.search(file)]


def is_picture_or_video(file: str) -> bool:
    return file.lower().endswith((".bmp", ".gif", ".heic", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp", *_VIDEOS))


def unlisted(tree: Tree, listed: Container[str]) -> Iterator[Entry]:
    """Rejections for the pictures that a set's tables or annotation files leave out."""
    return (Entry(file, reason=UNLISTED) for file in media_files(tree) if file not in listed)


def ignored(tree: Tree, layout: str) -> Iterator[Entry]:
    """Rejections that say why a layout's reader has listed none of the files."""
    for file in tree.files:
        kind = f" ({match[0].lstrip('/').lower()} file)" if (match := _COMPANION.search(file)) else ""
        yield Entry(file, reason=f"not read by the {layout} format{kind}")
    yield from (Entry(file, reason=reason) for file, reason in islice(tree.passed_over(), _MOST_PASSED_OVER))


def original_of(file: str) -> str | None:
    """Roboflow exports a picture and its augmented copies as NAME.rf.HASH.jpg."""
    original, is_copy, _ = file.rpartition("/")[2].partition(".rf.")
    return original if is_copy else None


def named_like(tree: Tree, pattern: str) -> bool:
    """Whether nearly all pictures follow a set's naming. A few of its files among others do not make that set."""
    return len(tree.named(pattern)) >= max(1, 4 * len(strays(tree, pattern)))


def strays(tree: Tree, pattern: str) -> list[Entry]:
    """Rejections for the pictures that do not follow a set's naming."""
    others = set(tree.named(r"[^/]+\.(jpe?g|png|tiff?|pgm|webp|heic|bmp)")).difference(tree.named(pattern))
    return [Entry(file, reason="name does not fit the layout") for file in sorted(others)]


def container_of(file: str, source: Source) -> str | None:
    if source.kind == "frames":
        return "mat"
    return "video" if file.lower().endswith(_VIDEOS) else None


def split_named(word: str) -> str | None:
    match = _SPLIT.fullmatch(_CVAT_SUBSET.sub(r"\1", word.strip().lower()))
    return match.lastgroup if match else None


def split_in_name(file: str) -> str | None:
    """Of a list or table such as val.txt or train_labels.csv."""
    return split_named(_LIST_WORDS.sub("", PurePosixPath(file).stem.lower()))


def first_split(splits: Iterable[str | None]) -> str | None:
    """For a picture that is listed in several: one that is trained on must not be scored."""
    return min(filter(None, splits), key=("train", "test", "val").index, default=None)


def split_of(file: str) -> str | None:
    return next(filter(None, map(split_named, file.split("/")[:-1])), None)
