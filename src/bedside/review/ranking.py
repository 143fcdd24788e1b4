"""Ranking a scope's labels and proposing others, in the background, while the page stays usable."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from threading import Thread
from typing import Any

import cv2
import numpy as np

from bedside.core.errors import BedsideError
from bedside.core.failures import describe
from bedside.dataset.stored import StoredDataset
from bedside.faces.locator import DECODE_SIDE
from bedside.faces.picture import Picture
from bedside.models.probe.cross_fitting import held_out_probabilities
from bedside.models.probe.inputs import prepare
from bedside.models.probe.measuring import measure_originals
from bedside.models.probe.settings import NO_ENCODER, Options
from bedside.readers.vocabulary import EXCLUDED
from bedside.review.opinions import Opinion, Opinions
from bedside.review.pictures import pressure, reading
from bedside.review.proposals import ClassOf, Proposer, labels_by_class
from bedside.review.samples import Sample
from bedside.review.scope import Scope
from bedside.sources.originals import Original

_MOST_COMPARED = 200
_SIDE, _FRAME_WH = 24, (16, 32)
_BATCH = 128
_NO_PIXELS = np.empty((0, 0, 3))


class Ranking(Thread):
    """Of the labels as they stand when it is made. Its results are complete once it has no `progress`."""

    def __init__(self, scope: Scope, class_of: ClassOf, options: Options, admitted: Callable[[], set[str]]) -> None:
        """`class_of` has every label that may be proposed. `admitted` is as for `by_encoder`."""
        super().__init__(daemon=True)
        self._groups, self._class_of = scope.placements.groups, class_of
        # Quality rejections stay in: poor test photos are scored too.
        usable = [one for one in scope.everything if not one.sample.row["reason"] and one.reason != EXCLUDED]
        self._truth = {one.sample.id: name for one in usable if one.is_confirmed and (name := class_of[str(one.label)])}
        self._samples = [one.sample for one in usable if not one.is_confirmed or one.sample.id in self._truth]
        # An imported model's labels stand.
        self._waiting = [one.sample for one in usable if one.sample.is_located and not one.label]
        originals = [one.original for one in self._samples]
        # Nothing is measured until the thread asks.
        if scope.dataset and scope.dataset.shows_faces and options.encoder != NO_ENCODER:
            self.basis = f"landmarks and {options.encoder}"
            self._measured = by_encoder(originals, options, scope.dataset, admitted)
        elif any(one.row["landmarks"] is not None for one in scope.samples):
            self.basis, self._measured = "landmarks", _by_landmarks(originals, options)
        else:
            self.basis, self._measured = "coarse pixels", _by_pixels(originals)
        self.suspects: Opinions = {}
        """Labelled samples, from the least probable label up."""
        self.proposals: Opinions = {}
        """Unlabelled samples, from the least certain up."""
        self.is_builtin = False
        """The proposals are the built-in model's, and not the probe's."""
        self.progress: str | None = "Starting"
        self.problem: str | None = None

    def summary(self) -> dict[str, Any]:
        return {
            "progress": self.progress,
            "problem": self.problem,
            "basis": self.basis,
            "is_builtin": self.is_builtin,
            # The share of the labels that the probe would give too, which says how far to trust its order.
            "agreement": self._count_right(self.suspects) / len(self.suspects) if self.suspects else None,
        }

    def run(self) -> None:
        try:
            self._ask_probe()
            if not (self.suspects or self.proposals):
                self.problem = (
                    "The probe has too little to learn from. Label two classes, each on about five people, then rank "
                    "again."
                )
            self._ask_builtin()
        except Exception as error:
            self.problem = str(error) if isinstance(error, BedsideError) else f"Ranking failed: {describe(error)}"
        finally:
            self.progress = None

    def _ask_probe(self) -> None:
        if len(classes := sorted(set(self._truth.values()))) < 2:
            return
        targets = [classes.index(self._truth[one.id]) if one.id in self._truth else -1 for one in self._samples]
        measurements, people = self._measurements(), _people(self._samples, self._groups)
        self.progress = "Fitting the probe"
        probabilities = held_out_probabilities(measurements, np.array(targets), people, len(classes))
        suspects, proposals, labels = {}, {}, labels_by_class(self._class_of)
        for one, target, row in zip(self._samples, targets, probabilities, strict=True):
            best = np.nan_to_num(row).argmax()
            if target >= 0 and np.isfinite(row[target]):
                suspects[one.id] = Opinion(classes[best], float(row[best]), of_label=float(row[target]))
            elif target < 0 and np.isfinite(row[best]):
                proposals[one.id] = Opinion(classes[best], float(row[best]), label=labels.get(classes[best]))
        self.suspects, self.proposals = _doubtful_first(suspects), _doubtful_first(proposals)

    def _ask_builtin(self) -> None:
        """It proposes until the probe does as well as it on the labels that people have given."""
        proposer = Proposer(self._class_of)
        if not (self._waiting and proposer.has_words):
            return
        if self.proposals:
            given = [one for one in self._samples if one.is_located and one.id in self._truth]
            given = sorted(given, key=lambda one: one.id)[:_MOST_COMPARED]
            by_probe = {one.id: self.suspects[one.id] for one in given if one.id in self.suspects}
            if self._count_right(by_probe) >= self._count_right(self._read(proposer, given)):
                return
        self.proposals, self.is_builtin = _doubtful_first(self._read(proposer, self._waiting)), True

    def _count_right(self, opinions: Opinions) -> int:
        return sum(opinion.answer == self._truth[sample] for sample, opinion in opinions.items())

    def _read(self, proposer: Proposer, samples: list[Sample]) -> Opinions:
        opinions = {}
        for at, one in enumerate(samples):
            self.progress = f"The built-in model is reading face {at + 1:,} of {len(samples):,}"
            with reading([one.original]):
                picture = one.original.located(DECODE_SIDE)
            if opinion := proposer.opinion(picture):
                opinions[one.id] = opinion
        return opinions

    def _measurements(self) -> np.ndarray:
        table, count = np.empty(0), len(self._samples)
        for at, measured in enumerate(self._measured):
            if not at:
                table = np.empty((count, len(measured)), np.float32)
            table[at], self.progress = measured, f"Measuring {at + 1:,} of {count:,}"
        return table


def by_encoder(
    originals: Sequence[Original], options: Options, dataset: StoredDataset, admitted: Callable[[], set[str]]
) -> Iterator[np.ndarray]:
    """`admitted` gives the content hashes that the dataset's memo may hold at that moment."""
    kept = admitted()
    needed = {one.row["content_hash"] for one in originals}
    for start in range(0, len(originals), _BATCH):
        batch = originals[start : start + _BATCH]
        with reading(batch):
            measured = measure_originals(options, dataset, batch, kept)
        if not needed <= (kept := admitted()):
            # This batch may have been stored after `bedside forget` had cleared the memo.
            measure_originals(options, dataset, [], kept)
            raise BedsideError("Some pictures have left the data since the probe started. Rank again.")
        yield from measured


