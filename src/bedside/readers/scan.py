"""Open everything that a reader lists, and record what it is or why it cannot be used."""

import hashlib
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from bedside.core.errors import Rejected
from bedside.core.parallel import map_in_order
from bedside.media.duplicates import near_hash
from bedside.media.images import decode_with_size
from bedside.media.streams import numbered
from bedside.media.tree import Tree
from bedside.media.video import as_stored
from bedside.readers.containers import open_parts
from bedside.readers.entry import Box, Entry
from bedside.readers.layouts.video import identified
from bedside.readers.settings import Source

# Enough for the perceptual hash, and it lets a large JPEG be decoded at an eighth of its size.
_HASH_SIDE = 96
_LEAST_SHARE_INSIDE = 0.5


def scan(tree: Tree, source: Source, entries: list[Entry]) -> Iterator[Entry]:
    whole_files = any(entry.container and entry.part is None for entry in entries)
    for found in map_in_order(partial(_examine, tree, source), entries, "collect", batch=1 if whole_files else 64):
        yield from found


def _examine(tree: Tree, source: Source, entry: Entry) -> list[Entry]:
    if entry.reason:
        return [entry]
    try:
        if entry.file.lower().endswith(".zip"):
            raise Rejected("zip file inside the source; unpack it")
        entry = identified(tree, entry)
        if entry.container is None:
            return [_picture(entry, tree.read(entry.file))]
        parts = open_parts(tree, entry.file, entry.container, source)
        if entry.part is not None:
            return [_part(entry, parts[entry.part])]
        recording = replace(entry, clip=entry.clip or entry.file)
        taken = numbered(parts, source.frame_step if source.kind == "frames" else 1)
        if not (found := [_part(replace(recording, part=number), pixels) for number, pixels in taken]):
            raise Rejected("file has no frames")
        return found
    except Rejected as error:
        return [replace(entry, reason=str(error))]


def _picture(entry: Entry, data: bytes) -> Entry:
    sha256 = hashlib.sha256(data).hexdigest()
    if entry.checksum not in (None, sha256):
        raise Rejected("file has changed")
    pixels, (width, height) = decode_with_size(data, _HASH_SIDE)
    entry = replace(entry, checksum=sha256, width=width, height=height)
    if entry.box is None:
        return replace(entry, sha256=sha256, near_hash=near_hash(pixels))
    box, *others = _boxes(entry, entry.box, width, height)
    if entry.other_boxes:
        # Each face of a group photo is a sample of its own, not a duplicate of its neighbour.
        left, top, right, bottom = (int(edge * pixels.shape[1] / width) for edge in box)
        pixels = pixels[min(top, len(pixels) - 1) : bottom + 1, left : right + 1]
        sha256 = hashlib.sha256(f"{sha256} {box}".encode()).hexdigest()
    placed = replace(entry, box=box, other_boxes=tuple(others), boxes_are_relative=False)
    return replace(placed, sha256=sha256, near_hash=near_hash(pixels))


def _part(entry: Entry, pixels: np.ndarray | Rejected) -> Entry:
    if isinstance(pixels, Rejected):
        return replace(entry, reason=str(pixels))
    checksum, sha256 = (hashlib.sha256(each.tobytes()).hexdigest() for each in (pixels, as_stored(pixels)))
    entry = replace(entry, checksum=checksum, sha256=sha256, width=pixels.shape[1], height=pixels.shape[0])
    return replace(entry, near_hash=near_hash(pixels) if pixels.ndim == 3 else None)


def _boxes(entry: Entry, own: Box, width: int, height: int) -> list[Box]:
    """Its own and then the others that show, in the picture's pixels and clipped to it."""
    stated_width, stated_height = entry.annotated_size or (width, height)
    # Resizing rounds each side. Past that, nothing says whether it was cropped, padded, turned or stretched.
    if abs(width * stated_height - height * stated_width) > max(width, height, stated_width, stated_height):
        raise Rejected("image has other proportions than when it was annotated")
    scale = (width, height) if entry.boxes_are_relative else (width / stated_width, height / stated_height)
    drawn = np.multiply((own, *entry.other_boxes), np.tile(scale, 2))
    inside = drawn.clip(0, [width, height, width, height])
    sizes = inside[:, 2:] - inside[:, :2]
    if not (shows := (sizes >= 1).all(axis=1))[0]:
        raise Rejected("box is outside its image")
    if sizes[0].prod() < _LEAST_SHARE_INSIDE * (drawn[0, 2:] - drawn[0, :2]).prod():
        raise Rejected("box is mostly outside its image")
    return list(map(tuple, inside[shows].tolist()))
