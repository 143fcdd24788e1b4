"""DVC's local copies of a person's data. `dvc gc` would drop everyone's history, and still leave its indexes."""

import json
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from dvc.lock import LockError
from dvc.repo import Repo
from dvc.rwlock import rwlock

from bedside.core.errors import BedsideError
from bedside.core.workspace import Workspace
from bedside.privacy.forget.traces import Traces


@dataclass(frozen=True)
class DvcCache:
    folder: Path
    indexes: list[Path]
    remotes: list[str]

    def objects(self) -> dict[str, Path]:
        return {path.parent.name + path.name: path for path in self.folder.glob("files/md5/*/*")}

    def copies_of(self, traces: Traces) -> list[Path]:
        """Every version of every output folder that has the person in a table, and the run records that name one.

        The tables come last, because they are how an interrupted `forget` finds the rest again.
        """
        objects = self.objects()
        tables = {name for name, path in objects.items() if path in traces.tables}
        listings = {
            name: {entry["md5"] for entry in json.loads(path.read_bytes())}
            for name, path in objects.items()
            if name.endswith(".dir")
        }
        folders = {name for name, files in listings.items() if files & tables}
        shared = set().union(*(files for name, files in listings.items() if name not in folders))
        members = set().union(*(listings[name] for name in folders)) - shared
        # A run that was killed while caching leaves shards that no folder lists.
        strays = {name for name in objects.keys() - shared - members if traces.in_shard(objects[name])}
        records = [
            path
            for path in self.folder.glob("runs/*/*/*")
            if not folders.isdisjoint(path.read_text(encoding="utf-8").split())
        ]
        names = [*sorted((members | strays) - tables), *sorted(folders), *sorted(tables)]
        return records + [objects[name] for name in names if name in objects]


@contextmanager
def held(workspace: Workspace) -> Iterator[DvcCache]:
    """Takes DVC's own locks, so that no bare `dvc repro` writes the person back meanwhile."""
    with ExitStack() as stack:
        with Repo(str(workspace.root)) as repo:
            indexes = [workspace.dvc_index, Path(repo.site_cache_dir)]
            cache = DvcCache(Path(repo.cache.local_cache_dir), indexes, sorted(repo.config["remote"]))
        hardlink = repo.config["core"].get("hardlink_lock", False)
        outputs = [str(workspace.root / "data")]
        try:
            stack.enter_context(repo.lock)
            stack.enter_context(rwlock(repo.tmp_dir, repo.fs, "bedside forget", [], outputs, hardlink))
        except LockError:
            raise BedsideError("DVC is running in this workspace. Wait for it to end, then try again.") from None
        yield cache
