"""People and pictures that `bedside forget` has removed for good."""

from collections.abc import Iterable
from dataclasses import dataclass

from bedside.config.workspace import Workspace
from bedside.errors import refuse_newer
from bedside.files import read_json, write_json
from bedside.sources.ids import Ids

FORMAT_VERSION = 1
_FILE = "exclusions.json"


@dataclass(frozen=True)
class Exclusions:
    subjects: frozenset[str] = frozenset()
    content_hashes: frozenset[str] = frozenset()

    @classmethod
    def of(cls, workspace: Workspace) -> "Exclusions":
        path = workspace.private / _FILE
        stored = read_json(path) if path.exists() else {}
        refuse_newer(stored.get("version", FORMAT_VERSION), FORMAT_VERSION, f"private/{_FILE}")
        return cls(frozenset(stored.get("subjects", ())), frozenset(stored.get("content_hashes", ())))

    def has_subject(self, name: str | None, keys: Iterable[Ids]) -> bool:
        if not (name and self.subjects):
            return False
        return any(ids.subject(name) in self.subjects for ids in keys)

    def has_content(self, sha256: str | None, keys: Iterable[Ids]) -> bool:
        if not (sha256 and self.content_hashes):
            return False
        return any(ids.content(sha256) in self.content_hashes for ids in keys)

    def save(self, workspace: Workspace) -> None:
        stored = {"subjects": sorted(self.subjects), "content_hashes": sorted(self.content_hashes)}
        write_json(workspace.private / _FILE, {"version": FORMAT_VERSION, **stored})
