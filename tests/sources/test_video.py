import struct
from pathlib import Path

import cv2
import numpy as np
import pytest

from bedside.core.errors import Rejected
from bedside.sources.files.containers import numbered
from bedside.sources.files.tree import Tree
from bedside.sources.files.video import Video
from bedside.sources.originals import originals_of
from support.sources import collected, params_with, workspace_at, write, zipped


def film(path, frames=25, rate=10):
    """Frame n has ten times n of red."""
    path.parent.mkdir(parents=True, exist_ok=True)
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter_fourcc(*"mp4v"), rate, (64, 48))
    for number in range(frames):
        writer.write(np.full((48, 64, 3), (0, 0, 10 * number), np.uint8))
    writer.release()


@pytest.mark.parametrize("pack", [Path, zipped])
def test_a_video_is_sampled_at_the_set_rate_as_one_clip(tmp_path, pack):
    film(tmp_path / "data/happy/a.mp4")
    film(tmp_path / "data/happy/b.mp4", frames=1)
    write(tmp_path / "data", {"happy/c.MOV": "not a film"})
    workspace = workspace_at(tmp_path / "w", pack(tmp_path / "data"))
    *first, second, broken = collected(workspace, frames_per_second=2)
    assert len({row["clip"] for row in first}) == 1
    assert second["clip"] not in (None, first[0]["clip"])
    assert broken["reason"] == "video is damaged"
    originals = originals_of(workspace, params_with(frames_per_second=2).sources, reversed(first))
    reds = [original.load()[..., 0].mean() for original in originals]
    assert reds == pytest.approx([200, 150, 100, 50, 0], abs=7)


@pytest.mark.parametrize(("rate", "per_second", "numbers"), [(9.99, 1, [0, 9, 19]), (29.97, 3, [0, 9, 19])])
def test_at_a_steady_rate_a_pictures_number_always_means_the_same_frame(tmp_path, rate, per_second, numbers):
    film(tmp_path / "a.avi", rate=rate)
    reds = [frame.read()[..., 0].mean() for frame in Video(Tree(tmp_path), "a.avi", per_second).frames()]
    assert reds == pytest.approx([10 * number for number in numbers], abs=5)


@pytest.mark.parametrize("name", ["a.avi", "a.mkv"])
def test_a_file_that_is_cut_short_says_so(tmp_path, name):
    def reasons():
        return [str(part) for _, part in numbered(Video(Tree(path), name, 1), 1) if isinstance(part, Rejected)]

    film(path := tmp_path / name)
    assert reasons() == []
    path.write_bytes(path.read_bytes()[:-500])
    assert reasons() == ["video ends early"]


def streamed_matroska(path, milliseconds):
    """As a browser writes one: with no length, no rate and no index. Frame n has n of grey."""

    def element(code, *parts):
        content = b"".join(part.to_bytes(4) if isinstance(part, int) else part for part in parts)
        return bytes.fromhex(code) + (1 << 56 | len(content)).to_bytes(8) + content

    picture = element("e0", element("b0", 64), element("ba", 48))
    track = element("ae", element("d7", 1), element("83", 1), element("86", b"V_MJPEG"), picture)
    body = [element("1549a966", element("2ad7b1", 1_000_000)), element("1654ae6b", track)]
    for number, time in enumerate(milliseconds):
        jpeg = cv2.imencode(".jpg", np.full((48, 64, 3), number, np.uint8))[1].tobytes()
        body.append(element("1f43b675", element("e7", time), element("a3", b"\x81\0\0\x80", jpeg)))
    path.write_bytes(element("1a45dfa3", element("4282", b"matroska")) + element("18538067", *body))


@pytest.mark.parametrize(
    ("milliseconds", "seconds"),
    [
        (range(0, 20_000, 100), range(20)),
        ([*range(0, 2000, 20), *range(2000, 20_000, 500)], range(20)),
        ([*range(5000, 7000, 100), *range(15_000, 17_000, 100)], [0, 1, 10, 11]),
    ],
    ids=["no stated length", "variable rate", "a pause"],
)
def test_pictures_are_taken_by_each_frames_own_time(tmp_path, milliseconds, seconds):
    streamed_matroska(tmp_path / "a.mkv", milliseconds)
    taken = [(frame.time, frame.read().mean()) for frame in Video(Tree(tmp_path), "a.mkv", 1).frames()]
    assert [time for time, _ in taken] == list(seconds)
    numbers = [list(milliseconds).index(milliseconds[0] + 1000 * second) for second in seconds]
    assert [grey for _, grey in taken] == pytest.approx(numbers, abs=2)


def test_a_clip_trimmed_without_re_encoding_gives_what_a_player_shows(tmp_path):
    film(path := tmp_path / "data/happy/a.mp4")
    data = bytearray(path.read_bytes())
    ticks_a_second = struct.unpack_from(">I", data, data.index(b"mdhd") + 16)[0]
    struct.pack_into(">II", data, data.index(b"elst") + 12, 1500, ticks_a_second)
    path.write_bytes(data)
    rows = collected(workspace_at(tmp_path / "w", tmp_path / "data"))
    assert [row["reason"] for row in rows] == [None, None]
    reds = [frame.read()[..., 0].mean() for frame in Video(Tree(path), path.name, 1).frames()]
    assert reds == pytest.approx([100, 200], abs=7)
