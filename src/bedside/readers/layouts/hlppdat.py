"""HLPPDat (Husak, Mihalik, Arm et al. 2025, github.com/jakubarm/HLPPDat), as a folder or zip file.

Each frame is a grey PNG in pressure_maps/, and Targets.csv beside that folder gives its class and subject.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np

from bedside.core.errors import Rejected
from bedside.media import table
from bedside.media.images import decode
from bedside.media.mats.recording import Recording
from bedside.media.streams import Frame
from bedside.media.tree import Tree
from bedside.readers.columns import value_of
from bedside.readers.entry import Entry
from bedside.readers.settings import Kind, Source

KIND: Kind = "frames"
_POSITIONS = {"1": "supine", "2": "left", "3": "right", "4": "prone"}
_COLUMNS = ("file_name", "class", "subject_id")
_TARGETS, _MAP = r"Targets\.csv", r"pressure_maps/(\d+)\.png"
_published = partial(Entry, licence="CC BY-NC-SA 4.0", consent="research", container="hlppdat")


class _PressureMap(Recording):
    def frames(self) -> Iterator[Frame]:
        pixels = decode(self.tree.read(self.file))[..., 0].astype(np.float32)
        yield Frame(lambda: pixels)


def recognises(tree: Tree) -> bool:
    return bool(tree.matches(_TARGETS) and tree.matches(_MAP))


def own_files(tree: Tree) -> list[str]:
    return tree.named(rf"{_TARGETS}|Measurem\w+\.csv|Information\w*\.docx|Scripts/[^/]+")


def entries(tree: Tree, source: Source) -> Iterator[Entry]:
    """Those that the table lists and the copy has, so that either may be cut down to some of the people."""
    maps = {int(match[1]): match.string for match in tree.matches(_MAP)}
    for targets in tree.matches(_TARGETS):
        for line, cells, _ in table.rows(tree, targets.string, set(_COLUMNS).issubset):
            number, position, subject = (value_of(cells[name]) or "" for name in _COLUMNS)
            if not (number.isdecimal() and position in _POSITIONS):
                raise Rejected(f"line {line} of Targets.csv needs a picture's number and a class from 1 to 4")
            if file := maps.get(int(number)):
                yield _published(file, _POSITIONS[position], subject)


def parts(tree: Tree, file: str, source: Source) -> Recording:
    return _PressureMap(tree, file, None, usual_head="top", usual_mirrored=True)
