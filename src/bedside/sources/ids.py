"""Opaque ids: keyed hashes of names and contents."""

import hmac
import os
import secrets
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from bedside.config.source import Source
from bedside.config.workspace import Workspace
from bedside.errors import BedsideError
from bedside.sources.vocabulary import tidy

_SECRET_BYTES = 32


@dataclass(frozen=True)
class Ids:
    key: bytes

    def sample(self, source: str, file: str, part: int | None = None) -> str:
        return self.of("sample", source, file, part)[:20]

    def subject(self, name: str) -> str:
        """It leaves the source out, so that one name in two sources is one person."""
        return self.of("subject", tidy(name))[:16]

    def clip(self, source: str, name: str) -> str:
        return self.of("clip", source, name)[:16]

    def content(self, sha256: str) -> str:
        """Keyed, so that holding a patient's photo does not let anyone find its row."""
        return self.of("content", sha256)[:32]

    def of(self, *words: object) -> str:
        return hmac.digest(self.key, "\0".join(map(str, words)).encode(errors="surrogateescape"), "sha256").hex()


PUBLIC_IDS = Ids(b"bedside public data")


def ids_for(workspace: Workspace, source: Source) -> Ids:
    """Public and simulated data use a fixed key, so that any clone reproduces their ids."""
    return PUBLIC_IDS if source.public or source.phantom else Ids(workspace_secret(workspace))


def either_ids(workspace: Workspace) -> tuple[Ids, Ids]:
    """What was stored before a source's `public` was changed lies under the other key."""
    return PUBLIC_IDS, Ids(workspace_secret(workspace))


def workspace_secret(workspace: Workspace) -> bytes:
    path = workspace.private / "secret"
    if not path.exists():
        _create(path)
    with suppress(ValueError):
        if len(secret := bytes.fromhex(path.read_text(encoding="ascii"))) == _SECRET_BYTES:
            return secret
    raise BedsideError("private/secret is damaged. Restore it from your backup of private/.")


def _create(path: Path) -> None:
    # Linking fails if another stage got there first, where renaming would replace its secret.
    with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft, suppress(FileExistsError):
        draft.write(secrets.token_hex(_SECRET_BYTES) + "\n")
        draft.flush()
        os.link(draft.name, path)
