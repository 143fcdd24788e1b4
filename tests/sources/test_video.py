from pathlib import Path

import cv2
import numpy as np
import pytest

from bedside.sources.originals import originals_of
from support.sources import collected, params_with, workspace_at, write, zipped


def film(path, frames=25):
    """Ten frames a second. Frame n has ten times n of red."""
    path.parent.mkdir(parents=True, exist_ok=True)
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter_fourcc(*"mp4v"), 10, (64, 48))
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
