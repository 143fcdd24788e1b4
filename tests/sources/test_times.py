from datetime import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bedside.sources.files.times import EPOCH, Moment, moment, moment_in_name, time_columns

TEN_PM = 1_773_525_600  # 2026-03-14 22:00 in UTC


@pytest.mark.parametrize(
    ("written", "unit", "expected"),
    [
        ("2026-03-14T22:00:00", "", Moment(TEN_PM, "local")),
        ("2026/3/14 10:00:00.5 PM", "", Moment(TEN_PM + 0.5, "local")),
        ("14.03.2026 22:00", "", Moment(TEN_PM, "local")),
        ("03/14/26 22:00", "", Moment(TEN_PM, "local")),
        ("03/04/2026 22:00", "", Moment(79_200, "clock")),
        ("2026-03-14T22:00:00Z", "", Moment(TEN_PM, "instant")),
        ("2026-03-14 16:30:00-05:30", "", Moment(TEN_PM, "instant", -19_800)),
        ("12:05 am", "", Moment(300, "clock")),
        ("235958", "hhmmss", Moment(86_398, "clock")),
        ("1500", "milliseconds", Moment(1.5, "elapsed")),
        ("20260314220000", "", Moment(TEN_PM, "local")),
        ("20260314_220000250", "", Moment(TEN_PM + 0.25, "local")),
        ("14-Mar-2026 22:00:00", "", Moment(TEN_PM, "local")),
        ("2026-03-14 23:00:00+01", "", Moment(TEN_PM, "instant", 3600)),
        ("25:00:00", "", Moment(90_000, "clock")),
        ("126500", "hhmmss", None),
        ("22:00+99:00", "", None),
        ("2026-02-30 22:00", "", None),
        ("soon", "", None),
    ],
)
def test_what_a_time_means(written, unit, expected):
    assert moment(written, unit) == expected


@pytest.mark.parametrize("zeros", ["", "000", "000000", "000000000"])
def test_an_epoch_in_any_unit_is_one_instant(zeros):
    assert moment(f"{TEN_PM}{zeros}")[:2] == (TEN_PM, "instant")


@given(st.datetimes(datetime(2001, 1, 1), datetime(2090, 1, 1)), st.sampled_from("T "))
def test_any_iso_time_is_read(time, between):
    assert moment(time.isoformat(between)).seconds == pytest.approx((time - EPOCH).total_seconds(), abs=1e-5)


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ([("frame", "1"), ("Time (ms)", "120500")], ((1,), "milliseconds")),
        ([("", "14.03.2026"), ("", "22:00:00")], ((0, 1), "")),
        ([("", "22:00:00"), ("", "14.03.2026")], ((1, 0), "")),
        ([("date", "20260314"), ("time", "235959 0 1")], ((1,), "hhmmss")),
        ([("time", "124500 125500 126500")], ((0,), "")),
        ([("frame", "1"), ("temperature", "21")], ((), "")),
    ],
)
def test_which_columns_give_the_time(columns, expected):
    assert time_columns({index: (name, cells.split()) for index, (name, cells) in enumerate(columns)}) == expected


def test_a_cameras_file_name_gives_its_start():
    assert moment_in_name("bed 3/VID_20260314_220000.mp4") == Moment(TEN_PM, "local")
    assert moment_in_name("20260314_220000/P20260314.mp4") is None
