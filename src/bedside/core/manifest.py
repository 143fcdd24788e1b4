"""The table that travels between stages. Every input keeps its row to the end: kept, or rejected with a reason."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, TypedDict, get_origin

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from bedside.core.errors import BedsideError, refuse_newer
from bedside.core.files import whole

FORMAT_VERSION = 3
FILE_NAME = "manifest.parquet"
ROWS_PER_GROUP = 4096

_Points = Annotated[Sequence[float] | None, pa.list_(pa.float32())]


class Row(TypedDict, total=False):
    """The columns, which are stored as text unless an Arrow type is given. Those of a stage yet to run are None."""

    # collect
    sample: str  # opaque id
    source: str
    kind: str
    public: Annotated[bool, pa.bool_()]
    subject: str | None  # pseudonym; null when the source names nobody
    clip: str | None  # opaque id of the video or recording that the sample is part of
    label: str | None
    label_origin: str | None
    votes: str | None  # JSON object: how many people chose each label. Format 1 lacks it
    label_cells: str | None  # JSON object, where a table has several label columns. Format 2 lacks it
    licence: str
    consent: str
    attributes: str  # JSON object of strings, such as ethnicity
    official_split: str | None  # train, val or test
    content_hash: str
    near_hash: str | None  # perceptual; photos only
    reason: str | None  # why the row is rejected; null while it is kept
    # Geometry, in pixels of the upright original until `anonymize`, then of the stored image
    width: Annotated[int, pa.int32()]
    height: Annotated[int, pa.int32()]
    box: _Points  # the patient's face, xyxy
    landmarks: _Points  # 68 points, x y x y ...
    trusted: Annotated[bool, pa.bool_()]  # whether the landmarks can be relied on
    other_boxes: _Points  # everyone else's faces, xyxy xyxy ...
    # split
    score: Annotated[float | None, pa.float64()]  # on a scale, whose nearest level is then the label. Format 2 lacks it
    group: str  # samples linked by subject, clip or duplication
    duplicate: str  # shared by exact and near copies of one picture
    split: str  # train, val or test; cv under cross-validation
    fold: Annotated[int | None, pa.int32()]
    # anonymize and augment
    shard: str  # path from the dataset's folder
    offset: Annotated[int, pa.int64()]
    length: Annotated[int, pa.int64()]
    blur_sigma: Annotated[float, pa.float32()]  # of the blur on the features, in stored pixels
    parent: str | None  # the original of an augmented copy
    # filter
    quality: str  # JSON object of the measures


SCHEMA = pa.schema(
    (name, hint.__metadata__[0] if get_origin(hint) is Annotated else pa.string())
    for name, hint in Row.__annotations__.items()
)
_NULLABLE = {pa.int32(): pd.Int32Dtype(), pa.int64(): pd.Int64Dtype(), pa.bool_(): pd.BooleanDtype()}


def from_rows(rows: Iterable[Mapping[str, Any]]) -> pd.DataFrame:
    """A manifest with every column; those that a row leaves out are null."""
    return _frame(pa.Table.from_pylist(list(rows), schema=SCHEMA))


def to_rows(manifest: pd.DataFrame) -> list[Row]:
    """Plain dicts, with None for null and lists for points."""
    return _table(manifest).to_pylist()


def each_row(manifest: pd.DataFrame) -> Iterator[Row]:
    """`to_rows`, a few at a time: as Python numbers, a row's landmarks take eight times the room."""
    for start in range(0, len(manifest), ROWS_PER_GROUP):
        yield from to_rows(manifest.iloc[start : start + ROWS_PER_GROUP])


def kept(manifest: pd.DataFrame) -> pd.DataFrame:
    return manifest[manifest["reason"].isna()]


def reject(manifest: pd.DataFrame, where: Any, reason: str) -> pd.DataFrame:
    """Reject the rows of a boolean mask. A row keeps the first reason it was given."""
    return manifest.assign(reason=manifest["reason"].mask(manifest["reason"].isna() & where, reason))


def counts(manifest: pd.DataFrame) -> dict[str, Any]:
    """The aggregate view of a manifest."""
    usable = kept(manifest)
    return {
        "samples": len(usable),
        "subjects": int(usable["subject"].nunique()),
        "labels": usable["label"].value_counts().sort_index().to_dict(),
        "rejected": manifest["reason"].value_counts().sort_index().to_dict(),
    }


def unnamed_counts(manifest: pd.DataFrame) -> dict[str, Any]:
    """For a source's summary. Until `split` has accepted them, its labels may be folders named after patients."""
    found = counts(manifest)
    return found | {"labels": len(found["labels"])}


def write(folder: Path, manifest: pd.DataFrame) -> None:
    write_parts(folder, [manifest])


def write_parts(folder: Path, parts: Iterable[pd.DataFrame]) -> None:
    """Write a manifest that need never be in memory as a whole."""
    schema = SCHEMA.with_metadata({"bedside.manifest": str(FORMAT_VERSION)})
    with whole(folder / FILE_NAME) as draft, pq.ParquetWriter(draft, schema, compression="zstd") as writer:
        waiting = SCHEMA.empty_table()
        for part in parts:
            waiting = pa.concat_tables([waiting, _table(part)])
            while len(waiting) >= ROWS_PER_GROUP:
                writer.write_table(waiting[:ROWS_PER_GROUP].combine_chunks())
                waiting = waiting[ROWS_PER_GROUP:]
        writer.write_table(waiting.combine_chunks())


def read(folder: Path, columns: Sequence[str] | None = None) -> pd.DataFrame:
    with _open(folder) as file:
        return _frame(_completed(file.read(columns, use_threads=False), columns or SCHEMA.names))


def read_parts(folder: Path, rows: int) -> Iterator[pd.DataFrame]:
    """In order, at most so many rows at a time."""
    with _open(folder) as file:
        for group in range(file.num_row_groups):
            table = _completed(file.read_row_group(group, use_threads=False), SCHEMA.names)
            for start in range(0, len(table), rows):
                # A slice would take its whole group along to a worker.
                yield _frame(table.take(np.arange(start, min(start + rows, len(table)))))


def row_count(folder: Path) -> int:
    with _open(folder) as file:
        return int(file.metadata.num_rows)


def _open(folder: Path) -> pq.ParquetFile:
    path, name = folder / FILE_NAME, f"{folder.parent.name}/{folder.name}"
    if not path.is_file():
        raise BedsideError(f"{name} has not been built. Run `dvc repro` first.")
    refuse_newer(int(pq.read_schema(path).metadata[b"bedside.manifest"]), FORMAT_VERSION, name)
    return pq.ParquetFile(path)


def _completed(table: pa.Table, columns: Sequence[str]) -> pa.Table:
    """Columns that an earlier format lacks are null."""
    for name in set(columns).difference(table.column_names):
        table = table.append_column(SCHEMA.field(name), pa.nulls(len(table), SCHEMA.field(name).type))
    return table.select(list(columns))


def _table(manifest: pd.DataFrame) -> pa.Table:
    return pa.Table.from_pandas(manifest, schema=SCHEMA, preserve_index=False)


def _frame(table: pa.Table) -> pd.DataFrame:
    return table.to_pandas(types_mapper=_NULLABLE.get, ignore_metadata=True)
