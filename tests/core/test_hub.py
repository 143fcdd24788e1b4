"""The hub's real client against a mirror on loopback."""

import hashlib
import socket
import time

import pytest
from huggingface_hub import close_session, constants

from bedside.core import download
from bedside.core.errors import BedsideError, DownloadError
from bedside.faces import weights
from bedside.models.probe.encoder_files import encoder_weights
from support.web import in_turn, reply, serve, stall

ENCODER = "/facebook/dinov2-small/resolve/main/model.safetensors"
YUNET = f"/opencv/face_detection_yunet/resolve/main/{weights.YUNET}"
FILE = reply(b"weights", ETag='"abc"', X_Repo_Commit="1" * 40)
BUSY = reply(status=429)


def with_token(handler):
    (FILE if handler.headers["Authorization"] == "Bearer sesame" else reply(status=401))(handler)


def slowly(handler):
    time.sleep(0.2)
    FILE(handler)


@pytest.fixture
def point_at(tmp_path, monkeypatch):
    """The hub reads most of its variables when it is imported."""
    monkeypatch.chdir(tmp_path)
    for name, value in {"HF_TOKEN": "sesame", "no_proxy": "127.0.0.1", "HF_HUB_OFFLINE": "0"}.items():
        monkeypatch.setenv(name, value)
    for name in ("BEDSIDE_MODELS", "XDG_CACHE_HOME"):
        monkeypatch.setenv(name, str(tmp_path))
    for name, value in {"HF_HUB_OFFLINE": False, "HF_HUB_CACHE": str(tmp_path), "HF_HUB_ETAG_TIMEOUT": 5}.items():
        monkeypatch.setattr(constants, name, value)
    monkeypatch.setitem(weights.SHA256, weights.YUNET, hashlib.sha256(b"weights").hexdigest())
    monkeypatch.setattr(download, "ANSWER_SECONDS", 0.1)

    def point(url):
        monkeypatch.setattr(constants, "ENDPOINT", url)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", url + "/{repo_id}/resolve/{revision}/{filename}")

    close_session()
    yield point
    close_session()


@pytest.fixture
def mirror(point_at):
    with serve() as server:
        point_at(server.url)
        yield server


@pytest.mark.parametrize("replies", [[with_token], [slowly], [BUSY, FILE], [FILE, BUSY, FILE]])
def test_a_guarded_slow_or_busy_mirror_gives_the_best_models_once(mirror, replies):
    mirror.routes |= {ENCODER: in_turn(*replies), YUNET: in_turn(*replies)}
    assert (encoder_weights().is_file(), weights.best_detector()) == (True, ("yunet", None))
    mirror.log.clear()
    assert encoder_weights().read_bytes() == weights.find(weights.YUNET).read_bytes() == b"weights"
    assert mirror.log == []


@pytest.mark.parametrize("choose", [encoder_weights, weights.best_detector])
@pytest.mark.parametrize(("answer", "remedy"), [(with_token, "HF_TOKEN"), (BUSY, "again later")])
def test_a_mirror_that_refuses_stops_the_command(mirror, monkeypatch, choose, answer, remedy):
    monkeypatch.setenv("HF_TOKEN", "expired")
    monkeypatch.setattr("time.sleep", lambda _: None)
    mirror.routes |= {ENCODER: answer, YUNET: answer}
    with pytest.raises(BedsideError, match=remedy):
        choose()


@pytest.mark.parametrize("answer", [stall, reply(status=404), reply(status=403), reply("<html>Sign in</html>")])
def test_a_network_without_the_files_is_asked_briefly(mirror, monkeypatch, answer):
    monkeypatch.setattr(constants, "HF_HUB_ETAG_TIMEOUT", 0.2)
    mirror.routes |= {ENCODER: answer, YUNET: answer}
    with pytest.raises(DownloadError):
        encoder_weights()
    assert weights.best_detector()[0] == "dlib"
    assert len(mirror.log) <= 4


def test_a_connection_that_is_never_made_is_given_up_on_whatever_the_hubs_timeout(point_at, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_ETAG_TIMEOUT", 1_500_000_000)
    monkeypatch.setattr(download, "CONNECT_SECONDS", 0.1)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        point_at(f"https://127.0.0.1:{silent.getsockname()[1]}")
        with pytest.raises(DownloadError, match="dinov2-small under BEDSIDE_MODELS"):
            encoder_weights()


def test_offline_mode_asks_nothing(mirror, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(DownloadError):
        encoder_weights()
    assert (weights.best_detector()[0], mirror.log) == ("dlib", [])
