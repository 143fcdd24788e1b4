"""London people's heads pasted into a drawn room. These are simulations: nobody in them is lying down."""

import csv
from functools import lru_cache
from typing import Literal

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

from measuring import london

ROOM_WH = (1280, 720)
# A head is cut out this many faces wide.
HEAD_PER_FACE = 1.9


def people() -> list[str]:
    return sorted(photo.name[:3] for photo in london().glob("neutral_front/*.jpg"))


@lru_cache
def self_reported(column: Literal["eth", "gender"]) -> dict[str, str]:
    with (london() / "london_faces_info.csv").open(encoding="utf-8") as file:
        return {row["face_id"].zfill(3): row[f"face_{column}"] for row in csv.DictReader(file)}


@lru_cache(maxsize=16)
def portrait(person: str, view: str) -> Image.Image:
    image = Image.open(next((london() / view).glob(f"{person}_*.jpg")))
    image.draft("RGB", (675, 675))
    return image.resize((675, 675))


def mouth_covered(pixels: np.ndarray, landmarks_xy: np.ndarray, cover: str, rng: np.random.Generator) -> np.ndarray:
    """An upright face under a `sheet`, a `hand` or a `surgical mask`."""
    layer = Image.new("RGBA", pixels.shape[1::-1])
    draw, width = ImageDraw.Draw(layer), float(np.ptp(landmarks_xy[:, 0]))
    nose, lips = landmarks_xy[30], landmarks_xy[48:].mean(axis=0)

    def stroke(points: np.ndarray, colour: np.ndarray, thickness: float) -> None:
        ink, radius = tuple(colour.astype(int)), thickness * width / 2
        draw.line(points.ravel().tolist(), ink, max(1, round(2 * radius)), "curve")
        for end in points[[0, -1]]:
            draw.circle(end.tolist(), radius, ink)

    if cover == "hand":
        x, y = landmarks_xy[[29, 2, 14]].mean(axis=0).astype(int)
        skin, angle = np.median(pixels[y - 20 : y + 20, x - 50 : x + 50], axis=(0, 1)), rng.uniform(-0.4, 0.4)
        along = width * rng.choice([-1, 1]) * np.array([np.cos(angle), np.sin(angle)])
        across = width * np.array([-np.sin(angle), np.cos(angle)])
        for finger, reach in enumerate((0.36, 0.42, 0.38, 0.27)):
            ends = lips + (0.11 * finger - 0.08) * across + np.outer([-0.4, reach], along)
            stroke(ends, 0.6 * skin, 0.13)
            stroke(ends, skin, 0.105)
        stroke(lips + 0.09 * across + np.array([-0.45 * along, 0.6 * across - 0.7 * along]), 0.95 * skin, 0.44)
    else:
        cloth = rng.choice([(240, 240, 240), (140, 190, 225), (150, 200, 180), (45, 45, 55)])
        if cover == "sheet":
            xs = np.linspace(0, layer.width, 12)
            ys = nose[1] + width * rng.normal(rng.uniform(-0.05, 0.05), 0.015, 12)
            hem = np.c_[xs, ys + rng.uniform(-0.1, 0.1) * (xs - nose[0])]
            outline, folds = np.r_[hem, [layer.size, (0, layer.height)]], width * rng.uniform(0.05, 0.9, 5)
        else:
            hem = landmarks_xy[[2, 29, 14]]
            outline, folds = np.r_[hem, landmarks_xy[13:2:-1]], width * np.array([0.12, 0.22, 0.32])
            stroke(landmarks_xy[[0, 2, 29, 14, 16]], np.full(3, 235), 0.015)
        draw.polygon(outline.ravel().tolist(), tuple(cloth))
        for drop in folds:
            stroke((hem - nose) * (0.8, 1) + nose + (0, drop), 0.82 * cloth, 0.015)
    soft = layer.convert("RGBa").filter(ImageFilter.GaussianBlur(width / 150)).convert("RGBA")
    return np.array(Image.alpha_composite(Image.fromarray(pixels).convert("RGBA"), soft).convert("RGB"))


def room(*heads: tuple[str, str, float, float, tuple[float, float]], light: float = 1) -> np.ndarray:
    """A head is a person, a view such as `smiling_front`, its face's width, its roll, and its centre."""
    picture = Image.new("RGB", ROOM_WH, (200, 205, 200))
    ImageDraw.Draw(picture).rectangle((20, 380, 760, 700), fill=(235, 235, 245))
    for person, view, face_width, roll_degrees, centre_xy in heads:
        side = round(HEAD_PER_FACE * face_width)
        head = portrait(person, view).crop((107, 107, 567, 567)).resize((side, side), Image.Resampling.LANCZOS)
        mask = Image.new("L", head.size)
        ImageDraw.Draw(mask).ellipse((0, 0, side, side), fill=255)
        corner_xy = tuple(round(middle - side / 2) for middle in centre_xy)
        picture.paste(head.rotate(roll_degrees, Image.Resampling.BICUBIC), corner_xy, mask)
    return (np.array(picture) * light).astype(np.uint8)
