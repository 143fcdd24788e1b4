"""Which face is the patient's: the one that recurs in their pictures, or that matches a photo of them.

Distances are between descriptors. The comments give what the London set's 102 people measure.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from bedside.faces.face import Face
from bedside.faces.geometry import warp
from bedside.faces.picture import Picture
from bedside.faces.recognizer import CHIP_FACE_SIDE, CHIP_SIDE, describe, describe_chip
from bedside.faces.scene import AMBIGUOUS, NO_FACE, Scene

SOMEONE_ELSE = "shows someone other than the patient"
UNCONFIRMED = "cannot tell whether the face is the patient's"

# Two photos of one person: at most 0.54. Of two people: under 0.62 for one pair in a hundred.
LIKE_A_PHOTO, ALIKE, UNLIKE = 0.5, 0.55, 0.62
# From the mean of a person's other photos: 99% of their own are within 0.37, and 0.15% of other people's within 0.48.
# Those are photos of one sitting, so the limit widens for a patient whose photos vary more.
LEAST_LIMIT, MOST_LIMIT, LIMIT_PER_SPREAD = 0.48, 0.6, 1.6
ENOUGH_FOR_A_SPREAD = 4
CLEAR_LEAD = 0.08
# A profile cannot be matched to a face from the front, and only loosely to another profile: 0.28 against 0.47.
# So the limit is the least where a subject's photos show that they have visitors.
LEAST_PROFILE_LIMIT, MOST_PROFILE_LIMIT, PROFILE_LIMIT_PER_SPREAD = 0.35, 0.52, 1.4
# Different people's means are 0.8 apart. Drawn faces are 0.3 apart, whoever they stand for.
LEAST_USUAL_DISTANCE, ENOUGH_PEOPLE = 0.5, 4
LEAST_SHARE_SEEN, LEAD_OVER_RIVAL = 1 / 5, 1.5
# Comparing all pairs stays quick.
MAX_PICTURES_COMPARED = 300

Item = TypeVar("Item")
Verdict = int | str
"""The position of the patient's face among those of a picture, or why there is none."""


@dataclass(frozen=True, slots=True)
class Sighting:
    descriptor: np.ndarray
    clear: bool
    """Its landmarks are trusted, so a descriptor that does not match means someone else."""
    box_xyxy: np.ndarray
    filmed: bool = False
    """In a video, where anyone who stays for a moment is seen again."""

    @classmethod
    def of(cls, pixels: np.ndarray, face: Face) -> "Sighting":
        if face.straightened:
            descriptor = describe(Picture(pixels, Scene(face.box_xyxy, face.landmarks_xy)))
        else:
            chip = warp(pixels, face.detection.view(CHIP_FACE_SIDE, CHIP_SIDE), (CHIP_SIDE, CHIP_SIDE))
            descriptor = describe_chip(chip)
        return cls(descriptor, face.trusted, face.box_xyxy)


Pictures = Sequence[Sequence[Sighting]]
"""The faces in each picture of one subject."""


