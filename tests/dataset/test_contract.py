import pytest

from bedside.core.errors import BedsideError
from bedside.dataset.contract import enforce
from bedside.dataset.settings import Dataset
from support.rows import row, table

SOUND = [
    row(side + label, side, label, split=side, duplicate=side + label, box=[10, 10, 100, 90])
    for side in ("train", "val", "test")
    for label in "ab"
]


def check(extra, protocol="grouped"):
    return enforce("d", table(SOUND + extra), Dataset(sources=["s"], split={"protocol": protocol}))


def test_rows_left_out_by_choice_break_nothing():
    left_out = [
        row(f"x{n}", label="c", reason=reason) for n, reason in enumerate(["consent withdrawn", "label dropped"] * 5)
    ]
    assert [clause["held"] for clause in check(left_out)] == [True] * 7


@pytest.mark.parametrize(
    ("extra", "words"),
    [
        ([row("x", "train", split="test")], "no subject is in two splits"),
        ([row("x", "test", split="test", duplicate="traina")], "near copy"),
        ([row("x", "test", split="test", parent="testa")], "is augmented"),
        ([row("x", "train", split="train", box=[10, 10, 101, 90])], "box lies inside"),
        ([row("x", "test", "rare", split="test")], "the class rare"),
        ([row(f"x{n}", reason="no face") for n in range(3)], "Of 9: no face: 3"),
    ],
)
def test_a_broken_promise_stops_the_pipeline(extra, words):
    with pytest.raises(BedsideError, match=words) as error:
        check(extra)
    assert str(error.value).count("Not true") == 1


def test_a_promise_with_nothing_to_check_is_not_said_to_hold():
    unnamed = table([each | {"subject": None} for each in SOUND])
    assert not any("subject" in clause["promise"] for clause in enforce("d", unnamed, Dataset(sources=["s"])))


def test_overlap_is_only_counted_under_an_official_split():
    assert check([row("x", "train", split="test")], "official")[0] == {
        "promise": "no subject is in two splits",
        "held": False,
        "violations": 1,
    }
