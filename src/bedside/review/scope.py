"""A source or dataset as it stands: what the last run made of its samples, with the changes made since."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import pandas as pd

from bedside.core import manifest
from bedside.core.errors import BedsideError
from bedside.core.files import digest
from bedside.core.numerals import in_order
from bedside.dataset.split.assignment import sides_of
from bedside.dataset.stored import StoredDataset
from bedside.faces.identity import SOMEONE_ELSE, UNCONFIRMED
from bedside.faces.scene import AMBIGUOUS
from bedside.readers.vocabulary import EXCLUDED, MODEL_LABELLED, UNLABELLED
from bedside.review.proposals import ClassOf, classes_of, labels_on_offer
from bedside.review.samples import Sample, Watch
from bedside.sources.labels.store import GivenLabels, LabelDecision, has_human_label

UNCLEAR_FACE = (AMBIGUOUS, UNCONFIRMED, SOMEONE_ELSE)
MAX_COPIES_SHOWN = 3
_STAGES = ("split", "anonymize", "augment", "filter")


@dataclass(frozen=True)
class Placements:
    """What a dataset's stages have made of each sample. Empty for a source, and before the stage that fills each."""

    sides: dict[str, str] = field(default_factory=dict)
    groups: dict[str, str] = field(default_factory=dict)
    reasons: dict[str, str] = field(default_factory=dict)
    stored: dict[str, list[dict[str, object]]] = field(default_factory=dict)
    """Where the shards hold the anonymized picture, then some of its augmented copies."""


@dataclass(frozen=True, slots=True)
class SampleState:
    sample: Sample
    decision: LabelDecision
    label: str | None
    is_confirmed: bool
    """It has a label, and not just a model's."""
    reason: str | None

    @property
    def state(self) -> str:
        """Whether its label has been checked. Choosing its face says nothing of that."""
        if self.decision.excluded:
            return "changed"
        if not self.label or self.decision.accepted != self.label:
            return "to review"
        return "accepted" if self.label == self.sample.listed.label else "changed"


@dataclass(frozen=True)
class Scope:
    name: str
    dataset: StoredDataset | None
    kind: str
    """Of its first source. Only kinds that show faces can be mixed."""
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

    @cached_property
    def samples(self) -> list[Sample]:
        return [sample for samples in self.sources.values() for sample in samples.values()]

    @cached_property
    def everything(self) -> list[SampleState]:
        return list(map(self.standing, self.samples))

    def standing(self, sample: Sample) -> SampleState:
        is_unread = sample.clip and not sample.sha256
        decision = self._about_unread(sample) if is_unread else self.given[sample.source].about(sample.sha256)
        entry = decision.applied_to(sample.listed)
        reason = EXCLUDED if decision.excluded else sample.row["reason"] or self.placements.reasons.get(sample.id)
        is_overtaken = (
            (reason == EXCLUDED and not decision.excluded)
            or (reason in UNCLEAR_FACE and decision.face_xyxy in sample.faces_xyxy)
            or (reason in (UNLABELLED, MODEL_LABELLED) and has_human_label(entry))
        )
        return SampleState(sample, decision, entry.label, has_human_label(entry), None if is_overtaken else reason)

    def person(self, sample: Sample) -> str | None:
        """Two sources may mean different people by one id."""
        name = sample.link["subject_name"]
        return f"{sample.source}:{name}" if name and len(self.sources) > 1 else name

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

    def on_offer(self, asked: Sequence[str]) -> ClassOf:
        """Of the labels that samples have now, after any that were asked for."""
        listed = {one.listed.label for one in self.samples if one.listed.label}
        given = {one.label for one in self.everything if one.label}
        first = [*asked, *(self.dataset.settings.labels.levels if self.dataset else ())]
        rest = in_order(listed | given) if first else labels_on_offer(listed, given, self.kind)
        return self.classes([*first, *rest])

    @cached_property
    def _clips(self) -> dict[str | None, list[Sample]]:
        clips = defaultdict(list)
        for sample in self.samples:
            clips[sample.clip].append(sample)
        return clips

    def _about_unread(self, sample: Sample) -> LabelDecision:
        if sample.clip not in self._unread:
            frames = (one.listed for one in self.recording(sample))
            self._unread[sample.clip] = self.given[sample.source].about_unread(frames)
        return self._unread[sample.clip]


def read_placements(dataset: StoredDataset, watch: Watch) -> Placements:
    files = {stage: dataset.folder(stage) / manifest.FILE_NAME for stage in _STAGES}
    watch(files.values())
    built = [stage for stage, file in files.items() if file.is_file()]
    if "split" not in built:
        return Placements()
    table = dataset.manifest("split", ["sample", "split", "fold", "group"]).set_index("sample")
    last = dataset.manifest(built[-1], ["sample", "parent", "reason"])
    stored: dict[str, list[dict[str, object]]] = {}
    # Offsets come from the stage that wrote the shard: a later stage's manifest may be from an earlier run.
    for stage, owner in [("anonymize", "sample"), ("augment", "parent")]:
        if stage in built:
            rows = dataset.manifest(stage, [owner, "shard", "offset", "length"]).dropna()
            for sample, shard, offset, length in rows.groupby(owner).head(MAX_COPIES_SHOWN).to_numpy(object):
                if stage == "anonymize" or sample in stored:
                    stored.setdefault(sample, []).append({"shard": shard, "offset": offset, "length": length})
    reasons = last[last["parent"].isna()].set_index("sample")["reason"]
    return Placements(_filled(sides_of(table)), _filled(table["group"]), _filled(reasons), stored)


def _filled(column: pd.Series) -> dict[str, str]:
    column = column.dropna()
    return dict(zip(column.index.tolist(), column.tolist(), strict=True))
