import json
from itertools import combinations

import numpy as np
import pytest

from bedside.core.small_cells import MIN_PEOPLE, groups_by_attribute, reportable_groups
from support.rows import row, table


def people(**attributes):
    told = [dict(zip(attributes, values, strict=True)) for values in zip(*attributes.values(), strict=True)]
    stated = [{name: value for name, value in each.items() if value != "?"} for each in told]
    return [row(f"s{n}", f"p{n}", attributes=json.dumps(each)) for n, each in enumerate(stated)]


def sizes(rows):
    return {name: mask.sum() for name, mask in reportable_groups(table(rows)).items()}


@pytest.mark.parametrize(
    ("sexes", "expected"),
    [
        ("f" * 7 + "m" * 6, {"sex=f": 7, "sex=m": 6}),
        ("f" * 7 + "m" * 6 + "x", {"sex=f": 7, "sex=(others)": 7}),
        ("f" * 7 + "m" * 6 + "?", {"sex=f": 7, "sex=(others)": 7}),
        ("f" * 7 + "?" * 5, {"sex=f": 7, "sex=(not stated)": 5}),
        ("f" * 7 + "m" * 4, {}),
    ],
)
def test_what_is_left_of_the_total_is_never_a_few_people(sexes, expected):
    assert sizes(people(sex=sexes)) == expected


def test_two_attributes_that_differ_in_one_person_are_not_both_reported():
    assert sizes(people(gender="f" * 7 + "m" * 6, sex="f" * 6 + "m" * 7)) == {"gender=f": 7, "gender=m": 6}


def test_the_people_of_a_public_set_hide_nobody():
    public = [row(f"known{n}", f"k{n}", public=True) for n in range(13)]
    assert sizes(people(sex="f" * 7 + "m" * 6 + "?") + public) == {"sex=f": 7, "sex=(others)": 20}


def test_unreadable_files_and_many_photos_make_up_no_numbers():
    rows = people(sex="f" * 7 + "m" * 6 + "x")
    rows += [rows[-1] | {"sample": f"again{n}"} for n in range(9)]
    rows += [row(f"stray{n}", reason="not an image") for n in range(9)]
    assert sizes(rows) == {"sex=f": 7, "sex=(others)": 16}


@pytest.mark.parametrize("seed", range(20))
def test_no_sum_of_the_cells_of_a_dataset_and_its_test_singles_anyone_out(seed):
    rng = np.random.default_rng(seed)
    rows = table(people(ward=rng.choice(list("abcd?"), count := rng.integers(20, 90), p=rng.dirichlet([2] * 5))))
    tested = rng.random(count) < 0.5
    published = [np.ones(count, bool), tested, *groups_by_attribute(rows).get("ward", {}).values()]
    for mask in groups_by_attribute(rows[tested], rows).get("ward", {}).values():
        published.append(np.isin(np.arange(count), np.flatnonzero(tested)[mask]))
    known = np.array(published, float)
    kinds, members = np.unique(known, axis=1, return_counts=True)
    for size in (1, 2, 3):
        for few in combinations(range(len(members)), size):
            is_known = np.linalg.matrix_rank(kinds) == np.linalg.matrix_rank(
                np.vstack([kinds, np.isin(range(len(members)), few)])
            )
            assert not is_known or members[list(few)].sum() >= MIN_PEOPLE
