"""A ward's beds by nights."""

import csv
import json
import re
import shutil
import time
from datetime import date, datetime, timedelta
from urllib.parse import unquote
from zoneinfo import ZoneInfo

import pytest
from typer.testing import CliRunner

import bedside
from bedside.cli.main import app
from support.nights import template_export, write_night

TURNED, UNTURNED = [("left", 90), ("right", 60)], [("left", 150)]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return template_export(tmp_path_factory.mktemp("model") / "export")


def verdicts_of(page):
    summary = json.loads(page.with_name("summary.json").read_text())
    return summary["verdict"], re.search(r'class="verdict (.*?)"', page.read_text())[1]


@pytest.fixture
def rounds(model, tmp_path):
    """Every run must leave each timeline with the verdict of its row, and none without a row."""

    def run(**options):
        found = bedside.rounds(model, tmp_path / "ward", tmp_path / "out", grid=[64, 32], **options)
        rows = list(csv.reader((tmp_path / "out/rounds.csv").read_text().splitlines()))
        assert rows[0][:4] == ["bed", "night", "verdict", "overdue_minutes"]
        linked = {tmp_path / "out" / row[-1]: (row[2], row[2]) for row in rows[1:] if row[-1]}
        assert {page: verdicts_of(page) for page in tmp_path.glob("out/beds/*/*/index.html")} == linked
        return found.done, [" ".join([bed, night[-2:], *rest[:2]]).strip() for bed, night, *rest in rows[1:]]

    return run


def test_the_worst_bed_comes_first_and_neither_a_bad_file_nor_a_missing_night_is_an_all_clear(rounds, tmp_path):
    for bed, stretches in {"=1": TURNED, "<i>#2": UNTURNED, "bad": TURNED, "off": TURNED}.items():
        write_night(tmp_path / f"ward/{bed}/a.csv", "2026-03-14T22:00", TURNED)
        if bed != "off":
            write_night(tmp_path / f"ward/{bed}/b.csv", "2026-03-15T22:00", stretches)
    (tmp_path / "ward/bad/c.csv").write_bytes(b"\xff\xfe\0")
    (tmp_path / "ward/=1/notes.txt").write_text("New mattress.")
    (tmp_path / "ward/spare").mkdir()
    assert rounds()[1] == [
        *("<i>#2 15 overdue 30.0", "<i>#2 14 on-time 0.0", "bad 15 cannot-tell 0.0", "bad 14 cannot-tell 0.0"),
        *("off 15 cannot-tell", "off 14 on-time 0.0", "spare 15 cannot-tell", "spare 14 cannot-tell"),
        *("'=1 15 on-time 0.0", "'=1 14 on-time 0.0"),
    ]
    page = (tmp_path / "out/index.html").read_text()
    links = [tmp_path / "out" / unquote(link) for link in re.findall(r'href="([^"#]*)"', page)]
    assert "<i>" not in page and len(links) == 7
    assert json.loads(links[0].with_name("summary.json").read_text())["overdue_minutes"] == 30
    assert not (tmp_path / "out").stat().st_mode & 0o077


def test_only_new_or_changed_nights_are_done(rounds, model, tmp_path, monkeypatch):
    monkeypatch.setenv("BEDSIDE_WORKERS", "1")
    for bed in "ab":
        write_night(tmp_path / f"ward/{bed}/1.csv", "2026-03-14T22:00", TURNED)
    assert rounds()[0] == 2
    with monkeypatch.context() as patch:
        patch.delattr("bedside.timelines.bed.tracks_of")
        assert rounds() == (0, ["a 14 on-time 0.0", "b 14 on-time 0.0"])
    write_night(tmp_path / "ward/a/1.csv", "2026-03-14T22:00", [*TURNED, ("right", 70)])
    assert rounds() == (1, ["a 14 overdue 10.0", "b 14 on-time 0.0"])
    (tmp_path / "beds.csv").write_text("Ward 3\nBed;Minutes\nA;180\n")
    assert rounds(intervals=tmp_path / "beds.csv") == (1, ["a 14 on-time 0.0", "b 14 on-time 0.0"])
    write_night(tmp_path / "ward/b/2.csv", "2026-03-15T22:00", TURNED)
    assert rounds(intervals=tmp_path / "beds.csv")[0] == 1
    other = shutil.copytree(model, tmp_path / "other")
    (other / "bundle.json").write_text((model / "bundle.json").read_text().replace('"sides"', '"other"'))
    arguments = [other, tmp_path / "ward", tmp_path / "out", "--grid", "64x32", "--intervals", tmp_path / "beds.csv"]
    assert "3 night(s)" in CliRunner().invoke(app, ["rounds", *map(str, arguments)], catch_exceptions=False).stdout
    (tmp_path / "ward/b/2.csv").unlink()
    assert rounds()[1] == ["a 14 overdue 10.0", "b 14 on-time 0.0"] and not any(tmp_path.glob("out/*/b/2026-03-15"))


