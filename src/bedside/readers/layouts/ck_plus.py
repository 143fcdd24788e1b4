"""CK+ (Lucey et al. 2010): sequences from a neutral face to an expression's peak, or Kaggle's crops of the peaks."""

from collections import defaultdict
from collections.abc import Iterator

from bedside.core.errors import Rejected
from bedside.media.tree import Tree
from bedside.readers.entry import Entry
from bedside.readers.files import named_like, strays
from bedside.readers.settings import Kind, Source
from bedside.readers.vocabulary import UNLABELLED

KIND: Kind = "photos"
_LABELS = ("neutral", "anger", "contempt", "disgust", "fear", "happiness", "sadness", "surprise")
_FRAME = r"([^/]+)/((S\d{3})_\d{3})_\d{8}\.(?:png|jpe?g)"
_PEAK_FRAMES = 3


def recognises(tree: Tree) -> bool:
    return named_like(tree, _FRAME)


def own_files(tree: Tree) -> list[str]:
    return tree.named(r"S\d{3}_\d{3}_\d{8}_\w+\.txt")


def entries(tree: Tree, source: Source) -> Iterator[Entry]:
    yield from strays(tree, _FRAME)
    emotions = {match[1]: match.string for match in tree.matches(r"(S\d{3}_\d{3})_\d{8}_emotion\.txt")}
    sequences = defaultdict(list)
    for match in tree.matches(_FRAME):
        folder, clip, subject = match.groups()
        if folder.isdecimal():
            sequences[clip, subject].append(match.string)
        else:
            yield Entry(match.string, folder, subject, clip)
    for (clip, subject), frames in sequences.items():
        peak = _peak_label(tree, emotions[clip]) if clip in emotions else None
        # The usual protocol: of a labelled sequence, the first frame and the last three.
        labels = dict.fromkeys(frames[-_PEAK_FRAMES:], peak) | {frames[0]: "neutral"} if peak else {}
        for frame in frames:
            yield Entry(frame, labels.get(frame), subject, clip, reason=None if frame in labels else UNLABELLED)


def _peak_label(tree: Tree, file: str) -> str | None:
    try:
        return dict(enumerate(_LABELS)).get(int(float(tree.text(file))))
    except (ValueError, OverflowError, Rejected):
        return None
