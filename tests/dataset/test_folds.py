"""Cross-validation in a small ward."""

import numpy as np
import pytest

from bedside.core.errors import BedsideError
from bedside.dataset.contract import enforce
from bedside.dataset.settings import Dataset, Split
from bedside.dataset.split.assignment import split_rows
from bedside.dataset.split.partitions import exported_partition, partitions
from support.rows import people, row, table


def ward(count, with_rare, settings, seed=0):
    """People have different numbers of photos."""
    takes = np.random.default_rng(seed).integers(1, 9, count)
    rows = [
        row(f"p{n}{label}{take}", f"p{n}", label) for n in range(count) for label in "ab" for take in range(takes[n])
    ]
    return split_rows(table(rows + people(with_rare, ["rare"])), settings, {})[0]


@pytest.mark.parametrize("count", range(3, 11))
def test_a_class_that_two_people_show_is_in_every_folds_training(count):
    for seed in range(4):
        settings = Split(folds=min(count, 5), seed=seed)
        for part in partitions(ward(count, 2, settings, seed), settings):
            assert set(part.train["label"]) == {"a", "b", "rare"}
            train, val, test = (set(side["subject"]) for side in (part.train, part.val, part.test))
            assert val and test and len(train) + len(val) + len(test) == len(train | val | test) == count


def test_a_class_that_one_person_shows_stops_with_the_cause():
    dataset = Dataset(sources=["s"], split={"folds": 5})
    with pytest.raises(BedsideError, match=r"drop it under labels\.map.* two people .* People who show rare: 1\.$"):
        enforce("ward", ward(6, 1, dataset.split), dataset)


def test_more_folds_than_people_says_how_many_would_do():
    with pytest.raises(BedsideError, match=r"set split\.folds to 4"):
        ward(4, 0, Split(folds=5))


@pytest.mark.parametrize("count", [5, 10, 30])
def test_the_folds_take_turns_over_the_validation_people(count):
    rows = split_rows(table(people(count)), settings := Split(folds=5), {})[0]
    validating = [set(part.val["subject"]) for part in partitions(rows, settings)]
    assert len(set().union(*validating)) >= 0.8 * min(count, sum(map(len, validating)))


def test_a_rejected_photo_changes_nobodys_side_and_is_still_scored():
    rows = ward(10, 0, settings := Split(folds=5))
    stricter = rows.assign(reason=rows["reason"].mask(rows["sample"].str.endswith("1"), "too blurred"))
    for part, other in zip(partitions(rows, settings), partitions(stricter, settings), strict=True):
        assert other.scored_val["sample"].tolist() == part.val["sample"].tolist()
        assert other.val["reason"].isna().all()


def test_the_exported_model_learns_from_everyone_but_those_who_set_a_threshold():
    rows = ward(6, 2, settings := Split(folds=5))
    plain, open_set = (exported_partition(rows, settings, needs_threshold=needs) for needs in (False, True))
    assert (len(plain.train), len(plain.val)) == (len(rows), 0)
    assert len(open_set.val) and len(open_set.train) + len(open_set.val) == len(rows)
    assert set(open_set.train["subject"]).isdisjoint(open_set.val["subject"])
