"""The files of a folder, a zip file or a single file, behind one read-only interface. Nothing is ever unpacked."""

import os
import posixpath
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import filterfalse, islice
from pathlib import Path, PurePosixPath
from typing import IO, NamedTuple

from bedside.core.errors import BedsideError, Rejected

MAX_FILES = 2_000_000
MAX_FILE_BYTES = 500_000_000  # Of a file that is read whole. Videos and mat recordings are streamed.
# How many times its own size a zip file may unpack to, once past the free bytes.
MAX_EXPANSION, FREE_EXPANSION_BYTES = 200, 1_000_000_000
READ_ERRORS = (OSError, EOFError, zipfile.BadZipFile, zlib.error, NotImplementedError)

# Systems mark their own folders with a first character, as in #recycle, @Recently-Snapshot, $RECYCLE.BIN, ~snapshot and
# @GMT-2030.01.05-07.00.00. A few have no mark. People use marks too, as in #12 and @home, so a mark is not enough.
_MARKED = r"[#@$~]_*[^\W\d_]{2}"
_SYSTEM_FOLDER = (
    r"[#@$~][^/]*(recycle|trash|snapshot|backup|thumb|transcode)[^/]*|@(gmt-|syno|eadir|sharebin|te?mp)[^/]*"
    r"|(network[ _]|files_|_+)?(recycle[dr]?|trash(es)?)[ ._-]?(bin|box|can|folder)?"
    r"|__macosx|system volume information|temporary items|dfsrprivate|lost\+found|found\.\d{3}|backups\.backupdb"
)
_LITTER = re.compile(
    rf"(^|/)(({_SYSTEM_FOLDER})/|(\.[^./][^/]*|~\$[^/]*|e?h?thumbs\.db|desktop\.ini|icon\r)(/|$))", re.IGNORECASE
)


class _Zip(NamedTuple):
    archive: zipfile.ZipFile
    members: dict[str, zipfile.ZipInfo]


@dataclass(frozen=True)
class Tree:
    path: Path
    encoding: str = "utf-8"

    @cached_property
    def is_zip(self) -> bool:
        return self.path.suffix.lower() == ".zip" and self.path.is_file()

    @cached_property
    def folder(self) -> Path:
        """What the names of files that are not in a zip start from."""
        return self.path if self.path.is_dir() else self.path.parent

    @cached_property
    def files(self) -> list[str]:
        """Sorted relative paths with forward slashes, without system litter."""
        found = self._zip.members if self.is_zip else _walk(self.path) if self.path.is_dir() else [self.path.name]
        if len(names := list(islice(found, MAX_FILES + 1))) > MAX_FILES:
            raise BedsideError(f"The source has over {MAX_FILES:,} files. Divide it into several sources.")
        return sorted(_without_mirrors(names))

    def passed_over(self) -> Iterator[tuple[str, str]]:
        """The files that `files` leaves out, and why."""
        if self.is_zip:
            names = (name.replace("\\", "/") for name in self._zip.archive.namelist() if not name.endswith("/"))
        else:
            names = (path.relative_to(self.path).as_posix() for path in self.path.rglob("*") if path.is_file())
        for name in filterfalse(set(self.files).__contains__, names):
            is_systems = is_litter(name) or re.search(f"(^|/){_MARKED}", name)
            yield name, "hidden or system file" if is_systems else "inside a workspace"

    def matches(self, pattern: str) -> list[re.Match[str]]:
        """Where `pattern` is the end of a path, from a folder boundary on, in any case. `.string` is the file."""
        expression = re.compile(rf"(?:^|(?<=/))(?:{pattern})$", re.IGNORECASE)
        return [match for name in self.files if (match := expression.search(name))]

    def named(self, pattern: str) -> list[str]:
        """The files that `matches` finds."""
        return [match.string for match in self.matches(pattern)]

    def size(self, name: str) -> int | None:
        """None when there is no such file."""
        if self.is_zip:
            return member.file_size if (member := self._zip.members.get(name)) else None
        path = self.folder / name
        return path.stat().st_size if os.path.isfile(path) else None  # noqa: PTH113 (never raises)

    def open(self, name: str) -> AbstractContextManager[IO[bytes]]:
        """Whatever goes wrong in opening or reading it raises `Rejected`."""
        if self.size(name) is None:
            raise Rejected("file is missing")
        if self.is_zip:
            return _guarded(lambda: self._zip.archive.open(self._zip.members[name]))
        return _guarded(lambda: (self.folder / name).open("rb"))

    def read(self, name: str) -> bytes:
        if (size := self.size(name) or 0) > MAX_FILE_BYTES:
            raise Rejected(f"file is larger than {MAX_FILE_BYTES // 10**6} MB")
        with self.open(name) as file:
            return file.read(size + 1)

    def text(self, name: str) -> str:
        try:
            return self.read(name).decode(self.encoding).removeprefix("\ufeff")
        except UnicodeError:
            raise Rejected(f"file is not {self.encoding} text") from None

    def head(self, name: str, most_bytes: int) -> str:
        """A file's beginning, good enough to search for words even in the wrong encoding."""
        with self.open(name) as file:
            data = file.read(min(most_bytes, self.size(name) or 0))
        return data.decode(self.encoding, "replace").replace("\0", "").removeprefix("\ufeff")

    def __reduce__(self) -> tuple[type["Tree"], tuple[Path, str]]:
        # The listing stays behind when a worker is sent the tree.
        return Tree, (self.path, self.encoding)

    @property
    def _zip(self) -> _Zip:
        # A forked worker must not share its parent's position in the file.
        return _open_zip(self.path, self.encoding, os.getpid(), self._version)

    @cached_property
    def _version(self) -> tuple[int, int]:
        status = self.path.stat()
        return status.st_size, status.st_mtime_ns


