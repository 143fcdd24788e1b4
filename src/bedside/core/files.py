"""Outputs that appear whole or not at all."""

import filecmp
import hashlib
import json
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import filterfalse
from pathlib import Path
from typing import Any

from bedside.core.errors import BedsideError, refuse_newer

PARTIAL_PREFIX = ".partial-"


@contextmanager
def whole(target: Path, *, owner_only: bool = False) -> Iterator[Path]:
    """Yield a path to write a file or folder at. It replaces `target` only if the block ends well.

    `owner_only` is for personal data outside the workspace's own folders: nobody else can read it at any moment.
    """
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=f"{PARTIAL_PREFIX}{target.name}.", dir=target.parent) as staging:
        draft = Path(staging, target.name)
        yield draft
        if target.is_dir():
            shutil.copymode(target, draft)
            shutil.move(target, Path(staging, f"{target.name}.old"))
        if owner_only:
            draft.chmod(0o700 if draft.is_dir() else 0o600)
        draft.replace(target)


@contextmanager
def whole_folder(target: Path, *, owner_only: bool = False) -> Iterator[Path]:
    """Like `whole`, with the folder already made."""
    with whole(target, owner_only=owner_only) as draft:
        draft.mkdir()
        yield draft


def remove(path: Path) -> None:
    """A file or folder, if it is there."""
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def store_once(paths: Iterable[Path]) -> None:
    """Make files with the same bytes hard links to one. It is read-only, since a write would change them all."""
    firsts: list[Path] = []
    for path in filterfalse(Path.is_symlink, paths):  # It may lead into DVC's cache, which `dvc gc` empties.
        near = (one for one in firsts if one.stat().st_dev == path.stat().st_dev)
        first = next((one for one in near if one.samefile(path) or filecmp.cmp(one, path, shallow=False)), None)
        if first is None:
            firsts.append(path)
        elif not first.samefile(path):
            with suppress(OSError), whole(path) as draft:  # On a disk without links, it stays a copy.
                draft.hardlink_to(first)
                draft.chmod(draft.stat().st_mode & ~0o222)


def sweep_partials(folder: Path) -> None:
    """Remove what killed writers left under `folder`. Call it only while nothing is writing there."""
    for staging in list(folder.rglob(f"{PARTIAL_PREFIX}*")):
        shutil.rmtree(staging, ignore_errors=True)


def write_text(target: Path, text: str, *, owner_only: bool = False) -> None:
    with whole(target, owner_only=owner_only) as draft:
        draft.write_text(text, encoding="utf-8", newline="\n")


def write_json(target: Path, value: Any) -> None:
    write_text(target, json.dumps(value, indent=2, ensure_ascii=False) + "\n")


def read_backed_up(path: Path, name: str, version: int, key: str) -> dict[str, Any]:
    """The mapping under `key` in a versioned file of private/, which messages call `name`. Empty if it is absent."""
    if not path.exists():
        return {}
    try:
        return dict(read_versioned(path, version, name)[key])
    except (ValueError, KeyError, TypeError):
        raise BedsideError(f"{name} is damaged. Restore it from your backup.") from None


def read_versioned(path: Path, supported: int, what: str) -> Any:
    """A JSON file that states its format's `version`. If that is newer, the message calls the file `what`."""
    refuse_newer((stored := read_json(path))["version"], supported, what)
    return stored


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def digest(value: Any) -> str:
    """SHA-256 of anything that JSON can hold."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
