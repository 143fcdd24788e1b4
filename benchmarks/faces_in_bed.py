"""How often the patient is found in London photos altered to look like a bedside. The alterations are simulations.

BEDSIDE_DATA=... python benchmarks/faces_in_bed.py [CONDITION ...] [--detector yunet] [--every N]
"""

import argparse
import csv
import time
from collections import defaultdict

import cv2
import numpy as np

from bedside.faces.geometry import resize, similarity, transform, warp
from bedside.faces.locator import DECODE_SIDE, locate_photo
from bedside.faces.scene import AMBIGUOUS, Scene, face_size
from bedside.faces.settings import Locate
from bedside.media.images import decode
from bedside.privacy.audit import rate
from measuring import london

LONDON = london()
SIDE = 675
MIDDLE = np.full(2, SIDE / 2)
# Where the face is in every one of the set's profile photos, and how far from there a box's centre may be.
PROFILE_XY, PROFILE_REACH = np.array([0.4, 0.52]) * SIDE, 0.17 * SIDE
MAX_LANDMARK_ERROR = 0.05


def photo(person: str, view: str, rng: np.random.Generator) -> np.ndarray:
    path = next((LONDON / f"{rng.choice(['neutral', 'smiling'])}_{view}").glob(f"{person}_*.jpg"))
    return resize(decode(path.read_bytes(), DECODE_SIDE), (SIDE, SIDE))


def rolled(pixels: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    matrix = similarity(MIDDLE, rng.uniform(0, 360), 1, MIDDLE)
    return warp(pixels, matrix, (SIDE, SIDE)), matrix


def small(pixels: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """A face about 45 pixels wide, at any roll, in a 640 × 480 frame."""
    matrix = similarity(MIDDLE, rng.uniform(0, 360), 0.2, rng.uniform((80, 80), (560, 400)))
    return warp(pixels, matrix, (640, 480)), matrix


def dim(pixels: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """A tenth of the levels, with sensor noise."""
    return np.clip(pixels * 0.1 + rng.normal(0.5, 2, pixels.shape), 0, 255).astype(np.uint8), np.eye(2, 3)


def front(alter):
    """Handled: the box is on the face, and trusted landmarks lie where they did on the unaltered photo."""

    def trial(person, rng):
        pixels = photo(person, "front", rng)
        altered, matrix = alter(pixels, rng)
        truth = transform(locate_photo(pixels, Locate(profiles="never")).landmarks_xy, matrix)

        def handled(scene: Scene) -> bool:
            if scene.trusted:
                error = np.linalg.norm(scene.landmarks_xy - truth, axis=1).mean()
                return error < MAX_LANDMARK_ERROR * face_size(truth)
            return _is_near(scene, truth.mean(axis=0), 0.3 * face_size(truth))

        return altered, handled

    return trial


def profile(person, rng):
    """Handled: the box is on the face, and its landmarks are not trusted."""
    return photo(person, "left_profile", rng), lambda s: _is_near(s, PROFILE_XY, PROFILE_REACH) and not s.trusted


def rolled_profile(person, rng):
    pixels, matrix = rolled(photo(person, "left_profile", rng), rng)
    return pixels, lambda s: _is_near(s, transform(PROFILE_XY, matrix), PROFILE_REACH) and not s.trusted


def beside_visitor(view, alter=None):
    """Handled: with an upright visitor of the same size, nobody is taken for the patient."""

    def trial(person, rng):
        pixels = photo(person, view, rng)
        both = np.hstack([alter(pixels, rng)[0] if alter else pixels, photo("001", "front", rng)])
        return both, lambda scene: scene.reason == AMBIGUOUS

    return trial


def _is_near(scene: Scene, place_xy: np.ndarray, reach: float) -> bool:
    return scene.box_xyxy is not None and np.linalg.norm(scene.box_xyxy.reshape(2, 2).mean(axis=0) - place_xy) < reach


CONDITIONS = {
    "rolled": front(rolled),
    "dim": front(dim),
    "small": front(small),
    "profile": profile,
    "rolled-profile": rolled_profile,
    "rolled-with-visitor": beside_visitor("front", rolled),
    "profile-with-visitor": beside_visitor("left_profile"),
}


def measure(condition: str, people: list[dict[str, str]], settings: Locate) -> None:
    outcomes, trusted, seconds = defaultdict(list), [], 0.0
    for person in people:
        pixels, handled = CONDITIONS[condition](person["face_id"], np.random.default_rng(int(person["face_id"])))
        start = time.process_time()
        scene = locate_photo(pixels, settings)
        seconds += time.process_time() - start
        trusted.append(scene.trusted)
        outcomes[person["face_eth"]].append(handled(scene))
    overall = rate(np.concatenate(list(outcomes.values())))
    print(
        f"{condition}: {overall.value:.1%} [{overall.low:.1%}, {overall.high:.1%}] of {len(people)}, "
        f"landmarks trusted {np.mean(trusted):.0%}, {seconds / len(people):.2f} CPU s a photo"
    )
    print("  " + ", ".join(f"{group} {sum(hits)}/{len(hits)}" for group, hits in sorted(outcomes.items())), flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("conditions", nargs="*", default=list(CONDITIONS), metavar="|".join(CONDITIONS))
    parser.add_argument("--every", type=int, default=1, help="take every so-many-th person")
    parser.add_argument("--detector", choices=["dlib", "yunet"], default="dlib")
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    with (LONDON / "london_faces_info.csv").open(encoding="utf-8-sig") as table:
        everyone = list(csv.DictReader(table))
    for name in arguments.conditions:
        measure(name, everyone[:: arguments.every], Locate(detector=arguments.detector))
