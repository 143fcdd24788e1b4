import bz2
import hashlib
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import dlib
import pytest

from bedside.core.errors import BedsideError
from bedside.faces import weights
from support.privacy import face

NAME, CONTENT = "tiny.dat", b"stands for a model"


@pytest.fixture
def site(tmp_path, monkeypatch):
    """A loopback stand-in for dlib.net, serving the folder that it yields."""
    folder = tmp_path / "site"
    folder.mkdir()
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setattr(weights, "DOWNLOAD_URL", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setitem(weights.SHA256, NAME, hashlib.sha256(CONTENT).hexdigest())
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
        monkeypatch.setenv("BEDSIDE_MODELS", str(tmp_path))
        monkeypatch.chdir(tmp_path)
        yield folder
        server.shutdown()


def test_the_named_folder_comes_first_and_is_checked(site, tmp_path):
    (tmp_path / NAME).write_bytes(CONTENT)
    assert weights.find(NAME) == tmp_path / NAME
    (tmp_path / NAME).write_bytes(b"half a file")
    with pytest.raises(BedsideError, match="damaged"):
        weights.find(NAME)


def test_a_download_happens_once(site):
    (site / f"{NAME}.bz2").write_bytes(bz2.compress(CONTENT))
    weights.find(NAME)
    (site / f"{NAME}.bz2").unlink()
    assert weights.find(NAME).read_bytes() == CONTENT


@pytest.mark.parametrize("served", [None, b"not packed", bz2.compress(b"another model")])
def test_a_bad_download_leaves_nothing_and_names_the_way_round(site, tmp_path, served):
    if served:
        (site / f"{NAME}.bz2").write_bytes(served)
    with pytest.raises(BedsideError, match="BEDSIDE_MODELS"):
        weights.find(NAME)
    assert not [path for path in (tmp_path / "cache").rglob("*") if path.is_file()]


def test_without_yunet_a_line_says_why(site):
    detector, line = weights.best_detector()
    assert detector == "dlib" and "BEDSIDE_MODELS" in line and "\n" not in line


def test_a_users_landmark_model_is_checked(site, tmp_path):
    with pytest.raises(BedsideError, match=r"no own\.dat"):
        weights.shape_predictor("own.dat")
    (tmp_path / "own.dat").write_bytes(CONTENT)
    with pytest.raises(BedsideError, match="not a dlib shape predictor"):
        weights.shape_predictor("own.dat")


def test_a_hog_detector_from_a_second_core_scores_as_dlibs_own(monkeypatch):
    monkeypatch.setenv("BEDSIDE_WORKERS", "2")
    monkeypatch.setattr(weights, "_hog_detector", None)
    weights.preload(None)
    found, expected = (each.run(face(), 0, -1) for each in (weights.hog_detector(), dlib.get_frontal_face_detector()))
    assert found[1] and (list(found[0]), found[1]) == (list(expected[0]), expected[1])
