"""Ranking a scope's labels and proposing others, in the background, while the page stays usable."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from threading import Thread

import numpy as np
import pandas as pd

from bedside.core.errors import BedsideError
from bedside.core.failures import describe
from bedside.faces.locator import DECODE_SIDE
from bedside.models.probe.cross_fitting import held_out_probabilities
from bedside.readers.vocabulary import EXCLUDED
from bedside.review.features import Measurer
from bedside.review.opinions import Opinion, Opinions, proposals, suspects
from bedside.review.pictures import reading
from bedside.review.proposals import ClassOf, Proposer, labels_by_class
from bedside.review.scope import SampleState, Scope

_MOST_COMPARED = 200


class Ranking(Thread):
    """Of the labels as they stand when it is made. Its results are complete once the thread has ended."""

    def __init__(self, scope: Scope, measurer: Measurer, class_of: ClassOf) -> None:
        """`class_of` has every label that may be proposed."""
        super().__init__(daemon=True)
        self._measurer, self._groups, self._class_of = measurer, scope.placements.groups, class_of
        # Quality rejections stay in: poor test photos are scored too.
        usable = [one for one in scope.everything if not one.sample.original.row["reason"] and one.reason != EXCLUDED]
        self._samples = [one for one in usable if not one.is_confirmed or class_of[str(one.label)]]
        labels = [class_of[str(one.label)] if one.is_confirmed else None for one in self._samples]
        self._classes = sorted({label for label in labels if label})
        self._targets = pd.Index(self._classes, dtype=object).get_indexer(pd.Index(labels, dtype=object))
        self.suspects: Opinions = {}
        self.proposals: Opinions = {}
        self.is_builtin = False
        """The proposals are the built-in model's, and not the probe's."""
        self.progress = "Starting"
        self.problem: str | None = None

    @property
    def basis(self) -> str:
        return self._measurer.description

    @property
    def agreement(self) -> float | None:
        """The share of the labels that the probe would give too, which says how far to trust its order."""
        agrees = [opinion.of_label == opinion.confidence for opinion in self.suspects.values()]
        return float(np.mean(agrees)) if agrees else None

    def run(self) -> None:
        try:
            self._ask_probe()
            self._ask_builtin()
        except Exception as error:
            self.problem = str(error) if isinstance(error, BedsideError) else f"Ranking failed: {describe(error)}"

    def _ask_probe(self) -> None:
        if len(self._classes) >= 2:
            measurements, people = self._measurements(), _people(self._samples, self._groups)
            self.progress = "Fitting the probe"
            probabilities = held_out_probabilities(measurements, self._targets, people, len(self._classes))
            said = [one.sample.id for one in self._samples], probabilities, self._targets, self._classes
            labels = labels_by_class(self._class_of)
            self.suspects = suspects(*said)
            self.proposals = {
                key: replace(one, label=labels.get(str(one.answer))) for key, one in proposals(*said).items()
            }
        if not (self.suspects or self.proposals):
            self.problem = (
                "The probe has too little to learn from. Label two classes, each on about five people, then rank again."
            )

    def _ask_builtin(self) -> None:
        """It proposes until the probe does as well as it on the labels that people have given."""
        proposer = Proposer(self._class_of)
        faces = [one for one in self._samples if one.sample.is_located]
        waiting = [one for one in faces if not one.label]  # An imported model's labels stand.
        if not (waiting and proposer.has_words):
            return
        if self.proposals:
            given = sorted((one for one in faces if one.is_confirmed), key=lambda one: one.sample.id)[:_MOST_COMPARED]
            theirs = sum(map(self._is_right, given, self._read(proposer, given)))
            if sum(self._is_right(one, self.suspects.get(one.sample.id)) for one in given) >= theirs:
                return
        said = [(one.sample.id, opinion) for one, opinion in zip(waiting, self._read(proposer, waiting), strict=True)]
        least_certain_first = sorted(((key, one) for key, one in said if one), key=lambda pair: pair[1].confidence)
        self.proposals, self.is_builtin = dict(least_certain_first), True

    def _is_right(self, one: SampleState, opinion: Opinion | None) -> bool:
        return opinion is not None and opinion.answer == self._class_of[str(one.label)]

    def _read(self, proposer: Proposer, samples: list[SampleState]) -> Iterator[Opinion | None]:
        for at, one in enumerate(samples):
            self.progress = f"The built-in model is reading face {at + 1:,} of {len(samples):,}"
            with reading([one.sample.original]):
                picture = one.sample.original.located(DECODE_SIDE)
            yield proposer.opinion(picture)

    def _measurements(self) -> np.ndarray:
        table, count = np.empty(0), len(self._samples)
        for at, measured in enumerate(self._measurer.measure([one.sample.original for one in self._samples])):
            if not at:
                table = np.empty((count, len(measured)), np.float32)
            table[at], self.progress = measured, f"Measuring {at + 1:,} of {count:,}"
        return table


def _people(samples: list[SampleState], groups: Mapping[str, str]) -> np.ndarray:
    """The split's groups, which also join duplicates and one person's several ids. Unlabelled samples have none."""
    rows = [one.sample.original.row for one in samples]
    owners = [row["subject"] or row["clip"] or row["content_hash"] for row in rows]
    grouped = {owner: groups[row["sample"]] for owner, row in zip(owners, rows, strict=True) if row["sample"] in groups}
    return np.array([grouped.get(owner, owner) for owner in owners])
