"""How long `bedside review` takes to answer, over HTTP, on a source of many pictures.

The pictures are 48 px of noise, so this times the lists and the label store, not the decoding of large photos.

python benchmarks/review.py [PICTURES]
"""

import argparse
import json
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from threading import Thread

import httpx
import numpy as np
from PIL import Image

from bedside.access.identity import links
from bedside.access.paths import record_path
from bedside.cli.review import read_contents
from bedside.core import manifest
from bedside.core.workspace import Workspace
from bedside.pipeline.params import load_params
from bedside.pipeline.studies.catalog import create_workspace
from bedside.review.queues import Query
from bedside.review.server import ReviewServer
from bedside.review.session import Session
from bedside.sources.labels.store import GivenLabels, LabelDecision
from bedside.stages import collect, join, split
from measuring import print_table, spread
from workspaces import CLASSES

SCOPE, PICTURES_A_PERSON, REPEATS = "dataset/ward", 20, 5


def large_ward(folder: Path, count: int) -> Workspace:
    """Collected and split, with made-up landmarks in place of `locate`'s."""
    rng = np.random.default_rng(0)
    for number in range(count):
        file = folder / "photos" / CLASSES[number % len(CLASSES)] / f"P{number // PICTURES_A_PERSON}_{number}.png"
        file.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(rng.integers(0, 256, (48, 48), np.uint8)).save(file, compress_level=0)
    workspace = create_workspace(folder / "workspace", "empty")
    record_path(workspace, "ward", folder / "photos")
    source = {"kind": "face-crops", "subject_pattern": r"(P\d+)_"}
    dataset = {"sources": ["ward"], "split": {"match_faces": False}}
    given = {"sources": {"ward": source}, "datasets": {"ward": dataset}, "experiments": {}}
    workspace.params_file.write_text(json.dumps(given))
    collect.main(workspace, params := load_params(workspace), "ward")
    table = manifest.read(workspace.source("ward", "collect"))
    points = [rng.uniform(0, 48, 136) + np.eye(136)[100 + CLASSES.index(label)] * 60 for label in table["label"]]
    manifest.write(workspace.source("ward", "locate"), table.assign(landmarks=points, trusted=True))
    join.main(workspace, params, "")
    split.main(workspace, params, "ward")
    return workspace


def accept_all(workspace: Workspace) -> None:
    given = GivenLabels(workspace, "ward", load_params(workspace).sources["ward"])
    with given.editing():
        for link in links.read(workspace, "ward"):
            given.decide(link["sha256"], LabelDecision(accepted=link["file"].partition("/")[0]))


def timed(work: Callable[[], object], repeats: int = REPEATS) -> list[str]:
    """On the clock, and of the CPU."""
    seconds = []
    for _ in range(repeats):
        start = np.array([time.perf_counter(), time.process_time()])
        work()
        seconds.append([time.perf_counter(), time.process_time()] - start)
    return [spread(each) if repeats > 1 else f"{each[0]:.3g}" for each in np.transpose(seconds)]


def measure(workspace: Workspace, server: ReviewServer) -> dict[str, list[str]]:
    with httpx.Client(base_url=server.address, timeout=600, trust_env=False) as client:
        client.headers["Origin"] = f"http://127.0.0.1:{server.server_port}"

        def get(route: str, **query: str) -> httpx.Response:
            return client.get(route, params={"scope": SCOPE, **query}).raise_for_status()

        def correct() -> None:
            version = get("cards", samples=",".join(page)).json()[0]["version"]
            change = {"sample": page[0], "version": version, "action": "label", "label": CLASSES[0]}
            client.post("change", params={"scope": SCOPE}, json=change).raise_for_status()

        times = {"The first list, which reads the workspace": timed(lambda: get("listing"), 1)}
        page = get("listing").json()["queue"]["samples"][-24:]
        times["A filtered list"] = timed(lambda: get("listing", split="test", label=CLASSES[0]))
        times["The next sample"] = timed(lambda: get("cards", samples=",".join(page)))
        times["A page of 24 pictures"] = timed(lambda: [get(f"picture/{sample}/close-up") for sample in page])
        times["A correction"] = timed(correct)
        times["Ranking every label, in the background"] = timed(lambda: server.session.ranking(SCOPE).join(), 1)
        times["The list of suspects"] = timed(lambda: get("listing", view="suspects"))
        accept_all(workspace)
        times["A correction, once every picture is reviewed"] = timed(correct)
        times["A list, once every picture is reviewed"] = timed(lambda: get("listing"))
    return times


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("pictures", type=int, nargs="?", default=20_000)
    pictures = parser.parse_args().pictures
    with tempfile.TemporaryDirectory() as scratch:
        ward = large_ward(Path(scratch), pictures)
        with ReviewServer(Session(ward, partial(read_contents, ward)), Query(scope=SCOPE)) as serving:
            Thread(target=serving.serve_forever, daemon=True).start()
            rows = [[name, *times] for name, times in measure(ward, serving).items()]
            print_table([f"With {pictures:,} pictures", "Seconds", "CPU seconds"], rows)
            serving.shutdown()
