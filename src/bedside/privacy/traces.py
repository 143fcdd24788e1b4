"""Finding a person's data in a workspace's tables, shards and DVC cache, whatever those files are called."""

import json
import tarfile
from collections.abc import Collection, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from dvc.lock import LockError
from dvc.repo import Repo
from dvc.rwlock import rwlock

from bedside.access.identity.ids import Ids
from bedside.core.errors import BedsideError
from bedside.core.files import file_digest
from bedside.core.workspace import Workspace
from bedside.export.bundle import BUNDLE_FILE, CARD_FILE
from bedside.export.retired import Retired, StoredModel
from bedside.models.pretrained import RECORD_FILE

COLUMNS = ["source", "subject", "content_hash", "sample", "clip", "file", "sha256", "reason"]

Tables = dict[Path, pd.DataFrame]


@dataclass(frozen=True, eq=False)
class Traces:
    subjects: set[str]
    content_hashes: set[str]
    rows: pd.DataFrame
    tables: dict[Path, set[str]]
    """The tables that have a row about the person, with the samples of those rows."""
    pictures: int

    @property
    def samples(self) -> set[str]:
        return set(self.rows["sample"].dropna())

    @property
    def keys(self) -> set[str]:
        return self.subjects | self.content_hashes | self.samples | set(self.rows["clip"].dropna())


def trace(named: pd.DataFrame, subjects: set[str], tables: Tables, keys: Iterable[Ids]) -> Traces:
    """The `named` rows, those of `subjects`, and those of any copies of their pictures."""
    originals, hashes = set(named["sha256"].dropna()), set(named["content_hash"].dropna())
    # Rows that an old table holds under the other key are the same pictures, so links count where there are any.
    pictures = len(originals or hashes)
    hashes |= {ids.content(sha256) for ids in keys for sha256 in originals}
    # An id that a namesake has had too is this person's only together with one of their samples.
    own = set(pairs(named, "sample"))
    holding = {}
    for path, table in tables.items():
        is_theirs = table["subject"].isin(subjects) | table["content_hash"].isin(hashes)
        if len(theirs := table[is_theirs | pairs(table, "sample").isin(own)]):
            holding[path] = theirs
    samples = {path: set(rows["sample"].dropna()) for path, rows in holding.items()}
    return Traces(subjects, hashes, pd.concat([named, *holding.values()]).drop_duplicates(), samples, pictures)


def pairs(rows: pd.DataFrame, column: str) -> pd.Series:
    """Each row's cell in that column, with its subject."""
    return pd.Series(list(zip(rows[column], rows["subject"].fillna(""), strict=True)), rows.index, dtype=object)


def read_tables(paths: Iterable[Path]) -> Tables:
    """The id columns of those files that are tables."""
    tables = {}
    for path in paths:
        with suppress(pa.ArrowInvalid), pq.ParquetFile(path) as file:
            if set(present := [name for name in COLUMNS if name in file.schema_arrow.names]) - {"reason"}:
                table = file.read(present).to_pandas().reset_index(drop=True).reindex(columns=COLUMNS)
                # Only links have files, and each table of them is named after its source.
                tables[path] = (table.assign(source=path.stem) if "file" in present else table).astype(object)
    return tables


def all_rows(tables: Tables) -> pd.DataFrame:
    return pd.concat([pd.DataFrame(columns=COLUMNS), *tables.values()], ignore_index=True)


@dataclass(frozen=True)
class DvcCache:
    """`dvc gc` would drop everyone's history, and still leave its indexes."""

    folder: Path
    indexes: list[Path]
    remotes: list[str]

    def objects(self) -> dict[str, Path]:
        return {path.parent.name + path.name: path for path in self.folder.glob("files/md5/*/*")}

    def models(self) -> dict[str, StoredModel]:
        """Each version of each output folder, by its hash. Those that hold no model have no marks."""
        objects = self.objects()
        return {
            name: StoredModel({file: objects[md5] for file, md5 in files.items() if md5 in objects})
            for name, files in _listings(objects).items()
        }

    def copies_of(self, holding: Collection[Path], samples: set[str], retired: Retired) -> list[Path]:
        """Every version of every output folder with one of these tables or a retired model, and its run records.

        What they are known by comes last, so that the rest can be found again after an interruption.
        """
        objects = self.objects()
        listings = _listings(objects)
        tables = {name for name, path in objects.items() if path in holding}
        models = {name for name, model in self.models().items() if retired.has_any(model.marks)}
        folders = {name for name, files in listings.items() if not tables.isdisjoint(files.values())} | models
        records = {
            folder: {word for path in folder.iterdir() for word in path.read_text(encoding="utf-8").split()}
            for folder in self.folder.glob("runs/*/*/")
        }
        # An earlier release's export does not state its training, but the record of the stage that made it does.
        made = {name for words in records.values() if words & models for name in words & listings.keys()}
        folders |= {name for name in made if BUNDLE_FILE in listings[name]}
        shared = {md5 for name in listings.keys() - folders for md5 in listings[name].values()}
        members = {md5: file for name in folders for file, md5 in listings[name].items() if md5 not in shared}
        last = tables | {md5 for md5, file in members.items() if file in (BUNDLE_FILE, RECORD_FILE, CARD_FILE)}
        # A run that was killed while caching leaves shards and weights that no folder lists.
        unlisted = objects.keys() - shared - members.keys()
        strays = {name for name in unlisted if _is_shard_of(objects[name], samples)}
        strays |= {name for name in unlisted if retired.trainings and retired.has_any({file_digest(objects[name])})}
        first, then = sorted((members.keys() | strays) - last), [*sorted(folders), *sorted(last)]
        # DVC crashes on a folder of records that is empty.
        named = [folder for folder, words in records.items() if words & folders or not words]
        return [*filter(None, map(objects.get, first)), *named, *filter(None, map(objects.get, then))]


def _is_shard_of(path: Path, samples: set[str]) -> bool:
    with suppress(tarfile.TarError), tarfile.open(path, "r:") as shard:
        return any(member.name.partition(".")[0] in samples for member in shard)
    return False


def _listings(objects: dict[str, Path]) -> dict[str, dict[str, str]]:
    return {
        name: {entry["relpath"]: entry["md5"] for entry in json.loads(path.read_bytes())}
        for name, path in objects.items()
        if name.endswith(".dir")
    }


@contextmanager
def held(workspace: Workspace, *, in_a_run: bool = False) -> Iterator[DvcCache]:
    """Takes DVC's own locks, so that no bare `dvc repro` writes the person back meanwhile.

    During a run DVC has its indexes open, so they stay. They hold only hashes and paths of outputs.
    """
    with ExitStack() as stack:
        with Repo(str(workspace.root)) as repo:
            indexes = [] if in_a_run else [workspace.dvc_index, Path(repo.site_cache_dir)]
            cache = DvcCache(Path(repo.cache.local_cache_dir), indexes, sorted(repo.config["remote"]))
        hardlink = repo.config["core"].get("hardlink_lock", False)
        outputs = [str(workspace.root / "data")]
        try:
            stack.enter_context(repo.lock)
            stack.enter_context(rwlock(repo.tmp_dir, repo.fs, "bedside forget", [], outputs, hardlink))
        except LockError:
            raise BedsideError("DVC is running in this workspace. Wait for it to end, then try again.") from None
        yield cache
