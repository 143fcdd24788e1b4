"""The private table from a source's ids to its files and names."""

from collections.abc import Iterable, Mapping
from typing import Any, TypedDict

import pyarrow as pa
import pyarrow.parquet as pq

from bedside.core.errors import BedsideError, refuse_newer
from bedside.core.files import whole
from bedside.core.workspace import Workspace
from bedside.sources.files.media import VIDEO_MODULE

FORMAT_VERSION = 2
SCHEMA = pa.schema(
    [
        ("sample", pa.string()),
        ("subject", pa.string()),
        ("subject_name", pa.string()),
        ("content_hash", pa.string()),
        ("sha256", pa.string()),  # unkeyed, so that `forget` can work out the content hash under either key
        ("checksum", pa.string()),  # of the bytes that were read
        ("file", pa.string()),
        ("container", pa.string()),
        ("part", pa.int64()),
        ("reason", pa.string()),
    ],
    metadata={"bedside.links": str(FORMAT_VERSION)},
)


class Link(TypedDict):
    """A row of `SCHEMA`. A rejected one may lack its hashes."""

    sample: str
    subject: str
    subject_name: str | None
    content_hash: str
    sha256: str
    checksum: str
    file: str
    container: str | None
    part: int | None
    reason: str | None


def write(workspace: Workspace, source: str, rows: Iterable[Mapping[str, Any]]) -> None:
    with whole(workspace.links(source)) as draft:
        pq.write_table(pa.Table.from_pylist(list(rows), schema=SCHEMA), draft, compression="zstd")


def read(workspace: Workspace, source: str) -> list[Link]:
    if not workspace.links(source).is_file():
        raise BedsideError(f"Source '{source}' has not been collected here. Run `dvc repro collect@{source}`.")
    table = pq.read_table(workspace.links(source))
    refuse_newer(version := _version(table.schema), FORMAT_VERSION, f"private/links/{source}.parquet")
    return [_from_format_1(row) for row in table.to_pylist()] if version == 1 else table.to_pylist()


def outdated(workspace: Workspace) -> list[str]:
    """The sources whose links are stored in an earlier format."""
    paths = sorted(workspace.private.glob("links/*.parquet"))
    return [path.stem for path in paths if _version(pq.read_schema(path)) < FORMAT_VERSION]


def _version(schema: pa.Schema) -> int:
    return int(schema.metadata[b"bedside.links"])


def _from_format_1(link: Link) -> Link:
    container = VIDEO_MODULE if link["container"] == "bedside.sources.video" else link["container"]
    return link | {"checksum": link["sha256"], "container": container}
