"""The record of a search: what was found, under which terms, and the hash of each file. It is also its reader."""

from collections.abc import Iterator
from pathlib import Path

from pydantic import BaseModel, ValidationError

from bedside.core.errors import BedsideError, refuse_newer
from bedside.core.files import file_digest, write_text
from bedside.media.tree import Tree
from bedside.readers.entry import Entry
from bedside.readers.settings import Kind, Source

KIND: Kind = "photos"
FORMAT_VERSION = 1
FILE_NAME = "frozen-search.json"
LISTED = "list"


class SearchHit(BaseModel):
    """An image as a service or a list describes it."""

    url: str
    width: int | None = None
    """Of the original, in pixels."""
    licence: str = "unknown"
    licence_url: str = ""
    author: str = ""
    title: str = ""
    page: str = ""
    found_by: str = ""
    """A search, or `LISTED`."""


class WebSearch(BaseModel):
    asked: str
    """The settings it was made under."""
    results: list[SearchHit]


class Copy(BaseModel):
    """What came of downloading an address. The hash is of its first copy, and never changes."""

    file: str | None = None
    thumbnail: str | None = None
    """The address that it was taken from, where that is not the result's own."""
    sha256: str | None = None
    size: int | None = None
    retrieved: str | None = None
    reason: str | None = None
    retry: bool = False
    failed_runs: int = 0
    """In a row, and not counting those in which the host asked us to come back later."""
    refresh: int = 0


class Frozen(BaseModel):
    version: int = FORMAT_VERSION
    searches: dict[str, WebSearch] = {}
    copies: dict[str, Copy] = {}
    wanted: list[SearchHit] = []
    """What the params now ask for, under a licence that they allow."""
    refused: dict[str, str] = {}
    """The reason for each other result, by address."""
    unfinished_runs: int = 0
    """How many have left downloads for the next. It is in the stamp of `collect`, so each makes that stage stale."""

    @classmethod
    def parse(cls, text: bytes) -> "Frozen":
        try:
            frozen = cls.model_validate_json(text)
        except ValidationError:
            raise BedsideError(f"{FILE_NAME} is damaged. Restore it, or delete it to search afresh.") from None
        refuse_newer(frozen.version, FORMAT_VERSION, FILE_NAME)
        return frozen

    @classmethod
    def load(cls, folder: Path) -> "Frozen":
        return cls.parse((folder / FILE_NAME).read_bytes()) if (folder / FILE_NAME).exists() else cls()

    def save(self, folder: Path) -> None:
        write_text(folder / FILE_NAME, self.model_dump_json(indent=1))

    def damaged(self, folder: Path) -> list[str]:
        """The addresses whose copy on disk is gone or altered. Only files touched since the record are hashed."""

        def is_sound(path: Path, copy: Copy) -> bool:
            if not path.is_file() or path.stat().st_size != copy.size:
                return False
            return path.stat().st_mtime_ns < (folder / FILE_NAME).stat().st_mtime_ns or file_digest(path) == copy.sha256

        copies = {hit.url: self.copies.get(hit.url, Copy()) for hit in self.wanted}
        return [url for url, one in copies.items() if one.file and not (one.reason or is_sound(folder / one.file, one))]


def recognises(tree: Tree) -> bool:
    return tree.size(FILE_NAME) is not None


def own_files(tree: Tree) -> list[str]:
    return [FILE_NAME]


def entries(tree: Tree, source: Source) -> Iterator[Entry]:
    """None has a label: that a search for 'smiling' returned a picture does not make it one of a smile."""
    frozen = Frozen.parse(tree.read(FILE_NAME))
    for result in frozen.wanted:
        copy = frozen.copies.get(result.url, Copy(reason="not downloaded yet"))
        yield Entry(copy.file or result.url, licence=result.licence, checksum=copy.sha256, reason=copy.reason)
    yield from (Entry(url, reason=reason) for url, reason in frozen.refused.items())