def _by_landmarks(originals: Sequence[Original], options: Options) -> Iterator[np.ndarray]:
    """It opens no picture."""
    options = options.model_copy(update={"encoder": NO_ENCODER})
    return (prepare(Picture(_NO_PIXELS, one.scene), options) for one in originals)


def _by_pixels(originals: Sequence[Original]) -> Iterator[np.ndarray]:
    """For mat frames, and pictures that have no landmarks."""
    no_landmarks = prepare(Picture(_NO_PIXELS), Options(encoder=NO_ENCODER))
    return (np.r_[no_landmarks, _coarse(one)] for one in originals)


def _coarse(original: Original) -> np.ndarray:
    with reading([original]):
        if original.row["kind"] == "frames":
            return cv2.resize(pressure(original), _FRAME_WH, interpolation=cv2.INTER_AREA).ravel()
        grey = cv2.cvtColor(original.load(_SIDE), cv2.COLOR_RGB2GRAY)
    small = cv2.resize(grey, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA).astype(np.float32).ravel()
    return (small - small.mean()) / (small.std() + 1)


def _people(samples: list[Sample], groups: Mapping[str, str]) -> np.ndarray:
    """The split's groups, which also join duplicates and one person's several ids. Unlabelled samples have none."""
    owners = [one.row["subject"] or one.clip or one.row["content_hash"] for one in samples]
    grouped = {owner: groups[one.id] for owner, one in zip(owners, samples, strict=True) if one.id in groups}
    return np.array([grouped.get(owner, owner) for owner in owners])


def _doubtful_first(opinions: Opinions) -> Opinions:
    """By the probability of the label, or of the answer where there is no label."""
    scores = {sample: one.confidence if one.of_label is None else one.of_label for sample, one in opinions.items()}
    return {sample: opinions[sample] for sample in sorted(scores, key=scores.__getitem__)}
