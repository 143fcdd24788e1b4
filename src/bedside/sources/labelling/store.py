"""The labels given to a source's pictures. They follow a picture's content, so a rename keeps them."""

from dataclasses import dataclass, replace
from pathlib import Path

from bedside.core.errors import refuse_newer
from bedside.core.files import read_json, write_json
from bedside.core.workspace import Workspace
from bedside.sources.identity.ids import PUBLIC_IDS, either_ids, ids_for
from bedside.sources.identity.secret import note_in_use
from bedside.sources.layouts.reader import Entry
from bedside.sources.settings import Source
from bedside.sources.vocabulary import MODEL_LABELLED

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Verdict:
    """What a file of labels says about one picture."""

    path: str
    label: str
    origin: str


class GivenLabels:
    def __init__(self, workspace: Workspace, name: str, source: Source) -> None:
        self._workspace, self._ids = workspace, ids_for(workspace, source)
        public, private = either_ids(workspace)
        self._other_ids = private if self._ids is public else public
        self._path = workspace.private / "labels" / f"{name}.json"
        self.stored = _read(self._path) if self._path.exists() else {}

    def applied_to(self, found: Entry) -> Entry:
        if not (self.stored and found.sha256):
            return found
        given = self.stored.get(self._ids.content(found.sha256), self.stored.get(self._other_ids.content(found.sha256)))
        if not given or (given["origin"] == MODEL_LABELLED and has_human_label(found)):
            return found
        return replace(found, label=given["label"], label_origin=given["origin"])

    def record(self, found: Entry, verdict: Verdict) -> bool:
        """False when a model's label would replace a person's."""
        if verdict.origin == MODEL_LABELLED and has_human_label(self.applied_to(found)):
            return False
        self.stored.pop(self._other_ids.content(found.sha256 or ""), None)
        self.stored[self._ids.content(found.sha256 or "")] = {"label": verdict.label, "origin": verdict.origin}
        return True

    def save(self) -> None:
        if self._ids is not PUBLIC_IDS:
            note_in_use(self._workspace)
        write_json(self._path, {"version": FORMAT_VERSION, "labels": self.stored})


def has_human_label(found: Entry) -> bool:
    return found.label is not None and found.label_origin != MODEL_LABELLED


def erase_labels(workspace: Workspace, content_hashes: set[str]) -> None:
    for path in (workspace.private / "labels").glob("*.json"):
        kept = {key: label for key, label in _read(path).items() if key not in content_hashes}
        write_json(path, {"version": FORMAT_VERSION, "labels": kept})


def _read(path: Path) -> dict[str, dict[str, str]]:
    saved = read_json(path)
    refuse_newer(saved["version"], FORMAT_VERSION, f"private/labels/{path.name}")
    return dict(saved["labels"])
