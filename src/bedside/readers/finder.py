"""The file that a table means, however its path was typed, and never another patient's file of the same name."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from posixpath import commonprefix, dirname, join, normpath, relpath, splitext
from typing import NamedTuple
from urllib.parse import unquote

from bedside.media.tree import Tree
from bedside.readers.files import media_files, split_named
from bedside.readers.subjects import id_form, names_subject
from bedside.readers.vocabulary import meaning

_PICTURES_FOLDER = re.compile(r"(jpeg|all|raw)?[ _-]?(im(age|g)|photo|pic(ture)?|file|video|recording|face)s?|data|raw")
# Label Studio's addresses. It gives an upload a random prefix, so that its name alone says which file it is.
_SERVED = re.compile(r"(?:.*/)?upload/(?:\d+/)?([0-9a-f]{8,32}-[^/]+)|.*/local-files/?\?d=(.+)")


class Claim(NamedTuple):
    """What a table's row says of its file."""

    path: str
    subject: str | None
    label: str


class _Index:
    """A source's files and folders by their folded names."""

    def __init__(self, tree: Tree) -> None:
        self.pictures = set(media_files(tree))
        self.picture_folders = set(map(dirname, self.pictures))
        paths = map(_folded, self.picture_folders)
        self.folders = {tuple(path[:end]) for path in paths for end in range(1, len(path) + 1)}
        """Those with a picture anywhere below them."""
        self.folder_names = {path[-1] for path in self.folders}
        self.by_name = defaultdict(list)
        for file in tree.files:
            *folders, name = _folded(file)
            for spelling in {name, splitext(name)[0] if file in self.pictures else name}:
                self.by_name[spelling].append((file, [*folders, spelling]))


class Finder:
    def __init__(self, tree: Tree) -> None:
        self._tree, self._home = tree, tree.folder.resolve()
        self._top = _folded(self._home.name)[0]

    def find(self, written: str, table: str = "") -> str:
        """The name in the tree of a path that `table` lists; without one file that fits, the path as it reads.

        The path may start from the table's folder, a folder below it or another computer's drive, in any letter case,
        or be Label Studio's address for the file. A picture's may lack its extension.
        """
        if self._tree.size(beside := self._beside(written, table)) is not None:
            return beside
        return fits[0] if len(fits := self.fitting(written, table)) == 1 else beside

    def find_all(self, claims: Sequence[Claim], table: str) -> list[str]:
        """`find` for a whole table whose rows name people and give their consent, so that a wrong file does harm."""
        written = [self._beside(claim.path, table) for claim in claims]
        if (found := [self.find(claim.path, table) for claim in claims]) == written:
            return found
        people, doubtful = {claim.subject for claim in claims}, self._doubtful_folders(claims, found, table)

        def may_be_anothers(file: str, claim: Claim) -> bool:
            """Whether the folders that the row left out, or that were left out of its path, leave any doubt."""
            folded, wanted, home = _folded(file), _folded(_unserved(claim.path)), _folded(table)[:-1]
            subject, shared = claim.subject, len(commonprefix([folded, home]))
            if subject and not subject.isdecimal() and any(names_subject(part, subject) for part in folded):
                return False
            if subject in wanted[: -len(folded)] and subject != self._top:
                return True
            added = {name for name in folded[shared : -len(wanted)] if name != subject and not is_general(name)}
            if not (added := {name for name in added if meaning(name) != meaning(claim.label)}):
                return False
            forms = {id_form(word) for name in added for word in (name, *re.split(r"[\s_]+", name))}
            is_of_a_person = subject and (subject in self._index.folder_names or id_form(subject) in forms)
            return bool(is_of_a_person or people & added) or shared < len(home) or dirname(file) in doubtful

        return [
            place if file != place and may_be_anothers(file, claim) else file
            for claim, place, file in zip(claims, written, found, strict=True)
        ]

    def fitting(self, written: str, table: str) -> list[str]:
        """The files that a path could mean, when there is none at the place that it names."""
        wanted, beside, home = _folded(_unserved(written)), _folded(self._beside(written, table)), _folded(table)[:-1]
        named, folders = self._index.by_name.get(wanted[-1], ()), self._index.folders

        def fits(file: list[str]) -> bool:
            common, dropped = min(len(file), len(wanted)), wanted[: -len(file)]
            # The path names a folder that is here, and the file is not in it.
            is_elsewhere = dropped and dropped[-1] != self._top and (dropped[-1],) in folders
            # A table that lies among pictures speaks of those, unless it spells out another folder.
            is_in_reach = file[: len(home)] == home or tuple(home) not in folders or 1 < len(file) <= len(wanted)
            return file[-common:] == wanted[-common:] and is_in_reach and not is_elsewhere

        return [file for file, folded in named if folded == beside] or [file for file, folded in named if fits(folded)]

    def has_folder(self, name: str) -> bool:
        return _folded(name)[-1] in self._index.folder_names

    def _beside(self, written: str, table: str) -> str:
        paths = [normpath(join(dirname(table), path)) for path in (written.replace("\\", "/"), _unserved(written))]
        path = paths[0] if paths[0] == paths[1] or self._tree.size(paths[0]) is not None else paths[1]
        if not self._tree.is_zip and path.startswith(("/", "../")):
            # One name for one file, so that a refusal under either spelling holds.
            return relpath(self._home / path, self._home)
        return path

    def _doubtful_folders(self, claims: Sequence[Claim], found: list[str], table: str) -> set[str]:
        """Those of several that could be a stranger's, for all that the table shows."""
        pictures, folders = self._index.pictures, self._index.picture_folders
        if len(folders) == 1 or dirname(table) in folders:
            return folders if len(folders) > 1 else set()
        folders_of, people_in = defaultdict(set), defaultdict(set)
        for claim, file in zip(claims, found, strict=True):
            if claim.subject and file in pictures:
                folders_of[claim.subject].add(dirname(file))
                people_in[dirname(file)].add(claim.subject)
        # Folders that each hold one person, where that person would have two of them.
        spread = {folder for folder, (one, *others) in people_in.items() if not others and len(folders_of[one]) > 1}
        return spread | set(map(dirname, pictures.difference(found)))

    @cached_property
    def _index(self) -> _Index:
        return _Index(self._tree if self._tree.is_zip or self._tree.path.is_dir() else Tree(self._tree.folder))


def is_general(folder: str) -> bool:
    """Named for a split or for what it holds, as `images` is, and so not for a person."""
    return bool(split_named(folder) or _PICTURES_FOLDER.fullmatch(folder))


def _unserved(written: str) -> str:
    served = _SERVED.fullmatch(path := normpath(written.replace("\\", "/")))
    return normpath(unquote(served[1] or served[2]).replace("\\", "/")) if served else path


def _folded(path: str) -> list[str]:
    return unicodedata.normalize("NFC", path).lower().split("/")
