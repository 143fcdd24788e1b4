"""The files in and around a source that concern it: they name its people or files, or look like a register."""

import io
import posixpath
import re
import zipfile
from collections.abc import Collection, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import pairwise
from pathlib import Path
from typing import IO

from bedside.access.consent import rules
from bedside.access.consent.mentions import Mentions, cells_of
from bedside.access.consent.register import Register
from bedside.core.errors import BedsideError, Rejected
from bedside.core.workspace import Workspace
from bedside.media import table
from bedside.media.tree import Tree, is_litter
from bedside.readers.columns import has_column
from bedside.readers.entry import Entry
from bedside.readers.files import NEVER_A_LIST, is_picture_or_video, media_files
from bedside.readers.finder import is_general
from bedside.readers.inventory import claimed_entries
from bedside.readers.registry import READERS, load_reader
from bedside.readers.settings import Source
from bedside.readers.subjects import subject_in
from bedside.readers.vocabulary import is_known_class, tidy

_READINGS = re.compile(r"""(?<![\d.])\d[\d.eE+-]{0,30}+(?:["\t ,;|]{1,20}+-?\d[\d.eE+-]{0,30}+){7}""")
_ROWS_OF_NUMBERS = re.compile(r"(?=[\d\s.eE+,;|-]*+\Z).*?\d[ \t,;|]", re.DOTALL)
_ID_AMONG_READINGS = re.compile(r"(?<![^\s,;|\"])[^\W\d_][\w-]*\d\b")
_KEY, _KEYED = re.compile(r"""(\w+)["']?\s*:|<(\w+)>"""), (".json", ".jsonl", ".yaml", ".yml", ".xml")
_LETTERS = re.compile(r"[^\W\d_]{2}")
# A header with a name for each of a mat's sensors fills the first look.
_SECOND_LOOK_BYTES = 262_144
_HEAD_BYTES, _MOST_BYTES = 16_384, 4_000_000
_LISTS = (".txt", ".lst", ".list", ".dat", ".tab")
_OFFICE = (".docx", ".odt", ".pptx")
# Bedside's predictions, key files and credits for web pictures, and anyone's checksums.
_KNOWN_START = re.compile(r"source,label,score|source,output,status,reason|file,title,author,licence|[0-9a-f]{32,} ")
_BINARY = re.compile(r"^%PDF|[\x01-\x08\x0e-\x19]")
_WORKSPACES_OWN = ("params.yaml", "dvc.yaml", "dvc.lock", "secret-check.json")
_PERSONS_FOLDER = re.compile(r"[^\W\d_]{1,3}[-_ ]?\d+")


