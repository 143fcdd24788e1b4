import cv2
import numpy as np
import pytest

from bedside.core.small_cells import reportable_groups
from bedside.dataset.filters import describe, measure, reason_to_reject
from bedside.dataset.settings import Filter
from bedside.faces.picture import Picture
from bedside.faces.scene import Scene
from bedside.sources.phantoms.faces import draw
from support.rows import row, table

FACE = draw(3, "positive")
BOX = np.array([90, 80, 230, 240], np.float32)


def landmarks(mouth_y=200, shift=0):
    points = np.full((68, 2), 160.0)
    points[36:42], points[42:48], points[48:] = (130, 135), (190, 135), (160, mouth_y)
    return points + np.array([shift, 0])


def verdict(pixels=FACE, points=None, sigma=0):
    return reason_to_reject(
        measure(Picture(pixels, Scene(BOX, landmarks() if points is None else points)), sigma), Filter()
    )


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        ({}, None),
        ({"pixels": FACE // 20}, "too dark"),
        ({"pixels": cv2.convertScaleAbs(FACE, alpha=12)}, "overexposed"),
        ({"pixels": np.full_like(FACE, 128)}, "blank"),
        ({"points": landmarks(shift=140)}, "face cut off"),
        ({"points": landmarks(mouth_y=150)}, "face distorted"),
        ({"pixels": cv2.GaussianBlur(FACE, (0, 0), 12)}, "too blurred"),
        ({"pixels": cv2.GaussianBlur(FACE, (0, 0), 12), "sigma": 12}, None),
    ],
)
def test_each_fault_has_its_reason_and_requested_blur_is_none(fault, reason):
    assert verdict(**fault) == reason


def test_no_skin_tone_is_rejected_even_in_half_the_light():
    assert {verdict(draw(subject, "neutral") // 2) for subject in range(20)} == {None}


def test_rejection_that_falls_on_one_group_is_pointed_out():
    rows = [
        row(f"d{n}", f"d{n}", attributes='{"skin": "dark"}', reason="too dark" if n < 4 else None) for n in range(8)
    ]
    rows += [row(f"l{n}", f"l{n}", attributes=f'{{"skin": "light", "bed": "{n}"}}') for n in range(8)]
    summary = describe(table(rows))
    assert summary["rejected_share_by"] == {"label=a": 0.25, "skin=dark": 0.5}
    assert summary["uneven_rejection"] == ["skin=dark"]


def test_one_rejected_photo_does_not_describe_its_person():
    attributes = ['{"sex": "female", "skin": "dark"}'] * 6 + ['{"sex": "male", "skin": "light"}'] * 6
    rows = [row(f"p{n}", f"p{n}", attributes=one, reason=None if n else "no face") for n, one in enumerate(attributes)]
    summary = describe(table(rows))
    assert (summary["rejected_by"], list(summary["rejected_share_by"])) == ({"label=a": {"no face": 1}}, ["label=a"])


def test_rare_attribute_values_are_pooled():
    values = ["common"] * 5 + ["a", "a", "b", "c", "d"]
    rows = table([row(f"s{n}", f"p{n}", attributes=f'{{"ward": "{value}"}}') for n, value in enumerate(values)])
    assert {name: mask.sum() for name, mask in reportable_groups(rows).items()} == {
        "ward=common": 5,
        "ward=(others)": 5,
    }
    assert not reportable_groups(rows[:9])  # The total would give away the other four.
