"""A few frames as models see them, with the head and the sides marked, for checking `head` and `mirrored`."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from bedside.core.errors import BedsideError
from bedside.core.files import whole
from bedside.core.git_exclude import hide_if_in_workspace
from bedside.media.mats.standard import percentile, standard_frame
from bedside.media.tree import Tree
from bedside.readers.containers import open_parts
from bedside.readers.entry import Entry
from bedside.readers.settings import Source
from bedside.sources.originals import how_it_lies

FRAMES = 6
_HEIGHT, _MARGIN, _LINE = 320, 28, 20


def draw_frames(tree: Tree, source: Source, entries: Sequence[Entry], target: Path) -> None:
    if source.kind != "frames" or not entries:
        raise BedsideError("--draw shows a pressure mat's frames, and there are none here. Check the path and --grid.")
    if target.suffix.lower() != ".png" or target.is_dir():
        raise BedsideError(f"{target} is not the name of a PNG file. End it in .png.")
    count, frames = min(FRAMES, len(entries)), []
    for entry in (entries[(2 * index + 1) * len(entries) // (2 * count)] for index in range(count)):
        parts = open_parts(tree, entry.file, entry.container or "", source)
        frame = standard_frame(np.asarray(parts[entry.part or 0]), *how_it_lies(source, parts))
        frames.append((frame, entry.label or f"frame {entry.part}"))
    with whole(target, owner_only=True) as draft:
        _sheet(frames).save(draft, "PNG")
    hide_if_in_workspace(target)


def _sheet(frames: Sequence[tuple[np.ndarray, str]]) -> Image.Image:
    tiles = [_tile(frame, caption) for frame, caption in frames]
    sheet = Image.new("RGB", (max(640, sum(tile.width for tile in tiles)), tiles[0].height + 2 * _LINE), "white")
    for number, tile in enumerate(tiles):
        sheet.paste(tile, (sum(before.width for before in tiles[:number]), 0))
    advice = "L and R are the patient's own. Someone on their left side has their arms and knees towards L."
    ImageDraw.Draw(sheet).text((_MARGIN, tiles[0].height + 8), advice, "black", ImageFont.load_default(13))
    return sheet


def _tile(frame: np.ndarray, caption: str) -> Image.Image:
    width = round(_HEIGHT * frame.shape[1] / frame.shape[0])
    darkness = np.sqrt(np.minimum(1, frame / (percentile(frame, 99) or 1)))
    picture = Image.fromarray((240 * (1 - darkness)).astype(np.uint8)).resize(
        (width, _HEIGHT), Image.Resampling.NEAREST
    )
    tile = Image.new("RGB", (width + 2 * _MARGIN, _HEIGHT + 2 * _MARGIN + _LINE), "white")
    tile.paste(picture, (_MARGIN, _MARGIN))
    middle_x, middle_y, edge = tile.width / 2, _MARGIN + _HEIGHT / 2, _MARGIN / 2
    marks = [("HEAD", middle_x, edge), ("FEET", middle_x, _HEIGHT + 3 * edge), ("L", edge, middle_y)]
    marks += [("R", tile.width - edge, middle_y), (caption[:26], middle_x, tile.height - edge)]
    for text, x, y in marks:
        ImageDraw.Draw(tile).text((x, y), text, "black", ImageFont.load_default(15), anchor="mm")
    return tile
