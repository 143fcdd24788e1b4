"""The dataset and experiments that a new source starts with. They suit a CPU; the papers' are each model's defaults."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass

from ruamel.yaml import CommentedMap

from bedside.core.errors import BedsideError
from bedside.core.numerals import in_order, number_in
from bedside.core.settings import checked
from bedside.dataset.settings import Labels
from bedside.readers.postures import POSITIONS
from bedside.readers.settings import POSTURE_KINDS
from bedside.readers.subjects import likely_pattern
from bedside.readers.vocabulary import meaning
from bedside.sources.survey import Survey

FOLDS = 5
# Below these, one test set would leave too few to learn from and to judge by.
_PLENTY_OF_PEOPLE, _PLENTY_OF_SAMPLES = 100, 1_000
_IMAGES_AN_EPOCH = 5_000
_IMAGES_A_RUN = 200_000
_MOST_QUOTED = 12


@dataclass(frozen=True)
class Ordering:
    """Whether the labels that are being added are a scale. The user says so; it is never guessed."""

    ordered: bool | None = None
    levels: Sequence[str] = ()
    ask: Callable[[str], bool] | None = None
    """Puts a question to the user, if one is there."""

    def of(self, columns: Mapping[str, Collection[str]]) -> dict[str, bool | list[str] | None]:
        """From each new dataset's labels, its `labels.ordered`. None where numbers leave the question open."""
        levels = checked(Labels, ordered=self.levels).levels if self.levels else []
        found = {name: self._decided(name, labels, levels) for name, labels in columns.items()}
        if self.ordered and not any(found.values()):  # Two numbers are a scale only if nothing else could be meant.
            found |= {name: True for name, labels in columns.items() if _are_numbers(labels)}
        if (asked := levels or self.ordered) in found.values() or not asked:
            return found
        words = sorted({label for labels in columns.values() for label in labels if number_in(label) is None})
        raise BedsideError(
            f"No scale was found. Labels that are not numbers: {words[:_MOST_QUOTED]}. Name a "
            "table's column of scores with --label-column, and leave a cell empty where there is no score. For words, "
            "or to label pictures later, give every level, lowest first, as in --order none,mild,severe."
        )

    def _decided(self, name: str, labels: Collection[str], levels: list[str]) -> bool | list[str] | None:
        if levels and ({*map(meaning, labels)} <= {*map(meaning, levels)} or _are_numbers([*labels, *levels])):
            return levels
        has_fractions = any((number_in(label) or 0) % 1 for label in labels)
        if not (_are_numbers(labels) and (len(labels) > 2 or has_fractions)):
            return False
        if self.ordered is not None:
            return self.ordered
        if has_fractions and not self.ask:
            raise BedsideError(f"{question(name, labels)} Add again with --ordered, or with --not-ordered.")
        return self.ask(question(name, labels)) if self.ask else None


def question(dataset: str, labels: Collection[str]) -> str:
    low, *_, high = in_order(labels) * 2
    return f"The labels of '{dataset}' are numbers from {low} to {high}. Are they scores on a scale?"


def starter_dataset(name: str, found: Survey, probe_only: bool, train_only: list[str]) -> CommentedMap:
    entry, split = block(sources=[name, *train_only]), block()
    if _has_own_split(found):
        split["protocol"] = "official"
    elif _is_small(found) or (found.kind == "frames" and _people(found) < FOLDS):
        split["folds"] = FOLDS if _people(found) >= FOLDS else "per-subject"
        split.yaml_add_eol_comment("everyone is tested once; the export then learns from all", "folds")
    if train_only:
        split["train_only"] = train_only
    if split:
        entry["split"] = split
    if found.kind != "frames":
        entry["anonymize"] = {"size": 96 if found.kind == "face-crops" else 320}
        entry["augment"] = block(factor=1 if probe_only else _factor(found))  # The probe uses no copies.
        entry["augment"].yaml_add_eol_comment("training images for each original", "factor")
    return entry


def starter_experiments(name: str, found: Survey, probe_only: bool) -> dict[str, CommentedMap]:
    """Faces get the probe, and beside it the paper's route on blurred pictures, which shows what the blur costs."""
    if found.kind == "frames" and len(found.labels) <= len(POSITIONS):
        # So few postures are learned sooner, and stay apart under more jitter, which makes up for having few people.
        # A few volunteers may all be easy to read, and a limit set by them would then refuse other people.
        few = {"max_doubt": 0.45} if _people(found) < FOLDS else {}
        return {name: block(dataset=name, model="posture-cnn", options={"jitter": 2, **few}, train={"steps": 2000})}
    if found.kind in POSTURE_KINDS:
        return {name: block(dataset=name, model="posture-cnn")}
    probe = {name: block(dataset=name, model="probe")}
    if probe_only:
        return probe
    images = _factor(found) * found.samples * (FOLDS if _is_small(found) else 1)
    # The london study's settings, with fewer epochs for a large set.
    train = block(image_size=64, epochs=max(2, min(12, _IMAGES_A_RUN // images)), batch_size=32, optimizer="adamw")
    train.update(learning_rate=0.003, weight_decay=0.05, class_weight=4, jitter=0.08)
    options = ({"face_window": 1.3} if found.kind == "photos" else {}) | {"high_pass": 2.5}
    return probe | {f"{name}-safe-yolo": block(dataset=name, model="safe-yolo", options=options, train=train)}


def block(**keys: object) -> CommentedMap:
    """A mapping that is written with a key on each line."""
    entry = CommentedMap(keys)
    entry.fa.set_block_style()
    return entry


def _are_numbers(labels: Collection[str]) -> bool:
    return bool(labels) and None not in map(number_in, labels)


def _has_own_split(found: Survey) -> bool:
    """With subject ids, the grouped protocol is the one that keeps each person on one side."""
    splits = {entry.official_split for entry in found.kept}
    return "train" in splits and bool(splits & {"val", "test"}) and not (found.subjects or found.clips_across_splits)


def _is_small(found: Survey) -> bool:
    is_few = _people(found) < _PLENTY_OF_PEOPLE or found.samples <= _PLENTY_OF_SAMPLES
    return _people(found) >= FOLDS and is_few and not _has_own_split(found)


def _people(found: Survey) -> int:
    """A mat without ids will have as many as the suggested pattern finds, once the user has given that."""
    lacks_ids = found.kind == "frames" and not found.subjects
    if lacks_ids and (guess := likely_pattern([entry.file for entry in found.kept], set(found.labels))):
        return guess[1]
    return found.subjects or len({entry.clip or entry.file for entry in found.kept})


def _factor(found: Survey) -> int:
    return max(1, min(10, _IMAGES_AN_EPOCH // found.samples))
