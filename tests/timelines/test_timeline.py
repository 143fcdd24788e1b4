"""From times and states to episodes and the page. test_export.py runs the command on a real export."""

import re
from functools import partial
from itertools import pairwise
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bedside.core.errors import BedsideError
from bedside.export.inputs import Observation
from bedside.export.model import Prediction
from bedside.media.times import Moment, moment, stamp_in_path
from bedside.timelines.clock import date_order, given_start, place, unit_of
from bedside.timelines.night import Review
from bedside.timelines.page import handover, page
from bedside.timelines.scores import frozen
from bedside.timelines.settings import TimelineOptions
from bedside.timelines.states import States
from bedside.timelines.timeline import timeline
from bedside.timelines.track import Track

STATES = ["supine", "left", "right", "<script>", "unknown", "unseen", "no-data"]


def track_of(stretches, step=5, file="a.csv", start=None, noise=0.0):
    """From (state, seconds). None is a gap."""
    track, rng = Track(file, 5, began=stamp_in_path(file)), np.random.default_rng(0)
    seconds, kind, offset = start or Moment(0, "elapsed")
    for state, length in stretches:
        for time in np.arange(seconds, seconds + length, step) if state else ():
            said = STATES[rng.integers(3)] if rng.random() < noise else state
            track.add(Moment(time % 86_400 if kind == "clock" else time, kind, offset), partial(str, said))
        seconds += length
    return track


def night_of(*tracks, kind="posture-photos", **options):
    return Review.of(tracks, States(STATES[:4], kind, merge=True), TimelineOptions(**options)).night()


def smoothed(*tracks, **options):
    return [(each.state, each.seconds) for each in night_of(*tracks, **options).episodes]


def test_flickers_are_smoothed_away_and_changes_keep_their_time():
    night = [("supine", 3000), ("left", 2000), ("unseen", 900), ("right", 120), ("supine", 1000)]
    found = smoothed(track_of(night, noise=0.2))
    assert [state for state, _ in found] == [state for state, _ in night]
    assert [seconds for _, seconds in found] == pytest.approx([seconds for _, seconds in night], abs=20)


@pytest.mark.parametrize("step", [0.5, 1, 60])
@pytest.mark.parametrize(("between", "state"), [(None, "no-data"), ("unknown", "unknown")])
def test_a_gap_or_unknown_time_is_never_a_posture(step, between, state):
    found = smoothed(track_of([("left", 600), (between, 300), ("left", 600)], step))
    assert found == [("left", 600), (state, 300), ("left", 600)]


@given(st.lists(st.tuples(st.sampled_from([*STATES, None]), st.integers(1, 40).map(lambda n: 5 * n)), max_size=8))
def test_episodes_cover_the_recording_with_no_break(stretches):
    stretches = [("left", 10), *stretches, ("left", 10)]
    episodes = night_of(track_of(stretches)).episodes
    assert all(before.end == after.start and before.state != after.state for before, after in pairwise(episodes))
    assert (episodes[0].start, episodes[-1].end) == (0, sum(seconds for _, seconds in stretches))


@pytest.mark.parametrize(
    ("scores", "state"),
    [
        ({"supine-left-knee-up": 0.35, "Supine": 0.37, "02_left": 0.23, "sitting": 0.05}, "supine"),
        ({"supine": 0.6, "left": 0.4}, "unknown"),
    ],
)
def test_finer_postures_merge_by_their_names_and_an_unsure_one_is_unknown(scores, state):
    assert States(list(scores), "frames", merge=True).of(Prediction("any", max(scores.values()), scores)) == state


