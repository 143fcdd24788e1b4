"""PhysioNet's pressure maps (Pouyan et al. 2017, doi:10.1109/BHI.2017.7897206), as a folder or zip file.

Experiment I is S<subject>/<posture>.txt with one frame a line. Experiment II, on another mat, is
S<subject>/<Air|Sponge>_Mat/Matrix_<Air|Sponge>_<code>.txt with one matrix a file.
"""

import re
from collections.abc import Iterator
from functools import partial

import numpy as np

from bedside.core.errors import BedsideError, Rejected
from bedside.sources.files import frames
from bedside.sources.files.frame_quality import judge_recording
from bedside.sources.files.tree import Tree
from bedside.sources.layouts.reader import Entry
from bedside.sources.settings import Kind, Source

KIND: Kind = "frames"
POSTURES = {
    1: "supine",
    2: "right",
    3: "left",
    4: "right-roll-30",
    5: "right-roll-60",
    6: "left-roll-30",
    7: "left-roll-60",
    8: "supine-star",
    9: "supine-hands-crossed",
    10: "supine-knees-up",
    11: "supine-right-knee-up",
    12: "supine-left-knee-up",
    13: "right-fetal",
    14: "left-fetal",
    15: "supine-raised-30",
    16: "supine-raised-45",
    17: "supine-raised-60",
}
_FIRST = r"S(\d+)/(1[0-7]|[1-9])\.txt"
_SECOND = r"S(\d+)/(Air|Sponge)_Mat/Matrix_[a-z]+_([a-z]\d+)\.txt"
_FIRST_GRID, _SECOND_GRID = (64, 32), (64, 27)
_published = partial(Entry, licence="ODC-By 1.0", consent="research", container=__name__)


def recognises(tree: Tree) -> bool:
    """Numbered files in S-folders are not enough: someone's own mat may be filed that way, with other postures."""
    first = tree.matches(_FIRST)
    named = any("experiment-i/" in f"{tree.path.name}/{match.string}".lower() for match in first)
    return named or len({match[2] for match in first}) == len(POSTURES) or bool(tree.matches(_SECOND))


def entries(tree: Tree, source: Source) -> Iterator[Entry]:
    first, second = tree.matches(_FIRST), tree.matches(_SECOND)
    experiment = source.pmd_experiment or (1 if first else 2)
    if not (first if experiment == 1 else second):
        raise BedsideError(f"This copy of pmd lacks experiment {experiment}. Get the whole set from PhysioNet.")
    if experiment == 1:
        return (_published(match.string, POSTURES[int(match[2])], f"S{int(match[1])}") for match in first)
    return (
        _published(match.string, match[3], f"S{int(match[1])}", attributes={"mattress": match[2].lower()})
        for match in second
    )


def parts(tree: Tree, file: str, source: Source) -> list[np.ndarray | Rejected]:
    grid = _SECOND_GRID if re.search(f"{_SECOND}$", file, re.IGNORECASE) else _FIRST_GRID
    return judge_recording(frames.from_text(tree.read(file), grid))