class Documents:
    """Listing a large set is slow. So unless its entries are given, that is done only if a document could name them."""

    def __init__(self, tree: Tree, register: Register, entries: list[Entry] | None) -> None:
        self._register, self.source = register, register.source
        self._listed = cache(lambda: claimed_entries(tree, self.source) if entries is None else entries)
        self.declared = {table.column_name(name): yes for name, yes in self.source.consent_columns.items()}
        """For each declared column of consent, the values that mean yes."""
        self.tree = surroundings(tree, () if tree.path.is_dir() or tree.is_zip else self._samples, self.source)
        self.files = list(filter(_may_be_a_list, self.tree.files))

    @cached_property
    def people(self) -> set[str]:
        """One photo is judged as it would be among its neighbours."""
        neighbours = (Entry(file) for file in (*self._pictures, *self._register.shown) if file not in self._samples)
        entries = (*self._listed(), *neighbours)
        return {tidy(subject) or "" for entry in entries for subject in self._register.subjects_of(entry)}

    @cached_property
    def mentions(self) -> Mentions:
        return Mentions(self.people, [*self._pictures, *(entry.file for entry in self._listed() if not entry.reason)])

    def is_sidecar(self, file: str) -> bool:
        return rules.stem_of(file) in self._sidecar_stems

    def may_concern(self, file: str) -> bool:
        """Recordings and a layout's own files are judged by their first lines, so that this is quick."""
        is_table, own_titles = can_be_read(file), rules.titles_of(file)
        if self.is_sidecar(file) and "/labels/" in f"/{file}":
            return False
        head = _text_of(self.tree, file, _HEAD_BYTES)
        if (self.is_sidecar(file) and _ROWS_OF_NUMBERS.match(head)) or (not is_table and file in self._layouts_files):
            return False
        if not is_table:
            if rules.is_marked_withdrawn(file):
                return True
            if (rules.is_form(file) or "consent" in own_titles[0]) and self.mentions.is_in(own_titles[0]):
                return False  # One person's form.
            del own_titles[1:]
        keys = {table.column_name(key or tag) for key, tag in _KEY.findall(head)} if file.endswith(_KEYED) else set()
        if any(map(rules.names_consent, own_titles)) or has_column(keys, "consent", "consent_withdrawn"):
            return True
        if self._has_consent_heading(head.splitlines()):
            return True
        if not head or file in self._layouts_files or self._is_recording(file, head):
            return False
        text = _text_of(self.tree, file)
        # In another encoding, ids that are not plain letters and digits would go unseen.
        is_garbled = is_table and "\ufffd" in text[:-1] and not all(map(str.isascii, self.people))
        return is_garbled or self.concern(text.splitlines())

    def concern(self, lines: Sequence[str]) -> bool:
        headings = (set(map(table.column_name, cells_of(line))) for line in lines[: table.MAX_TITLE_LINES])
        is_by_person = any(len(names - {""}) > 1 and has_column(names, "subject") for names in headings)
        return is_by_person or self._has_consent_heading(lines) or self.mentions.first_line(lines) is not None

    def _has_consent_heading(self, lines: Sequence[str]) -> bool:
        rows = [cells_of(line) for line in lines[: table.MAX_TITLE_LINES] if line.strip()]
        for cells, below in pairwise([*rows, []]):
            names = set(map(table.column_name, filter(_LETTERS.search, cells)))
            is_known = len(cells) > 1 and (has_column(names, "consent") or not names.isdisjoint(self.declared))
            is_header = len(below) == len(cells) > 1 and any(map(rules.is_consent_heading, names))
            if is_known or is_header or has_column(names, "consent_withdrawn"):
                return True
        return False

    def _is_recording(self, file: str, head: str) -> bool:
        """Rows of readings with nobody else's id among them."""
        if self.source.kind != "frames" and file not in self._samples:
            return False
        if _ROWS_OF_NUMBERS.match(head):
            return True
        head = head if _READINGS.search(head) else _text_of(self.tree, file, _SECOND_LOOK_BYTES)
        rows = list(filter(_READINGS.search, head.splitlines()))
        ids, own = set(_ID_AMONG_READINGS.findall("\n".join(rows))), Mentions([], [file])
        return bool(rows) and not any(not own.is_in(one) and self.mentions.is_person(one) for one in ids)

    @cached_property
    def _samples(self) -> set[str]:
        return {entry.file for entry in self._listed()}

    @cached_property
    def _pictures(self) -> list[str]:
        return [file for file in media_files(self.tree) if not _may_be_a_list(file)]

    @cached_property
    def _sidecar_stems(self) -> set[str]:
        """Of a.txt and of a.jpg.json, for a.jpg."""
        return {*map(rules.stem_of, self._pictures), *(file.rpartition("/")[2].lower() for file in self._pictures)}

    @cached_property
    def _layouts_files(self) -> set[str]:
        """Those that a known layout brings along, whichever one the source is read as."""
        files: set[str] = set()
        for reader in map(load_reader, READERS):
            with suppress(BedsideError, Rejected):  # Then they are not that layout's.
                files.update(getattr(reader, "own_files", lambda _: ())(self.tree))
        return files


