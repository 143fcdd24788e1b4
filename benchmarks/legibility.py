"""Which London faces get an answer, as they are and under simulated conditions, through `predict`'s own path.

Each person's neutral photo says who the patient is. The rule's limits were set on every third person, who are left out.

BEDSIDE_DATA=... python benchmarks/legibility.py [--detector dlib] [--every N]
"""

import argparse
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import partial

import numpy as np

from bedside.core.parallel import map_in_order
from bedside.evaluation.conditions import CONDITIONS, simulate
from bedside.export.legibility import unreadable
from bedside.faces.locator import find_faces, locate_photo
from bedside.faces.picture import Picture
from bedside.faces.settings import Locate
from bedside.faces.sightings import Sighting
from measuring import print_table
from scenes import mouth_covered, people, portrait, room, self_reported

CLEAR, COVERED = ("front", "three-quarter"), ("sheet", "hand", "surgical mask")
WARD = [name.removeprefix("simulated-") for name in CONDITIONS]


def pictures_of(person: str, settings: Locate) -> Iterator[tuple[str, np.ndarray]]:
    rng = np.random.default_rng(int(person))
    for expression in ("neutral", "smiling"):
        for kind, view in zip(CLEAR, ("front", "left_3quarter"), strict=True):
            yield kind, np.array(portrait(person, f"{expression}_{view}"))
    expression = rng.choice(["neutral", "smiling"])
    front = np.array(portrait(person, f"{expression}_front"))
    landmarks_xy = find_faces(front, settings)[0].landmarks_xy
    for kind, name in zip(WARD, CONDITIONS, strict=True):
        yield kind, simulate(name, front, landmarks_xy, person)
    for width in (35, 18):
        yield f"{width} px in 720p", room((person, f"{expression}_front", width, rng.uniform(0, 360), (400, 500)))
    for light in (0.1, 0.02):
        noise = rng.normal(0, 3, front.shape)
        yield f"{light:.0%} of the light", np.clip(light * front + noise, 0, 255).round().astype(np.uint8)
    yield "profile", np.array(portrait(person, f"{expression}_left_profile"))
    for cover in COVERED:
        yield cover, mouth_covered(front, landmarks_xy, cover, rng)


def reasons_of(settings: Locate, person: str) -> list[tuple[str, str | None]]:
    known = np.array(portrait(person, "neutral_front"))
    patient, reasons = Sighting.of(known, find_faces(known, settings)[0]).descriptor, []
    for kind, pixels in pictures_of(person, settings):
        scene = locate_photo(pixels, settings, patient)
        reasons.append((kind, scene.reason or unreadable(Picture(pixels, scene))))
    return reasons


def answered(reasons: Counter[str | None]) -> str:
    return f"{reasons[None]} of {reasons.total()}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--detector", choices=["dlib", "yunet"], default="yunet")
    parser.add_argument("--every", type=int, default=1, help="take every so-many-th person")
    arguments = parser.parse_args()
    tested = [person for number, person in enumerate(people()) if number % 3][:: arguments.every]
    results = map_in_order(partial(reasons_of, Locate(detector=arguments.detector)), tested, "people", batch=1)
    by_kind, by_group = defaultdict(Counter), defaultdict(lambda: [Counter(), Counter(), Counter()])
    for person, reasons in zip(tested, results, strict=True):
        for kind, reason in reasons:
            by_kind[kind][reason] += 1
            for group in (self_reported("eth")[person], self_reported("gender")[person]):
                for column, kinds in zip(by_group[group], (CLEAR, WARD, COVERED), strict=True):
                    column[reason] += kind in kinds
    print_table(
        ["Picture", "Answered", "The rest"],
        (
            [kind, answered(seen), "; ".join(f"{reason} ({count})" for reason, count in seen.most_common() if reason)]
            for kind, seen in by_kind.items()
        ),
    )
    print_table(
        ["Group", "Clear", "Ward conditions", "Mouth covered"],
        ([group, *map(answered, columns)] for group, columns in sorted(by_group.items())),
    )
