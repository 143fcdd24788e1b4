"""The private table from a source's ids to its files and names."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, TypedDict

import pyarrow as pa
import pyarrow.parquet as pq

from bedside.core.errors import BedsideError, refuse_newer
from bedside.core.files import whole
from bedside.core.workspace import Workspace

FORMAT_VERSION = 3


class Link(TypedDict):
    """A rejected sample's may lack its hashes."""

    sample: str
    subject: str
    subject_name: str | None
    content_hash: str
    sha256: str
    """Unkeyed, so that `forget` can work out the content hash under either key."""
    checksum: str
    """Of the bytes that were read."""
    file: str
    container: str | None
    """The kind of a file that holds many samples."""
    part: int | None
    reason: str | None


SCHEMA = pa.schema(
    dict.fromkeys(Link.__annotations__, pa.string()) | {"part": pa.int64()}, {"bedside.links": str(FORMAT_VERSION)}
)


def write(workspace: Workspace, source: str, rows: Iterable[Mapping[str, Any]]) -> None:
    with whole(workspace.links(source)) as draft:
        pq.write_table(pa.Table.from_pylist(list(rows), schema=SCHEMA), draft, compression="zstd")


def read(workspace: Workspace, source: str) -> list[Link]:
    if not workspace.links(source).is_file():
        raise BedsideError(f"Source '{source}' has not been collected here. Run `dvc repro collect@{source}`.")
    if version_of(workspace.links(source)) < FORMAT_VERSION:
        raise BedsideError(f"private/links/{source}.parquet is from an earlier release. Run `bedside upgrade`.")
    return pq.read_table(workspace.links(source)).to_pylist()


def by_source(workspace: Workspace) -> dict[str, list[Link]]:
    """Of every source that has been collected, though it may have left params.yaml since."""
    return {path.stem: read(workspace, path.stem) for path in sorted(workspace.private.glob("links/*.parquet"))}


def version_of(path: Path) -> int:
    version = int(pq.read_schema(path).metadata[b"bedside.links"])
    refuse_newer(version, FORMAT_VERSION, f"private/links/{path.name}")
    return version
