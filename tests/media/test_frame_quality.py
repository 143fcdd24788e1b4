import json

import numpy as np
import pytest

from bedside.core.errors import BedsideError
from bedside.dataset.contract import enforce
from bedside.dataset.settings import Dataset
from bedside.media.mats.quality import EMPTY, NOISE, frame_measures, frame_reason
from bedside.media.mats.standard import headward, levelled
from bedside.sources.phantoms.mats import POSTURES, record
from support.rows import row, table

BODY = record(0, "supine")[0]
RANDOM = np.random.default_rng(0).random(BODY.shape)
STATIC = (BODY > 30) * (RANDOM > 0.3) * 3840.0


@pytest.mark.parametrize("unit", [1e-3, 1, 100])
@pytest.mark.parametrize(
    ("frame", "reason"),
    [(BODY, None), (0 * BODY, EMPTY), (50 + RANDOM, EMPTY), (900.0 * (RANDOM > 0.98), EMPTY), (STATIC, NOISE)],
)
def test_frames_are_judged_by_content_in_any_unit(frame, reason, unit):
    assert frame_reason(levelled(frame * unit + 7)) == reason


@pytest.mark.parametrize("posture", POSTURES)
def test_bodies_pass_on_coarse_saturating_and_worn_mats(posture):
    frame = record(1, posture)[0]
    worn = frame.copy()
    worn[30], worn[:, 14] = 0, 0
    coarse = frame.reshape(16, 4, 8, 4).mean(axis=(1, 3))
    assert [frame_reason(levelled(each)) for each in (coarse, frame.clip(max=100), worn)] == [None] * 3


def test_a_resting_level_stuck_sensors_and_dead_lines_hardly_show():
    faulty = BODY + 44
    faulty[[3, 20, 50], [2, 15, 28]], faulty[:, 1], faulty[28] = 4095, 4095, 0
    assert np.abs(levelled(faulty) - BODY).sum() < 0.05 * BODY.sum()


def test_two_shorted_rows_side_by_side_hardly_show():
    faulty = BODY.copy()
    faulty[30:32] = 4095
    assert np.abs(levelled(faulty) - BODY).sum() < 0.05 * BODY.sum()


def test_the_load_lies_towards_the_head():
    assert headward(BODY) == pytest.approx(-headward(np.ascontiguousarray(BODY[::-1])), abs=1e-5)
    assert headward(BODY) > 0.1


@pytest.mark.parametrize(("odd", "words"), [(BODY[:, :27], "same grid"), (STATIC, "start-up noise")])
def test_the_contract_stops_a_frame_that_does_not_belong(odd, words):
    def stored(side, frame):
        height, width = frame.shape
        measured = {"quality": json.dumps(frame_measures(frame)), "width": width, "height": height}
        return row(side, side, split=side, duplicate=side, kind="frames", **measured)

    rows = [stored("train", BODY), stored("val", BODY), stored("test", odd)]
    with pytest.raises(BedsideError, match=words) as error:
        enforce("mats", table(rows), Dataset(sources=["s"]))
    assert str(error.value).count("Not true") == 1
