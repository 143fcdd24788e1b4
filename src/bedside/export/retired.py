"""Models that learned from someone who has left, and knowing a copy of one wherever it lies."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path, PurePosixPath
from typing import Self

from pydantic import BaseModel, Field, ValidationError

from bedside.access.identity.unfinished import require_finished
from bedside.access.records import Record, SortedSet
from bedside.core.errors import BedsideError
from bedside.core.files import digest, file_digest, read_json
from bedside.core.workspace import Workspace
from bedside.export.bundle import BUNDLE_FILE, CARD_FILE, NETWORK_FILE
from bedside.models.pretrained import RECORD_FILE, TRAINED_FILE

PARENT_FILE = "parent.json"
WHY = "learned from a person who has since been forgotten, or whose consent has ended"
_INT8_HEADING = b"\n## int8\n"


class _Stated(BaseModel):
    """What a bundle, a training's record or the link to its parent says of where a model came from."""

    fingerprint: str | None = None
    ancestors: list[str] = []
    sha256: dict[str, str] = {}


@dataclass(frozen=True)
class StoredModel:
    """An export or a train folder, on disk or in DVC's cache. Any other folder has no marks."""

    files: Mapping[str, Path]
    """By their paths within the folder."""

    @classmethod
    def at(cls, folder: Path) -> Self:
        in_fits = [f"*/{TRAINED_FILE}", f"*/{PARENT_FILE}"] * (folder / RECORD_FILE).exists()
        paths = (path for pattern in ("*", *in_fits) for path in folder.glob(pattern))
        return cls({path.relative_to(folder).as_posix(): path for path in paths if path.is_file()})

    @cached_property
    def fingerprint(self) -> str | None:
        """Of its training. An export of format 1 or 2 does not state it."""
        return self._stated(BUNDLE_FILE).fingerprint or self._stated(RECORD_FILE).fingerprint

    @cached_property
    def marks(self) -> set[str]:
        """Its training and that one's ancestors. Checksums stand in for a fingerprint that is not stated."""
        links = (self._stated(name) for name in self.files if PurePosixPath(name).name == PARENT_FILE)
        own = {self.fingerprint} if self.fingerprint else self.checksums()
        return own.union(*(link.ancestors for link in links))

    def checksums(self) -> set[str]:
        """Of its weights, and of an export's card, which is all that its quantized copy has in common with it."""
        if network := self._stated(BUNDLE_FILE).sha256.get(NETWORK_FILE):
            cards = [self.files[CARD_FILE].read_bytes()] if CARD_FILE in self.files else []
            return {network, *(digest(card.partition(_INT8_HEADING)[0].hex()) for card in cards)}
        weights = (path for name, path in self.files.items() if name.endswith(f"/{TRAINED_FILE}"))
        return set(map(file_digest, weights)) if self.fingerprint else set()

    def own_paths(self) -> list[Path]:
        """Without anything that a user keeps beside it. What it is known by comes last."""
        fits = {path.parent for name, path in self.files.items() if "/" in name}
        names = [*self._stated(BUNDLE_FILE).sha256, CARD_FILE, BUNDLE_FILE, RECORD_FILE]
        return [*sorted(fits), *(self.files[name] for name in names if name in self.files)]

    def _stated(self, name: str) -> _Stated:
        with suppress(KeyError, OSError, ValidationError):
            return _Stated.model_validate_json(self.files[name].read_bytes())
        return _Stated()


class _List(Record):
    FILE = "retired-models.json"
    trainings: dict[str, SortedSet] = Field(default_factory=dict)


class Retired:
    """The list names nobody. It lies outside private/, so that it reaches clones and outlasts an old backup."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self.trainings = workspace, _List.of(workspace).trainings
        """For each fingerprint, the checksums of its models."""

    def has_any(self, marks: set[str]) -> bool:
        return any(key in marks or marks & checksums for key, checksums in self.trainings.items())

    def add(self, checksums: Mapping[str, Iterable[str]]) -> None:
        known = self.trainings
        self._save(known | {key: {*known.get(key, ()), *found} for key, found in checksums.items()})

    def reinstate(self, fingerprint: str) -> None:
        self._save({key: checksums for key, checksums in self.trainings.items() if key != fingerprint})

    def _save(self, trainings: dict[str, set[str]]) -> None:
        if trainings != self.trainings:
            self.trainings = dict(sorted(trainings.items()))
            _List(trainings=self.trainings).save(self._workspace)


def homes_of(folder: Path) -> set[Workspace]:
    """The workspaces that may know a model: the one that holds it, and the one that it is used in."""
    return {home for start in (folder, Path.cwd()) if (home := Workspace.around(start))}


def refuse_retired(marks: set[str], homes: Iterable[Workspace], what: str = "This model") -> None:
    for home in homes:
        require_finished(home)
        if Retired(home).has_any(marks) or any(_is_flagged(home, mark) for mark in marks):
            raise BedsideError(f"{what} {WHY}. Delete it, and run `dvc repro` to train one without them.")


@cache
def _is_flagged(workspace: Workspace, fingerprint: str) -> bool:
    """An earlier release's `forget` kept the model, and said so in the training's note. Nothing does so now."""
    with suppress(OSError, ValueError):
        # Not through `workspace.private`, which would make the folder in someone else's workspace.
        return bool(read_json(workspace.root / "private" / "trainees" / f"{fingerprint}.json").get("forgotten"))
    return False


def export_marks(folder: Path) -> set[str]:
    """One that states no fingerprint takes that of the training beside it."""
    export = StoredModel.at(folder)
    is_beside = not export.fingerprint and folder.name == "export"
    return export.marks | (StoredModel.at(folder.with_name("train")).marks if is_beside else set())
