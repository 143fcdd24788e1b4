"""The workspace's secret, which keys the ids of private sources. Only `bedside reset` replaces one that is in use."""

import os
import secrets
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from bedside.access.identity.ids import PUBLIC_IDS, Ids, has_fixed_key
from bedside.access.records import Record
from bedside.core.errors import BedsideError
from bedside.core.files import read_json
from bedside.core.workspace import Workspace
from bedside.readers.settings import Source

SECRET_FILE, CHECK_FILE = "private/secret", "secret-check.json"
_SECRET_BYTES = 32


class SecretCheck(Record):
    """It lies outside private/, so it outlasts that folder and is cloned."""

    FILE = CHECK_FILE
    check: str = ""
    """Tells the secret from any other, and reveals nothing of it."""
    forgotten: int = 0


class LostSecretError(BedsideError):
    def __init__(self, problem: str = "is not the one that this workspace's ids were made with") -> None:
        super().__init__(
            f"private/secret {problem}. Under another secret, test people would move into training and forgotten "
            "people would return. Restore private/ from your backup, or copy it from the workspace that this one was "
            "cloned from. If it is gone for good, `bedside reset` says what is lost and starts afresh."
        )


def ids_for(workspace: Workspace, source: Source) -> Ids:
    return PUBLIC_IDS if has_fixed_key(source) else private_ids(workspace)


def either_ids(workspace: Workspace) -> tuple[Ids, Ids]:
    """What was stored before a source's `public` was changed lies under the other key."""
    return PUBLIC_IDS, private_ids(workspace)


def private_ids(workspace: Workspace) -> Ids:
    """The secret is made on first use. A workspace that has no check value gets one if its links prove the secret."""
    if not (workspace.root / SECRET_FILE).exists():
        if found := next(KeyedState(workspace).traces(), None):
            raise LostSecretError(
                f"is missing, and {found.relative_to(workspace.root)} shows that ids were made with it"
            )
        _create(workspace)
    ids = stored_ids(workspace)
    if not is_noted(workspace) and KeyedState(workspace).proves(ids):
        note_in_use(workspace)
    return ids


def stored_ids(workspace: Workspace) -> Ids:
    """Never makes a secret."""
    try:
        secret = bytes.fromhex((workspace.root / SECRET_FILE).read_text(encoding="ascii"))
    except FileNotFoundError:
        raise LostSecretError("is missing") from None
    except ValueError:
        secret = b""
    if len(secret) != _SECRET_BYTES:
        raise LostSecretError("is damaged")
    if is_noted(workspace) and SecretCheck.of(workspace).check != _check_value(Ids(secret)):
        raise LostSecretError
    return Ids(secret)


def is_noted(workspace: Workspace) -> bool:
    return SecretCheck.path(workspace).exists()


def note_in_use(workspace: Workspace) -> None:
    """Call it before storing private ids."""
    if not is_noted(workspace):
        SecretCheck(check=_check_value(stored_ids(workspace))).save(workspace)


def note_forgotten(workspace: Workspace, count: int) -> None:
    if is_noted(workspace) and count > (noted := SecretCheck.of(workspace)).forgotten:
        SecretCheck(check=noted.check, forgotten=count).save(workspace)


def replace_secret(workspace: Workspace, forgotten: int) -> None:
    """What was there is set aside, because it may be another workspace's only copy."""
    with suppress(FileNotFoundError):
        (workspace.root / SECRET_FILE).replace(workspace.private / "secret.replaced")
    _create(workspace)
    ids = Ids(bytes.fromhex((workspace.root / SECRET_FILE).read_text(encoding="ascii")))
    SecretCheck(check=_check_value(ids), forgotten=forgotten).save(workspace)


def _check_value(ids: Ids) -> str:
    return ids.of("check")[:16]


def _create(workspace: Workspace) -> None:
    # Linking fails if another stage got there first, where renaming would replace its secret.
    with tempfile.NamedTemporaryFile("w", dir=workspace.private) as draft, suppress(FileExistsError):
        draft.write(secrets.token_hex(_SECRET_BYTES) + "\n")
        draft.flush()
        os.link(draft.name, workspace.root / SECRET_FILE)


