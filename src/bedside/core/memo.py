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

    def in_parallel(positions: list[int]) -> Iterator[bytes]:
        return map_in_order(work, [tasks[at] for at in positions], label)

    return _completed(path, in_parallel, keys, set(keys).__contains__)


def remembered_among(
    path: Path, work: Callable[[list[int]], Iterable[bytes]], keys: Sequence[str], content_hashes: set[str]
) -> Iterator[bytes]:
    """Like `remembered`, for a memo that folds and experiments share: only what is about other photos is dropped.

    `work` is given the positions of the new keys. A second process waits, and then finds them done.
    """
    with FileLock(path.with_suffix(".lock")):
        yield from _completed(path, work, keys, _is_about(content_hashes))


def keep_only(workspace: Workspace, content_hashes: set[str]) -> None:
    """Remove what any memo holds about other photos, leaving no trace in the file."""
    for path in (workspace.private / "memos").rglob("*.sqlite"):
        with _opened(path, _is_about(content_hashes)) as memo:
            memo.commit()
            memo.execute("VACUUM")


def _completed(
    path: Path, work: Callable[[list[int]], Iterable[bytes]], keys: Sequence[str], is_wanted: Callable[[str], bool]
) -> Iterator[bytes]:
    with _opened(path, is_wanted) as memo:
        known = {key for (key,) in memo.execute("SELECT key FROM results")}
        new = {key: position for position, key in enumerate(keys) if key not in known}
        for count, entry in enumerate(zip(new, work(list(new.values())), strict=True), 1):
            memo.execute("INSERT INTO results VALUES (?, ?)", entry)
            if count % _COMMIT_EVERY == 0:
                memo.commit()
        memo.commit()
        for key in keys:
            yield memo.execute("SELECT value FROM results WHERE key = ?", (key,)).fetchone()[0]


@contextmanager
def _opened(path: Path, is_wanted: Callable[[str], bool]) -> Iterator[sqlite3.Connection]:
    """Without the entries whose keys are not wanted."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if not path.exists():
        path.touch(0o600)
    with closing(sqlite3.connect(path)) as memo:
        memo.execute("PRAGMA secure_delete = ON")
        memo.execute("CREATE TABLE IF NOT EXISTS results (key TEXT PRIMARY KEY, value BLOB)")
        unwanted = [(key,) for (key,) in memo.execute("SELECT key FROM results") if not is_wanted(key)]
        memo.executemany("DELETE FROM results WHERE key = ?", unwanted)
        yield memo


def _is_about(content_hashes: set[str]) -> Callable[[str], bool]:
    return lambda key: key.partition(":")[0] in content_hashes
