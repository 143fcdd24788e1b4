import pandas as pd
import pytest

from bedside.core.errors import BedsideError
from bedside.training.folds import at_most


@pytest.fixture
def rows():
    """Three people with a photo of each class, and a copy of each photo."""
    originals = pd.DataFrame(
        {"sample": f"{person}-{label}", "group": person, "label": label, "score": None, "parent": None}
        for person in "cab"
        for label in ("neutral", "positive")
    )
    copies = originals.assign(parent=originals["sample"], sample=originals["sample"] + "-copy")
    return pd.concat([originals, copies], ignore_index=True)


def test_originals_are_taken_person_by_person_with_their_copies_in_any_order_of_rows(rows):
    originals = {"a-neutral", "a-positive", "b-neutral"}
    for given in (rows, rows[::-1]):
        assert set(at_most(3, given)["sample"]) == originals | {f"{sample}-copy" for sample in originals}


@pytest.mark.parametrize("limit", [None, 6, 100])
def test_a_limit_that_is_not_reached_changes_nothing(rows, limit):
    assert at_most(limit, rows).equals(rows)


def test_a_limit_that_loses_a_class_stops_the_run(rows):
    rows.loc[rows["group"] == "c", "label"] = "pain"
    with pytest.raises(BedsideError, match="no sample of 'pain'"):
        at_most(4, rows)