@pytest.mark.parametrize(
    ("files", "start", "starts"),
    [
        ({"a": "2026-03-15 01:00", "b": "2026-03-14 22:00"}, None, ["2026-03-15T01:00:00", "2026-03-14T22:00:00"]),
        ({"a": "2026-03-14 22:00+01:00"}, "09:00", ["2026-03-14T22:00:00+01:00"]),
        ({"0100": "01:00", "2330": "23:30"}, "2026-03-14T23:00", ["2026-03-15T01:00:00", "2026-03-14T23:30:00"]),
        ({"2026-03-14/a": "23:00", "2026-03-17/a": "22:00"}, None, ["2026-03-14T23:00:00", "2026-03-17T22:00:00"]),
        ({"2026-03-14/a": "23:00", "2026-03-14/b": "01:00"}, None, ["2026-03-14T23:00:00", "2026-03-15T01:00:00"]),
        ({"12-03-2026_2300": "0", "13-03-2026_0100": "0"}, None, ["2026-03-12T23:00:00", "2026-03-13T01:00:00"]),
        ({"stopwatch": "0:00:00"}, "2026-03-14T22:00", ["2026-03-14T22:00:00"]),
        ({"a": "00:00"}, "2026-03-15T00:00", ["2026-03-15T00:00:00"]),
        ({"a": "23:30"}, None, ["23:30:00"]),
        ({"a": "0", "b": "7200"}, None, ["00:00:00", "02:00:00"]),
        ({"20260314_2200": "0", "20260315_0100": "0"}, None, ["2026-03-14T22:00:00", "2026-03-15T01:00:00"]),
    ],
)
def test_files_of_an_hour_are_put_on_one_clock(files, start, starts):
    tracks = [track_of([("left", 3600)], 10, file, moment(time, "seconds")) for file, time in files.items()]
    placing = place(tracks, TimelineOptions(start=start))
    assert [
        placing.clock.text(each.start + shift) for each, shift in zip(tracks, placing.shifts, strict=True)
    ] == starts
    assert {track.end - track.start for track in tracks} == {3600}


