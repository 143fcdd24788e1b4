import io
import re
import signal
import socket
from pathlib import Path

import httpx
import pytest
from PIL import Image

from bedside.core.errors import BedsideError
from bedside.review.server import ReviewServer, opened_in_browser
from bedside.sources.labels.store import labels_file
from support import ward as processes


def test_nothing_is_served_without_the_token(ward, review, capfd):
    token, sample = review.server.token, ward.sample(ward.MISLABELLED)
    for route in ("", "page.js", "start", "listing", f"picture/{sample}/original"):
        assert review.get(route).status_code == 200
        for start in ("/", "//", f"/{token[:-1]}/", f"/{token}x/", "/é/"):
            refused = review.client.get(f"{review.origin}{start}{route}?scope=dataset/ward")
            assert refused.status_code == 403 and token not in refused.text
    assert review.server.server_address[0] == "127.0.0.1"
    assert capfd.readouterr() == ("", "")


def test_other_hosts_and_origins_are_refused(ward, review):
    port, change = review.server.server_port, {"sample": ward.sample(ward.MISLABELLED), "action": "exclude"}
    assert review.client.get("start", headers={"Host": f"localhost:{port}"}).status_code == 200
    for host in (f"other.invalid:{port}", f"127.0.0.1.other.invalid:{port}", "127.0.0.1"):
        assert review.client.get("start", headers={"Host": host}).status_code == 403
    for origin in ("http://other.invalid", "null", f"http://127.0.0.1:{port + 1}"):
        assert review.client.get("start", headers={"Origin": origin}).status_code == 403
        assert (
            review.client.post("change?scope=dataset/ward", json=change, headers={"Origin": origin}).status_code == 403
        )
    assert review.client.post("change?scope=dataset/ward", json=change).status_code == 403
    assert not labels_file(ward.workspace, "ward").exists()


def test_pictures_are_neither_cached_nor_copied(ward, review):
    def files():
        return {path: path.stat().st_mtime_ns for path in ward.workspace.root.rglob("*") if path.is_file()}

    before = files()
    card = next(iter(review.cards(split="train").values()))
    assert card["stored"] == 2 and len(card["geometry"]["landmarks_xy"]) == 68
    sizes = {"original": tuple(card["geometry"]["size_wh"]), "close-up": (240, 240), "0": (96, 96), "1": (96, 96)}
    for which, size in sizes.items():
        reply = review.get(f"picture/{card['id']}/{which}")
        assert Image.open(io.BytesIO(reply.content)).size == size
        assert (reply.headers["Cache-Control"], reply.headers["Referrer-Policy"]) == ("no-store", "no-referrer")
    assert review.cards(view="suspects")
    assert files() == before
    assert review.get("").headers["Content-Security-Policy"].startswith("default-src 'none'; script-src 'self';")


def test_a_request_names_samples_and_never_files(ward, review):
    sample = ward.sample(ward.HOSTILE)
    assert review.cards(file="<IMG")[ward.HOSTILE]["id"] == sample
    assert review.get("listing").headers["Content-Type"] == "application/json"
    assert review.get(f"picture/{sample}/original").status_code == 200
    for route in ("..%2Fserver.py", "server.py", "picture/..%2F..%2Fprivate%2Fsecret/original", f"picture/{sample}/9"):
        assert review.get(route).status_code in (404, 409)
    assert "Unknown source or dataset" in review.get("listing", scope="source/../ward").json()["error"]
    assert review.get("listing", view="everything").status_code == 400
    assert review.attempt(sample, "label", label="x" * 201).status_code == 400


def test_a_port_that_is_taken_is_explained(review):
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(BedsideError, match="Give another with --port"):
        ReviewServer(review.session, review.server.start, taken.getsockname()[1])


def test_the_browser_is_not_given_the_token_as_an_argument(ward, monkeypatch):
    opened = []
    monkeypatch.setenv("DISPLAY", ":0")
    monkeypatch.setattr("webbrowser.open", opened.append)
    with opened_in_browser(ward.workspace, "http://127.0.0.1:1/TOKEN/"):
        file = Path(processes.wait_until(lambda: opened, "the browser")[0].removeprefix("file://"))
        assert "/TOKEN/" in file.read_text() and file.stat().st_mode & 0o777 == 0o600
    assert not file.exists()


def test_the_command_serves_until_it_is_interrupted(ward):
    process = processes.Ward(ward.workspace.root).start(
        "bedside", "review", "mats", "--no-browser", "--classes", "Prone"
    )
    try:
        address = re.search(r"of source mats at (\S+)", processes.read_until(process, "http://"))[1]
        listing = httpx.get(f"{address}listing?scope=source/mats", trust_env=False, timeout=600).json()
        assert listing["labels"][0] == ["prone", "prone"]
    finally:
        process.send_signal(signal.SIGTERM)
        rest = process.communicate()[0]
    assert process.returncode == 0 and address not in rest
