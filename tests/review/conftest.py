"""A small ward, built once and copied for each test, with a review served on it."""

import json
import shutil
from contextlib import ExitStack
from functools import partial
from importlib import import_module
from threading import Thread

import httpx
import pytest
from PIL import Image

from bedside.access.identity import links
from bedside.access.paths import record_path
from bedside.cli.review import read_contents
from bedside.core import manifest
from bedside.core.workspace import Workspace
from bedside.pipeline.params import load_params
from bedside.pipeline.studies.catalog import create_workspace
from bedside.review.server import ReviewServer
from bedside.review.session import Session
from support.privacy import face, room

# The phantoms named P0, P1 and so on. Those of P3 and P4 smile clearly.
PHANTOMS = (0, 2, 4, 6, 1, 5, 7, 8, 9)
PARAMS = {
    "sources": {
        "ward": {"subject_pattern": r"(P\d+)_", "locate": {"profiles": "never"}},
        "mats": {"kind": "frames", "phantom": {"subjects": 5, "samples_per_class": 1}, "grid": [64, 32]},
    },
    "datasets": {
        "ward": {"sources": ["ward"], "split": {"test": 0.3}, "anonymize": {"size": 96}, "augment": {"factor": 2}}
    },
    "experiments": {"model": {"dataset": "ward", "model": "probe", "options": {"encoder": "none"}}},
}


class Ward:
    # A smile filed as neutral, a smile with no label, and a photo of two strangers.
    MISLABELLED, UNLABELLED, CROWDED = "neutral/P3_wrong.jpg", "P4_new.jpg", "neutral/P90_visit.jpg"
    HOSTILE = 'neutral/P5_"><img src=x onerror=alert(1)>&#39;.jpg'

    def __init__(self, root):
        self.workspace, self.photos = Workspace(root), root / "photos"

    @property
    def params(self):
        return load_params(self.workspace)

    def run(self, *stages, key="ward"):
        for stage in stages:
            import_module(f"bedside.stages.{stage}").main(self.workspace, self.params, key)

    def sample(self, file, source="ward"):
        return next(link["sample"] for link in links.read(self.workspace, source) if link["file"] == file)

    def rows(self):
        """After a run as far as `split`, by file."""
        self.run("collect", "locate", "join", "split")
        return self.split()

    def split(self):
        files = {link["sample"]: link["file"] for link in links.read(self.workspace, "ward")}
        table = manifest.read(self.workspace.dataset("ward", "split"))
        return {files[row["sample"]]: row for row in manifest.to_rows(table)}


class Review:
    """A server, and the requests that its page makes."""

    def __init__(self, workspace, stack, name=None):
        self.session = Session(workspace, partial(read_contents, workspace))
        self.server = stack.enter_context(ReviewServer(self.session, self.session.start(name)))
        Thread(target=self.server.serve_forever, args=[0.01], daemon=True).start()
        stack.callback(self.server.shutdown)
        self.done = []
        self.origin = f"http://127.0.0.1:{self.server.server_port}"
        self.client = stack.enter_context(httpx.Client(base_url=self.server.address, timeout=600, trust_env=False))

    def get(self, route, **query):
        return self.client.get(route, params={"scope": self.server.start.scope, **query})

    def post(self, route, body=None, **query):
        params = {"scope": self.server.start.scope, **query}
        return self.client.post(route, params=params, json=body or {}, headers={"Origin": self.origin})

    def attempt(self, sample, action, view="browse", **fields):
        (card,) = self.get("cards", samples=sample).json()
        return self.post(
            "change", {"sample": sample, "version": card["version"], "action": action, **fields}, view=view
        )

    def change(self, *arguments, **fields):
        """How many samples it reached."""
        receipt = self.attempt(*arguments, **fields).raise_for_status().json()
        self.done.append(receipt["change"])
        return len(receipt["reached"])

    def undo(self):
        reply = self.post("undo", change=self.done[-1])
        self.done = self.done[:-1] if reply.is_success else self.done
        return reply

    def cards(self, **query):
        """By file, in the view's order."""
        if query.get("view") in ("suspects", "unlabelled"):
            self.session.ranking(query.get("scope", self.server.start.scope)).join()
        samples = self.get("listing", **query).raise_for_status().json()["queue"]["samples"]
        return {card["file"]: card for card in self.get("cards", samples=",".join(samples), **query).json()}


@pytest.fixture(scope="session")
def built_ward(tmp_path_factory):
    ward = Ward(create_workspace(tmp_path_factory.mktemp("review") / "ward", "empty").root)
    photos = {
        f"{label}/P{n}_0.jpg": face(who, label) for n, who in enumerate(PHANTOMS) for label in ("neutral", "positive")
    }
    for file, usual in {
        ward.MISLABELLED: "positive/P3",
        ward.UNLABELLED: "positive/P4",
        ward.HOSTILE: "neutral/P5",
    }.items():
        photos[file] = photos.pop(f"{usual}_0.jpg")
    photos[ward.CROWDED] = room(480, 240, (face(20), 240, 0, 0), (face(21), 240, 240, 0))
    for file, pixels in photos.items():
        (ward.photos / file).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(ward.photos / file, quality=90)
    ward.workspace.params_file.write_text(json.dumps(PARAMS))
    (ward.workspace.private / "secret").write_text("01" * 32)  # Ids decide the split.
    record_path(ward.workspace, "ward", ward.photos)
    ward.run("collect", key="mats")
    ward.run("collect", "locate", "join", "split", "anonymize", "augment")
    return ward


@pytest.fixture
def ward(built_ward, tmp_path, monkeypatch):
    root = shutil.copytree(built_ward.workspace.root, tmp_path / "ward")
    monkeypatch.chdir(root)
    return Ward(root)


@pytest.fixture
def serve(ward):
    with ExitStack() as stack:
        yield partial(Review, ward.workspace, stack)


@pytest.fixture
def review(serve):
    return serve()
