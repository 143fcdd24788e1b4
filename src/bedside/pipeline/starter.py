"""The dataset and experiments that a new source starts with. They suit a CPU; the papers' are each model's defaults."""

from ruamel.yaml import CommentedMap

from bedside.readers.postures import POSITIONS
from bedside.readers.settings import POSTURE_KINDS
from bedside.readers.subjects import likely_pattern
from bedside.sources.survey import Survey

FOLDS = 5
# Below these, one test set would leave too few to learn from and to judge by.
_PLENTY_OF_PEOPLE, _PLENTY_OF_SAMPLES = 100, 1_000
_IMAGES_AN_EPOCH = 5_000
_IMAGES_A_RUN = 200_000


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
