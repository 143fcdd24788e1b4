"""Results of slow per-photo work, kept in the private folder so that adding photos processes only those."""

import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import TypeVar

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
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path)) as memo:
        memo.execute("PRAGMA secure_delete = ON")
        memo.execute("CREATE TABLE IF NOT EXISTS results (key TEXT PRIMARY KEY, value BLOB)")
        known = {key for (key,) in memo.execute("SELECT key FROM results")}
        memo.executemany("DELETE FROM results WHERE key = ?", [(key,) for key in known.difference(keys)])
        new = {key: task for key, task in zip(keys, tasks, strict=True) if key not in known}
        results = map_in_order(work, list(new.values()), label)
        for count, entry in enumerate(zip(new, results, strict=True), 1):
            memo.execute("INSERT INTO results VALUES (?, ?)", entry)
            if count % _COMMIT_EVERY == 0:
                memo.commit()
        memo.commit()
        for key in keys:
            yield memo.execute("SELECT value FROM results WHERE key = ?", (key,)).fetchone()[0]


def keep_only(workspace: Workspace, content_hashes: set[str]) -> None:
    """Remove what any memo holds about other photos, leaving no trace in the file."""
    for path in (workspace.private / "memos").rglob("*.sqlite"):
        with closing(sqlite3.connect(path)) as memo:
            keys = memo.execute("SELECT key FROM results").fetchall()
            gone = [(key,) for (key,) in keys if key.partition(":")[0] not in content_hashes]
            memo.executemany("DELETE FROM results WHERE key = ?", gone)
            memo.commit()
            memo.execute("VACUUM")
