"""A user's own pressure mat: CSV, text or .npy recordings in class folders."""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from bedside.core.errors import BedsideError, Rejected
from bedside.sources.files import frames
from bedside.sources.files.frame_quality import judge_recording
from bedside.sources.files.media import media_files
from bedside.sources.files.tree import Tree
from bedside.sources.layouts import folders
from bedside.sources.layouts.reader import Entry
from bedside.sources.settings import Kind, Source

KIND: Kind = "frames"
SUFFIXES = (".csv", ".tsv", ".txt", ".dat", ".npy")
_RECORDING = rf"(?!(?:readme|licen[cs]e|sha256sums)\.)[^/]*(?:{'|'.join(map(re.escape, SUFFIXES))})"
_ROW_OF_NUMBERS = re.compile(r"""\d(?:["\t ,;|]{1,20}-?\d[\d.eE+-]{0,30}+){7}""")


def recognises(tree: Tree) -> bool:
    recordings = _recordings(tree)
    pictures = set(media_files(tree)) - set(recordings)
    return len(recordings) > 10 * len(pictures) and any(_holds_numbers(tree, file) for file in recordings[:20])


def entries(tree: Tree, source: Source) -> Iterator[Entry]:
    recordings = _recordings(tree)
    if source.grid is None and not any(map(_is_npy, recordings)):
        raise BedsideError(
            "A text recording does not say how its sensors are laid out. Give the mat's rows and columns: "
            "`--grid 64x32` on the command line, or `grid: [64, 32]` under the source in params.yaml."
        )
    return (replace(entry, container=__name__) for entry in folders.labelled(recordings, source))


def parts(tree: Tree, file: str, source: Source) -> list[np.ndarray | Rejected]:
    if _is_npy(file):
        return judge_recording(frames.from_npy(tree.read(file), source.grid))
    if source.grid is None:
        raise Rejected("a text recording needs the source's `grid`")
    return judge_recording(frames.from_text(tree.read(file), source.grid, source.encoding))


def _recordings(tree: Tree) -> list[str]:
    return [match.string for match in tree.matches(_RECORDING)]


def _is_npy(file: str) -> bool:
    return file.lower().endswith(".npy")


def _holds_numbers(tree: Tree, file: str) -> bool:
    try:
        with tree.open(file) as opened:
            return _is_npy(file) or bool(_ROW_OF_NUMBERS.search(opened.read(200_000).decode(tree.encoding, "replace")))
    except Rejected:
        return False
