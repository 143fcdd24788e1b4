"""Surrogates as a method of anonymization: which people a basis learns from, and whom it paints."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

import numpy as np

from bedside.anonymize.anonymizer import Anonymizer
from bedside.anonymize.settings import BASIS_FILE, Anonymize
from bedside.anonymize.surrogate.basis import FACE_SIZE, Aligned, Basis, align, fit
from bedside.core.errors import BedsideError, Rejected
from bedside.core.files import digest
from bedside.core.parallel import map_in_order, progress
from bedside.core.shards import ShardMember
from bedside.faces.geometry import size_of
from bedside.faces.picture import Picture
from bedside.faces.scene import Scene
from bedside.sources.originals import Original

# What is read for fitting, which bounds its time and memory.
MAX_PHOTOS, MAX_PHOTOS_PER_PERSON = 1500, 16
HALVINGS = 12
UNTRUSTED = "landmarks cannot be trusted"

Lessons = dict[str, list[Aligned]]


@dataclass(frozen=True)
class Surrogate(Anonymizer):
    basis_file: Path | None = None

    def anonymize(self, pixels: np.ndarray, photo_wh: tuple[int, int], scene: Scene) -> Picture:
        landmarks = scene.moved(np.divide(size_of(pixels), photo_wh)).trusted_landmarks
        if landmarks is None:
            raise Rejected(UNTRUSTED)
        return self._basis.paint(self._basis.encode(align(pixels, landmarks)), self.settings.size)

    def anonymize_all(self, originals: list[Original], folder: Path, memo: Path) -> Iterator[ShardMember | Rejected]:
        """With a basis fitted on the training side, and no memo: one new photo changes every picture.

        Cross-validation has no such side, so it is cross-fitted.
        """
        photos = [original for original in originals if original.scene.trusted]
        lessons = _lessons([photo for photo in photos if photo.row["split"] in ("train", "cv")])
        basis = _fitted(lessons, lessons, self.settings)
        basis.save(folder / BASIS_FILE)
        if any(photo.row["split"] == "cv" for photo in photos):
            painted = cross_fitted(photos, self.settings)
        else:
            painted = _painted([(photo, basis) for photo in photos], self.settings)
        return (next(painted) if original.scene.trusted else Rejected(UNTRUSTED) for original in originals)

    @cached_property
    def _basis(self) -> Basis:
        if self.basis_file is None or not self.basis_file.is_file():
            raise BedsideError(
                "This model reads surrogate faces, and their basis is personal data that no export holds. Give --basis "
                f"the file data/datasets/DATASET/anonymize/{BASIS_FILE} of the workspace that trained it."
            )
        return Basis.load(self.basis_file)


def cross_fitted(photos: list[Original], settings: Anonymize) -> Iterator[ShardMember]:
    """Each photo is painted with a basis that has never seen its subject.

    Bases differ a little, so fixed folds would show which pictures share a fold, and that doubles an attacker's odds.
    Instead the people are halved many times over, and each photo picks one of the halvings for itself.
    """
    lessons, halvings = _lessons(photos), []
    for halving in progress(range(HALVINGS), "fit surrogates"):
        order = sorted(lessons, key=lambda owner: (len(lessons[owner]) > 1, digest([halving, owner])))
        first, second = order[::2], order[1::2]
        halvings.append((set(first), _fitted(lessons, first, settings), _fitted(lessons, second, settings)))
    jobs = []
    for photo in photos:
        in_first, from_first, from_second = halvings[int(digest(photo.row["sample"]), 16) % HALVINGS]
        jobs.append((photo, from_second if photo.owner in in_first else from_first))
    return _painted(jobs, settings)


def _lessons(photos: list[Original]) -> Lessons:
    """Aligned faces by person, favouring people with several."""
    owned = defaultdict(list)
    for photo in sorted(photos, key=lambda photo: photo.row["sample"]):
        owned[photo.owner].append(photo)
    people = sorted(owned.values(), key=lambda own: len(own) < 2)
    chosen = [photo for own in people for photo in own[:MAX_PHOTOS_PER_PERSON]][:MAX_PHOTOS]
    lessons = defaultdict(list)
    for photo, face in zip(chosen, map_in_order(_aligned, chosen, "align"), strict=True):
        lessons[photo.owner].append(face)
    return lessons


def _fitted(lessons: Lessons, owners: Collection[str], settings: Anonymize) -> Basis:
    faces = [face for owner in owners for face in lessons[owner]]
    return fit(faces, [owner for owner in owners for _ in lessons[owner]], settings.directions)


def _painted(jobs: list[tuple[Original, Basis]], settings: Anonymize) -> Iterator[ShardMember]:
    return map_in_order(partial(_paint, settings.size), jobs, "anonymize", batch=64)


def _paint(side: int, job: tuple[Original, Basis]) -> ShardMember:
    photo, basis = job
    return basis.paint(basis.encode(_aligned(photo)), side).encode()


def _aligned(photo: Original) -> Aligned:
    picture = photo.located(round(min(photo.size_wh) * FACE_SIZE / photo.scene.patient_size))
    assert picture.landmarks_xy is not None
    return align(picture.pixels, picture.landmarks_xy)