def is_litter(path: str) -> bool:
    """Whether it is hidden, or in a system's folder, such as a bin. A folder's path ends with a slash."""
    return bool(_LITTER.search(path))


@contextmanager
def _guarded(open_file: Callable[[], IO[bytes]]) -> Iterator[IO[bytes]]:
    try:
        with open_file() as file:
            yield file
    except READ_ERRORS:
        raise Rejected("file cannot be read") from None


def _without_mirrors(names: list[str]) -> list[str]:
    """A bin or a snapshot by any other name is a marked folder that repeats the folders beside it."""
    folders = {folder for name in set(map(posixpath.dirname, names)) for folder in PurePosixPath(name, "_").parents}
    mirrors = tuple(
        f"{marked}/"
        for folder in folders
        for marked in folder.parents
        if re.match(_MARKED, marked.name) and marked.with_name(folder.name) in folders
    )
    return [name for name in names if not name.startswith(mirrors)]


def _walk(root: Path) -> Iterator[str]:
    def refuse(error: OSError) -> None:
        raise BedsideError(f"A folder of the source cannot be listed ({error.strerror}). Check its permissions.")

    for folder, subfolders, names in os.walk(root, onerror=refuse, followlinks=True):
        here = Path(folder)
        is_workspace = "dvc.yaml" in names and "params.yaml" in names
        if is_workspace or any(here.samefile(root / above) for above in here.relative_to(root).parents):
            subfolders.clear()
            continue
        subfolders[:] = [name for name in subfolders if not is_litter(f"{name}/")]
        prefix = "" if here == root else f"{here.relative_to(root).as_posix()}/"
        yield from (prefix + name for name in names if not is_litter(name))


@lru_cache(maxsize=8)
def _open_zip(path: Path, encoding: str, *_identity: object) -> _Zip:
    try:
        archive = zipfile.ZipFile(path, metadata_encoding=encoding)
    except UnicodeDecodeError:
        raise BedsideError(
            f"The names in the zip file are not {encoding} text. Unpack it, or give the source's `encoding` "
            "(gbk for Chinese Windows, cp437 for Western)."
        ) from None
    except READ_ERRORS:
        raise BedsideError("The zip file is damaged or incomplete. Copy or download it again.") from None
    unpacked = sum(member.file_size for member in archive.infolist())
    if unpacked > max(FREE_EXPANSION_BYTES, MAX_EXPANSION * path.stat().st_size):
        raise BedsideError(
            f"The zip file would unpack to over {MAX_EXPANSION} times its size. If you trust it, unpack it."
        )
    if any(member.flag_bits & 1 for member in archive.infolist()):
        raise BedsideError("The zip file has a password. Unpack it first.")
    members = {member.filename.replace("\\", "/"): member for member in archive.infolist()}
    return _Zip(archive, {name: one for name, one in members.items() if name[-1:] != "/" and not is_litter(name)})
