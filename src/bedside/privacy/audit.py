"""Attacks on anonymized pictures, and how much expression those keep. The result is aggregate data."""

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold
from threadpoolctl import threadpool_limits

from bedside.anonymize.settings import Anonymize
from bedside.core.files import digest
from bedside.core.intervals import Estimate, Resampling, estimate_difference, estimate_share, wilson_interval
from bedside.core.parallel import map_in_order
from bedside.core.shards import ShardMember
from bedside.evaluation.risk import OTHER_PHOTOS, SAME_PHOTO, ExpressionKept, Risk
from bedside.faces.alignment import box_matrix, eye_matrix
from bedside.faces.geometry import resize, warp
from bedside.faces.picture import Picture
from bedside.faces.recognizer import describe
from bedside.faces.scene import turn_of_head
from bedside.privacy.settings import Audit
from bedside.sources.originals import Original

RANKS = (1, 5)
_THUMBNAIL_SIDE = 16
_ADAPTIVE_COMPONENTS = 40
FOLDS = 5
_FACE_SIDE = 32
_REGULARIZATION = 0.03


@dataclass(frozen=True)
class _Pair:
    photo: Original
    stored: ShardMember
    changed: bool

    def pictures(self) -> tuple[Picture, Picture]:
        """Untouched, then anonymized."""
        after = Picture.decode(self.stored)
        return self.photo.untouched(len(after.pixels)) if self.changed else after, after


@dataclass(frozen=True)
class Lineup:
    """Photos numbered by person, and by slot within a person. Photos in one slot are alike in expression and view."""

    people: np.ndarray
    slots: np.ndarray
    same_photo: bool = False
    """Nobody has a second photo, so each is matched against its own original."""

    def hits(self, probes: np.ndarray, gallery: np.ndarray, rank: int) -> np.ndarray:
        """For each person, the share of their photos that put them among the attacker's first `rank` guesses.

        A probe's slot is left out of everyone's gallery. Left out of its owner's alone, a smile would be drawn to
        other people's smiles and make the data look safer than it is. Ties count as a fair draw.
        """
        distances = cdist(probes, gallery).round(9)
        if not self.same_photo:
            distances[self.slots[:, None] == self.slots] = np.inf
        everyone = np.unique(self.people)
        nearest = np.column_stack([distances[:, self.people == person].min(axis=1) for person in everyone])
        own = nearest[np.arange(len(nearest)), np.searchsorted(everyone, self.people), None]
        ahead, tied = (nearest < own).sum(axis=1), (nearest == own).sum(axis=1)
        credit = np.clip((rank - ahead) / tied, 0, 1)
        return np.array([credit[self.people == person].mean() for person in everyone])


def audit(
    photos: list[Original], anonymized: Callable[[str], ShardMember], anonymize: Anonymize, settings: Audit
) -> Risk:
    """`anonymized` gives the file that stands for a sample."""

    def pairs(chosen: list[Original]) -> list[_Pair]:
        return [_Pair(photo, anonymized(photo.row["sample"]), anonymize.method != "none") for photo in chosen]

    people = _people(photos, settings)
    linkable = [person for person in people if len(person) > 1]
    risk, notes = Risk(), []
    if len(linkable) > 1:
        attacked = linkable[: settings.max_people]
        if left_out := len(people) - len(linkable):
            notes.append(f"{left_out} people or unnamed photos were not attacked: there is no second photo of them.")
    else:
        attacked = [] if anonymize.method == "none" else [person[:1] for person in people[: settings.max_people]]
        cause = "There is one photo a person" if any(p.row["subject"] for p in photos) else "There are no subject ids"
        notes.append(
            f"{cause}, so recognition from another photo, the parrot, thumbnail and adaptive attacks cannot be "
            "measured. All that can is whether the recognizer matches a picture to its own original."
        )
    if len(attacked) > 1:
        slots = np.array([slot for person in attacked for slot in range(len(person))])
        owners = np.repeat(np.arange(len(attacked)), [len(person) for person in attacked])
        lineup = Lineup(owners, slots, same_photo=len(linkable) <= 1)
        risk = _attacks(pairs([photo for person in attacked for photo in person]), lineup)
    else:
        notes.append("No attack was run.")
    shown = [photo for person in people for photo in person if photo.row["label"]][: settings.max_expression_photos]
    if len({photo.row["label"] for photo in shown}) > 1 and len({photo.owner for photo in shown}) >= FOLDS:
        risk.expression = _expression(pairs(shown))
    else:
        notes.append(f"Expression was not measured: that takes two classes and {FOLDS} people.")
    return risk.model_copy(update={"method": anonymize.method, "notes": notes})


def _people(photos: list[Original], settings: Audit) -> list[list[Original]]:
    """People in a seeded order, each with a few distinct photos that span their labels, sorted by label and view."""

    def shuffled(word: str) -> str:
        return digest([settings.seed, word])

    owned: dict[str, dict[str, Original]] = defaultdict(dict)
    for photo in sorted(photos, key=lambda photo: shuffled(photo.row["sample"])):
        # Without a subject id, nothing says that two photos show one person.
        picture = photo.row["content_hash"] if photo.row["subject"] else ""
        owned[photo.owner].setdefault(picture, photo)
    people = []
    for owner in sorted(owned, key=shuffled):
        seen: Counter[str | None] = Counter()
        turns = []
        for photo in owned[owner].values():
            seen[photo.row["label"]] += 1
            turns.append((seen[photo.row["label"]], photo))
        chosen = [photo for _, photo in sorted(turns, key=lambda turn: turn[0])[: settings.photos_per_person]]
        people.append(sorted(chosen, key=lambda photo: (photo.row["label"] or "", _view(photo))))
    return people