def test_times_that_run_backwards_are_put_in_order_but_a_jump_back_is_refused():
    newest_first = Track("a.csv", 5)
    for second in reversed(range(600)):
        newest_first.add(Moment(second, "elapsed"), partial(str, STATES[second // 300]))
    assert smoothed(newest_first) == [("supine", 300), ("left", 300)]
    with pytest.raises(BedsideError, match="jump back by 60 minutes"):
        smoothed(track_of([("left", 7200), (None, -3600), ("left", 7200)], 10))


@pytest.mark.parametrize("times", [[5] * 40, [1, 1.01] * 20], ids=["stopped", "durations"])
def test_times_that_do_not_advance_are_refused(times):
    track = Track("a.csv", 5)
    for time in times:
        track.add(Moment(time, "elapsed"))
    with pytest.raises(BedsideError, match="do not advance"):
        smoothed(track)


def test_a_clock_that_was_not_yet_set_is_refused():
    with pytest.raises(BedsideError, match="span 365 days"):
        place([track_of([("left", 5), (None, 365 * 86_400), ("left", 60)])], TimelineOptions())


@pytest.mark.parametrize(("step", "consecutive"), [(60, True), (None, False)])
def test_a_file_for_each_frame_makes_one_episode(step, consecutive):
    tracks = [Track(f"{minute}.npy", 5, step, f"2026-03-14 22:{minute:02}") for minute in range(10)]
    for track in tracks:
        track.add(Moment(0, "elapsed"), lambda: "left")
    assert smoothed(*tracks, consecutive=consecutive) == [("left", 600)]


def test_a_pause_as_long_as_an_episode_is_a_gap():
    found = smoothed(track_of([("left", 20), (None, 10), ("left", 20)], 1), shortest=5)
    assert found == [("left", 20), ("no-data", 10), ("left", 20)]


@pytest.mark.parametrize("out", ["night", "new/../night", "night/a.csv", "night/a.csv/out", "loop"])
def test_no_spelling_of_out_replaces_a_recording(tmp_path, out):
    (tmp_path / "night").mkdir()
    (tmp_path / "night/a.csv").touch()
    (tmp_path / "loop").symlink_to("loop")
    with pytest.raises(BedsideError, match="Name a new folder"):
        timeline("no model", tmp_path / "night", tmp_path / out)


@pytest.mark.parametrize(("key", "typed"), [("turn_every", "--turn-every"), ("rate", "--rate")])
def test_a_bad_option_is_named_as_it_is_typed(tmp_path, key, typed):
    with pytest.raises(BedsideError, match=f"^{typed}: the value should be greater than 0"):
        timeline("no model", tmp_path / "night", tmp_path / "out", **{key: 0})


def test_two_beds_at_one_time_are_refused():
    with pytest.raises(BedsideError, match="cover the same time"):
        place(
            [track_of([("left", 600)], file=name, start=moment("2026-03-14 22:00")) for name in "ab"], TimelineOptions()
        )


def test_the_page_stands_alone_and_shows_names_as_text():
    night = night_of(track_of([("<script>", 9900), ("no-data", 900), ("left", 162_000)], 60), title="<img>")
    text = page(night, "<b>model")
    assert not re.search(r"<script|<b>model|<img|https?:|url\(", text)
    assert "not an alarm" in text and "2 h 45 min" in text and text.count('class="band"') == 2


@pytest.mark.parametrize(
    ("stretches", "ending"),
    [
        ([("left", 110), ("right", 55)], "At 00:45: on the right since 23:50; next turn due 01:50."),
        ([("left", 100), ("right", 5), ("left", 40)], "At 00:25: on the left since 23:45; still overdue since 00:05."),
        ([("left", 130), ("right", 5), ("left", 10)], "At 00:25: on the left since 00:15; still overdue since 00:00."),
        ([("left", 100), ("no-data", 40)], "At 00:20: no data since 23:40; may be overdue since 00:00."),
    ],
)
def test_the_line_for_handover(stretches, ending):
    track = track_of([(state, 60 * minutes) for state, minutes in stretches], 60, start=moment("2026-03-14 22:00"))
    assert handover(night_of(track)) == ending


@pytest.mark.parametrize(
    ("second", "verdict"),
    [("15 22:00", "on-time"), ("15 06:50", "cannot-tell"), ("16 00:50", "cannot-tell"), ("16 22:00", "cannot-tell")],
    ids=["the next night", "the same night", "a whole day missing", "a night missing"],
)
def test_only_the_day_between_two_nights_is_not_counted(second, verdict):
    first = track_of([("supine", 3600), ("left", 6600)], 60, "a", moment("2026-03-14 22:00"))
    later = track_of([("left", 3600), ("right", 3600)], 60, "b", moment(f"2026-03-{second}"))
    assert night_of(first, later).verdict == verdict


@pytest.mark.parametrize("last", ["right", "no-data"])
def test_nothing_is_claimed_past_the_last_frame_of_a_logger_that_stops_early(last):
    night = night_of(track_of([("left", 5400), ("supine", 5400), (last, 1200)], 20, start=moment("2026-03-14 13:00")))
    summary, text = night.summary(), page(night, "")
    assert (summary["end"], sum(summary["minutes"].values())) == ("2026-03-14T16:20:00", 200)
    assert night.verdict == "on-time" and "At 16:20: " in text
    later = {time for time in re.findall(r"\b\d\d:\d\d\b", text) if time > "16:20"}
    assert later == ({"18:00"} if last == "right" else set()), "only the time at which a turn is due"


def test_the_day_is_no_time_between_turns_even_after_a_night_that_ends_in_no_data():
    turned = [("supine", 3600), ("left", 3600), ("right", 3600), ("no-data", 600)]
    tracks = (track_of(turned, 60, day, moment(f"2026-03-{day} 22:00")) for day in ("14", "15"))
    assert night_of(*tracks).seconds_between_turns == 3600


def test_a_cameras_model_may_have_a_class_named_empty():
    states = States([*STATES[:3], "empty"], "posture-photos", merge=True)
    night = Review.of([track_of([("left", 3600)])], states, TimelineOptions()).night()
    assert night.seconds_in_state == {"left": 3600}


def test_a_long_list_keeps_its_end():
    night = night_of(track_of([("left", 120), ("right", 120)] * 150 + [("supine", 180)], 60))
    assert "<td>supine</td><td>10:00</td><td>10:03</td>" in page(night, "")


def track_at(times, zone=None):
    track = Track("a.csv", 5, zone=zone)
    for time in times:
        track.add(moment(time), lambda: "left")
    return track


def test_files_without_times_follow_each_other_only_on_the_users_word():
    tracks = [track_of([("left", 3600)], file=name) for name in ("part10", "part9")]
    with pytest.raises(BedsideError, match="--consecutive"):
        place(tracks, TimelineOptions(start="23:30"))
    assert place(tracks, TimelineOptions(start="00:30", consecutive=True)).shifts == [5400, 1800]


@pytest.mark.parametrize("direction", [1, -1])
def test_each_time_keeps_its_own_offset_when_summer_time_ends(direction):
    times = [f"2026-10-25T02:{minute:02}:00+0{hours}:00" for hours in (2, 1) for minute in range(60)]
    clock = place([track := track_at(times[::direction])], TimelineOptions()).clock
    assert [clock.text(track.start + 60 * minute) for minute in range(120)] == times
    night = night_of(track)
    assert night.seconds == 7200 and re.findall(r"UTC\S{6}", page(night, "")) == ["UTC+02:00", "UTC+01:00"]


@pytest.mark.parametrize(
    "times",
    [
        [f"2026-10-25 02:{minute:02}" for _ in range(2) for minute in range(60)],
        [f"2026-10-25 0{hour}:{minute:02}Z" for hour in range(2) for minute in range(60)],
    ],
    ids=["no offset", "UTC"],
)
def test_times_are_read_and_shown_in_the_wards_zone(times):
    night = night_of(track_at(times, ZoneInfo("Europe/Oslo")), timezone="Europe/Oslo")
    assert [night.summary()[key] for key in ("start", "end")] == [
        "2026-10-25T02:00:00+02:00",
        "2026-10-25T03:00:00+01:00",
    ]
    assert "Europe/Oslo" in page(night, "")


def test_a_clock_that_runs_back_in_small_steps_is_refused():
    with pytest.raises(BedsideError, match="jump back"):
        smoothed(track_at(map(float, [*range(0, 6000, 20), *range(6000, 4000, -20), *range(4000, 9000, 20)])))


def test_a_clock_that_stops_is_told_from_one_that_shows_only_minutes():
    assert smoothed(track_at(60.0 * (second // 60) for second in range(1200))) == [("left", 1200)]
    with pytest.raises(BedsideError, match="stops"):
        smoothed(track_at(min(second, 600.0) for second in range(1200)))


@pytest.mark.parametrize("frames", [(60, 10), (1, 60), (600, 20), (2, 600, 1), (1, 60, 60, 1)])
def test_a_short_recording_may_show_only_minutes(frames):
    times = np.repeat(60.0 * np.arange(len(frames)), frames).tolist()
    assert smoothed(track_at(times)) == [("left", 60 * len(frames))]
    with pytest.raises(BedsideError, match="stops"):
        smoothed(track_at(times + times[-1:] * 5000))


def test_a_logger_that_slows_leaves_no_gaps_but_one_that_all_but_stops_does():
    hour = list(range(0, 3600, 20))
    assert smoothed(track_at([*hour, *range(3600, 5000, 140)])) == [("left", 5000)]
    assert smoothed(track_at([*hour, *range(3600, 9000, 600)]))[:2] == [("left", 3620), ("no-data", 580)]


def test_a_hole_in_a_video_is_no_data_however_short():
    found = smoothed(track_of([("left", 50), ("no-data", 5), ("left", 50)]), kind="photos", shortest=60)
    assert found == [("left", 50), ("no-data", 5), ("left", 50)]


def test_brief_expressions_count_in_the_totals():
    track = Track("a.mp4", 0)
    for second in range(60):
        track.add(Moment(second, "elapsed"), partial(str, STATES[second % 10 >= 6]))
    summary = night_of(track, kind="photos").summary()
    assert summary["minutes"] == {"supine": 0.6, "left": 0.4} and "verdict" not in summary


def test_a_camera_is_frozen_through_its_key_frames_but_not_for_one_repeat():
    observed = [Observation("a.mp4", Prediction(), is_repeat=mark == "=") for mark in "..=...===.==.."]
    assert "".join(".="[each] for each in frozen(observed)) == "......======.."


@pytest.mark.parametrize(
    ("times", "unit"),
    [
        ("1773525600 1773525620", "seconds"),
        ("1773525600000 1773525620000", "milliseconds"),
        ("46095.91667 46095.91690", "days"),
        ("22:00:00 22:00:20", ""),
        ("0 1 2", None),
        ("46095 46096", None),
        ("1209600000 1209601000", None),
        ("235958 235959", None),
    ],
)
def test_a_unit_shows_only_in_a_count_since_1970_or_an_excel_date(times, unit):
    if unit is None:
        with pytest.raises(BedsideError, match="--time-unit"):
            unit_of("a.csv", dict(enumerate(times.split())))
    else:
        assert unit_of("a.csv", dict(enumerate(times.split()))) == unit


def test_the_order_of_day_and_month_is_shown_or_asked_for():
    unclear = "03/04/2026 22:00"
    assert date_order([unclear, "03/13/2026 22:00"], TimelineOptions()) == "mdy"
    assert date_order([unclear, "13/04/2026 22:00"], TimelineOptions()) == "dmy"
    assert (
        date_order([unclear], TimelineOptions(start="2026-03-04"))
        == date_order([unclear], TimelineOptions(date_order="mdy"))
        == "mdy"
    )
    with pytest.raises(BedsideError, match="--date-order"):
        date_order([unclear], TimelineOptions())


@pytest.mark.parametrize("start", ["03/04/2026 22:00", "2200", "25:00:00", "tonight", "1026-03-14"])
def test_an_unclear_start_is_refused(start):
    with pytest.raises(BedsideError, match="--start"):
        given_start(start)
