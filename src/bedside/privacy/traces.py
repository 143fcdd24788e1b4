"""Recognising one person's data in a workspace's tables and shards, whatever those files are called."""

import re
import tarfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from bedside.config.workspace import Workspace
from bedside.errors import BedsideError
from bedside.sources.ids import Ids, either_ids

_COLUMNS = ["subject", "content_hash", "sample", "clip", "file", "sha256"]
_PSEUDONYM = re.compile(r"[0-9a-f]{16}")


@dataclass(frozen=True)
class Traces:
    subjects: set[str]
    content_hashes: set[str]
    samples: set[str]
    clips: set[str]
    tables: set[Path]
    """The tables that have a row about the person."""
    pictures: int

    @property
    def keys(self) -> set[str]:
        return self.subjects | self.content_hashes | self.samples | self.clips

    def in_shard(self, path: Path) -> bool:
        try:
            with tarfile.open(path, "r:") as shard:
                return any(member.name.partition(".")[0] in self.samples for member in shard)
        except tarfile.TarError:
            return False


def pseudonyms(workspace: Workspace, typed: str) -> set[str]:
    """What a name, or a pseudonym, may be stored as."""
    own = {typed.strip()} if _PSEUDONYM.fullmatch(typed.strip()) else set()
    return own | {ids.subject(typed) for ids in either_ids(workspace)}


def trace(subjects: set[str], file: str, paths: Iterable[Path], keys: Iterable[Ids]) -> Traces:
    """The rows of these subjects, or of this source file if it has no subject, and of any copies of their pictures."""
    tables = {path: table for path in paths if (table := _id_columns(path)) is not None}
    rows = pd.concat([pd.DataFrame(columns=_COLUMNS), *tables.values()])
    by_file: dict[str, pd.DataFrame] = {}
    for path, table in tables.items():  # Only links have files, and each table of them is named after its source.
        found = table[table["subject"].isna() & table["file"].isin([file, file.removeprefix(f"{path.stem}:")])]
        by_file |= {path.stem: found} if len(found) else {}
    if len({frozenset(found["content_hash"]) for found in by_file.values()}) > 1:
        raise BedsideError(
            f"Several sources have that file. Name one of: {', '.join(f'{name}:{file}' for name in by_file)}."
        )
    named = pd.concat([rows[rows["subject"].isin(subjects)], *by_file.values()])
    originals = set(named["sha256"].dropna())
    hashes = set(named["content_hash"].dropna())
    # Rows that an old table holds under the other key are the same pictures, so links count where there are any.
    pictures = len(originals or hashes)
    hashes |= {ids.content(sha256) for ids in keys for sha256 in originals}

    def theirs(table: pd.DataFrame) -> pd.Series:
        return table["subject"].isin(subjects) | table["content_hash"].isin(hashes)

    own = rows[theirs(rows)]
    holding = {path for path, table in tables.items() if theirs(table).any()}
    return Traces(
        set(named["subject"].dropna()),
        hashes,
        set(own["sample"].dropna()),
        set(own["clip"].dropna()),
        holding,
        pictures,
    )


def _id_columns(path: Path) -> pd.DataFrame | None:
    try:
        with pq.ParquetFile(path) as file:
            present = [name for name in _COLUMNS if name in file.schema_arrow.names]
            return file.read(present).to_pandas().reindex(columns=_COLUMNS).astype(object) if present else None
    except pa.ArrowInvalid:
        return None
