"""Stages that handle a manifest a part at a time give what they would give for the whole."""

import numpy as np
import pandas as pd
import pytest

from bedside.core import manifest, shards
from bedside.dataset import augmentation, filters
from bedside.dataset.settings import Dataset, Filter
from bedside.dataset.split.assignment import place_copies
from support.rows import row, table


def stored(folder, brightness_by_sample):
    texture = np.random.default_rng(0).uniform(0.3, 0.9, (48, 48, 3))
    (folder / "anonymize").mkdir()
    with shards.ShardWriter(folder / "anonymize") as writer:
        return table(
            row(sample, label="ab"[index % 2], split="train", width=48, height=48, box=[0, 0, 48, 48])
            | {"parent": sample.partition("-")[0] if "-" in sample else None}
            | writer.add(sample, shards.encode((texture * brightness).astype(np.uint8)))
            for index, (sample, brightness) in enumerate(brightness_by_sample.items())
        )


@pytest.mark.parametrize("count", [0, 1, 8, 21])
@pytest.mark.parametrize("size", [1, 5, 100])
def test_a_manifest_has_the_same_bytes_however_it_was_cut(tmp_path, monkeypatch, count, size):
    monkeypatch.setattr(manifest, "ROWS_PER_GROUP", 8)
    whole = table(row(f"s{n}", box=[n, 0, 9, 9] if n % 2 else None) for n in range(count))
    manifest.write(tmp_path / "whole", whole)
    manifest.write_parts(tmp_path / "cut", manifest.read_parts(tmp_path / "whole", size))
    assert len({(tmp_path / name / manifest.FILE_NAME).read_bytes() for name in ("whole", "cut")}) == 1
    assert list(manifest.each_row(manifest.read(tmp_path / "cut"))) == manifest.to_rows(whole)
    assert manifest.row_count(tmp_path / "cut") == count


@pytest.mark.parametrize("size", [1, 2, 256])
def test_a_copy_falls_with_its_original_in_whichever_part_that_was(tmp_path, monkeypatch, size):
    monkeypatch.setattr(filters, "_PART_ROWS", size)
    images = {"dark": 10, "good": 255, "dark-1": 255, "good-1": 255, "good-2": 10}
    manifest.write(tmp_path / "augment", stored(tmp_path, images))
    found = pd.concat(filters.filtered_parts(tmp_path, tmp_path / "augment", Filter()))
    assert found["sample"].tolist() == list(images)
    assert found["reason"].fillna("").tolist() == ["too dark", "", "original rejected", "", "too dark"]


@pytest.mark.parametrize("split", [{}, {"protocol": "leaky"}, {"protocol": "leaky", "folds": 3}])
def test_copies_are_placed_as_if_all_were_known_at_once(tmp_path, monkeypatch, split):
    monkeypatch.setattr(augmentation, "_PART_ROWS", 4)
    parents, dataset = stored(tmp_path, dict.fromkeys("abcde", 255)), Dataset(sources=["s"], split=split)
    (tmp_path / "augment").mkdir()
    with shards.ShardWriter(tmp_path / "augment") as writer:
        found = pd.concat(augmentation.copy_parts(parents, tmp_path, dataset, writer), ignore_index=True)
    assert found["sample"].tolist() == [f"{parent}-{number}" for parent in "abcde" for number in range(1, 10)]
    expected = place_copies(found.assign(split="train", fold=pd.NA), dataset.split)
    assert manifest.to_rows(found) == manifest.to_rows(expected)