@dataclass(frozen=True)
class Patient:
    mean: np.ndarray
    limit: float

    @classmethod
    def around(cls, seed: np.ndarray, pictures: Pictures, radius: float = ALIKE) -> "Patient":
        """From the clear faces that are like `seed`, one from each picture at most."""
        clear = ([face for face in faces if face.clear] for faces in _spread_sample(pictures))
        nearest = [min(faces, key=lambda face: _distance(face, seed)) for faces in clear if faces]
        members = np.array([face.descriptor for face in nearest if _distance(face, seed) <= radius] or [seed])
        if len(members) < ENOUGH_FOR_A_SPREAD:
            return cls(members.mean(axis=0), LEAST_LIMIT)
        from_the_rest = np.linalg.norm(members - members.mean(axis=0), axis=1) * len(members) / (len(members) - 1)
        limit = float(np.clip(LIMIT_PER_SPREAD * np.median(from_the_rest), LEAST_LIMIT, MOST_LIMIT))
        # A look-alike among the members would draw the mean towards itself.
        return cls(members[from_the_rest <= limit].mean(axis=0), limit)

    @classmethod
    def in_photo(cls, descriptor: np.ndarray, pictures: Pictures = ()) -> "Patient":
        """The pictures in which they are recognized tell how they look today."""
        found = cls.around(descriptor, pictures, LIKE_A_PHOTO)
        return cls(found.mean, max(found.limit, LIKE_A_PHOTO))

    def find(self, faces: Sequence[Sighting]) -> Verdict:
        if not faces:
            return NO_FACE
        distances = np.array([_distance(face, self.mean) for face in faces])
        best, *others = np.argsort(distances).tolist()
        if distances[best] > (self.limit if faces[best].clear else LEAST_LIMIT):
            return SOMEONE_ELSE if all(face.clear for face in faces) else AMBIGUOUS if others else UNCONFIRMED
        is_close = others and distances[others[0]] < max(LEAST_LIMIT, distances[best] + CLEAR_LEAD)
        return AMBIGUOUS if is_close else best


def alone(faces: Sequence[object]) -> Verdict:
    """With nothing known of who the patient is."""
    return 0 if len(faces) == 1 else AMBIGUOUS if faces else NO_FACE


def find_patients(subjects: Sequence[Pictures]) -> list[list[Verdict]]:
    """For each picture of each subject."""
    patients = [recurring(pictures) for pictures in subjects]
    if _all_look_alike([patient.mean for patient in patients if patient]):
        # Drawn or masked faces get erratic descriptors. These may also be one person's videos, so the check stays.
        patients = [patient and replace(patient, limit=max(patient.limit, ALIKE)) for patient in patients]
    return [
        find_patient(patient, pictures) if patient else _undisputed(pictures)
        for patient, pictures in zip(patients, subjects, strict=True)
    ]


def find_patient(patient: Patient, pictures: Pictures) -> list[Verdict]:
    """A profile that is alone counts if it recurs among the patient's photos, and is not one seen beside them."""
    verdicts = [patient.find(faces) for faces in pictures]
    lone = [index for index, verdict in enumerate(verdicts) if verdict == UNCONFIRMED and not pictures[index][0].filmed]
    if len(lone) < 2 or not any(isinstance(verdict, int) for verdict in verdicts):
        return verdicts
    beside = [
        face.descriptor
        for faces, verdict in _spread_sample(list(zip(pictures, verdicts, strict=True)))
        for position, face in enumerate(faces)
        if isinstance(verdict, int) and position != verdict and not face.clear
    ]
    profiles, compared = np.array([pictures[index][0].descriptor for index in lone]), _spread_sample(range(len(lone)))
    apart = distances_between(profiles, profiles[compared])
    apart[compared, range(len(compared))] = np.inf
    nearest = apart.min(axis=1)
    has_visitors = SOMEONE_ELSE in verdicts or any(len(faces) > 1 for faces in pictures)
    most = LEAST_PROFILE_LIMIT if has_visitors else MOST_PROFILE_LIMIT
    limit = np.clip(PROFILE_LIMIT_PER_SPREAD * np.median(nearest), LEAST_PROFILE_LIMIT, most)
    from_visitors = distances_between(profiles, np.array(beside)).min(axis=1) if beside else np.inf
    for index in np.array(lone)[(nearest <= limit) & (from_visitors > np.maximum(nearest, LEAST_PROFILE_LIMIT))]:
        verdicts[index] = 0
    return verdicts


