import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bedside.faces.picture import Picture
from bedside.faces.scene import Scene
from bedside.models.stock_yolo.inputs import prepare
from bedside.models.stock_yolo.settings import Options


@given(st.integers(1, 90), st.integers(1, 50), st.integers(20, 60), st.sampled_from([None, 1.2, 2.0]))
def test_the_box_follows_the_face_into_the_window_and_back(x, y, side, face_window):
    pixels, box = np.zeros((120, 160, 3), np.uint8), np.float32([x, y, x + side, y + side])
    pixels[y : y + side, x : x + side] = 255
    window = prepare(Picture(pixels, Scene(box)), Options(face_window=face_window), 64)
    ys, xs = np.nonzero(window.pixels[..., 0] > 127)
    assert window.pixels.shape == (64, 64, 3)
    assert [xs.min(), ys.min(), xs.max() + 1, ys.max() + 1] == pytest.approx(64 * window.as_shares(box), abs=1)
    assert window.in_picture(window.as_shares(box)) == pytest.approx(box, abs=1e-3)
    assert window.side == (round(face_window * side) if face_window else 160)


def test_the_high_pass_shows_a_faint_mark_alike_on_dark_and_light_skin():
    def shown(skin):
        pixels = np.full((64, 64, 3), skin, np.uint8)
        pixels[30:34, 20:44] = round(1.1 * skin)
        return prepare(Picture(pixels), Options(high_pass=2.5), 64).pixels.astype(int)

    dark, light = shown(70), shown(200)
    assert dark[32, 32, 0] > 200
    assert dark[0, 0, 0] == pytest.approx(127.5, abs=0.5)
    assert np.abs(dark - light).max() <= 5
