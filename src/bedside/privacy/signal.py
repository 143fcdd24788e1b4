"""How much of the labels' signal released pictures keep: a probe's recall on them and on the originals."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from bedside.core.files import digest
from bedside.core.intervals import Estimate, Resampling, estimate_difference, estimate_share
from bedside.core.parallel import map_in_order
from bedside.core.shards import ShardMember
from bedside.dataset.split.stratify import strata
from bedside.faces.locator import DECODE_SIDE, locate_crop, locate_in_box
from bedside.faces.picture import Picture
from bedside.faces.scene import Scene
from bedside.models.probe.settings import Options
from bedside.sources.originals import Original, in_reading_order

# The probe is tested on five folds of people, and learns a class from no fewer than two.
LEAST_PEOPLE_A_CLASS = 5
MAX_PICTURES_A_CLASS = 300


@dataclass(frozen=True)
class Recall:
    pictures: int
    original: Estimate
    released: Estimate
    lost: Estimate


@dataclass(frozen=True)
class Signal:
    encoder: str
    by_class: dict[str, Recall]
    """Empty unless two classes could be measured."""
    mean: Recall | None
    """Over those classes."""
    too_rare: list[str]

    @property
    def chance(self) -> float:
        return 1 / len(self.by_class)

    def kept(self, recall: Recall) -> float | None:
        """The share that remains of the originals' lead over chance. None where they have no clear lead."""
        if (recall.original.low or 0) <= self.chance:
            return None
        return max(0.0, (recall.released.value - self.chance) / (recall.original.value - self.chance))


def measure_signal(photos: list[Original], files: Mapping[str, ShardMember], options: Options) -> Signal:
    """`files` are what would be released, by sample. A probe is fitted to each side, and scored on unseen people."""
    from bedside.models.probe.cross_fitting import held_out_predictions

    # Exact levels of a scale are too rare and too alike for their loss to show.
    told = strata(pd.DataFrame([photo.row for photo in photos], columns=["label", "score"])).fillna("")
    photos = [replace(one, row={**one.row, "label": label}) for one, label in zip(photos, told, strict=True)]
    chosen, too_rare = _sample(photos)
    if not chosen:
        return Signal(options.encoder, {}, None, too_rare)
    labels, people = [str(photo.row["label"]) for photo in chosen], [photo.owner for photo in chosen]

    def found(pictures: Iterable[Picture]) -> np.ndarray:
        return np.equal(held_out_predictions(pictures, labels, people, options), labels).astype(float)

    before = found(map_in_order(_original, chosen, "originals"))
    after = found(map_in_order(_as_received, [(photo, files[photo.row["sample"]]) for photo in chosen], "released"))
    recall = partial(_recall, before, after, pd.Series(labels), pd.Series(people))
    classes = sorted(set(labels))
    return Signal(options.encoder, {name: recall([name]) for name in classes}, recall(classes), too_rare)


def _sample(photos: list[Original]) -> tuple[list[Original], list[str]]:
    """A bounded number of each class, spread over its people; and the classes that too few people show."""
    shown: dict[str, dict[str, list[Original]]] = defaultdict(lambda: defaultdict(list))
    for photo in sorted(photos, key=lambda photo: digest(photo.row["sample"])):
        if photo.row["label"]:
            shown[photo.row["label"]][photo.owner].append(photo)
    too_rare = sorted(name for name, people in shown.items() if len(people) < LEAST_PEOPLE_A_CLASS)
    if len(shown) - len(too_rare) < 2:
        return [], too_rare
    chosen = []
    for name in shown.keys() - too_rare:
        turns = [(turn, photo) for own in shown[name].values() for turn, photo in enumerate(own)]
        chosen += [photo for _, photo in sorted(turns, key=lambda pair: pair[0])[:MAX_PICTURES_A_CLASS]]
    return in_reading_order(chosen), too_rare


def _original(photo: Original) -> Picture:
    picture = photo.located(DECODE_SIDE)
    if picture.landmarks_xy is not None:
        return picture
    settings = photo.source.locate.model_copy(update={"landmarks": True})
    return Picture(picture.pixels, locate_crop(picture.pixels, settings))


def _as_received(pair: tuple[Original, ShardMember]) -> Picture:
    """A release holds no landmarks, and the stored ones would show what its pixels may not. They are fitted afresh."""
    photo, stored = pair[0], Picture.decode(pair[1])
    return Picture(stored.pixels, locate_in_box(stored.pixels, Scene(stored.box_xyxy), photo.source.locate))


def _recall(before: np.ndarray, after: np.ndarray, labels: pd.Series, people: pd.Series, classes: list[str]) -> Recall:
    """The mean over these classes."""
    rows = labels.isin(classes).to_numpy()
    draws, cells = Resampling(people[rows]), pd.Categorical(labels[rows], classes).codes

    def estimated(estimator: Callable[[np.ndarray, int], Estimate], values: np.ndarray) -> Estimate:
        with np.errstate(invalid="ignore"):  # A draw may lack a class.
            shares = draws.totals(cells, len(classes), values[rows]) / draws.totals(cells, len(classes))
        return estimator(shares.mean(axis=1), draws.groups)

    lost = estimated(estimate_difference, before - after)
    return Recall(int(rows.sum()), estimated(estimate_share, before), estimated(estimate_share, after), lost)