class KeyedState:
    """Which of a workspace's files hold ids that were made with its secret. Public and simulated data hold none."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._private = workspace, workspace.root / "private"
        self._links = {path.stem: path for path in sorted(self._private.glob("links/*.parquet"))}
        self.sources = {name for name in self._links if not self._is_made_with(PUBLIC_IDS, name)}
        """Those that were private when they were last collected."""

    def proves(self, ids: Ids) -> bool:
        """False when no private source has links. It stops if they, or the manifests, were made with another secret."""
        for name in self.sources:
            earlier, linked = self.earlier_samples(name), {row["sample"] for row in _rows(self._links[name], "sample")}
            # Links that fit the secret but not the manifest came with it, from another workspace.
            if self._is_made_with(ids, name) and (not earlier or earlier & linked):
                return True
        if self.sources:
            raise LostSecretError
        return False

    def traces(self) -> Iterator[Path]:
        """The files that show that the secret has been used."""
        root = self._workspace.root
        yield from (*root.glob(CHECK_FILE), *self._private.glob("exclusions.json"))
        yield from self.private_files()
        yield from filter(private_samples, sorted(root.glob("data/**/manifest.parquet")))
        if self._by_privacy()[0] & locked_sources(self._workspace):
            yield root / "dvc.lock"

    def private_files(self) -> Iterator[Path]:
        """Links, labels, ledgers and notes of trainings that mean nothing without the secret."""
        _, public = self._by_privacy()
        yield from map(self._links.__getitem__, sorted(self.sources))
        yield from (path for path in self._json("labels") if path.stem not in public)
        for path in self._json("ledgers"):
            if not all(public.issuperset(page["sources"]) for page in read_json(path)["pages"].values()):
                yield path
        tables = (_rows(self._links[name], "subject", "content_hash") for name in public & self._links.keys())
        keys = {key for rows in tables for row in rows for key in row.values()}
        yield from (path for path in self._json("trainees") if keys.isdisjoint(read_json(path)["used"]))

    def earlier_samples(self, source: str) -> set[str]:
        """DVC removes the output of `collect` before it runs that stage, but not that of `locate`."""
        manifests = self._workspace.source(source, "collect").parent.glob("*/manifest.parquet")
        return set().union(*map(private_samples, manifests))

    def _by_privacy(self) -> tuple[set[str], set[str]]:
        """The private sources and the others: by their links if they have any, or else by params.yaml."""
        listed = _section(self._workspace.params_file, "sources")
        declared = {name for name, keys in listed.items() if keys and (keys.get("public") or "phantom" in keys)}
        public = (declared | self._links.keys()) - self.sources
        return listed.keys() - public, public

    def _is_made_with(self, ids: Ids, source: str) -> bool:
        rows = _rows(self._links[source], "sample", "file", "part")[:1]
        return all(row["sample"] == ids.sample(source, row["file"], row["part"]) for row in rows)

    def _json(self, folder: str) -> list[Path]:
        return sorted(self._private.glob(f"{folder}/*.json"))


def private_samples(manifest: Path) -> set[str]:
    """Phantoms have the fixed key even where they are not declared public."""
    rows = _rows(manifest, "sample", "source", "public", "label_origin")
    simulated = {row.get("source") for row in rows if row.get("label_origin") == "simulated"}
    return {row["sample"] for row in rows if row.get("public") is False and row["source"] not in simulated}


def locked_sources(workspace: Workspace) -> set[str]:
    """Those that dvc.lock shows as collected, here or in the workspace that this is a clone of."""
    stages = _section(workspace.root / "dvc.lock", "stages")
    return {stage.removeprefix("collect@") for stage in stages if stage.startswith("collect@")}


def _section(path: Path, key: str) -> dict[str, Any]:
    document = YAML(typ="safe").load(path) if path.is_file() else None
    return {str(name): value for name, value in ((document or {}).get(key) or {}).items()}


def _rows(path: Path, *columns: str) -> list[dict[str, Any]]:
    import pyarrow.parquet as pq  # Not at the top: `check` and a predict-only install do without it.

    with pq.ParquetFile(path) as file:
        return list(file.read([name for name in columns if name in file.schema_arrow.names]).to_pylist())
