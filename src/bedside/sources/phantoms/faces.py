"""Drawn faces of simulated people, written as ordinary photos in class folders.

Shapes are placed in face units: the origin lies between the eyes, which are one unit apart, and y points down.
"""

from functools import partial
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from bedside.core.parallel import map_in_order
from bedside.readers.settings import Phantom

SIDE = 320
# How far each class smiles; below zero it grimaces.
EXPRESSIONS = {"negative": -1.0, "neutral": 0.0, "positive": 1.0}
_LIGHT_SKIN, _DARK_SKIN = np.array([244, 208, 184]), np.array([112, 74, 54])
_SUBPIXEL_BITS = 4


def write(folder: Path, phantom: Phantom) -> None:
    """Write `CLASS/SUBJECT_NN.jpg`. A subject's photos do not depend on how many other subjects there are."""
    for _ in map_in_order(partial(_write_subject, folder, phantom), range(phantom.subjects), "drawing phantoms"):
        pass


def draw(subject: int, label: str, take: int = 0, seed: int = 0, intensity: float | None = None) -> np.ndarray:
    """One RGB photo of a simulated person. The expression's `intensity`, from 0 to 1, is random unless given."""
    person = _Person(np.random.default_rng([seed, subject]))
    rng = np.random.default_rng([seed, subject, 1 + list(EXPRESSIONS).index(label), take])
    smile = EXPRESSIONS[label] * (rng.uniform(0.25, 1.1) if intensity is None else intensity) + person.resting_smile
    canvas = _Canvas(rng)
    _draw_head(canvas, person)
    _draw_eyes(canvas, person, smile)
    _draw_nose(canvas, person)
    _draw_mouth(canvas, person, smile)
    return canvas.photograph(rng)


def _write_subject(folder: Path, phantom: Phantom, subject: int) -> None:
    takes, levels = phantom.samples_per_class, phantom.levels
    for level, label in enumerate(map(str, range(levels)) if levels else EXPRESSIONS):
        (folder / label).mkdir(parents=True, exist_ok=True)
        for take in range(takes):
            if levels:
                pixels = draw(subject, "negative", level * takes + take, phantom.seed, level / (levels - 1))
            else:
                pixels = draw(subject, label, take, phantom.seed)
            Image.fromarray(pixels).save(folder / label / f"s{phantom.seed}p{subject:04d}_{take:02d}.jpg", quality=90)


class _Person:
    """What stays the same in all of someone's photos."""

    def __init__(self, rng: np.random.Generator) -> None:
        self.skin = _LIGHT_SKIN + (_DARK_SKIN - _LIGHT_SKIN) * rng.uniform() + rng.normal(0, 4, 3)
        self.hair = rng.choice([30, 60, 110, 190]) * rng.uniform([0.9, 0.75, 0.6], [1.1, 0.95, 0.9])
        self.gown = rng.uniform(70, 220, 3)
        self.face_width = rng.uniform(1.0, 1.18)
        self.chin = rng.uniform(1.72, 1.95)
        self.hairline = rng.uniform(-1.15, -0.8)
        self.eye_width = rng.uniform(0.19, 0.24)
        self.brow_height = rng.uniform(0.25, 0.34)
        self.nose_length = rng.uniform(0.58, 0.72)
        self.mouth_width = rng.uniform(0.36, 0.44)
        self.resting_smile = rng.normal(0, 0.14)


class _Canvas:
    """A room, and the pose of the head in it."""

    def __init__(self, rng: np.random.Generator) -> None:
        walls = rng.uniform(90, 230, (4, 4, 1)) + rng.normal(0, 18, (4, 4, 3))
        self.pixels = cv2.resize(walls.astype(np.float32), (SIDE, SIDE), interpolation=cv2.INTER_CUBIC)
        for _ in range(5):
            corner, size = rng.integers(-20, SIDE, 2), rng.integers(15, 110, 2)
            cv2.rectangle(self.pixels, corner.tolist(), (corner + size).tolist(), rng.uniform(50, 240, 3).tolist(), -1)
        self.unit = SIDE * rng.uniform(0.18, 0.23)
        roll = np.radians(rng.uniform(-14, 14))
        self.rotation = np.array([[np.cos(roll), np.sin(roll)], [-np.sin(roll), np.cos(roll)]])
        self.origin = SIDE * rng.uniform([0.42, 0.36], [0.58, 0.48])
        self.turn = rng.uniform(-0.1, 0.1)

    def fill(self, outline: np.ndarray, colour: np.ndarray | float, soft: float = 0.01, opacity: float = 1) -> None:
        points = (outline @ self.rotation * self.unit + self.origin) * 2**_SUBPIXEL_BITS
        mask = np.zeros((SIDE, SIDE), np.uint8)
        cv2.fillPoly(mask, [points.round().astype(np.int32)], 255, cv2.LINE_AA, _SUBPIXEL_BITS)
        x, y, width, height = cv2.boundingRect(mask)
        reach = int(3 * soft * self.unit) + 3
        near = np.s_[max(y - reach, 0) : y + height + reach, max(x - reach, 0) : x + width + reach]
        alpha = cv2.GaussianBlur(mask[near], (0, 0), soft * self.unit)[..., None] * np.float32(opacity / 255)
        self.pixels[near] += alpha * (np.asarray(colour, np.float32) - self.pixels[near])

    def photograph(self, rng: np.random.Generator) -> np.ndarray:
        light = rng.uniform(0.7, 1.05) + np.linspace(-1, 1, SIDE)[None, :, None] * rng.uniform(-0.18, 0.18)
        exposed = self.pixels * light * rng.uniform(0.94, 1.06, 3) + rng.normal(0, 2, (SIDE, SIDE, 1))
        return exposed.clip(0, 255).astype(np.uint8)


