"""Manifests made up on the spot."""

import numpy as np

from bedside.core import manifest


def row(sample, subject=None, label="a", **others):
    base = {"sample": sample, "subject": subject, "label": label, "content_hash": f"content-{sample}", "kind": "photos"}
    return base | {"source": "s", "shard": "anonymize/00000.tar", "width": 100, "height": 100} | others


def people(count, labels=("a", "b"), start=0):
    return [row(f"p{n}{label}", f"p{n}", label) for n in range(start, start + count) for label in labels]


def table(rows):
    return manifest.from_rows(rows)


def random_hash(seed, flipped_bits=0):
    bits = np.random.default_rng(seed).integers(0, 2, 256)
    bits[np.random.default_rng(99).permutation(256)[:flipped_bits]] ^= 1
    return np.packbits(bits).tobytes().hex()
