"""A folder for each class, perhaps under train, val and test, perhaps with a folder for each person."""

import os
import re
from collections.abc import Iterator
from dataclasses import replace

from bedside.media.tree import Tree
from bedside.readers.entry import Entry
from bedside.readers.files import container_of, media_files, split_named, split_of
from bedside.readers.settings import Kind, Source
from bedside.readers.subjects import names_subject, subject_in
from bedside.readers.vocabulary import EXPRESSIONS, POSTURES, meaning

KIND: Kind = "photos"
_CLASSES = EXPRESSIONS | POSTURES


def recognises(tree: Tree) -> bool:
    return True


def entries(tree: Tree, source: Source) -> Iterator[Entry]:
    found = list(labelled(media_files(tree), source))
    names = {meaning(entry.label or "") for entry in found}
    # Zipping a folder of unsorted photos wraps them in its name.
    is_wrapper = tree.is_zip and len(names) == 1 and names.isdisjoint(_CLASSES)
    return (replace(entry, label=None) if is_wrapper else entry for entry in found)


def labelled(files: list[str], source: Source) -> Iterator[Entry]:
    """The files, each with the label and split that its folders give."""
    candidates = {file: _class_candidates(file, source.subject_pattern) for file in files}
    level = _class_level([folders for folders in candidates.values() if folders])
    for file, folders in candidates.items():
        label = folders[level] if level < len(folders) else None
        yield Entry(file, label, official_split=split_of(file), container=container_of(file, source))


def _class_candidates(file: str, subject_pattern: str | None) -> list[str]:
    """The folders above a file that name neither a split nor its subject."""
    subject = subject_in(file, subject_pattern) if subject_pattern else None
    return [folder for folder in file.split("/")[:-1] if not _names(folder, subject) and not split_named(folder)]


def _names(folder: str, subject: str | None) -> bool:
    """Such as `P01 Ann Berg`, which must never become a label. A bare number inside a name could be a class's own."""
    if subject is None or meaning(folder) in _CLASSES:
        return folder == subject
    return names_subject(re.split(r"[\W_]", folder)[0] if subject.isdecimal() else folder, subject)


def _class_level(paths: list[list[str]]) -> int:
    """The depth with the most names of expressions and postures; failing that, the first at which folders differ."""
    depth = max(map(len, paths), default=0)
    levels = [{meaning(path[level]) for path in paths if level < len(path)} for level in range(depth)]
    known = [len(names & _CLASSES) for names in levels]
    if any(known):
        return known.index(max(known))
    return max(0, min(len(os.path.commonprefix(paths)), depth - 1))  # noqa: RUF071