@pytest.mark.parametrize("in_one_file", [True, False])
def test_a_continuous_recording_is_cut_at_noon_and_the_clock_runs_on(rounds, tmp_path, in_one_file):
    """On the left from 10:30 to 13:00 on the 15th. The logger stops at 01:00 on the 16th."""
    morning = [("left", 90), ("right", 90)] * 4 + [("supine", 30), ("left", 90)]
    afternoon = [("left", 60)] + [("right", 90), ("left", 90)] * 4
    write_night(tmp_path / "ward/a/1.csv", "2026-03-14T22:00", morning + afternoon * in_one_file, 10)
    if not in_one_file:
        write_night(tmp_path / "ward/a/2.csv", "2026-03-15T12:00", afternoon, 10)
    done, (second, first) = rounds()
    assert (done, second, first) == (2, "a 15 overdue 30.0", "a 14 on-time 0.0")
    summary = json.loads((tmp_path / "out/beds/a/2026-03-15/summary.json").read_text())
    assert (summary["end"], summary["last_state"]) == ("2026-03-16T06:00:00", "no-data")


def test_hours_and_nights_that_nobody_recorded_are_not_known(rounds, tmp_path):
    write_night(tmp_path / "ward/a/1.csv", "2026-03-14T22:00", TURNED)
    assert rounds(hours="22:00-01:00")[1] == ["a 14 on-time 0.0"]
    assert rounds(hours="22:00-06:00")[1] == ["a 14 cannot-tell 0.0"]
    assert rounds(through=date(2026, 3, 16))[1] == ["a 16 cannot-tell", "a 15 cannot-tell", "a 14 on-time 0.0"]


def test_a_night_that_is_yet_to_come_is_not_the_wards_latest(rounds, tmp_path):
    write_night(tmp_path / "ward/a/2.csv", "2120-03-20T22:00", TURNED)
    assert rounds()[1] == ["a 20 on-time 0.0"]
    for bed, stretches in {"a": TURNED, "b": UNTURNED, "c": TURNED}.items():
        write_night(tmp_path / f"ward/{bed}/1.csv", "2020-03-14T22:00", stretches)
    assert rounds()[1] == ["b 14 overdue 30.0", "a 14 cannot-tell 0.0", "c 14 on-time 0.0"]


@pytest.fixture
def computer_in(monkeypatch):
    def move(zone):
        monkeypatch.setenv("TZ", zone)
        time.tzset()

    yield move
    monkeypatch.undo()
    time.tzset()


@pytest.mark.parametrize(
    ("ward", "computer", "days_ahead", "verdicts"),
    [("Etc/GMT-14", "WEST+12", 0, ["on-time", "on-time"]), ("Etc/GMT+12", "EAST-14", 1, ["cannot-tell"])],
)
def test_the_future_begins_by_the_wards_date(rounds, tmp_path, computer_in, ward, computer, days_ahead, verdicts):
    """The two are 26 hours apart, so their dates never agree."""
    computer_in(computer)
    night = datetime.now(ZoneInfo(ward)).date() + timedelta(days_ahead)
    for day in (night - timedelta(3), night):
        write_night(tmp_path / f"ward/a/{day}.csv", f"{day}T13:00", TURNED)
    assert [row.split()[2] for row in rounds(timezone=ward)[1] if row.endswith("0.0")] == verdicts


def test_a_logger_that_stops_early_or_starts_late_beside_full_nights_is_no_all_clear(rounds, tmp_path):
    full = [("left", 120), ("right", 120)] * 2
    nights = {"a": ("14T22:00", full), "b": ("14T22:30", [*full[:3], ("right", 60)]), "c": ("14T22:00", TURNED)}
    for bed, (start, stretches) in (nights | {"d": ("15T03:30", TURNED)}).items():
        write_night(tmp_path / f"ward/{bed}/1.csv", f"2026-03-{start}", stretches)
    assert rounds()[1] == ["c 14 cannot-tell 0.0", "d 14 cannot-tell 0.0", "a 14 on-time 0.0", "b 14 on-time 0.0"]


