"""What anonymized pictures still give away, and what they still show. The result is aggregate data."""

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import astuple, dataclass
from typing import Any

import numpy as np
import pandas as pd

from bedside.config.anonymize import Anonymize, Audit
from bedside.dataset import shards
from bedside.evaluation.intervals import Resampling, estimate_difference, estimate_share, wilson_interval
from bedside.files import digest
from bedside.parallel import map_in_order
from bedside.privacy.attacks import Lineup, adapted, embedding, thumbnail
from bedside.privacy.expression_signal import FOLDS, aligned_face, read_correctly
from bedside.privacy.photo import Photo
from bedside.privacy.picture import Picture, Stored
from bedside.privacy.scene import Scene, turn_of_head
from bedside.privacy.untouched import untouched

FORMAT_VERSION = 1
RANKS = (1, 5)
OTHER_PHOTOS, SAME_PHOTO = "other photos", "the same photo"


@dataclass(frozen=True)
class _Pair:
    photo: Photo
    stored: Stored
    changed: bool

    def pictures(self) -> tuple[Picture, Picture]:
        """Untouched, then anonymized."""
        after = Picture(shards.decode(self.stored.encoded), Scene.from_row(self.stored.columns))
        return untouched(self.photo, len(after.pixels)) if self.changed else after, after


def not_applicable(why: str) -> dict[str, Any]:
    return {"version": FORMAT_VERSION, "applies": False, "notes": [why]}


def audit(
    photos: list[Photo], anonymized: Callable[[str], Stored], anonymize: Anonymize, settings: Audit
) -> dict[str, Any]:
    """`anonymized` gives the file that stands for a sample."""

    def pairs(chosen: list[Photo]) -> list[_Pair]:
        return [_Pair(photo, anonymized(photo.row["sample"]), anonymize.method != "none") for photo in chosen]

    people = _people(photos, settings)
    linkable = [person for person in people if len(person) > 1]
    result: dict[str, Any] = {"version": FORMAT_VERSION, "applies": True, "method": anonymize.method}
    notes = []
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
        result |= _attacks(pairs([photo for person in attacked for photo in person]), lineup)
    else:
        notes.append("No attack was run.")
    shown = [photo for person in people for photo in person if photo.row["label"]][: settings.max_expression_photos]
    if len({photo.row["label"] for photo in shown}) > 1 and len({photo.owner for photo in shown}) >= FOLDS:
        result["expression"] = _expression(pairs(shown))
    else:
        notes.append(f"Expression was not measured: that takes two classes and {FOLDS} people.")
    return result | {"notes": notes}


def _people(photos: list[Photo], settings: Audit) -> list[list[Photo]]:
    """People in a seeded order, each with a few distinct photos that span their labels, sorted by label and view."""

    def shuffled(word: str) -> str:
        return digest([settings.seed, word])

    owned: dict[str, dict[str, Photo]] = defaultdict(dict)
    for photo in sorted(photos, key=lambda photo: shuffled(photo.row["sample"])):
        # Without a subject id, nothing says that two photos show one person.
        picture = photo.row["content_hash"] if photo.row["subject"] else ""
        owned[photo.owner].setdefault(picture, photo)
    people = []
    for owner in sorted(owned, key=shuffled):
        seen: Counter[str] = Counter()
        turns = []
        for photo in owned[owner].values():
            seen[photo.row["label"]] += 1
            turns.append((seen[photo.row["label"]], photo))
        chosen = [photo for _, photo in sorted(turns, key=lambda turn: turn[0])[: settings.photos_per_person]]
        people.append(sorted(chosen, key=lambda photo: (photo.row["label"] or "", _view(photo))))
    return people


def _view(photo: Photo) -> float:
    landmarks = photo.scene.trusted_landmarks
    return np.inf if landmarks is None else turn_of_head(landmarks)


def _attacks(pairs: list[_Pair], lineup: Lineup) -> dict[str, Any]:
    plain, treated, thumbnails, faces = map(np.array, zip(*map_in_order(_describe, pairs, "audit"), strict=True))
    attacks = {"plain_gallery": (treated, plain)}
    if not lineup.same_photo:
        whitened = adapted(faces, lineup.slots)
        attacks |= {"parrot": (treated, treated), "thumbnail": (thumbnails,) * 2, "adaptive": (whitened, whitened)}
    people = len(set(lineup.people))
    return {
        "people": people,
        "photos": len(pairs),
        "gallery": SAME_PHOTO if lineup.same_photo else OTHER_PHOTOS,
        "chance": {f"rank{rank}": round(min(1, rank / people), 4) for rank in RANKS},
        "attacks": {
            name: {f"rank{rank}": rate(lineup.hits(probes, gallery, rank)) for rank in RANKS}
            for name, (probes, gallery) in attacks.items()
        },
    }


def _describe(pair: _Pair) -> tuple[np.ndarray, ...]:
    before, after = pair.pictures()
    treated = embedding(after)
    return embedding(before) if pair.changed else treated, treated, thumbnail(after), aligned_face(after)


def rate(hits: np.ndarray) -> dict[str, float]:
    """The mean over people, with Wilson's 95% interval. Each person counts once; a bootstrap would collapse at 0."""
    share = float(hits.mean())
    return _figure(share, *wilson_interval(share, len(hits)))


def _expression(pairs: list[_Pair]) -> dict[str, Any]:
    labels = np.array([pair.photo.row["label"] for pair in pairs])
    _, owners = np.unique([pair.photo.owner for pair in pairs], return_inverse=True)
    faces = zip(*map_in_order(_aligned_faces, pairs, "expression"), strict=True)
    before, after = (read_correctly(np.array(views), labels, owners).astype(float) for views in faces)
    draws = Resampling(pd.Series(owners))
    return {
        "photos": len(pairs),
        "chance": round(max(Counter(labels).values()) / len(labels), 4),
        "untouched": _figure(*astuple(estimate_share(draws.mean(before), draws.groups))),
        "anonymized": _figure(*astuple(estimate_share(draws.mean(after), draws.groups))),
        "loss": _figure(*astuple(estimate_difference(draws.mean(before - after), draws.groups))),
    }


def _aligned_faces(pair: _Pair) -> tuple[np.ndarray, ...]:
    return tuple(map(aligned_face, pair.pictures()))


def _figure(value: float, low: float, high: float) -> dict[str, float]:
    return {"value": round(float(value), 4), "low": round(float(low), 4), "high": round(float(high), 4)}
