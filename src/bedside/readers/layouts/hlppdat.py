"""HLPPDat (Husak, Mihalik, Arm et al. 2025, github.com/jakubarm/HLPPDat), as a folder or zip file.

Each frame is a grey PNG in pressure_maps/, and Targets.csv beside that folder gives its class and subject.
"""

import csv
import io
from collections.abc import Iterator

import numpy as np

from bedside.core.errors import Rejected
from bedside.media.images import decode
from bedside.media.mats.recording import Recording
from bedside.media.streams import Frame
from bedside.media.tree import Tree
from bedside.readers.entry import Entry
from bedside.readers.settings import Kind, Source

KIND: Kind = "frames"
_POSITIONS = {"1": "supine", "2": "left", "3": "right", "4": "prone"}
_TARGETS, _MAP = r"Targets\.csv", r"pressure_maps/(\d+)\.png"


class _PressureMap(Recording):
    def frames(self) -> Iterator[Frame]:
        pixels = decode(self.tree.read(self.file))[..., 0].astype(np.float32)
        yield Frame(lambda: pixels)


def recognises(tree: Tree) -> bool:
    return bool(tree.matches(_TARGETS) and tree.matches(_MAP))


def own_files(tree: Tree) -> list[str]:
    return [one.string for one in tree.matches(rf"{_TARGETS}|Measurem\w+\.csv|Information\w*\.docx|Scripts/[^/]+")]


def entries(tree: Tree, source: Source) -> Iterator[Entry]:
    """Those that the table lists and the copy has, so that either may be cut down to some of the people."""
    maps = {int(match[1]): match.string for match in tree.matches(_MAP)}
    for table in tree.matches(_TARGETS):
        try:
            rows = [
                (int(row["FileName"]), _POSITIONS[row["Class"]], row["SubjectId"])
                for row in csv.DictReader(io.StringIO(tree.text(table.string)))
            ]
        except (KeyError, TypeError, ValueError):
            raise Rejected("Targets.csv is not as HLPPDat publishes it") from None
        for number, position, subject in rows:
            if number in maps:
                yield Entry(
                    maps[number], position, subject, licence="CC BY-NC-SA 4.0", consent="research", container="hlppdat"
                )


def parts(tree: Tree, file: str, source: Source) -> Recording:
    return _PressureMap(tree, file, None, usual_head="top", usual_mirrored=True)
