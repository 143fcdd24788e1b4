"""The one finder of the patient: the person in a given photo, or else whoever recurs in a subject's pictures.

Distances are between descriptors. The comments give what the London set's 102 people measure.
"""

from collections.abc import Sequence
from typing import TypeVar

import numpy as np

from bedside.faces.scene import AMBIGUOUS, NO_FACE, PatientChoice
from bedside.faces.sightings import Pictures, Sighting, followed

SOMEONE_ELSE = "shows someone other than the patient"
UNCONFIRMED = "cannot tell whether the face is the patient's"

# Within this is a match: 0.2% of other people are. A grimace or an oxygen mask takes a person's own face up to 0.6.
ALIKE = 0.5
# Beyond this, a face that is seen clearly is someone else's: 98% of other people's are.
UNLIKE = 0.62
# One person in one pose. Two profiles are about 0.28 apart if they are one person's, and otherwise 0.47.
SAME_LOOK = 0.35
CLEAR_LEAD = 0.08
LEAST_SHARE_SEEN, LEAD_OVER_RIVAL = 1 / 5, 1.5
# Comparing all pairs stays quick.
MAX_PICTURES_COMPARED = 300

Item = TypeVar("Item")


def find_patient(pictures: Pictures, in_photo: np.ndarray | None = None) -> list[PatientChoice]:
    """For each picture of one subject. `in_photo` is the descriptor of a face that is known to be theirs."""
    tracked = followed(pictures, UNLIKE)
    patient = _recurring(tracked) if in_photo is None else _usual_look(in_photo, tracked, ALIKE)
    verdicts = _undisputed(tracked) if patient is None else _matched(patient, tracked)
    # The patient's may be a face that was missed for a moment.
    return [
        SOMEONE_ELSE if isinstance(verdict, int) and verdict >= len(faces) else verdict
        for verdict, faces in zip(verdicts, pictures, strict=True)
    ]


def alone(faces: Sequence[object]) -> PatientChoice:
    """With nothing to compare them with."""
    return 0 if len(faces) == 1 else AMBIGUOUS if faces else NO_FACE


def _matched(patient: np.ndarray, pictures: Pictures) -> list[PatientChoice]:
    """A track is one person, so it is judged by its best likeness to the patient, from the front if there is one.

    A face that is neither matched nor ruled out is the patient's, unless the pictures show that they have visitors.
    Then it must recur, and not look like anyone seen beside them. A profile is like nobody, so it always must.
    """
    best: dict[int, tuple[bool, float]] = {}
    for face in (face for faces in pictures for face in faces):
        likeness = (not face.clear, _distance(face, patient))
        best[face.track] = min(best.get(face.track, likeness), likeness)
    strangers = {track for track, (unclear, distance) in best.items() if not unclear and distance > UNLIKE}
    verdicts = _likeliest(pictures, {track: distance for track, (_, distance) in best.items()}, strangers)
    chosen = {index: pictures[index][at] for index, at in enumerate(verdicts) if isinstance(at, int)}
    sure = {index: face for index, face in chosen.items() if best[face.track][1] <= ALIKE}
    own = list(sure.values())
    beside = [face for index in sure for face in pictures[index] if face is not sure[index]]
    doubtful = {index: face for index, face in chosen.items() if index not in sure}
    has_visitors = bool(strangers) or any(len(faces) > 1 for faces in pictures)
    unsure = list(doubtful.values())
    nearest = (_nearest(unsure, others) for others in (own, unsure, beside))
    for (index, face), to_own, to_unsure, to_visitor in zip(doubtful.items(), *nearest, strict=True):
        if face.track in strangers:
            verdicts[index] = verdicts[index] if face.clear and to_own <= SAME_LOOK else SOMEONE_ELSE
            continue
        recurs = min(to_own, to_unsure) <= SAME_LOOK and to_visitor > (ALIKE if face.clear else SAME_LOOK)
        if best[face.track][1] <= UNLIKE:
            counts = recurs or not has_visitors
        else:  # A profile cannot be matched to a face from the front. In a video the patient is seen to turn into it.
            counts = recurs and bool(own) and face.video is None
        verdicts[index] = verdicts[index] if counts else UNCONFIRMED
    return verdicts


def _likeliest(pictures: Pictures, distance_of: dict[int, float], strangers: set[int]) -> list[PatientChoice]:
    """The face that is alone, or that is clearly the nearest to the patient. Distances and strangers are by track."""

    def among(faces: Sequence[Sighting]) -> PatientChoice:
        if len(faces) < 2:
            return alone(faces)
        distances = np.array([distance_of[face.track] for face in faces])
        nearest, second = np.sort(distances)[:2]
        if nearest <= UNLIKE and second >= max(ALIKE, nearest + CLEAR_LEAD):
            return int(distances.argmin())
        return SOMEONE_ELSE if all(face.track in strangers for face in faces) else AMBIGUOUS

    verdicts = list(map(among, pictures))
    # Beside a look-alike, the patient is the face that was followed from a frame that left no doubt.
    settled = {faces[at].track for faces, at in zip(pictures, verdicts, strict=True) if isinstance(at, int)}
    for index, faces in enumerate(pictures):
        known = [at for at, face in enumerate(faces) if face.track in settled and distance_of[face.track] <= ALIKE]
        verdicts[index] = known[0] if len(known) == 1 else verdicts[index]
    return verdicts


