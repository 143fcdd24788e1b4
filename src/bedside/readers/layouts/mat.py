"""A user's own pressure mat: CSV, text or .npy recordings in class folders."""

import re
from collections.abc import Iterator
from dataclasses import replace

from bedside.core.errors import BedsideError, Rejected
from bedside.media.mats.recording import Recording, is_array
from bedside.media.mats.text import stated_grids
from bedside.media.tree import Tree
from bedside.readers.entry import Entry
from bedside.readers.files import is_picture_or_video, media_files
from bedside.readers.layouts import folders
from bedside.readers.settings import Kind, Source

KIND: Kind = "frames"
SUFFIXES = (".csv", ".tsv", ".txt", ".dat", ".asf", ".log", ".npy")
_RECORDING = rf"(?!(?:readme|licen[cs]e|sha256sums)\.)[^/]*(?:{'|'.join(map(re.escape, SUFFIXES))})"
_ROW_OF_NUMBERS = re.compile(r"""\d(?:["\t ,;|]{1,20}-?\d[\d.eE+-]{0,30}+){7}""")


def recognises(tree: Tree) -> bool:
    usual = tree.named(_RECORDING)
    pictures = set(media_files(tree)) - set(usual)
    return len(usual) > 10 * len(pictures) and any(_holds_numbers(tree, file) for file in usual[:20])


def entries(tree: Tree, source: Source) -> Iterator[Entry]:
    files = recordings(tree)
    stated = (is_array(file) or stated_grids(_start(tree, file).splitlines()) for file in files[:20])
    if source.grid is None and not any(stated):
        raise BedsideError(
            "A text recording does not say how its sensors are laid out. Give the mat's rows and columns: "
            "`--grid 64x32` on the command line, or `grid: [64, 32]` under the source in params.yaml."
        )
    return (replace(entry, container="mat") for entry in folders.labelled(files, source))


def parts(tree: Tree, file: str, source: Source) -> Recording:
    return Recording(tree, file, source.grid)


def recordings(tree: Tree) -> list[str]:
    """Those with a usual extension, and any other file that turns out to hold rows of numbers."""
    usual = set(tree.named(_RECORDING))
    others = (file for file in media_files(tree) if file not in usual and not is_picture_or_video(file))
    return sorted([*usual, *(file for file in others if _holds_numbers(tree, file))])


def _holds_numbers(tree: Tree, file: str) -> bool:
    return is_array(file) or bool(_ROW_OF_NUMBERS.search(_start(tree, file)))


def _start(tree: Tree, file: str) -> str:
    try:
        return tree.head(file, 200_000)
    except Rejected:
        return ""