def _ellipse(x: float, y: float, half_width: float, half_height: float, tilt: float = 0) -> np.ndarray:
    angles = np.linspace(0, 2 * np.pi, 40, endpoint=False)
    across = half_width * np.cos(angles)
    return np.column_stack([x + across, y + half_height * np.sin(angles) + tilt * across])


def _draw_head(canvas: _Canvas, person: _Person) -> None:
    middle, half_height = (person.chin + person.hairline) / 2, (person.chin - person.hairline) / 2
    canvas.fill(_ellipse(0, 3.4, 2.3, 1.3), person.gown)
    canvas.fill(_ellipse(0, -0.25, person.face_width + 0.2, 1.3), person.hair, 0.03)
    canvas.fill(_ellipse(0, 1.8, 0.62, 0.75), person.skin * 0.68)
    canvas.fill(_ellipse(0, middle, person.face_width, half_height), person.skin * 0.82)
    canvas.fill(_ellipse(canvas.turn, middle, person.face_width * 0.74, half_height * 0.8), person.skin, 0.1)


def _draw_eyes(canvas: _Canvas, person: _Person, smile: float) -> None:
    frown, opening = max(-smile, 0), 0.095 - 0.03 * abs(smile)
    for side in (-1, 1):
        x = canvas.turn + side * 0.5
        canvas.fill(_ellipse(x, -0.04, 0.33, 0.2), person.skin * 0.6, 0.07, 0.8)
        canvas.fill(_ellipse(x, -0.015, person.eye_width + 0.025, opening + 0.02), 35)
        canvas.fill(_ellipse(x, 0, person.eye_width, opening), 215)
        canvas.fill(_ellipse(x + canvas.turn / 3, 0, 0.1, opening), 30)
        brow = _ellipse(x, -person.brow_height + 0.07 * frown, 0.31, 0.05 + 0.02 * frown, -side * 0.35 * frown)
        canvas.fill(brow, np.minimum(person.hair, person.skin * 0.35), 0.018)
    if frown:
        canvas.fill(_ellipse(canvas.turn, -0.25, 0.16, 0.26), person.skin * 0.5, 0.05, min(frown, 1) * 0.7)


def _draw_nose(canvas: _Canvas, person: _Person) -> None:
    x, tip = canvas.turn * 1.5, person.nose_length
    canvas.fill(_ellipse(x, tip, 0.29, 0.14), person.skin * 0.66, 0.035)
    for side in (-1, 1):
        canvas.fill(_ellipse(x + side * 0.15, tip * 0.55, 0.05, tip * 0.45), person.skin * 0.75, 0.04, 0.7)
    canvas.fill(_ellipse(x, tip * 0.6, 0.1, tip * 0.48), person.skin * 1.06, 0.04)
    for side in (-1, 1):
        canvas.fill(_ellipse(x + side * 0.13, tip + 0.04, 0.065, 0.035), person.skin * 0.25, 0.015)


def _draw_mouth(canvas: _Canvas, person: _Person, smile: float) -> None:
    def lips(half_width: float, half_height: float) -> np.ndarray:
        outline = _ellipse(0, person.nose_length + 0.46, half_width, half_height)
        outline[:, 1] -= 0.15 * smile * ((outline[:, 0] / half_width) ** 2 - 0.3)
        outline[:, 0] += canvas.turn
        return outline

    width, gap = person.mouth_width + 0.15 * max(smile, 0), 0.014 + 0.15 * max(abs(smile) - 0.15, 0)
    canvas.fill(lips(width + 0.03, gap + 0.075), person.skin * [0.76, 0.52, 0.54], 0.015)
    canvas.fill(lips(width, gap), 30)
    if smile > 0.2:
        canvas.fill(lips(width - 0.06, gap - 0.012), 245)
