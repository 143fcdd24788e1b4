"""A YOLO or Darknet detection set: a text file of boxes for each image, and files that name the classes and splits."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cache, partial
from pathlib import PurePosixPath
from posixpath import dirname, splitext
from typing import Any, NamedTuple

from ruamel.yaml import YAML, YAMLError

from bedside.core.errors import BedsideError, Rejected
from bedside.core.invisible import visible
from bedside.media.tree import Tree
from bedside.readers.boxes import DAMAGED, LabelledBox, float_or_nan, one_per_face
from bedside.readers.entry import Box, Entry
from bedside.readers.files import first_split, media_files, split_in_name, split_named, split_of
from bedside.readers.finder import Finder
from bedside.readers.settings import Kind, Source
from bedside.readers.vocabulary import meaning

KIND: Kind = "photos"
_CLASS_LIST = r"_?classes\.txt|[^/]+\.(?:names|labels)"


class _Description(NamedTuple):
    """A data.yaml, one of Darknet's .data files or a plain list of classes."""

    file: str
    keys: Mapping[Any, Any]
    names: Mapping[str, Any]


def recognises(tree: Tree) -> bool:
    is_described = tree.named(rf"labels/.+\.txt|data(set)?\.ya?ml|{_CLASS_LIST}")
    return bool(is_described) and any(_labels_file(tree, image) for image in media_files(tree))


def own_files(tree: Tree) -> list[str]:
    if not recognises(tree):
        return []
    described = _descriptions(tree)
    lists = [file for _, file in _lists(tree, described)]
    return [*(one.file for one in described), *lists, *filter(split_in_name, tree.named(r"[^/]+\.txt"))]


def entries(tree: Tree, source: Source) -> Iterator[Entry]:
    described = _descriptions(tree)
    nearest, unstated = cache(partial(_nearest, described)), Counter[int]()
    for image, split in _splits(tree, described).items():
        picture, faces = Entry(image, official_split=split, boxes_are_relative=True), []
        try:
            if file := _labels_file(tree, image):
                about, lines = nearest(dirname(file), dirname(image)), _lines(tree, file)
                keypoints = next((values for values in map(_keypoint_values, about) if values is not None), None)
                faces = [LabelledBox(_class(about, f"{line[0]:g}"), *_box(line[1:], keypoints)) for line in lines]
                # Keypoints come in one number, whereas outlines vary. A box has 4 values, and a turned one 8.
                lengths = {len(_without_score(line[1:])) for line in lines if not _has_visibilities(line[1:])}
                unstated.update(lengths - {4, 8} if keypoints is None and len(lengths) == 1 else ())
            yield from one_per_face(picture, faces)
        except Rejected:
            yield replace(picture, reason=DAMAGED)
    if 2 * max(unstated.values(), default=0) > unstated.total():
        raise BedsideError(
            "The YOLO set's lines could be polygons, or boxes with keypoints. In a data.yaml with `names`, write "
            "`task: segment` for polygons, or the keypoints and their values, as in `kpt_shape: [5, 2]`."
        )


def _labels_file(tree: Tree, image: str) -> str | None:
    beside = splitext(image)[0] + ".txt"
    apart = re.sub(r"^(.*/)?images/", r"\1labels/", beside)
    return next((file for file in (apart, beside) if tree.size(file) is not None), None)


def _lines(tree: Tree, file: str) -> list[list[float]]:
    return [list(map(float_or_nan, line.split())) for line in visible(tree.text(file)).splitlines() if line.strip()]


def _box(numbers: list[float], keypoint_values: int | None) -> tuple[Box, bool]:
    """Of a box, with or without keypoints, or around a polygon; and whether a detector has added its confidence."""
    if len(numbers) < 4 or not all(map(math.isfinite, numbers)):
        raise Rejected(DAMAGED)
    drawn = numbers if _has_visibilities(numbers) else _without_score(numbers)
    is_predicted = len(numbers) not in (4, 4 + keypoint_values if keypoint_values else len(drawn))
    is_box = keypoint_values or len(drawn) == 4 or _has_visibilities(numbers)
    # Larger numbers are pixels, where YOLO has shares. A turned box may reach a little past the picture.
    if max(numbers[:4]) > 1.01 if is_box else max(drawn) >= 2:
        raise Rejected(DAMAGED)
    if is_box:
        x, y, width, height = numbers[:4]
        return (x - width / 2, y - height / 2, x + width / 2, y + height / 2), is_predicted
    return (min(drawn[::2]), min(drawn[1::2]), max(drawn[::2]), max(drawn[1::2])), is_predicted


def _has_visibilities(numbers: list[float]) -> bool:
    return len(numbers) >= 13 and len(numbers) % 3 == 1 and set(numbers[6::3]) <= {-1, 0, 1, 2}