def recurring(pictures: Pictures) -> Patient | None:
    """The person who is seen clearly more often than anyone else, if there is one."""
    is_long = len(pictures) > MAX_PICTURES_COMPARED
    pictures = _spread_sample([faces for faces in pictures if faces])
    owners = np.array([index for index, faces in enumerate(pictures) for _ in faces], int)
    faces = [face for faces in pictures for face in faces]
    if not (clear := np.array([face.clear for face in faces])).any():
        return None
    descriptors = np.array([face.descriptor for face in faces])
    apart = distances_between(descriptors, descriptors)
    alike = (apart <= ALIKE) & clear & clear[:, None]
    # For each face, the pictures that show its person.
    shown = np.logical_or.reduceat(alike, np.flatnonzero(np.diff(owners, prepend=-1)), axis=1)
    best = np.lexsort((np.where(alike, apart, 0).sum(axis=1), -shown.sum(axis=1)))[0]
    own = shown[best]
    if own.sum() < max(2, LEAST_SHARE_SEEN * len(pictures)):
        return None
    patient = Patient.around(descriptors[best], pictures)
    is_other = np.linalg.norm(descriptors - patient.mean, axis=1) > patient.limit
    # Profiles beside this person may all be one other person: the patient, lying on one side.
    in_profile = own & np.isin(range(len(pictures)), owners[~clear & is_other])
    rivals = np.vstack([shown[clear & is_other & (apart[best] > UNLIKE)], in_profile])
    without, instead, together = ((own & ~rivals).sum(axis=1), (~own & rivals).sum(axis=1), (own & rivals).sum(axis=1))
    if (without < np.maximum(1, LEAD_OVER_RIVAL * instead)).any():
        return None
    # A portrait on the wall is seen more often than the patient under it, but never moves. Over a few minutes, nor does
    # a sleeper, so a short recording needs more evidence.
    has_company = (together > own.sum() * (LEAST_SHARE_SEEN if is_long else 1 / 2)).any()
    return None if has_company and _is_still([faces[index] for index in np.flatnonzero(alike[best])]) else patient


def _is_still(faces: Sequence[Sighting]) -> bool:
    boxes = np.array([face.box_xyxy for face in faces])
    moved = np.abs(boxes - np.median(boxes, axis=0)).max(axis=1)
    # A passing shadow shifts the landmarks of a portrait too.
    return bool(np.quantile(moved, 0.95, method="higher") < 0.05 * np.median(boxes[:, 2] - boxes[:, 0]))


def _all_look_alike(means: list[np.ndarray]) -> bool:
    return len(means) >= ENOUGH_PEOPLE and usual_distance(np.array(means)) < LEAST_USUAL_DISTANCE


def usual_distance(means: np.ndarray) -> float:
    sample = np.array(_spread_sample(list(means)))
    return float(np.median(distances_between(sample, sample)[np.triu_indices(len(sample), 1)]))


def distances_between(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    squares = np.square(first).sum(axis=1)[:, None] + np.square(second).sum(axis=1) - 2 * first @ second.T
    return np.sqrt(squares.clip(0))


def _undisputed(pictures: Pictures) -> list[Verdict]:
    """Nobody recurs clearly. A face that is alone still counts, unless the other pictures speak against it."""
    others = _spread_sample([faces for faces in pictures if faces])
    is_rare = sum(any(face.clear for face in faces) for faces in others) < LEAST_SHARE_SEEN * len(others)

    def speaks_against(faces: Sequence[Sighting], lone: Sighting) -> bool:
        """It shows someone else instead, or shows this person with another who may be the patient."""
        is_there = min(_distance(face, lone.descriptor) for face in faces) <= UNLIKE
        return len(faces) > 1 if is_there else all(face.clear for face in faces)

    def is_disputed(lone: Sighting) -> bool:
        return lone.clear and (is_rare or any(speaks_against(faces, lone) for faces in others))

    return [UNCONFIRMED if len(faces) == 1 and is_disputed(faces[0]) else alone(faces) for faces in pictures]


def _distance(face: Sighting, descriptor: np.ndarray) -> float:
    return float(np.linalg.norm(face.descriptor - descriptor))


def _spread_sample(items: Sequence[Item]) -> list[Item]:
    count = min(len(items), MAX_PICTURES_COMPARED)
    return [items[index * len(items) // count] for index in range(count)]
