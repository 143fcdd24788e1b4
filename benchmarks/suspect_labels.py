"""How many wrong labels `bedside review` puts first: 5% of London's are flipped, and the first 10% are looked at.

BEDSIDE_DATA=DATA python benchmarks/suspect_labels.py [--workspace DIR] [--encoder NAME]
"""

import argparse
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from bedside.cli.review import read_contents
from bedside.core.workspace import Workspace
from bedside.models.probe.settings import NO_ENCODER, Options
from bedside.pipeline.studies.catalog import create_workspace
from bedside.review.changes import Change
from bedside.review.queues import KEPT, Query
from bedside.review.session import Session
from measuring import london, print_table, run

FLIPPED, LOOKED_AT = 0.05, 0.1
SCOPE = "dataset/london"
OPPOSITE = {"neutral": "smiling", "smiling": "neutral"}


def found_first(session: Session, seed: int) -> tuple[int, int, int, int]:
    """Labels, flips, suspects looked at, and the flips among those. The labels are put back afterwards."""
    browsing = Query(scope=SCOPE, reason=KEPT)
    samples = session.listing(browsing).queue.samples
    flipped = np.random.default_rng(seed).choice(samples, round(FLIPPED * len(samples)), replace=False).tolist()
    flips = [
        Change(sample=card["id"], version=card["version"], action="label", label=OPPOSITE[card["label"]])
        for card in session.cards(browsing, flipped)
    ]
    receipts = [session.change(browsing, flip) for flip in flips]
    session.ranking(SCOPE, again=True).join()
    first = session.listing(Query(scope=SCOPE, view="suspects")).queue.samples[: round(LOOKED_AT * len(samples))]
    for receipt in receipts:
        session.undo(receipt.change)
    return len(samples), len(flipped), len(first), len(set(first).intersection(flipped))


def measure(root: Path, encoder: str, seeds: int) -> None:
    if not root.exists():
        london()
        run("dvc", "repro", "split@london", folder=create_workspace(root, "london").root)
    workspace = Workspace(root)
    session = Session(workspace, lambda: replace(read_contents(workspace), probes={"london": Options(encoder=encoder)}))
    counts = np.array([found_first(session, seed) for seed in range(seeds)])
    named = [*enumerate(counts), ("All", counts.sum(axis=0))]
    rows = [[seed, *row, f"{row[3] / row[1]:.0%}"] for seed, row in named]
    print_table(["Seed", "Labels", "Flipped", "Suspects looked at", "Flips among them", "Share found"], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--workspace", type=Path, help="keep the located photos here, for the next time")
    parser.add_argument("--encoder", default=NO_ENCODER, help="the probe's; by default it reads landmarks alone")
    parser.add_argument("--seeds", type=int, default=5)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        measure((arguments.workspace or Path(scratch, "london")).resolve(), arguments.encoder, arguments.seeds)