def _view(photo: Original) -> float:
    landmarks = photo.scene.trusted_landmarks
    return np.inf if landmarks is None else turn_of_head(landmarks)


def _attacks(pairs: list[_Pair], lineup: Lineup) -> Risk:
    plain, treated, thumbnails, faces = map(np.array, zip(*map_in_order(_describe, pairs, "audit"), strict=True))
    attacks = {"plain_gallery": (treated, plain)}
    if not lineup.same_photo:
        whitened = adapted(faces, lineup.slots)
        attacks |= {"parrot": (treated, treated), "thumbnail": (thumbnails,) * 2, "adaptive": (whitened, whitened)}
    people = len(set(lineup.people))
    return Risk(
        people=people,
        photos=len(pairs),
        gallery=SAME_PHOTO if lineup.same_photo else OTHER_PHOTOS,
        chance={f"rank{rank}": round(min(1, rank / people), 4) for rank in RANKS},
        attacks={
            name: {f"rank{rank}": rate(lineup.hits(probes, gallery, rank)) for rank in RANKS}
            for name, (probes, gallery) in attacks.items()
        },
    )


def _describe(pair: _Pair) -> tuple[np.ndarray, ...]:
    """The attacker is handed the landmarks, so hiding from a detector gains nothing."""
    before, after = pair.pictures()
    treated = describe(after)
    return describe(before) if pair.changed else treated, treated, thumbnail(after), face_levels(after)


def rate(hits: np.ndarray) -> Estimate:
    """The mean over people, with Wilson's 95% interval. Each person counts once; a bootstrap would collapse at 0."""
    share = float(hits.mean())
    return Estimate(share, *wilson_interval(share, len(hits))).rounded()


def _expression(pairs: list[_Pair]) -> ExpressionKept:
    labels = np.array([pair.photo.row["label"] for pair in pairs])
    _, owners = np.unique([pair.photo.owner for pair in pairs], return_inverse=True)
    faces = zip(*map_in_order(_aligned_faces, pairs, "expression"), strict=True)
    before, after = (read_correctly(np.array(views), labels, owners).astype(float) for views in faces)
    draws = Resampling(pd.Series(owners))
    return ExpressionKept(
        photos=len(pairs),
        chance=round(max(Counter(labels).values()) / len(labels), 4),
        untouched=estimate_share(draws.mean(before), draws.groups).rounded(),
        anonymized=estimate_share(draws.mean(after), draws.groups).rounded(),
        loss=estimate_difference(draws.mean(before - after), draws.groups).rounded(),
    )


def _aligned_faces(pair: _Pair) -> tuple[np.ndarray, ...]:
    return tuple(map(face_levels, pair.pictures()))


def thumbnail(picture: Picture) -> np.ndarray:
    """Hair, skin tone, clothes and room."""
    return resize(picture.pixels.astype(np.float32), (_THUMBNAIL_SIDE, _THUMBNAIL_SIDE)).ravel()


def adapted(descriptors: np.ndarray, slots: np.ndarray) -> np.ndarray:
    """What an attacker makes of pixels after studying the whole set, without knowing who is who.

    Removing the mean of each kind of photo cancels expression and view; whitening then magnifies faint traces.
    """
    centred = descriptors.astype(float)
    for slot in np.unique(slots):
        centred[slots == slot] -= centred[slots == slot].mean(axis=0)
    variances, directions = np.linalg.eigh(centred @ centred.T)
    kept = np.flatnonzero(variances > 1e-4 * variances[-1])[-_ADAPTIVE_COMPONENTS:]
    return directions[:, kept]


def face_levels(picture: Picture) -> np.ndarray:
    """Grey pixels from brows to chin, at zero mean and unit variance."""
    if (landmarks := picture.scene.trusted_landmarks) is None:
        matrix = box_matrix(picture.scene, _FACE_SIDE, _FACE_SIDE)
    else:
        matrix = eye_matrix(landmarks, 0.9 * _FACE_SIDE, np.array([0.5, 0.22]) * _FACE_SIDE)
    grey = cv2.cvtColor(picture.pixels, cv2.COLOR_RGB2GRAY).astype(np.float32)
    face = warp(grey, matrix, (_FACE_SIDE, _FACE_SIDE)).ravel()
    return (face - face.mean()) / (face.std() + 1e-6)


def read_correctly(faces: np.ndarray, labels: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Whether each face's label is predicted by a model that was fitted on the other groups."""
    predicted = np.empty_like(labels)
    faces = faces - faces.mean(axis=0)
    faces = faces / (faces.std() + 1e-9)
    with threadpool_limits(1):
        for train, test in GroupKFold(FOLDS).split(faces, groups=groups):
            if len(set(labels[train])) == 1:
                predicted[test] = labels[train][0]
                continue
            model = LogisticRegression(C=_REGULARIZATION, max_iter=1000).fit(faces[train], labels[train])
            predicted[test] = model.predict(faces[test])
    return predicted == labels