@dataclass(frozen=True)
class _Widened(Tree):
    """A zip file counts as a folder, so what lies beside it is under `../`."""

    nearby: tuple[str, ...] = ()

    @cached_property
    def files(self) -> list[str]:
        return list(self.nearby)

    def size(self, name: str) -> int | None:
        return Tree(self.folder).size(name[3:]) if self._is_beside_zip(name) else super().size(name)

    def open(self, name: str) -> AbstractContextManager[IO[bytes]]:
        return Tree(self.folder).open(name[3:]) if self._is_beside_zip(name) else super().open(name)

    def _is_beside_zip(self, name: str) -> bool:
        return self.is_zip and name.startswith("../") and super().size(name) is None


def surroundings(tree: Tree, samples: Collection[str], source: Source) -> Tree:
    """The tree's files, and those of the source that it is a part of.

    A single file or table adds what lies beside it, beside its samples and in subfolders of documents. A zip file adds
    the tables beside it, and the folder of a class, a split, a person or `photos` adds those above it.
    """
    if tree.is_zip:
        beside = (f"../{file}" for file in _files_in(tree, "") if can_be_read(file))
        return _Widened(tree.path, tree.encoding, (*beside, *tree.files))
    folders, above = set[str](), list[str]()
    if not tree.path.is_dir():
        below = [path for path in tree.folder.glob("*/") if rules.names_consent(path.name) or _has_only_documents(path)]
        folders = {"", *(path.name for path in below), *map(posixpath.dirname, samples)}
    for depth, folder in enumerate([home := tree.folder.resolve(), *home.parents][:-1], 1):
        is_persons = _is_persons(folder.name, tree, source.subject_pattern)
        if not (is_persons or is_general(folder.name.lower()) or is_known_class(folder.name)):
            break
        above += filter(can_be_read, _files_in(tree, "/".join([".."] * depth)))
    nearby = {*tree.files, *above, *(file for folder in folders for file in _files_in(tree, folder))}
    return _Widened(tree.path, tree.encoding, tuple(sorted(nearby)))


def _may_be_a_list(file: str) -> bool:
    is_aside = NEVER_A_LIST.search(file) and not (table.is_table(file) or rules.names_consent(rules.stem_of(file)))
    return not (is_aside or is_picture_or_video(file))


def can_be_read(file: str) -> bool:
    return table.is_table(file) or file.lower().endswith(_LISTS)


def _text_of(tree: Tree, file: str, most_bytes: int = _MOST_BYTES) -> str:
    """Enough to find ids in, even in the wrong encoding. Empty for what is not text, and for Bedside's own tables."""
    if file.lower().endswith(_OFFICE):
        with suppress(zipfile.BadZipFile), zipfile.ZipFile(io.BytesIO(tree.read(file))) as parts:
            names = [name for name in parts.namelist() if re.search(r"(document|content|slide\d+)\.xml$", name)]
            markup = "".join(parts.open(name).read(_MOST_BYTES).decode(errors="replace") for name in names)
            return re.sub(r"<[^>]*>", "", re.sub(r"</\w+:p>", "\n", markup))
    head = table.loose_text(tree, file, _HEAD_BYTES)
    if _KNOWN_START.match(head) or (_BINARY.search(head) and not can_be_read(file)):
        return ""
    return table.loose_text(tree, file, most_bytes) if most_bytes > _HEAD_BYTES else head


def _is_persons(folder: str, tree: Tree, pattern: str | None) -> bool:
    if not pattern:
        return bool(_PERSONS_FOLDER.fullmatch(folder))
    return any(subject_in(f"{folder}/{file}", pattern) == folder for file in tree.files[:100])


def _files_in(tree: Tree, folder: str) -> list[str]:
    paths = [path for path in (tree.folder / folder).glob("*") if not is_litter(path.name) and path.is_file()]
    return [posixpath.join(folder, path.name) for path in paths if path.name not in _WORKSPACES_OWN]


def _has_only_documents(folder: Path) -> bool:
    workspace = Workspace.around(folder)
    if is_litter(f"{folder.name}/") or (workspace and workspace.root in (folder.resolve(), folder.resolve().parent)):
        return False
    with suppress(OSError):
        return not any(path.is_dir() or is_picture_or_video(path.name) for path in folder.iterdir())
    return False
