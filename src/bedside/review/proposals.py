"""Labels proposed by the built-in model, in a dataset's own words."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial

from bedside.core import manifest
from bedside.core.errors import Rejected
from bedside.core.numerals import in_order
from bedside.core.parallel import map_in_order
from bedside.dataset.labels import apply_labels
from bedside.dataset.settings import Labels
from bedside.export.legibility import unreadable
from bedside.faces.locator import DECODE_SIDE, locate_crop, locate_photo
from bedside.faces.picture import Picture
from bedside.media.images import decode
from bedside.media.tree import Tree
from bedside.models.builtin import EXPRESSIONS, read_face
from bedside.models.scores import softmax
from bedside.readers.entry import Entry
from bedside.readers.settings import FACE_KINDS, Source
from bedside.readers.vocabulary import DEFAULT_CLASSES, SEVEN_TO_THREE, meaning, tidy
from bedside.review.opinions import Opinion

ClassOf = Mapping[str, str | None]
"""The class that each of the sources' labels becomes. None for one that the dataset drops."""
_USUAL_POSTURES = ("supine", "left", "right")
_TOLD_AS = {"happiness": "positive", "pain": "negative"}


class Proposer:
    def __init__(self, class_of: ClassOf) -> None:
        self._class_of = class_of
        by_class = {_sense(name): label for name, label in labels_by_class(class_of).items()}
        self._labels = by_class | {_sense(label): label for label, name in class_of.items() if name}
        self._names_emotions = bool((self._labels.keys() - set(DEFAULT_CLASSES)) & set(EXPRESSIONS))

    @property
    def has_words(self) -> bool:
        """Whether any class is one that the model knows."""
        return bool(self._labels.keys() & {*DEFAULT_CLASSES, *EXPRESSIONS})

    def opinion(self, picture: Picture) -> Opinion | None:
        """None for a face that cannot be read, or that shows something for which the dataset has no class."""
        if unreadable(picture):
            return None
        reading = read_face(picture)
        if self._names_emotions:
            names, scores = list(EXPRESSIONS), reading.expressions
        else:
            names, scores = sorted(DEFAULT_CLASSES), softmax(reading.logits[None])[0]
        said = names[scores.argmax()]
        label = self._labels.get(_sense(said)) or self._labels.get(SEVEN_TO_THREE.get(said) or "")
        return Opinion(self._class_of[label], float(scores.max()), label=label) if label else None

    def labels_for(self, source: Source, tree: Tree, entries: Sequence[Entry]) -> Iterator[str | None]:
        """For files in which no face has been sought yet."""
        if source.kind not in FACE_KINDS or not self.has_words:
            return (None for _ in entries)
        return map_in_order(partial(self._label_for, source, tree), entries, "proposing")

    def _label_for(self, source: Source, tree: Tree, entry: Entry) -> str | None:
        try:
            pixels = decode(tree.read(entry.file), DECODE_SIDE)
        except Rejected:
            return None
        scene = (locate_crop if source.kind == "face-crops" else locate_photo)(pixels, source.locate)
        opinion = None if scene.reason else self.opinion(Picture(pixels, scene))
        return opinion.label if opinion else None


def labels_on_offer(listed: set[str], given: set[str], kind: str) -> list[str]:
    """Data that came without labels is offered the usual ones, until it has been given two of its own."""
    present, usual = listed | given, DEFAULT_CLASSES if kind in FACE_KINDS else _USUAL_POSTURES
    is_starting = not listed and (len(present) < 2 or present <= set(usual))
    return list(dict.fromkeys([*(usual if is_starting else ()), *in_order(present)]))


def classes_of(labels: Iterable[str | None], mapping: dict[str, str | None]) -> ClassOf:
    """`mapping` is a dataset's `labels.map`."""
    if not (present := list(dict.fromkeys(filter(None, labels)))):
        return {}
    # The map may name labels that nobody has given yet.
    every = [*present, *map(tidy, mapping)]
    table = apply_labels(manifest.from_rows({"label": label} for label in every), Labels(map=mapping))
    rows = manifest.to_rows(table)
    return {label: None if row["reason"] else row["label"] for label, row in zip(present, rows, strict=False)}


def labels_by_class(class_of: ClassOf) -> dict[str, str]:
    """The label to give for each class. There is none where it gathers labels that mean different things."""
    found = {}
    for name in filter(None, class_of.values()):
        labels = [label for label in class_of if class_of[label] == name]
        if name in labels or len({*map(meaning, labels)}) == 1:
            found[name] = name if name in labels else labels[0]
    return found


def _sense(word: str) -> str:
    return _TOLD_AS.get(meaning(word), meaning(word))