def _without_score(numbers: list[float]) -> list[float]:
    """Detectors add a confidence, and trackers an id."""
    if len(numbers) % 2 or len(numbers) < 6:
        return numbers[: len(numbers) // 2 * 2]
    # A last 1 is a corner on the picture's lower edge only if the outline comes near that edge.
    has_track_id = numbers[-1] % 1 == 0 and numbers[-1] > max(numbers[1:-2:2]) + 0.1
    return numbers[:-2] if has_track_id else numbers


def _descriptions(tree: Tree) -> list[_Description]:
    found = []
    for file in tree.named(r"[^/]+\.ya?ml"):
        try:
            keys = YAML(typ="safe").load(tree.text(file).replace("\xa0", " "))
        except YAMLError as error:
            place = f" at line {mark.line + 1}" if (mark := getattr(error, "problem_mark", None)) else ""
            raise BedsideError(f"The YOLO set's YAML file has a syntax error{place}. Fix it.") from None
        if isinstance(keys, dict) and isinstance(names := keys.get("names"), list | dict):
            pairs = names.items() if isinstance(names, dict) else enumerate(names)
            found.append(_Description(file, keys, {str(number): name for number, name in pairs}))
    for file in tree.named(r"[^/]+\.data"):
        found.append(_Description(file, dict(re.findall(r"(\w+) *= *([^#\r\n]+)", tree.head(file, 2**20))), {}))
    for file in tree.named(_CLASS_LIST):
        lines = filter(str.strip, tree.text(file).splitlines())
        found.append(_Description(file, {}, {str(number): name for number, name in enumerate(lines)}))
    if not any(one.names for one in found):
        raise BedsideError("The YOLO set does not name its classes. Add a data.yaml with `names`, or a classes.txt.")
    return found


def _nearest(described: list[_Description], *folders: str) -> list[_Description]:
    """The nearest YAML files and the nearest plain lists, in or above the folders. With none there, all."""
    naming, nearest = [one for one in described if one.names], []
    above = {place for folder in map(PurePosixPath, folders) for place in (folder, *folder.parents)}
    for is_yaml in (True, False):
        found = [one for one in naming if bool(one.keys) == is_yaml and PurePosixPath(one.file).parent in above]
        depth = max((one.file.count("/") for one in found), default=0)
        nearest += [one for one in found if one.file.count("/") == depth]
    return nearest or naming


def _class(described: list[_Description], number: str) -> str | None:
    names = [str(name) for one in described if (name := one.names.get(number)) is not None]
    if len(set(map(meaning, names))) > 1:
        raise BedsideError(
            f"The YOLO set's lists of classes disagree about class {number}. Keep one list, such as classes.txt, "
            "in each folder of labels, and remove any list or data.yaml that numbers the classes differently."
        )
    return next(iter(names), None)


def _keypoint_values(described: _Description) -> int | None:
    """On each line of labels: 0 in a set of polygons, and None if it is not stated."""
    if (shape := described.keys.get("kpt_shape")) is None:
        return 0 if described.keys.get("task") == "segment" else None
    if not (isinstance(shape, list) and all(isinstance(length, int) for length in shape)):
        raise BedsideError("The YOLO set's `kpt_shape` is unclear. Give the keypoints and their values, as in [5, 3].")
    return math.prod(shape)


def _places(described: list[_Description]) -> Iterator[tuple[str, str, str]]:
    """A split, the path of a folder or list of its pictures, and the file that says so."""
    for one in described:
        for key, paths in one.keys.items():
            if split := split_named(str(key)):
                listed = paths if isinstance(paths, list) else [paths]
                yield from ((split, path.strip(), one.file) for path in listed if isinstance(path, str))


def _lists(tree: Tree, described: list[_Description]) -> list[tuple[str, str]]:
    """Those that are named and are here, each after its split."""
    finder, places = Finder(tree), _places(described)
    named = ((split, _moved(tree, finder, path, file)) for split, path, file in places if path.lower().endswith(".txt"))
    return [(split, file) for split, file in named if tree.size(file) is not None]


def _splits(tree: Tree, described: list[_Description]) -> dict[str, str | None]:
    """By picture, with those that a list names and that are missing. A list overrules a folder's name."""
    finder, pictures, lists = Finder(tree), media_files(tree), _lists(tree, described)
    tails = [(split, _tail(folder, pictures)) for split, folder, _ in _places(described)]
    by_folder = {
        file: split_of(file) or first_split(split for split, tail in tails if tail in f"/{file.lower()}")
        for file in pictures
    }
    settled, stems = {*dict(lists), *by_folder.values()}, {PurePosixPath(file).stem for file in pictures}
    spare = (file for file in tree.named(r"[^/]+\.txt") if PurePosixPath(file).stem not in stems)
    lists += [(split, file) for file in spare if (split := split_in_name(file)) and split not in settled]
    by_list: dict[str, str | None] = {}
    for split, file in lists:
        for line in filter(str.strip, tree.text(file).splitlines()):
            picture = _moved(tree, finder, line, file)
            by_list[picture] = first_split((by_list.get(picture), split))
    return by_folder | by_list


def _moved(tree: Tree, finder: Finder, path: str, listed_in: str) -> str:
    """The file, though its first folders were renamed, as in CVAT's data/obj_train_data/1.jpg. Its own one counts."""
    names = _names_in(path)
    shortest = 2 if len(names) > 1 and finder.has_folder(names[-2]) else 1
    found = (finder.find("/".join(names[start:]), listed_in) for start in range(len(names) - shortest + 1))
    return next((file for file in found if tree.size(file) is not None), None) or finder.find(
        "/".join(names), listed_in
    )


def _tail(folder: str, pictures: list[str]) -> str:
    """As it occurs in its pictures' paths in lower case, wherever the set has been moved to."""
    longer, shorter = ("/".join(["", *_names_in(folder.lower())[-length:], ""]) for length in (2, 1))
    return longer if shorter == "/images/" or any(longer in f"/{file.lower()}" for file in pictures) else shorter


def _names_in(path: str) -> list[str]:
    return [name for name in re.split(r"[\\/]", path.strip()) if name.strip(".")]
