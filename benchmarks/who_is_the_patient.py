"""Whose face gets the label, in simulated scenes with visitors, portraits and an absent patient.

Each subject has their neutral photos as they are, and scenes made from their smiling ones.

BEDSIDE_DATA=... python benchmarks/who_is_the_patient.py [--detector dlib] [--every N] [--plain]
"""

import argparse
from collections import Counter, defaultdict

import cv2
import numpy as np

from bedside.dataset.split.same_person import matching
from bedside.faces.identity import find_patient
from bedside.faces.locator import find_faces
from bedside.faces.settings import Locate
from bedside.faces.sightings import Sighting
from measuring import print_table
from scenes import people, portrait, room

VIEWS = ("front", "left_3quarter", "left_profile")
PATIENT_XY, VISITOR_XY = (260, 500), (900, 340)
# The patient's view, the visitor's, and how many times as wide the visitor is.
SCENES = {
    "Visitor 0.5 to 1.5 times as wide": [(0, 0, (0.5, 1)), (1, 1, (1, 1.5))],
    "Visitor 1.5 to 3 times as wide": [(0, 1, (1.5, 2.2)), (1, 0, (2.2, 3))],
    "Visitor in profile": [(0, 2, (0.5, 3))],
    "Patient in profile, with a visitor": [(2, 0, (0.5, 3))],
    "Empty bed, with a visitor or a portrait": [(None, 0, (0.7, 3)), (None, 1, (0.7, 3))],
    "Empty bed, with a visitor in profile": [(None, 2, (0.7, 3))],
}


def pictures_of(person: str, everyone: list[str], plain: bool):
    """Each with its kind, and where the patient is."""
    for expression in ("neutral", "smiling")[: 1 + plain]:
        for view in VIEWS[: 2 + plain]:
            yield (
                f"Unaltered, {view.removeprefix('left_')}",
                np.array(portrait(person, f"{expression}_{view}")),
                (337, 337),
            )
    rng = np.random.default_rng(int(person))
    for kind, variants in () if plain else SCENES.items():
        for own, other, widths in variants:
            visitor, width = rng.choice([each for each in everyone if each != person]), rng.uniform(80, 120)
            heads = [
                (visitor, f"neutral_{VIEWS[other]}", width * rng.uniform(*widths), rng.uniform(0, 360), VISITOR_XY)
            ]
            if own is not None:
                heads.append((person, f"smiling_{VIEWS[own]}", width, rng.uniform(0, 360), PATIENT_XY))
            yield kind, room(*heads), None if own is None else PATIENT_XY


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--detector", choices=["dlib", "yunet"], default="yunet")
    parser.add_argument("--every", type=int, default=1, help="take every so-many-th person")
    parser.add_argument("--plain", action="store_true", help="all six photos of each person, and no scenes")
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    settings, everyone, truths, subjects = Locate(detector=arguments.detector), people(), [], []
    for person in everyone[:: arguments.every]:
        subjects.append([])
        for kind, pixels, place_xy in pictures_of(person, everyone, arguments.plain):
            subjects[-1].append([Sighting.of(pixels, face) for face in find_faces(pixels, settings)])
            truths.append((kind, place_xy, subjects[-1][-1]))
    outcomes = defaultdict(Counter)
    verdicts = [verdict for pictures in subjects for verdict in find_patient(pictures)]
    for (kind, place_xy, faces), verdict in zip(truths, verdicts, strict=True):
        centre_xy = None if isinstance(verdict, str) else faces[verdict].box_xyxy.reshape(2, 2).mean(axis=0)
        is_right = centre_xy is not None and place_xy and np.linalg.norm(centre_xy - place_xy) < 150
        outcomes[kind]["none" if centre_xy is None else "right" if is_right else "wrong"] += 1
    rows = ([kind, seen.total(), seen["right"], seen["none"], seen["wrong"]] for kind, seen in outcomes.items())
    print_table(["Picture", "Pictures", "The patient's face", "No label", "Another face"], rows)
    if arguments.plain:
        clear = [[faces[0].descriptor for faces in pictures if faces and faces[0].clear] for pictures in subjects]
        means = {str(number): np.mean(own, axis=0) for number, own in enumerate(clear)}
        halves = {f"{n}:{half}": np.mean(own[half::2], axis=0) for n, own in enumerate(clear) for half in (0, 1)}
        found = Counter(len({name.partition(":")[0] for name in group}) == 1 for group in matching(halves))
        print(f"\nDifferent people taken for one: {len(matching(means))}.")
        print(
            f"With each person's two views under two ids: {found[True]} pairs found, and {found[False]} wrong groups."
        )
