"""A source or dataset as it stands: the last run's samples, with the changes that have been made since."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from bedside.core.errors import BedsideError
from bedside.core.files import digest
from bedside.dataset.stored import StoredDataset
from bedside.faces.identity import SOMEONE_ELSE, UNCONFIRMED
from bedside.faces.scene import AMBIGUOUS
from bedside.readers.vocabulary import EXCLUDED, MODEL_LABELLED, UNLABELLED
from bedside.review.placements import Placements
from bedside.review.proposals import ClassOf, classes_of
from bedside.review.samples import Sample
from bedside.sources.labels.store import GivenLabels, LabelDecision, has_human_label

UNCLEAR_FACE = (AMBIGUOUS, UNCONFIRMED, SOMEONE_ELSE)


@dataclass(frozen=True, slots=True)
class SampleState:
    """Of one sample."""

    sample: Sample
    decision: LabelDecision
    label: str | None
    is_confirmed: bool
    """It has a label, and not just a model's."""
    reason: str | None

    @property
    def is_reviewed(self) -> bool:
        """Its label has been checked. Choosing its face says nothing of that."""
        return self.decision.excluded or bool(self.label and self.decision.accepted == self.label)

    @property
    def is_changed(self) -> bool:
        return self.decision.excluded or self.label != self.sample.listed.label


@dataclass(frozen=True)
class Scope:
    name: str
    dataset: StoredDataset | None
    sources: Mapping[str, Mapping[str, Sample]]
    given: Mapping[str, GivenLabels]
    """By source."""
    placements: Placements
    _unread: dict[str | None, LabelDecision] = field(default_factory=dict)

    def sample(self, sample_id: str) -> Sample:
        if found := self.find(sample_id):
            return found
        raise BedsideError("That picture is no longer part of the data. Reload the page.")

    def find(self, sample_id: str) -> Sample | None:
        return next((samples[sample_id] for samples in self.sources.values() if sample_id in samples), None)

    def standing(self, sample: Sample) -> SampleState:
        is_unread = sample.clip and not sample.sha256
        decision = self._about_unread(sample) if is_unread else self.given[sample.source].about(sample.sha256)
        entry = decision.applied_to(sample.listed)
        reason = EXCLUDED if decision.excluded else sample.original.row["reason"]
        reason = reason or self.placements.reasons.get(sample.id)
        is_overtaken = (
            (reason == EXCLUDED and not decision.excluded)
            or (reason in UNCLEAR_FACE and decision.face_xyxy in sample.faces_xyxy)
            or (reason in (UNLABELLED, MODEL_LABELLED) and has_human_label(entry))
        )
        return SampleState(sample, decision, entry.label, has_human_label(entry), None if is_overtaken else reason)

    @cached_property
    def everything(self) -> list[SampleState]:
        return [self.standing(sample) for samples in self.sources.values() for sample in samples.values()]

    def recording(self, sample: Sample) -> list[Sample]:
        """Every frame of its recording or video. A photo is by itself."""
        return self._clips[sample.clip] if sample.clip else [sample]

    def version(self, sample: Sample) -> str:
        """A digest of all that a change to it could overwrite."""
        given = self.given[sample.source]
        return digest([(one.listed.label, vars(given.about(one.sha256))) for one in self.recording(sample)])[:16]

    def classes(self, labels: Iterable[str | None]) -> ClassOf:
        if self.dataset is None:
            return {label: label for label in labels if label}
        return classes_of(labels, self.dataset.settings.labels.map)

    @cached_property
    def _clips(self) -> dict[str | None, list[Sample]]:
        clips = defaultdict(list)
        for samples in self.sources.values():
            for sample in samples.values():
                clips[sample.clip].append(sample)
        return clips

    def _about_unread(self, sample: Sample) -> LabelDecision:
        if sample.clip not in self._unread:
            frames = (one.listed for one in self.recording(sample))
            self._unread[sample.clip] = self.given[sample.source].about_unread(frames)
        return self._unread[sample.clip]
