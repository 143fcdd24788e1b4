"""What has been decided about a source's pictures. It follows a picture's content, so a rename keeps it."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self
from uuid import uuid4

from filelock import FileLock

from bedside.access.identity.exclusions import Exclusions
from bedside.access.identity.ids import PUBLIC_IDS
from bedside.access.identity.secret import either_ids, ids_for, note_in_use
from bedside.core.files import digest, read_backed_up, write_text
from bedside.core.workspace import Workspace
from bedside.readers.entry import Entry
from bedside.readers.settings import Source
from bedside.readers.vocabulary import EXCLUDED, MODEL_LABELLED

FORMAT_VERSION = 3
_READ_BY = {
    "collect": ("label", "origin", "excluded", "attributes"),
    "locate": ("face_xyxy",),
    "report": ("label_prompted", "exclusion_prompted"),
}
_Stored = dict[str, dict[str, Any]]
"""By content hash, the fields of a `LabelDecision` that are set."""


@dataclass(frozen=True)
class LabelDecision:
    """About one picture. Format 1 has only the first two fields, and format 2 lacks `attributes`."""

    label: str | None = None
    """It replaces the source's own."""
    origin: str | None = None
    excluded: bool = False
    face_xyxy: list[float] | None = None
    """The patient's face, in pixels of the upright original."""
    accepted: str | None = None
    """The label that someone last looked at and agreed with. No stage reads it."""
    label_prompted: bool = False
    """A model pointed at the picture, or proposed the label. Without a `label`, it led to one being taken back."""
    exclusion_prompted: bool = False
    attributes: dict[str, str] | None = None
    """Such as sex and age. Each replaces the source's own."""

    def applied_to(self, found: Entry) -> Entry:
        if self.attributes:
            found = replace(found, attributes={**found.attributes, **self.attributes})
        if self.excluded:
            found = replace(found, reason=found.reason or EXCLUDED)
        if self.label is None or (self.origin == MODEL_LABELLED and has_human_label(found)):
            return found
        return replace(found, label=self.label, label_origin=self.origin)


UNDECIDED = LabelDecision()


class GivenLabels:
    def __init__(self, workspace: Workspace, name: str, source: Source) -> None:
        self._workspace, self._name, self._ids = workspace, name, ids_for(workspace, source)
        public, private = either_ids(workspace)
        self._other_ids = private if self._ids is public else public
        self._path = labels_file(workspace, name)
        self._stored = _read(self._path)

    @classmethod
    def for_stage(cls, stage: str, workspace: Workspace, name: str, source: Source) -> Self:
        """If they have changed since `check` stamped the stage, it gets a fingerprint that it has never had.

        Otherwise undoing the change would bring the stamp back, and DVC would keep the output that has the change.
        """
        given, stamp = cls(workspace, name, source), workspace.plan / stage / f"{name}.json"
        if stamp.is_file() and given.fingerprint(stage) not in stamp.read_text(encoding="utf-8"):
            write_text(given._salt_file(stage), uuid4().hex)
        return given

    def about(self, sha256: str | None) -> LabelDecision:
        if not (self._stored and sha256):
            return UNDECIDED
        fields = self._stored.get(self._ids.content(sha256)) or self._stored.get(self._other_ids.content(sha256))
        return LabelDecision(**fields) if fields else UNDECIDED

    def applied_to(self, found: Entry) -> Entry:
        return self.about(found.sha256).applied_to(found)

    def labels(self) -> set[str]:
        return {fields["label"] for fields in self._stored.values() if "label" in fields}

    def about_unread(self, frames: Iterable[Entry]) -> LabelDecision:
        """A frame that could not be read has no content to follow. It takes a label that all the others have got."""
        read = [one for one in frames if one.sha256]
        given = next((decision for one in read if (decision := self.about(one.sha256)).label), UNDECIDED)
        is_shared = all(self.applied_to(one).label == given.label for one in read)
        return LabelDecision(given.label, given.origin) if is_shared else UNDECIDED

    def applied_to_all(self, found: Sequence[Entry]) -> list[Entry]:
        clips = defaultdict(list)
        for one in found:
            clips[one.clip].append(one)
        unread = {clip: self.about_unread(frames) if clip else UNDECIDED for clip, frames in clips.items()}
        return [self.applied_to(one) if one.sha256 else unread[one.clip].applied_to(one) for one in found]

    def fingerprint(self, stage: str) -> str:
        """Of the fields that the stage reads, so that it reruns only for those. It reveals none."""
        read = {key: [given.get(name) for name in _READ_BY[stage]] for key, given in self._stored.items()}
        salt = file.read_text(encoding="utf-8") if (file := self._salt_file(stage)).is_file() else ""
        return self._ids.of(digest({key: values for key, values in read.items() if any(values)}), salt)

    @contextmanager
    def editing(self) -> Iterator[None]:
        """Around `decide`. It starts from what other processes have stored, and saves if it ends well."""
        with _lock(self._workspace):
            self._stored = dict(saved := _read(self._path))
            try:
                yield
                if self._ids is not PUBLIC_IDS:
                    note_in_use(self._workspace)
                # `bedside forget` may have run since the caller looked at the picture.
                _write(self._path, self._stored, Exclusions.of(self._workspace).content_hashes)
            except Exception:
                self._stored = saved
                raise

    def decide(self, sha256: str, decision: LabelDecision) -> None:
        for ids in (self._ids, self._other_ids):
            self._stored.pop(ids.content(sha256), None)
        if fields := {name: value for name, value in vars(decision).items() if value}:
            self._stored[self._ids.content(sha256)] = fields

    def _salt_file(self, stage: str) -> Path:
        return self._workspace.state / "label-salts" / stage / self._name


def labels_file(workspace: Workspace, source: str) -> Path:
    return workspace.private / "labels" / f"{source}.json"


def has_human_label(found: Entry) -> bool:
    return found.label is not None and found.label_origin != MODEL_LABELLED


def erase_labels(workspace: Workspace, content_hashes: set[str]) -> None:
    with _lock(workspace):
        for path in (workspace.private / "labels").glob("*.json"):
            _write(path, _read(path), content_hashes)


def _lock(workspace: Workspace) -> FileLock:
    return FileLock(workspace.state / "labels.lock")


def _read(path: Path) -> _Stored:
    return read_backed_up(path, f"private/labels/{path.name}", FORMAT_VERSION, "labels")


def _write(path: Path, stored: _Stored, leaving_out: set[str]) -> None:
    kept = {key: fields for key, fields in stored.items() if key not in leaving_out}
    # It is written at every key press of a review, and indenting takes several times as long.
    write_text(path, json.dumps({"version": FORMAT_VERSION, "labels": kept}, ensure_ascii=False) + "\n")
