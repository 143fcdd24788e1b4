"""The private table from a source's ids to its files and names."""

from collections.abc import Iterable, Mapping
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from bedside.config.workspace import Workspace
from bedside.errors import BedsideError, refuse_newer
from bedside.files import whole

FORMAT_VERSION = 1
SCHEMA = pa.schema(
    [
        ("sample", pa.string()),
        ("subject", pa.string()),
        ("subject_name", pa.string()),
        ("content_hash", pa.string()),
        ("sha256", pa.string()),  # unkeyed, so that `forget` can work out the content hash under either key
        ("file", pa.string()),
        ("container", pa.string()),
        ("part", pa.int64()),
        ("reason", pa.string()),
    ],
    metadata={"bedside.links": str(FORMAT_VERSION)},
)


def write(workspace: Workspace, source: str, rows: Iterable[Mapping[str, Any]]) -> None:
    with whole(workspace.links(source)) as draft:
        pq.write_table(pa.Table.from_pylist(list(rows), schema=SCHEMA), draft, compression="zstd")


def read(workspace: Workspace, source: str) -> list[dict[str, Any]]:
    if not workspace.links(source).is_file():
        raise BedsideError(f"Source '{source}' has not been collected here. Run `dvc repro collect@{source}`.")
    table = pq.read_table(workspace.links(source))
    refuse_newer(int(table.schema.metadata[b"bedside.links"]), FORMAT_VERSION, f"private/links/{source}.parquet")
    return table.to_pylist()
