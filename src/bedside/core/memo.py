"""Results of slow per-photo work, kept in the private folder so that adding photos processes only those."""

import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TypeVar

from filelock import FileLock

from bedside.core.parallel import map_in_order
from bedside.core.workspace import Workspace

Task = TypeVar("Task")

FORMAT_VERSION = 1
_COMMIT_EVERY = 200


def memo_file(workspace: Workspace, stage: str, name: str) -> Path:
    return workspace.private / "memos" / stage / f"{name}.v{FORMAT_VERSION}.sqlite"


def remembered(
    path: Path, work: Callable[[Task], bytes], tasks: Sequence[Task], keys: Sequence[str], label: str
) -> Iterator[bytes]:
    """`work` applied to each task, in order, but run only for new keys. Entries under other keys are dropped."""
    with _opened(path) as memo:
        known = _keep(memo, set(keys).__contains__)
        new = {key: task for key, task in zip(keys, tasks, strict=True) if key not in known}
        results = map_in_order(work, list(new.values()), label)
        yield from _completed(memo, zip(new, results, strict=True), keys)


def remembered_among(
    path: Path, work: Callable[[list[int]], Iterable[bytes]], keys: Sequence[str], content_hashes: set[str]
) -> Iterator[bytes]:
    """Like `remembered`, for a memo that folds and experiments share: only what is about other photos is dropped.

    `work` is given the positions of the new keys. A second process waits, and then finds them done.
    """
    with FileLock(path.with_suffix(".lock")), _opened(path) as memo:
        known = _keep(memo, lambda key: _content_hash(key) in content_hashes)
        new = {key: position for position, key in enumerate(keys) if key not in known}
        yield from _completed(memo, zip(new, work(list(new.values())), strict=True), keys)


def keep_only(workspace: Workspace, content_hashes: set[str]) -> None:
    """Remove what any memo holds about other photos, leaving no trace in the file."""
    for path in (workspace.private / "memos").rglob("*.sqlite"):
        with _opened(path) as memo:
            _keep(memo, lambda key: _content_hash(key) in content_hashes)
            memo.commit()
            memo.execute("VACUUM")


@contextmanager
def _opened(path: Path) -> Iterator[sqlite3.Connection]:
    path.parent.mkdir(parents=True, exist_ok=True)
    if not path.exists():
        path.touch(0o600)
    with closing(sqlite3.connect(path)) as memo:
        memo.execute("PRAGMA secure_delete = ON")
        memo.execute("CREATE TABLE IF NOT EXISTS results (key TEXT PRIMARY KEY, value BLOB)")
        yield memo


def _keep(memo: sqlite3.Connection, is_wanted: Callable[[str], bool]) -> set[str]:
    """Returns the keys that remain."""
    known = {key for (key,) in memo.execute("SELECT key FROM results")}
    kept = set(filter(is_wanted, known))
    memo.executemany("DELETE FROM results WHERE key = ?", [(key,) for key in known - kept])
    return kept


def _completed(memo: sqlite3.Connection, new: Iterable[tuple[str, bytes]], keys: Sequence[str]) -> Iterator[bytes]:
    for count, entry in enumerate(new, 1):
        memo.execute("INSERT INTO results VALUES (?, ?)", entry)
        if count % _COMMIT_EVERY == 0:
            memo.commit()
    memo.commit()
    for key in keys:
        yield memo.execute("SELECT value FROM results WHERE key = ?", (key,)).fetchone()[0]


def _content_hash(key: str) -> str:
    return key.partition(":")[0]