def test_intervals_may_lie_in_the_ward_and_neither_an_odd_name_nor_litter_stops_the_rounds(rounds, tmp_path):
    for bed in ("Bed 1", "Bed 2", "caf\udce9"):
        write_night(tmp_path / f"ward/{bed}/1.csv", "2026-03-14T22:00", UNTURNED)
    expected = ["Bed 1 14 overdue 30.0", "caf\\udce9 14 overdue 30.0", "Bed 2 14 on-time 0.0"]
    assert rounds(intervals={"Bed 2": 180}) == (3, expected)
    (tmp_path / "out/.DS_Store").touch()
    (tmp_path / "ward/beds.csv").write_text("bed,minutes\nBed 1,\nBed 2,180 min\n")
    assert rounds(intervals=tmp_path / "ward/beds.csv") == (0, expected)


def test_a_bad_file_that_is_named_after_its_night_spoils_no_other(rounds, tmp_path):
    write_night(tmp_path / "ward/a/2026-03-14.csv", "2026-03-14T22:00", TURNED)
    (tmp_path / "ward/a/2026-03-15.csv").touch()
    assert rounds()[1] == ["a 15 cannot-tell", "a 14 on-time 0.0"]


def test_a_timeline_follows_a_doubt_that_comes_and_goes_and_is_otherwise_left_alone(rounds, tmp_path):
    write_night(tmp_path / "ward/a/1.csv", "2026-03-14T22:00", TURNED)
    page, bad = tmp_path / "out/beds/a/2026-03-14/index.html", tmp_path / "ward/a/bad.csv"
    assert rounds(timezone="Europe/Oslo") == (1, ["a 14 on-time 0.0"])
    first, written = page.read_text(), page.stat().st_mtime_ns
    assert rounds(timezone="Europe/Oslo")[0] == 0 and page.stat().st_mtime_ns == written
    bad.touch()
    assert rounds(timezone="Europe/Oslo") == (0, ["a 14 cannot-tell 0.0"])
    assert bad.name in page.read_text() and bad.name in json.loads(page.with_name("summary.json").read_text())["doubt"]
    bad.unlink()
    assert rounds(timezone="Europe/Oslo") == (0, ["a 14 on-time 0.0"]) and page.read_text() == first


def test_the_wards_consent_register_holds_for_nights_already_done(rounds, tmp_path):
    write_night(tmp_path / "ward/a/P01_1.csv", "2026-03-14T22:00", TURNED)
    for answer, row in {"yes": "a 14 on-time 0.0", "withdrawn": "a  cannot-tell"}.items():
        (tmp_path / "ward/consent.csv").write_text(f"subject,consent\nP01,{answer}\n")
        assert rounds(subject_pattern=r"(P\d+)_")[1] == [row]
    assert not any(tmp_path.glob("out/beds/a/*/index.html"))


@pytest.mark.parametrize(
    ("table", "message"),
    [("bed,minutes\nb,180", "Unknown bed"), ("bed,minutes\na,3 h", "whole minutes"), ("bed,hours\na,3", "columns")],
)
def test_a_mistake_in_the_intervals_stops_the_rounds(rounds, tmp_path, table, message):
    (tmp_path / "ward/a").mkdir(parents=True)
    (tmp_path / "beds.csv").write_text(table)
    with pytest.raises(bedside.BedsideError, match=message):
        rounds(intervals=tmp_path / "beds.csv")


@pytest.mark.parametrize("out", ["ward", "ward/a", "ward/a/out", "."])
def test_out_is_never_among_the_recordings(model, tmp_path, out):
    (tmp_path / "ward/a").mkdir(parents=True)
    (tmp_path / "ward/a/1.csv").touch()
    with pytest.raises(bedside.BedsideError, match="Name a new folder"):
        bedside.rounds(model, tmp_path / "ward", tmp_path / out)


def test_a_clock_that_stops_spoils_only_its_own_night(rounds, tmp_path):
    for day in (14, 15):
        write_night(file := tmp_path / f"ward/a/{day}.csv", f"2026-03-{day}T22:00", TURNED)
    file.write_text(re.sub(r"2026-03-16T[\d:]+", "2026-03-15T23:55:00", file.read_text()))
    assert rounds()[1] == ["a 15 cannot-tell", "a 14 on-time 0.0"]
