"""PhysioNet's pressure maps (Pouyan et al. 2017, doi:10.1109/BHI.2017.7897206), as a folder or zip file.

Experiment I is S<subject>/<posture>.txt with one frame a line. Experiment II, on another mat, is
S<subject>/<Air|Sponge>_Mat/Matrix_<Air|Sponge>_<code>.txt with one matrix a file, and the head at the bottom.
"""

import re
from collections.abc import Iterator
from functools import partial

from bedside.core.errors import BedsideError
from bedside.media.mats.recording import Recording
from bedside.media.tree import Tree
from bedside.readers.entry import Entry
from bedside.readers.settings import Kind, Source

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
# Experiment II's codes. B and F are supine, F with the bed raised. The E postures lean on wedges or a pillow.
_SIDES = {"b": "supine", "f": "supine", "c": "right", "d": "left"}
_SIDES |= dict.fromkeys(("e1", "e2", "e5"), "right") | dict.fromkeys(("e3", "e4", "e6"), "left")
_FIRST = r"S(\d+)/(1[0-7]|[1-9])\.txt"
_SECOND = r"S(\d+)/(Air|Sponge)_Mat/Matrix_[a-z]+_([a-z]\d+)\.txt"
_FIRST_GRID, _SECOND_GRID = (64, 32), (64, 27)
_published = partial(Entry, licence="ODC-By 1.0", consent="research", container="pmd")


def recognises(tree: Tree) -> bool:
    """Numbered files in S-folders are not enough: someone's own mat may be filed that way, with other postures."""
    first = tree.matches(_FIRST)
    named = any("experiment-i/" in f"{tree.path.name}/{match.string}".lower() for match in first)
    return named or len({match[2] for match in first}) == len(POSTURES) or bool(tree.matches(_SECOND))


def own_files(tree: Tree) -> list[str]:
    return tree.named(r"(subject-info|experiment)-i+\.\w+|consent-for-publication\.doc")


def entries(tree: Tree, source: Source) -> Iterator[Entry]:
    first, second = tree.matches(_FIRST), tree.matches(_SECOND)
    experiment = source.pmd_experiment or (1 if first else 2)
    if not (first if experiment == 1 else second):
        raise BedsideError(f"This copy of pmd lacks experiment {experiment}. Get the whole set from PhysioNet.")
    if experiment == 1:
        return (_published(match.string, POSTURES[int(match[2])], f"S{int(match[1])}") for match in first)
    return map(_of_the_second, second)


def parts(tree: Tree, file: str, source: Source) -> Recording:
    if re.search(f"{_SECOND}$", file, re.IGNORECASE):
        return Recording(tree, file, _SECOND_GRID, usual_head="bottom", usual_mirrored=False)
    return Recording(tree, file, _FIRST_GRID, usual_head="top", usual_mirrored=False)


def _of_the_second(match: re.Match[str]) -> Entry:
    code = match[3].lower()
    posture, attributes = _SIDES.get(code) or _SIDES.get(code[0]), {"mattress": match[2].lower(), "code": code}
    return _published(match.string, posture, f"S{int(match[1])}", attributes=attributes)