def _recurring(pictures: Pictures) -> np.ndarray | None:
    """The person who is seen clearly more often than anyone else, if there is one."""
    is_long = len(pictures) > MAX_PICTURES_COMPARED
    pictures = spread_sample([faces for faces in pictures if faces])
    owners = np.array([index for index, faces in enumerate(pictures) for _ in faces], int)
    faces = [face for faces in pictures for face in faces]
    if not (clear := np.array([face.clear for face in faces])).any():
        return None
    descriptors, tracks = np.array([face.descriptor for face in faces]), np.array([face.track for face in faces])
    apart = np.where(clear & clear[:, None], distances_between(descriptors, descriptors), np.inf)
    on_track = (tracks == tracks[:, None]).astype(np.float32)
    alike = (apart <= UNLIKE) | (on_track @ (apart <= ALIKE) @ on_track > 0)
    # For each face, the pictures that show its person.
    shown = np.logical_or.reduceat(alike, np.flatnonzero(np.diff(owners, prepend=-1)), axis=1)
    # The face that is like most others may be a look-alike of two people, so take the most typical of those like it.
    best = np.where(alike[shown.sum(axis=1).argmax()], (1 - apart / UNLIKE).clip(0).sum(axis=1), 0).argmax()
    own = shown[best]
    if own.sum() < max(2, LEAST_SHARE_SEEN * len(pictures)):
        return None
    # Profiles beside this person may all be one other person: the patient, lying on one side.
    in_profile = own & np.isin(range(len(pictures)), owners[~clear & ~alike[best]])
    rivals = np.vstack([shown[clear & ~alike[best]], in_profile])
    without, instead = (own & ~rivals).sum(axis=1), (~own & rivals).sum(axis=1)
    if (without < np.maximum(1, LEAD_OVER_RIVAL * instead)).any():
        return None
    # A portrait on the wall is seen more often than the patient under it, but never moves. Over a few minutes, nor does
    # a sleeper, so a short recording needs more evidence.
    none_missed = np.array([faces[-1].seconds == faces[0].seconds for faces in pictures])
    together = (own & rivals & none_missed).sum(axis=1)
    has_company = (together > own.sum() * (LEAST_SHARE_SEEN if is_long else 1 / 2)).any()
    if has_company and _is_still([faces[index] for index in np.flatnonzero(alike[best])]):
        return None
    return _usual_look(descriptors[best], pictures, UNLIKE)


def _usual_look(seed: np.ndarray, pictures: Pictures, radius: float) -> np.ndarray:
    """Of the clear faces near `seed`, one from each picture at most. A look-alike among them hardly moves a median."""
    clear = ([face for face in faces if face.clear] for faces in spread_sample(pictures))
    nearest = [min(faces, key=lambda face: _distance(face, seed)) for faces in clear if faces]
    return np.median([seed, *(face.descriptor for face in nearest if _distance(face, seed) <= radius)], axis=0)


def _is_still(faces: Sequence[Sighting]) -> bool:
    boxes = np.array([face.box_xyxy for face in faces])
    moved = np.abs(boxes - np.median(boxes, axis=0)).max(axis=1)
    # A passing shadow shifts the landmarks of a portrait too.
    return bool(np.quantile(moved, 0.95, method="higher") < 0.05 * np.median(boxes[:, 2] - boxes[:, 0]))


def _undisputed(pictures: Pictures) -> list[PatientChoice]:
    """Nobody recurs clearly. A face that is alone still counts, unless the other pictures speak against it."""
    others = spread_sample([faces for faces in pictures if faces])
    least_seen = LEAST_SHARE_SEEN * len(others)
    mostly_profiles = sum(any(face.clear for face in faces) for faces in others) < least_seen

    def shows(faces: Sequence[Sighting], lone: Sighting) -> bool:
        return any(face.track == lone.track or _distance(face, lone.descriptor) <= UNLIKE for face in faces)

    def is_disputed(lone: Sighting) -> bool:
        """It is rare among profiles, or a picture shows someone else instead, or shows it with another."""
        if mostly_profiles and sum(shows(faces, lone) for faces in others) < least_seen:
            return True
        return any(len(faces) > 1 if shows(faces, lone) else all(face.clear for face in faces) for faces in others)

    return [
        UNCONFIRMED if len(faces) == 1 and faces[0].clear and is_disputed(faces[0]) else alone(faces)
        for faces in pictures
    ]


def _nearest(faces: Sequence[Sighting], others: Sequence[Sighting]) -> np.ndarray:
    """How far each face is from the nearest of `others`, itself aside."""
    if not (faces and others):
        return np.full(len(faces), np.inf)
    others = spread_sample(others)
    apart = distances_between(*(np.array([face.descriptor for face in side]) for side in (faces, others)))
    return np.where(np.equal.outer([*map(id, faces)], [*map(id, others)]), np.inf, apart).min(axis=1)


def distances_between(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    squares = np.square(first).sum(axis=1)[:, None] + np.square(second).sum(axis=1) - 2 * first @ second.T
    return np.sqrt(squares.clip(0))


def _distance(face: Sighting, descriptor: np.ndarray) -> float:
    return float(np.linalg.norm(face.descriptor - descriptor))


def spread_sample(items: Sequence[Item]) -> list[Item]:
    count = min(len(items), MAX_PICTURES_COMPARED)
    return [items[index * len(items) // count] for index in range(count)]
