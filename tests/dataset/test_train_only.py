"""Two volunteers, and a public source that only ever trains."""

import pytest

from bedside.dataset.contract import enforce
from bedside.dataset.settings import Dataset
from bedside.dataset.split.assignment import split_rows
from bedside.dataset.split.partitions import exported_partition, partitions
from support.rows import people, table

VOLUNTEERS = people(2, ["on back", "left side"])
PUBLIC = [each | {"source": "public"} for each in people(4, ["supine-star", "left", "prone"], start=10)]


def dataset(**split):
    return Dataset(sources=["s", "public"], split={"train_only": ["public"], **split})


@pytest.mark.parametrize("public", [PUBLIC, []])
def test_each_volunteer_is_tested_by_a_fit_that_has_all_the_rest_and_chooses_nothing(public):
    settings = dataset(folds="per-subject")
    rows, sides = split_rows(table(VOLUNTEERS + public), settings.split, {})
    assert all(clause["held"] for clause in enforce("d", rows, settings))
    parts, others = list(partitions(rows, settings.split)), {each["subject"] for each in public}
    assert [set(part.test["subject"]) for part in parts] == [{"p0"}, {"p1"}]
    assert [set(part.train["subject"]) for part in parts] == [{"p1", *others}, {"p0", *others}]
    assert all(part.val.empty and part.scored_val.equals(part.test) for part in parts)
    exported = exported_partition(rows, settings.split, needs_threshold=False).train
    assert exported["label"].value_counts().to_dict() == dict.fromkeys(["on back", "left side"], 2 + len(others))
    assert others.isdisjoint(sides)


@pytest.mark.parametrize("split", [{}, {"folds": 3}])
def test_public_people_are_never_held_out_and_one_who_is_also_a_volunteer_is_not_used(split):
    volunteers, settings = people(8, ["on back", "left side"]), dataset(**split).split
    copy = PUBLIC[0] | {"content_hash": volunteers[0]["content_hash"]}
    for part in partitions(split_rows(table([*volunteers, copy, *PUBLIC[1:]]), settings, {})[0], settings):
        assert {*part.val["source"], *part.scored_val["source"], *part.test["source"]} == {"s"}
        assert set(part.train.query("source == 'public'")["subject"]) == {"p11", "p12", "p13"}


@pytest.mark.parametrize("names", [["publik"], ["s", "public"]])
def test_train_only_names_some_of_the_sources(names):
    with pytest.raises(ValueError, match="train_only"):
        dataset(train_only=names)
