import tarfile

import numpy as np
import pyarrow.parquet as pq
import pytest

from bedside.core import manifest, shards
from bedside.core.errors import BedsideError
from bedside.core.files import read_backed_up, whole_folder
from support.rows import row, table


def test_a_manifest_reads_back_whole(tmp_path):
    rows = table([row("a", box=[1, 2, 3, 4], fold=2, trusted=True), row("b", label=None, reason="no face")])
    manifest.write(tmp_path, rows)
    assert manifest.to_rows(manifest.read(tmp_path)) == manifest.to_rows(rows)


def test_a_manifest_from_before_votes_reads_as_one_without_any(tmp_path):
    manifest.write(tmp_path, table([row("a"), row("b")]))
    expected, file = manifest.read(tmp_path), tmp_path / manifest.FILE_NAME
    pq.write_table(
        pq.read_table(file)
        .drop_columns(["votes", "label_cells", "score"])
        .replace_schema_metadata({"bedside.manifest": "1"}),
        file,
    )
    assert manifest.read(tmp_path).equals(expected)
    assert next(manifest.read_parts(tmp_path, 9)).equals(expected)
    assert manifest.read(tmp_path, ["votes", "sample"]).equals(expected[["votes", "sample"]])
    assert manifest.read(tmp_path, ["votes"]).equals(expected[["votes"]])


def test_a_newer_manifest_is_refused(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(manifest, "FORMAT_VERSION", manifest.FORMAT_VERSION + 1)
        manifest.write(tmp_path, table([row("a")]))
    with pytest.raises(BedsideError, match="newer Bedside"):
        manifest.read(tmp_path)


def test_shards_are_plain_tar_files_that_rows_point_into(tmp_path, monkeypatch):
    monkeypatch.setattr(shards, "SAMPLES_PER_SHARD", 2)
    rng = np.random.default_rng(0)
    samples = [rng.integers(0, 255, (48, 48, 3), np.uint8), rng.random((64, 32), np.float32), np.zeros((9, 9, 3), "u1")]
    (tmp_path / "anonymize").mkdir()
    with shards.ShardWriter(tmp_path / "anonymize") as writer:
        places = [writer.add(f"s{n}", shards.encode(pixels)) for n, pixels in enumerate(samples)]
    for place, pixels in zip(places, samples, strict=True):
        assert np.array_equal(shards.decode(shards.ShardMember.read(tmp_path, place).encoded), pixels)
    with tarfile.open(tmp_path / "anonymize/00000.tar") as tar:
        assert tar.getnames() == ["s0.png", "s1.npy"]


def test_a_failed_write_leaves_the_old_output(tmp_path):
    with whole_folder(tmp_path / "out") as folder:
        (folder / "file").write_text("old")
    with pytest.raises(OSError, match="full"), whole_folder(tmp_path / "out") as folder:
        (folder / "file").write_text("new")
        raise OSError("full")
    assert [path.name for path in tmp_path.iterdir()] == ["out"]
    assert (tmp_path / "out/file").read_text() == "old"


@pytest.mark.parametrize("text", ["", "[]", "{}", '{"version": 1}', '{"version": "1", "pages": {}}'])
def test_a_damaged_private_file_is_named_whatever_is_left_of_it(tmp_path, text):
    (file := tmp_path / "ledger.json").write_text(text)
    with pytest.raises(BedsideError, match="the ledger is damaged"):
        read_backed_up(file, "the ledger", 1, "pages")
